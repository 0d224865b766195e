/** What a retirement takes away, in the form that questions about references need. */

import { type Piece, piecesOf } from "../../journal/lines.js";
import { isParked, type Manifest } from "../../journal/manifest.js";
import { groupBy } from "../base/group.js";
import { isUnitDirectory, isUnitName, templateOf, type UnitName } from "../base/names.js";
import { coveredBy, join, nameOf, parentOf, type RootedPath } from "../base/path.js";
import type { Audience, Predecessor } from "../base/units.js";
import { oldAudienceOf } from "../base/units.js";
import { directoriesOf, SYSTEM } from "../units/directories.js";
import { isInitScript } from "../units/runlevels.js";
import type { IsOurs } from "./job.js";
import type { Machine } from "./machine.js";
import { locationsOn, type Node, type Trail } from "./resolver.js";

export type ParkedEntry = Node & {
  readonly path: RootedPath;
  /** Of a directory, each with its relative path. */
  readonly members?: readonly (Node & { readonly path: string })[] | undefined;
};

export type RemovedUnit = {
  readonly name: UnitName;
  readonly audience: Audience;
  readonly files?: readonly RootedPath[];
};

export type Removal = {
  readonly entries: readonly ParkedEntry[];
  readonly units: readonly RemovedUnit[];
  readonly masks?: readonly UnitName[];
  /** Units that have a successor. */
  readonly succeeded?: readonly RemovedUnit[];
  readonly lines?: readonly { readonly path: RootedPath; readonly pieces: readonly Piece[] }[];
};

export type Retiring = Pick<Manifest, "entries" | "units"> & { readonly predecessors: readonly Predecessor[] };

export function removalOf({ entries, units, predecessors }: Retiring): Removal {
  const parked = entries.filter(isParked);
  const others = parked.length === entries.length ? [] : entries;
  return {
    entries: parked,
    units,
    masks: others.flatMap(({ kind, path }) => (kind === "mask" ? nameOf(path) : [])).filter(isUnitName),
    succeeded: predecessors.flatMap((one) =>
      isUnitName(one.old) && (one.standing === "enabled" || one.standing === "disabled")
        ? { name: one.old, audience: oldAudienceOf(one) }
        : [],
    ),
    lines: others.flatMap((entry) => (entry.kind === "lines" ? { path: entry.path, pieces: piecesOf(entry) } : [])),
  };
}

/** The service that systemd generates from an init script. */
export function serviceOf(script: RootedPath): string {
  return `${nameOf(script).replace(/\.sh$/, "")}.service`;
}

/** An alias, or an init script, gives a unit a name that leaves with it. */
function impliedUnits({ path, target }: ParkedEntry): RemovedUnit[] {
  const isAlias = target !== undefined && target !== "/dev/null" && isUnitDirectory(parentOf(path));
  const name = isInitScript(path) ? serviceOf(path) : isAlias ? nameOf(path) : null;
  return isUnitName(name) ? [{ name, audience: path.includes("/user/") ? "users" : "system", files: [path] }] : [];
}

export class RemovedPaths {
  readonly #entries = new Map<RootedPath, ParkedEntry>();
  readonly #members = new Map<ParkedEntry, ReadonlyMap<string, Node>>();
  readonly #pieces: ReadonlyMap<RootedPath, readonly Piece[]>;
  readonly units: ReadonlyMap<UnitName, readonly RemovedUnit[]>;

  /** `moved` says whether the retirement has been carried out. The answers are the same either way. */
  constructor(
    readonly removal: Removal,
    private readonly moved = false,
  ) {
    const { entries, units, masks = [], succeeded = [] } = removal;
    for (const entry of entries) this.#entries.set(entry.path, entry);
    this.#pieces = new Map(removal.lines?.map(({ path, pieces }) => [path, pieces]));
    const masked = masks.map((name): RemovedUnit => ({ name, audience: "system" }));
    const implied = entries.filter(({ path }) => path.startsWith("/etc/")).flatMap(impliedUnits);
    this.units = groupBy([...units, ...masked, ...succeeded, ...implied], ({ name }) => name);
  }

  isGone = (path: RootedPath): boolean => coveredBy(this.#entries, path) !== undefined;

  /** What was at a retired path. Undefined for any other path. */
  remembered = (path: RootedPath): Node | null | undefined => {
    const entry = this.#entries.get(coveredBy(this.#entries, path) ?? path);
    if (entry === undefined || entry.path === path) return entry;
    const members = this.#members.get(entry) ?? new Map(entry.members?.map((member) => [member.path, member]));
    this.#members.set(entry, members);
    return members.get(path.slice(entry.path.length + 1)) ?? null;
  };

  withoutLines = (path: RootedPath, text: string): string => {
    const pieces = this.moved ? undefined : this.#pieces.get(path);
    if (pieces === undefined) return text;
    let [at, start] = [0, 0];
    const startOf = (line: number): number => {
      for (; at < line; at++) start = text.indexOf("\n", start) + 1 || text.length;
      return start;
    };
    const kept: string[] = [];
    for (const { line, count } of pieces) {
      kept.push(text.slice(start, startOf(line)));
      startOf(line + count);
    }
    return kept.join("") + text.slice(start);
  };

  /** The retired paths that a trail passes or ends at. */
  goneOn(trail: Trail): RootedPath[] {
    return locationsOn(trail).filter(this.isGone);
  }

  /** The retired unit that a name means to the system's manager, or to that of a user, who may not be known. */
  unit(name: UnitName, manager: Audience | null): RemovedUnit | undefined {
    const isRead = ({ audience }: RemovedUnit): boolean =>
      audience === manager || (audience === "users" && manager !== "system");
    return this.units.get(name)?.find(isRead) ?? this.units.get(templateOf(name))?.find(isRead);
  }

  /** Whether an act runs a retired file, or starts a retired unit. */
  startedBy({ reader, resolver }: Machine): IsOurs {
    // A unit file hides the init script of its name, so then it is not the script that is started.
    const isHidden = ({ name, files }: RemovedUnit): boolean =>
      files?.some(isInitScript) === true &&
      directoriesOf(SYSTEM).some((at) => reader.has(join(at, name)) && !this.isGone(join(at, name)));
    return (effect, { searchPath, uid }) => {
      if ("program" in effect) return this.goneOn(resolver.trail(effect.program, searchPath)).length > 0;
      const unit = effect.is === "starts" ? this.unit(effect.unit, effect.ofUser ? uid : "system") : undefined;
      return unit !== undefined && !isHidden(unit);
    };
  }
}
