/** After a good install, and before its seal: what stays in force goes back, and what the installer left is recorded. */

import type { FoundData } from "../../../journal/data.js";
import { pathsOfData } from "../../../journal/data.js";
import type { GuardReason } from "../../../journal/guard.js";
import type { InstallRecord } from "../../../journal/install.js";
import { INSTALL } from "../../../journal/layout.js";
import { isParked, isRun, type Manifest } from "../../../journal/manifest.js";
import type { Intent, Store } from "../../../journal/store.js";
import type { Changed } from "../../../journal/version.js";
import { isPlace } from "../../../recovery/guard.js";
import type { UnitName } from "../../base/names.js";
import { isUnitName } from "../../base/names.js";
import { ancestorsOf, coveredBy, nameOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import { namesOf } from "../../base/units.js";
import type { Difference } from "../../changes/guard/compare.js";
import { leftAt } from "../../changes/guard/left.js";
import { mirroredAt } from "../../changes/guard/mirror.js";
import { Sites } from "../../changes/sites.js";
import type { Stat } from "../../disk/disk.js";
import type { Facts } from "../../disk/fingerprint.js";
import type { Replaced } from "../../systemd/previous-version.js";
import type { State } from "../state/access.js";
import type { Context } from "../state/context.js";
import type { Owner } from "../state/owner.js";
import { keepsOriginal, parkedAt } from "../state/parked-at.js";
import { workOn } from "../state/perform.js";
import { Remarks } from "../state/report.js";
import { keptVersions } from "../versions/kept.js";
import { type ComparedTree, compareAll } from "./compare-guards.js";
import { Intake, isCronFile, isOfContent, isUnitFile } from "./edits-in-force.js";
import { keepDataWhole, startsDuring, writtenDuring } from "./keep-data.js";
import { setOldsAside, warnOfLostSettings } from "./replaced-olds.js";
import { lastInstall } from "./sealed-name.js";
import { warnOfSecondUnits } from "./second-units.js";
import { authorshipOf, isCommandsAlone } from "./whose-changes.js";

export type Installed = {
  /** The current units whose files have changed. */
  readonly changed: ReadonlySet<UnitName>;
  readonly replaced: Replaced;
  /** It is an upgrade in which no guarded file has changed. */
  readonly isIdle: boolean;
  /** They are true only once the successors have taken over. */
  readonly remarks: Remarks;
};

/** A service depends on all that was named, but a trigger only on its own files. */
function changedBy({ guards, currentUnits, entries }: Manifest, paths: ReadonlySet<RootedPath>): Set<UnitName> {
  const above = new Set([...paths].flatMap(ancestorsOf));
  const hit = guards.filter(
    ({ path, reason }) => !isPlace(reason) && (above.has(path) || coveredBy(paths, path) !== undefined),
  );
  const isGeneral = entries.length > 0 || hit.some(({ unit }) => unit === null);
  const units = new Set(hit.map(({ unit }) => unit));
  return new Set(namesOf(currentUnits).filter((name) => units.has(name) || (isGeneral && name.endsWith(".service"))));
}

function replacedBy({ guards, currentUnits }: Manifest, paths: ReadonlySet<RootedPath>): Replaced {
  const pathsOf = (...reasons: readonly GuardReason[]): Set<RootedPath> =>
    new Set(guards.filter(({ reason }) => reasons.includes(reason)).map(({ path }) => path));
  const [targets, product] = [pathsOf("target"), pathsOf("target", "named")];
  const running = new Set<string | null>(namesOf(currentUnits.filter(({ managed, active }) => managed && active)));
  const programs = guards
    .filter(({ reason, unit }) => reason === "program" && running.has(unit))
    .map(({ path }) => path);
  return {
    files: [...paths].filter((path) => coveredBy(product, path) !== undefined),
    programs: programs.filter((path) => [targets, paths].every((some) => coveredBy(some, path) !== undefined)),
  };
}

const hasOtherRights = ({ was, stat }: Difference): boolean =>
  was !== null && stat !== null && (was.mode !== stat.mode || was.uid !== stat.uid || was.gid !== stat.gid);

/** What a rollback may have to take back. What changed before the oldest version that is kept no longer matters. */
function touchedSince(
  store: Store,
  manifest: Manifest,
  earlier: readonly Changed[],
  differences: readonly Difference[],
): Changed[] {
  const { sequence, name, entries, run } = manifest;
  const kept = earlier.length === 0 ? ok([]) : keptVersions(store, name);
  const oldest = kept.ok ? (kept.value.at(-1)?.identity.sequence ?? sequence) : 0;
  const own = [
    ...differences
      .filter((one) => isOfContent(one) || one.now === "made")
      .map(({ path, now }) => ({ path, whole: now !== "made" })),
    ...differences
      .filter((one) => !isOfContent(one) && hasOtherRights(one))
      .map(({ path }) => ({ path, whole: false })),
    ...entries.filter(keepsOriginal).map(({ path }) => ({ path, whole: true })),
  ];
  const all = [
    ...earlier.filter((one) => one.sequence >= oldest),
    ...(run === null || (run.replaces === null && run.highest === 0) ? [] : own).map((one) => ({ ...one, sequence })),
  ];
  return [...new Map(all.map((one) => [`${one.whole} ${one.path}`, one])).values()];
}

/** All that was parked or guarded. */
export function filesBefore({ entries }: Manifest, trees: readonly ComparedTree[]): Map<RootedPath, Facts> {
  const parked = entries
    .filter(isParked)
    .flatMap((entry) => [
      entry,
      ...(entry.members ?? []).map((one) => ({ ...one, path: `${entry.path}/${one.path}` as RootedPath })),
    ]);
  return new Map(
    [...trees.flatMap(({ inventory }) => inventory.tree.files), ...parked].map((file) => [file.path, file]),
  );
}

/** What the installer has left at these paths, and what it has not: the data, and what others have written meanwhile. */
function whatWasLeft(
  { root, testimony }: Context,
  manifest: Manifest,
  written: readonly { readonly path: RootedPath }[],
  isServices: (path: RootedPath, stat: Stat) => boolean,
): Outcome<Pick<InstallRecord, "left" | "data">> {
  const known = new Set(pathsOfData(manifest.data));
  const data: FoundData[] = manifest.data
    .filter(({ why }) => why === "open" || why === "written")
    .map(({ path, why }) => ({ path, why }));
  const left = leftAt(root, written, (path, stat) => {
    const isNewData = !known.has(path) && isServices(path, stat);
    if (isNewData) data.push({ path, why: "written" });
    return isNewData || known.has(path) || testimony(path)?.last === "others";
  });
  return left.ok ? ok({ left: left.value, data }) : left;
}

/** Any seal records what is at the parked paths. Only that of a `run` has guards too. */
export function takeInInstall(state: State, owner: Owner, intent: Intent, editsWin: boolean): Outcome<Installed> {
  const { context } = owner;
  const { manifest } = intent;
  using sites = new Sites(context.root, intent);
  const [work, starts, remarks] = [workOn(owner, sites), startsDuring(context, manifest), new Remarks()];

  const olds = manifest.run?.rollsBack ? ok([]) : setOldsAside(work, context, editsWin, remarks);
  if (!olds.ok) return olds;
  const inventory = manifest.guards.length === 0 ? ok(null) : state.store.inventory(manifest);
  if (!inventory.ok) return inventory;
  const trees = inventory.value === null ? ok([]) : compareAll(sites, manifest, inventory.value);
  if (!trees.ok) return trees;
  const earlier = lastInstall(state, manifest.name);
  if (!earlier.ok) return earlier;
  const last = new Map(earlier.value?.left.map(({ path, sha256 }) => [path, sha256]));

  const authorOf = authorshipOf(sites, trees.value, new Set(last.keys()), (path) =>
    isCommandsAlone(context.testimony, path),
  );
  const isOthers = (difference: Difference): boolean => authorOf(difference).is === "others'";
  const differences = trees.value.flatMap((tree) => tree.differences).filter((one) => !isOthers(one));
  const changes = differences.filter(isOfContent);
  // A file that was only touched may be the administrator's. But of one that could be edited, some digest has to be on record.
  const rewritten = differences.filter(
    (one) =>
      one.now === "drifted" &&
      one.was?.type === "file" &&
      !last.has(one.path) &&
      (isUnitFile(one) || isCronFile(one.path)),
  );
  const parked = manifest.entries.filter((entry) => isParked(entry));
  const written = [...changes, ...rewritten, ...parked];
  const isServices = isRun(manifest)
    ? writtenDuring(manifest, filesBefore(manifest, trees.value), starts)
    : () => false;
  const offered = whatWasLeft(context, manifest, written, isServices);
  if (!offered.ok) return offered;

  const present = [...last.keys()].filter((path) => trees.value.some((tree) => tree.inventory.at(path) !== null));
  const [isThere, followsRun] = [2 * present.length >= last.size, earlier.value?.isOfRun === true];
  const intake = new Intake(owner, sites, remarks, {
    last,
    isThere,
    followsRun,
    editsWin,
    isOthers,
    writerOf: context.testimony,
  });
  const taken = tryEach(trees.value, (tree) => intake.take(tree));
  if (!taken.ok) return taken;
  // It comes last, since it may begin the outage.
  const changed = changedBy(manifest, new Set(changes.map(({ path }) => path)));
  const dataCopies = keepDataWhole(owner, work, starts, changed, remarks);
  if (!dataCopies.ok) return dataCopies;
  const { copies, notApplied, edited } = intake;
  const paths = new Set(
    written.map(({ path }) => path).filter((path) => !edited.has(path) && context.testimony(path)?.last !== "others"),
  );
  const left = [
    ...(earlier.value?.left ?? []).filter(({ path }) => coveredBy(paths, path) === undefined),
    ...offered.value.left.filter(({ path }) => !edited.has(path)),
  ];
  const isIdle =
    manifest.kind === "upgrade" &&
    !manifest.run?.rollsBack &&
    changes.length === 0 &&
    !differences.some(hasOtherRights);
  const record: InstallRecord = {
    id: manifest.id,
    left,
    copies,
    notApplied: [...notApplied, ...olds.value],
    data: offered.value.data,
    dataCopies: dataCopies.value,
    touched: touchedSince(
      state.store,
      manifest,
      earlier.value?.touched ?? [],
      differences.filter(({ path }) => !edited.has(path)),
    ),
    isIdle,
  };
  const recorded =
    isRun(manifest) || offered.value.left.length > 0
      ? owner.writer.record(manifest, INSTALL, record, "an install's record")
      : OK;
  if (!recorded.ok) return recorded;

  const unpinned = parked
    .filter(({ pinned, type }) => !pinned && type === "file")
    .map((entry) => ({ path: entry.path, at: parkedAt(sites, entry) }));
  const overwritten = copies
    .filter(({ path }) => !edited.has(path))
    .map((copy) => ({ path: copy.path, at: mirroredAt(sites, copy) }));
  if (isRun(manifest) && !followsRun) warnOfLostSettings(sites, [...unpinned, ...overwritten], remarks);
  if (copies.length > 0)
    remarks.note({ is: "only-copy/replaced", name: manifest.name, paths: copies.map(({ path }) => path) });

  const replaced = replacedBy(manifest, new Set(changes.filter(({ was }) => was !== null).map(({ path }) => path)));
  const added = changes
    .filter(({ was, stat }) => was === null && stat?.type === "file")
    .map(({ path }) => nameOf(path));
  warnOfSecondUnits(
    context.root,
    manifest,
    added.filter((name) => name.endsWith(".service")).filter(isUnitName),
    remarks,
  );
  return ok({ changed, replaced, isIdle, remarks });
}
