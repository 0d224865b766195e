/** Which links a handover changes, and which a restore changes back. There is no I/O here, and no clock. */

import type { LinkChange } from "../journal/handover.js";
import { groupBy } from "../src/base/group.js";
import { isEnablingDirectory, isUnitDirectory, templateOf, type UnitName } from "../src/base/names.js";
import { lastPart, nameOf, parentOf, parsePath, type RootedPath } from "../src/base/path.js";
import { err, ok, type Result } from "../src/base/result.js";
import type { UnitLink } from "../src/base/units.js";

export type Installation = {
  readonly is: "installable" | "static" | "generated" | "masked";
  /** Its own, and not an alias. */
  readonly name: UnitName;
  readonly file: RootedPath | null;
  /** The links that enable it, below the directory where they are made. */
  readonly linkNames: readonly string[];
  readonly also: readonly UnitName[];
};

/** A unit, and then all that its `Also=` leads to. */
export type Family = readonly Installation[];

export type Relinking = Pick<LinkChange, "add" | "remove">;

/** One directory of links, as it is now. `before` is null if the retirement did not list it. */
export type LinkState = {
  readonly directory: RootedPath;
  readonly links: readonly UnitLink[];
  readonly before: readonly UnitLink[] | null;
};

const enables = ({ path }: UnitLink): boolean => isEnablingDirectory(parentOf(path));
const keyOf = ({ path, target }: UnitLink): string => `${path}\0${target}`;

function isNamedFor({ path }: UnitLink, name: UnitName): boolean {
  return nameOf(path) === name || nameOf(path) === templateOf(name);
}

/** It enables the unit or an instance of it, or is an alias. */
export function isOwnLink(link: UnitLink, name: UnitName): boolean {
  const file = lastPart(link.target);
  const isInstance = enables(link) && templateOf(name) !== name;
  return isNamedFor(link, name) || file === name || (!isInstance && file === templateOf(name));
}

/** As `systemctl link` makes it: without it, systemd has no such unit, or another one. */
export function standsForFile(link: UnitLink, name: UnitName): boolean {
  const { path, target } = link;
  const file = parsePath(target.startsWith("/") ? target : `${parentOf(path)}/${target}`);
  const isSearched = file.ok && isUnitDirectory(parentOf(file.value)) && SEARCHED.test(file.value);
  return !enables(link) && (nameOf(path) === lastPart(target) || isNamedFor(link, name)) && !isSearched;
}

/** Where systemd finds a unit's file with no link to it. */
const SEARCHED =
  /(?:^\/(?:etc|etc\/xdg|run|(?:usr\/(?:local\/)?)?(?:lib|share))|\/\.config|\/\.local\/share)\/systemd\/[^/]+\/[^/]+$/;

function linksOf(links: readonly UnitLink[], names: readonly UnitName[]): UnitLink[] {
  const byTemplate = groupBy(names, templateOf);
  const candidates = ({ path, target }: UnitLink): UnitName[] =>
    [nameOf(path), lastPart(target)].flatMap((one) => byTemplate.get(templateOf(one as UnitName)) ?? []);
  return links.filter((link) => candidates(link).some((name) => isOwnLink(link, name) && !standsForFile(link, name)));
}

const namesIn = (family: Family): UnitName[] => family.map(({ name }) => name);

/**
 * Enables `on` and disables `off`. What `Also=` names goes along, unless it has a state of its own here, and it keeps a link that
 * is older than the retirement. Fails with an alias that is something else's. `taken` are all the paths in the directory.
 */
export function toHandOver(
  { directory, links, before }: LinkState,
  taken: ReadonlySet<RootedPath>,
  on: readonly Family[],
  off: readonly Family[],
): Result<Relinking, { readonly unit: UnitName; readonly path: RootedPath }> {
  const decided = new Set([...on, ...off].map(([unit]) => unit?.name));
  const alongWith = (family: Family): Family => family.slice(1).filter(({ name }) => !decided.has(name));
  const isOn = ([unit]: Family): boolean => unit !== undefined && linksOf(links, [unit.name]).length > 0;
  const older = new Set((before ?? links).map(keyOf));
  const wanted = new Set(on.flatMap(namesIn));
  const remove = new Set(
    off.flatMap((family) => {
      // A mask holds it off, and its links say what it is to be once that is lifted.
      if (family[0]?.is === "masked") return linksOf(links, namesIn(family)).filter((link) => !older.has(keyOf(link)));
      const along = isOn(family) || family[0]?.linkNames.length === 0 ? namesIn(alongWith(family)) : [];
      const newer = linksOf(
        links,
        along.filter((name) => !wanted.has(name)),
      ).filter((link) => !older.has(keyOf(link)));
      return [...linksOf(links, namesIn(family.slice(0, 1))), ...newer];
    }),
  );
  const freed = new Set([...remove].map(({ path }) => path));
  const add = new Map<RootedPath, UnitLink>();
  for (const { name, file, linkNames } of on
    .filter((family) => !isOn(family))
    .flatMap((family) => [...family.slice(0, 1), ...alongWith(family)])) {
    for (const path of linkNames.map((linkName) => `${directory}/${linkName}` as RootedPath)) {
      const link = { path, target: file ?? "" };
      if (!taken.has(path) || freed.has(path)) add.set(path, link);
      else if (!enables(link) && !linksOf(links, [name]).some((own) => own.path === path))
        return err({ unit: name, path });
    }
  }
  return ok({ add: [...add.values()], remove: [...remove] });
}

export type TakingBack = {
  /** The successors, by the names that were given and their own, and all that their `Also=` leads to. */
  readonly names: readonly UnitName[];
  /** Those that have the name of a retired unit. */
  readonly sameNamed: readonly UnitName[];
  /** What the seals have changed. */
  readonly changes: readonly Relinking[];
  /** The paths of the retirement's own entries, and whether each is still parked. */
  readonly entries: ReadonlyMap<RootedPath, boolean>;
};

/** Makes the successors' links what they were `before`, whoever has changed them since. */
export function toTakeBack(
  links: readonly UnitLink[],
  before: readonly UnitLink[],
  { names, sameNamed, changes, entries }: TakingBack,
): Relinking {
  const [older, journaled] = [
    new Set(before.map(keyOf)),
    new Set(changes.flatMap(({ add, remove }) => [...add, ...remove]).map(keyOf)),
  ];
  const concerned = (all: readonly UnitLink[]): UnitLink[] => {
    const own = new Set(linksOf(all, names));
    // Under the old unit's name, even a link that stands for a file would hide the one that comes back, or be in its way.
    return all.filter(
      (link) => own.has(link) || journaled.has(keyOf(link)) || sameNamed.some((name) => isNamedFor(link, name)),
    );
  };
  const remove = concerned(links).filter((link) => !older.has(keyOf(link)) || entries.get(link.path) === true);
  const staying = new Set(links.filter((link) => !remove.includes(link)).map(({ path }) => path));
  return { add: concerned(before).filter(({ path }) => !staying.has(path) && !entries.has(path)), remove };
}
