/** What a good install does about data: before the handover it has its data whole, and after the seal the copies go. */

import { databaseOf } from "../../../journal/data.js";
import type { GuardedFile } from "../../../journal/guard.js";
import type { Manifest } from "../../../journal/manifest.js";
import { isUnreadable } from "../../../journal/store.js";
import type { GoodInstall } from "../../../recovery/data.js";
import { afterSuccess, outlivesVersion } from "../../../recovery/data.js";
import { sparesPackages } from "../../../recovery/guard.js";
import { earliest } from "../../base/group.js";
import { CLOCK_TICK_MS } from "../../base/limits.js";
import type { UnitName } from "../../base/names.js";
import { once } from "../../base/once.js";
import type { RootedPath } from "../../base/path.js";
import { coveredBy, nameOf, parentOf } from "../../base/path.js";
import type { Outcome, Warnings } from "../../base/result.js";
import { OK, ok, tryEach, tryMap } from "../../base/result.js";
import { namesOf, servingIn } from "../../base/units.js";
import type { DataLook } from "../../changes/data/compare.js";
import { copiedOf, lookAtData } from "../../changes/data/compare.js";
import { OpenFiles } from "../../changes/data/listing.js";
import type { MakesWay } from "../../changes/data/return.js";
import { returnData } from "../../changes/data/return.js";
import { mayBeWritten, millisecondsOf } from "../../changes/data/signs.js";
import { hasRows, isDatabase } from "../../changes/data/sqlite.js";
import type { StoredSet } from "../../changes/data/store.js";
import { anchorOf, closeSet, closeStore, eachStore, openCopied } from "../../changes/data/store.js";
import type { Work } from "../../changes/kind.js";
import type { Sites } from "../../changes/sites.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import type { Facts } from "../../disk/fingerprint.js";
import type { Context } from "../state/context.js";
import type { Owner } from "../state/owner.js";
import { workOn } from "../state/perform.js";
import { recordedIn } from "../state/recorded.js";
import { announceKept, noteData } from "./data-report.js";
import { copyDataAgain } from "./serving.js";
import { forgetData } from "./take-copies.js";

/** When the product's services were first running during or before the install. */
export type Starts = {
  /** Null unless the installer has started one. */
  readonly restartedAt: number | null;
  readonly hasRun: boolean;
};

export const servicesOf = ({ currentUnits, handovers }: Manifest): UnitName[] => [
  ...namesOf(currentUnits),
  ...handovers.map(({ successor }) => successor),
];

/** It asks systemd, so only when the answer is needed. */
export function startsDuring({ services }: Context, manifest: Manifest): () => Starts {
  return once(() => {
    const starts = services.startsOf(servicesOf(manifest));
    const restartedAt = earliest(starts.filter(({ at }) => at > (manifest.retiredAt ?? 0)));
    return { restartedAt, hasRun: restartedAt !== null || starts.some(({ isUp }) => isUp) };
  });
}

function isBlanked(stored: StoredSet, was: GuardedFile, home: Directory): Outcome<boolean> {
  const name = nameOf(was.path);
  const opened = was.type === "file" ? openCopied(stored, "copy", parentOf(was.path)) : ok(null);
  if (!opened.ok) return opened;
  using copied = opened.value;
  const stat = copied?.stat(name) ?? ok(null);
  if (!stat.ok || stat.value === null || copied === null) return stat.ok ? ok(false) : stat;
  const had = isDatabase(copied, name, stat.value) ? hasRows(copied, name) : ok(false);
  const still = had.ok && had.value ? hasRows(home, name) : ok(true);
  return !had.ok ? had : still.ok ? ok(!still.value) : still;
}

/**
 * What stands in an original's place is the installer's work, and stays. But the service makes a file anew only because it
 * misses it, and no migration leaves a database with no rows. Only where nobody else was writing can it have been emptied in place.
 */
function whatMakesWay(stored: StoredSet, starts: () => Starts): MakesWay {
  return (was, home, stat, isSameFile) => {
    const { hasRun } = starts();
    const restartedAt = stored.set.writers === "serving" ? stored.set.takenAt : starts().restartedAt;
    if (isSameFile && (hasRun || stored.set.writers !== "none")) return ok(false);
    if (!isSameFile && restartedAt !== null && stat.born >= restartedAt - CLOCK_TICK_MS) return ok(true);
    return stat.type === "file" ? isBlanked(stored, was, home) : ok(false);
  };
}

function observeInstall(stored: StoredSet, look: DataLook, starts: () => Starts): Outcome<GoodInstall> {
  const { root, set, store } = stored;
  const files = copiedOf(set).filter(({ type, size }) => type === "file" && size > 0);
  const gone = files.filter(({ path }) => !look.present.has(path));
  const anchors = tryMap(look.hasSameHome ? gone.filter(({ isLinkedOutside }) => !isLinkedOutside) : [], ({ path }) =>
    anchorOf(store, path),
  );
  if (!anchors.ok) return anchors;
  const blanked = tryMap(look.written, (was) =>
    root.withParent(was.path, (home) =>
      look.present.get(was.path)?.type === "file" ? isBlanked(stored, was, home) : ok(false),
    ),
  );
  if (!blanked.ok) return blanked;
  const isAll = gone.length > 0 && gone.length === files.length;
  // No service deletes a file that it is still writing, unless that is a database's companion.
  const isTaken =
    set.stoppedAs === null && gone.some(({ path }) => set.open.includes(path) && databaseOf(path) === null);
  const isCleared = set.writers === "serving" ? isAll || isTaken : isAll && set.writers === "none" && !starts().hasRun;
  return ok({
    isMoved: anchors.value.some((stat) => (stat?.links ?? 0) > 1),
    isEmptied: isCleared || blanked.value.includes(true),
  });
}

/** Gives whether its copy is to stay, and whether anything has returned. */
function keepWhole(
  work: Work,
  stored: StoredSet,
  starts: () => Starts,
  stop: () => Outcome<unknown>,
): Outcome<{ keepsCopy: boolean; hasReturned: boolean }> {
  let look = lookAtData(stored);
  if (!look.ok) return look;
  const observation =
    look.value.change === "none"
      ? ok({ isMoved: false, isEmptied: false })
      : observeInstall(stored, look.value, starts);
  if (!observation.ok) return observation;
  let hasReturned = false;
  if (afterSuccess(look.value, observation.value) === "return") {
    const stopped = starts().hasRun ? stop() : OK;
    const returned = stopped.ok
      ? returnData(work, stored, new OpenFiles(work.host.writers), whatMakesWay(stored, starts))
      : stopped;
    if (!returned.ok) return returned;
    hasReturned = returned.value.length > 0;
    look = lookAtData(stored);
  }
  if (!look.ok) return look;
  const hasServiceRun =
    look.value.change !== "none" && (stored.set.writers === "serving" || starts().restartedAt !== null);
  return ok({ keepsCopy: outlivesVersion(look.value, hasServiceRun), hasReturned });
}

/** Gives the sets whose copies are to stay. If the handover is to restart what is serving, that is stopped here, for a last copy. */
export function keepDataWhole(
  owner: Owner,
  work: Work,
  starts: () => Starts,
  changed: ReadonlySet<UnitName>,
  remarks: Warnings,
): Outcome<RootedPath[]> {
  const { context, store } = owner;
  const { manifest } = work.sites.intent;
  if (manifest.data.length === 0) return ok([]);
  const stop = once(() => context.services.stopForData(recordedIn(manifest)));
  const isDue = servingIn(manifest).some(({ name }) => changed.has(name)) && starts().restartedAt === null;
  const stopped = isDue ? stop() : OK;
  const copied = isDue && stopped.ok ? copyDataAgain(owner, work.sites) : stopped;
  const record = copied.ok ? store.data(manifest) : copied;
  if (!record.ok) return record;
  const sets = record.value?.sets ?? [];
  noteData(remarks, manifest, sets);
  // That rollback has replaced the data on purpose, and the state before it stays.
  if (manifest.run?.rollsBack === "data") return ok(sets.map(({ path }) => path));
  const staying: RootedPath[] = [];
  const visited = eachStore(work.sites, sets, (all) =>
    tryEach(all, (stored) => {
      const kept = keepWhole(work, stored, starts, stop);
      if (kept.ok && kept.value.keepsCopy) staying.push(stored.set.path);
      if (kept.ok && kept.value.hasReturned) remarks.warn({ is: "data-returned", path: stored.set.path });
      return kept;
    }),
  );
  return visited.ok ? ok(staying) : visited;
}

/** After the seal. With `staying` null nobody knows which copies matter, so all stay. It can be repeated. */
export function dropDataCopies(owner: Owner, sites: Sites, staying: readonly RootedPath[] | null): Outcome<void> {
  const { manifest } = sites.intent;
  const record = manifest.data.length === 0 ? ok(null) : owner.store.data(manifest);
  if (!record.ok || record.value === null) return record.ok || isUnreadable(record.error) ? OK : record;
  const work = workOn(owner, sites);
  const closed = eachStore(sites, record.value.sets, (all, claim) => {
    let step = tryEach(all, (stored) => closeSet(work.root, stored, staying?.includes(stored.set.path) ?? true));
    if (step.ok) step = tryEach(all, (stored) => announceKept(work, stored, "success"));
    return step.ok ? closeStore(work.root, claim) : step;
  });
  return closed.ok ? forgetData(owner, sites, closed.value) : closed;
}

/**
 * Tells the files that the service wrote during the install from the installer's. Those lie in a directory where the last
 * version had nothing, by what was there `before`. Its owner shows nothing if the product's own directory is that user's too.
 */
export function writtenDuring(
  manifest: Manifest,
  before: ReadonlyMap<RootedPath, Facts>,
  starts: () => Starts,
): (path: RootedPath, stat: Pick<Stat, "type" | "uid" | "mtime">) => boolean {
  const filled = new Set(
    [...before].filter(([, { type, size }]) => type !== "directory" && size > 0).map(([path]) => parentOf(path)),
  );
  const tops = new Set(
    [
      ...manifest.guards.filter(({ reason, unit }) => !sparesPackages(reason) && unit === null),
      ...manifest.entries,
    ].map(({ path }) => path),
  );
  return (path, { type, uid, mtime }) => {
    const top = coveredBy(tops, parentOf(path));
    if (top === undefined || type !== "file" || filled.has(parentOf(path)) || !mayBeWritten(path)) return false;
    const isServices = manifest.accounts.includes(uid);
    if (isServices && uid !== 0 && uid !== (before.get(top)?.uid ?? uid)) return true;
    const { restartedAt, hasRun } = starts();
    return (
      millisecondsOf(mtime) >= (restartedAt ?? Number.POSITIVE_INFINITY) ||
      (isServices && hasRun && parentOf(path) !== top && before.has(parentOf(path)))
    );
  };
}
