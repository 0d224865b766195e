/** A replacement that has an old unit's name, at a path that outranks the old file, is what that name would start. */

import { templateOf, type UnitName } from "../../base/names.js";
import { lastPart, parsePath, type RootedPath } from "../../base/path.js";
import type { Manager } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { RetiredFiles } from "../retired-files.js";
import type { Recorded } from "../services.js";
import { type LoadedUnit, namesOf } from "./loaded-units.js";
import { stateFinder, unitsFor } from "./recorded.js";

/** `path` is the file that systemd has the unit from instead. */
export type Hidden = { readonly name: UnitName; readonly path: string; readonly loaded: LoadedUnit };

function hopsOf(root: Root, given: string): RootedPath[] {
  const path = parsePath(given);
  const followed = path.ok ? root.follow(path.value) : null;
  return followed?.ok && followed.value.end !== null ? followed.value.hops : [];
}

/** The units that were the notifier's at the retirement, and now load from another file. Ask after the reload. */
export function hiddenAmong(
  root: Root,
  recorded: Recorded,
  manager: Manager,
  skipped: readonly RootedPath[],
  shown: readonly LoadedUnit[],
): Hidden[] {
  const stateOf = stateFinder(recorded, manager);
  const parked = new RetiredFiles(recorded.parked, null);
  const units = unitsFor(recorded.units, manager);
  return shown.flatMap((loaded) => {
    // A template's state speaks only for the instances that have no file of their own.
    const name = loaded.names.find((own) => [own, lastPart(loaded.fragment)].includes(stateOf(own)?.name ?? "/"));
    if (name === undefined || loaded.loadState !== "loaded") return [];
    const named = units.filter((unit) => unit.name === name || unit.name === templateOf(name));
    const files = named.flatMap((unit) => unit.files);
    // Which file a generated or linked unit came from is not recorded, so any that stays parked may be the one.
    const comesBack =
      named.length === 0 ? skipped.length === 0 : files.length > 0 && !files.some((file) => skipped.includes(file));
    const hops = [loaded.fragment, loaded.source].flatMap((path) => hopsOf(root, path));
    if (!comesBack || hops.length === 0 || hops.some((hop) => parked.has(hop) || files.includes(hop))) return [];
    return [
      { name, path: loaded.fileState === "generated" ? loaded.source || loaded.fragment : loaded.fragment, loaded },
    ];
  });
}

/** The hidden units, and whatever would start one of them. */
export function leadingTo(hidden: readonly Hidden[], shown: readonly LoadedUnit[]): Set<UnitName> {
  const held = new Set([...namesOf(hidden), ...hidden.map(({ loaded }) => loaded.name)]);
  for (const name of held) {
    for (const { name: other, related } of shown) {
      if (related.Triggers.includes(name)) held.add(other);
      if (other === name) for (const one of [...related.BoundBy, ...related.RequiredBy]) held.add(one);
    }
  }
  return held;
}
