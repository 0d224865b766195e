/** Making each NEW as it was before the retirement, from the manifest and the handovers' records. */

import type { LinkChange, LinkPlace } from "../../../journal/handover.js";
import { isParked, type Manifest } from "../../../journal/manifest.js";
import { isOwnLink, toHandOver, toTakeBack } from "../../../recovery/links.js";
import { type NewUnit, successorsOf } from "../../../recovery/successors.js";
import { isInside, type RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach, tryMap } from "../../base/result.js";
import { namesOf, type UnitLink } from "../../base/units.js";
import type { Sites } from "../../changes/sites.js";
import { isReliedOn } from "../../systemd/managers.js";
import { linkDirectoryOf } from "../../units/directories.js";
import { InstalledUnits } from "../../units/installation.js";
import type { Owner } from "../state/owner.js";
import { parkedAt } from "../state/parked-at.js";
import { byPlace, FOR_ALL_USERS, linksBeforeIn, readableHandovers } from "./hand-over.js";
import { relink, removeDirectoriesOf, syncLinks } from "./relink.js";
import { takeInheritanceBack } from "./write-inherited.js";

function entriesIn(sites: Sites, { entries }: Manifest, directory: RootedPath): Outcome<Map<RootedPath, boolean>> {
  const found = tryMap(
    entries.filter((entry) => isParked(entry) && isInside(entry.path, directory)),
    (entry) => {
      const stat = sites.root.withParent(parkedAt(sites, entry), (claim, name) => claim.stat(name));
      return stat.ok ? ok([entry.path, stat.value !== null] as const) : stat;
    },
  );
  return found.ok ? ok(new Map(found.value)) : found;
}

const hasParkedLinks = ({ name, old, sharesName, handovers }: NewUnit): boolean =>
  sharesName || (name === old && handovers.every(({ from }) => from === null));

/** Where the retirement listed no links, only NEW's own are known to be newer, and only if it was not enabled. */
function assumedBefore({ entries }: Manifest, links: readonly UnitLink[], group: readonly NewUnit[]): UnitLink[] {
  const off = group.filter((one) => one.earlier !== "enabled" || hasParkedLinks(one));
  const parked = entries.flatMap((entry) =>
    isParked(entry) && entry.target !== undefined ? [{ path: entry.path, target: entry.target }] : [],
  );
  return [...parked, ...links.filter((link) => !off.some(({ name }) => isOwnLink(link, name)))];
}

function takeBackIn(
  owner: Owner,
  sites: Sites,
  manifest: Manifest,
  place: LinkPlace,
  group: readonly NewUnit[],
  journaled: readonly LinkChange[],
): Outcome<void> {
  const read = InstalledUnits.read(sites.root, place);
  if (!read.ok) return read;
  const { directory, links, paths } = read.value;
  const families = tryMap(group, ({ name }) => read.value.familyOf(name));
  if (!families.ok) return families;
  const entries = entriesIn(sites, manifest, directory);
  if (!entries.ok) return entries;
  const changes = journaled.filter((change) => linkDirectoryOf(change) === linkDirectoryOf(place));
  const listed = linksBeforeIn(manifest, place);
  const { add, remove } = toTakeBack(links, listed ?? assumedBefore(manifest, links, group), {
    names: namesOf([...group, ...families.value.flat()]),
    sameNamed: namesOf(group.filter(hasParkedLinks)),
    changes,
    entries: entries.value,
  });
  const wereOn = families.value.filter(
    (_, at) => listed === null && group[at]?.earlier === "enabled" && !hasParkedLinks(group[at]),
  );
  const again = toHandOver({ directory, links, before: null }, new Set(paths), wereOn, []);
  let step = relink(owner, manifest.id, { ...place, add: [...add, ...(again.ok ? again.value.add : [])], remove });
  if (step.ok) step = tryEach(changes.toReversed(), (change) => removeDirectoriesOf(owner, change));
  return step.ok ? syncLinks(owner, "a successor's links, taken back", place) : step;
}

/** It can be repeated, also once some of the old unit's own links are back. */
export function takeSuccessorsBack(owner: Owner, sites: Sites, manifest: Manifest): Outcome<void> {
  const { report } = owner.context;
  const records = readableHandovers(owner.store, manifest);
  if (!records.ok) return records;
  const journaled = records.value.flatMap(({ changes }) => changes);
  const successors = successorsOf(manifest);
  const shared = successors.filter(({ home }) => home !== null && linksBeforeIn(manifest, FOR_ALL_USERS) !== null);
  const ungiven = takeInheritanceBack(owner, manifest, records.value);
  if (!ungiven.ok && ungiven.error.is === "io-error/sync") return ungiven;
  const relinked = tryEach(
    byPlace([...successors, ...shared.map((one) => ({ ...one, ...FOR_ALL_USERS, sharesName: false }))]),
    (group) => {
      const [{ name: unit, audience, home }] = group;
      const done = takeBackIn(
        owner,
        sites,
        manifest,
        { audience, home },
        [...new Map(group.map((one) => [one.name, one])).values()],
        journaled,
      );
      if (done.ok || done.error.is === "io-error/sync") return done;
      const problem = { is: "successor-failed/take-back", unit, cause: done.error } as const;
      if (isReliedOn(manifest, audience)) return fail(problem);
      report.warn(problem);
      return OK;
    },
  );
  if (!relinked.ok || ungiven.ok) return relinked;
  return fail({ is: "successor-failed/take-back", unit: successors[0]?.name ?? "", cause: ungiven.error });
}
