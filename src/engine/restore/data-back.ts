/**
 * What a failed `run` does about data. The first half comes before the guards go back, since they may take a directory with
 * them that holds data. The second comes last, when every directory around the data is there again.
 */

import type { DataCopy } from "../../../journal/data.js";
import { DATA_STORE } from "../../../journal/data.js";
import type { Manifest } from "../../../journal/manifest.js";
import type { Transaction } from "../../../journal/store.js";
import type { DataAction } from "../../../recovery/data.js";
import { afterFailure, holdsAllOfCopy } from "../../../recovery/data.js";
import { isPlace, isVolatile } from "../../../recovery/guard.js";
import { endsProcesses } from "../../../recovery/units.js";
import { QUIET_MS } from "../../base/limits.js";
import { coveredBy, isResolvedPath, join, parentOf } from "../../base/path.js";
import type { Outcome, Problem } from "../../base/result.js";
import { OK, ok, tryEach, tryMap } from "../../base/result.js";
import type { DataLook } from "../../changes/data/compare.js";
import { copiedOf, lookAtData } from "../../changes/data/compare.js";
import { listData, membersIn, OpenFiles, stampOfSet } from "../../changes/data/listing.js";
import { mendData } from "../../changes/data/mend.js";
import { makeHome, returnData } from "../../changes/data/return.js";
import { isCopyIntact, moveIn, moveOut, syncWay } from "../../changes/data/rewind.js";
import type { StoredSet } from "../../changes/data/store.js";
import { advance, closeSet, closeStore, eachStore, has, placeOf } from "../../changes/data/store.js";
import type { Work } from "../../changes/kind.js";
import type { Sites } from "../../changes/sites.js";
import type { Directory } from "../../disk/directory.js";
import { unlessMissing } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";
import { announceKept, noteData } from "../install/data-report.js";
import { startsDuring } from "../install/keep-data.js";
import { digestOfSet } from "../install/serving.js";
import { forgetData } from "../install/take-copies.js";
import type { State } from "../state/access.js";
import type { Context } from "../state/context.js";
import type { Owner } from "../state/owner.js";
import { isUnsealedInstall } from "./guards-back.js";

/** The sets of a `run` whose COMMAND may have run, and that no seal has made final. */
export function unsealedData(state: State, transaction: Transaction, manifest: Manifest): Outcome<readonly DataCopy[]> {
  const due = manifest.data.length === 0 ? ok(false) : isUnsealedInstall(state, transaction, manifest);
  const record = due.ok && due.value ? state.store.data(transaction) : ok(null);
  return !due.ok ? due : record.ok ? ok(record.value?.sets ?? []) : record;
}

/** A daemon that COMMAND started, and that writes the product's files, is the new version's whatever its program. */
export function endInstallersWriters({ host, launcher, rootPath }: Context, manifest: Manifest): Outcome<void> {
  if (!endsProcesses(manifest, "before-restore")) return OK;
  const own = [...manifest.guards.filter(({ reason }) => !isPlace(reason)), ...manifest.entries, ...manifest.data];
  const paths = new Set(own.map(({ path }) => rootPath.replace(/\/+$/, "") + path));
  const writing = host.writers
    .openFiles()
    .filter(({ path }) => isResolvedPath(path) && coveredBy(paths, path) !== undefined);
  return writing.length === 0
    ? OK
    : launcher.endDaemons(
        manifest.id,
        writing.map(({ pid }) => pid),
      );
}

type LookedAt = { readonly stored: StoredSet; readonly look: DataLook };

function lookAtWaiting(all: readonly StoredSet[]): Outcome<LookedAt[]> {
  const looks = tryMap(all, (stored): Outcome<LookedAt[]> => {
    const [hasCopy, hasBegun] = [has(stored, "copy"), has(stored, "newer")];
    if (!hasCopy.ok || !hasBegun.ok) return (hasCopy.ok ? hasBegun : hasCopy) as Outcome<never>;
    const look = hasCopy.value && !hasBegun.value ? lookAtData(stored) : null;
    return look === null ? ok([]) : look.ok ? ok([{ stored, look: look.value }]) : look;
  });
  return looks.ok ? ok(looks.value.flat()) : looks;
}

/** Whether something else than the version that was serving can have written a set. */
function writtenSinceStop(context: Context, manifest: Manifest): (one: LookedAt) => boolean {
  const starts = startsDuring(context, manifest);
  return ({ stored: { set }, look }) =>
    set.writers === "serving" &&
    (set.stoppedAs === null ? starts().restartedAt !== null : set.stoppedAs !== digestOfSet(look.listing));
}

/** False if the version that was serving has only gone on with its work. Any other run of the product may be writing what is to go back. */
export function needsStop(context: Context, sites: Sites, sets: readonly DataCopy[]): boolean {
  if (sets.some(({ writers }) => writers !== "serving" && writers !== "others")) return true;
  const isWritten = writtenSinceStop(context, sites.intent.manifest);
  let isCalm = true;
  const looked = eachStore(sites, sets, (all) => {
    const judged = lookAtWaiting(all);
    isCalm &&=
      judged.ok &&
      judged.value.every(
        (one) => !one.look.isLost && ["works", "rewritten"].includes(one.look.looks) && !isWritten(one),
      );
    return judged;
  });
  return !looked.ok || !isCalm;
}

/** The product has stopped. So a set that is open, or changes while it is watched, has a writer that is somebody else. */
function decideAll(
  context: Context,
  manifest: Manifest,
  judged: readonly LookedAt[],
): Outcome<[StoredSet, DataAction][]> {
  const { host, ownRun } = context;
  const isWritten = writtenSinceStop(context, manifest);
  const actionFor = (one: LookedAt, isInUse: boolean): DataAction =>
    afterFailure(one.look, { isInUse, isFirsthand: ownRun === manifest.id, isWrittenSinceStop: isWritten(one) });
  const isDue = (one: LookedAt): boolean => actionFor(one, false) === "rewind";
  if (judged.some(isDue)) host.sleep(QUIET_MS);
  const open = new OpenFiles(host.writers);
  return tryMap(judged, (one): Outcome<[StoredSet, DataAction]> => {
    const { stored, look } = one;
    const later = isDue(one) ? listData(stored.root, stored.set.path, stored.home) : ok(look.listing);
    if (!later.ok) return later;
    const isInUse =
      look.change !== "none" &&
      (stampOfSet(later.value) !== stampOfSet(look.listing) || open.writersOf(membersIn(later.value)).length > 0);
    return ok([stored, actionFor(one, isInUse)]);
  });
}

/** Takes a set as far as it can go: `home` is where it belongs, if that is there. It can be repeated. */
function carryOn(root: WriteRoot, stored: StoredSet, home: () => Outcome<Directory | null>): Outcome<void> {
  const states = tryMap(["copy", "newer", "back"] as const, (role) => has(stored, role));
  if (!states.ok) return states;
  const [hasCopy, hasBegun, isOut] = states.value;
  if (!isOut && !(hasCopy && hasBegun)) return OK;
  let step = isOut ? OK : moveOut(root, stored);
  if (step.ok && !isOut) step = advance(root, stored, "copy", "back");
  const opened = !step.ok ? step : copiedOf(stored.set).length === 0 ? ok(null) : home();
  if (!opened.ok) return opened;
  using directory = opened.value;
  return directory === null ? OK : moveIn(root, stored, directory);
}

/** Gives what cannot be rewound, because its copy is lost or altered. */
export function rewindData({ context }: State, { root, sites }: Work, sets: readonly DataCopy[]): Outcome<Problem[]> {
  const lost: Problem[] = [];
  const missing = eachStore(sites, sets, (all) => {
    // A killed owner's last step may be only in the cache.
    const synced = context.ownRun === null ? root.sync("a killed owner's steps with data", all[0]?.store ?? null) : OK;
    const judged = synced.ok ? lookAtWaiting(all) : synced;
    if (!judged.ok) return judged;
    const reached = tryEach(
      judged.value.filter(({ look }) => look.change !== "none" || look.isLost),
      ({ stored }) => syncWay(root, stored),
    );
    const decided = reached.ok ? decideAll(context, sites.intent.manifest, judged.value) : reached;
    if (!decided.ok) return decided;
    const begun = tryEach(
      decided.value.filter(([, action]) => action === "rewind" || action === "refill"),
      ([stored, action]) => {
        const isIntact = isCopyIntact(stored);
        if (!isIntact.ok) return isIntact;
        if (!isIntact.value)
          return ok(lost.push({ is: "parked-altered", path: stored.set.path, parked: placeOf(stored, "copy") }));
        return action === "rewind" ? advance(root, stored, "spare", "newer") : advance(root, stored, "copy", "back");
      },
    );
    if (!begun.ok) return begun;
    return tryEach(all, (stored) =>
      carryOn(root, stored, () => unlessMissing(sites.root.openResolved(parentOf(stored.set.path)))),
    );
  });
  if (!missing.ok) return missing;
  for (const { path, claim } of missing.value.filter((set) => !isVolatile(set.claim)))
    lost.push({ is: "parked-missing", path, parked: join(sites.claimPath(claim), DATA_STORE) });
  return ok(lost);
}

function finishSet(work: Work, stored: StoredSet, open: OpenFiles): Outcome<void> {
  const { root, warnings } = work;
  const { set } = stored;
  const moved = carryOn(root, stored, () => makeHome(work, stored));
  const states = moved.ok ? tryMap(["copy", "back", "newer"] as const, (role) => has(stored, role)) : moved;
  if (!states.ok) return states;
  const [hasCopy, isBack, isRewound] = states.value;
  if (!hasCopy && !isBack) return closeSet(root, stored, false);
  let look = lookAtData(stored);
  if (look.ok && hasCopy && (look.value.isLost || (set.writers === "serving" && look.value.looks === "gone"))) {
    const { isLost } = look.value;
    const returned = returnData(work, stored, open, ({ path }, _home, _stat, isSameFile) =>
      ok(!isSameFile && (isLost || set.open.includes(path))),
    );
    if (returned.ok && returned.value.length > 0) warnings.warn({ is: "data-returned", path: set.path });
    look = returned.ok ? lookAtData(stored) : returned;
  }
  if (!look.ok) return look;
  if (isBack && !isRewound) warnings.warn({ is: "data-returned", path: set.path });
  let step = mendData(work, stored, look.value, isBack ? "back" : "copy");
  if (step.ok && isBack) step = advance(root, stored, "back", "gone");
  // The service has only gone on with its work. So the copy is the failed run's, and goes with that.
  if (set.writers === "serving" && look.value.looks === "works") work.keptAside.set(placeOf(stored, "before"), "copy");
  return step.ok ? closeSet(root, stored, !holdsAllOfCopy(look.value.change)) : step;
}

export function finishData(owner: Owner, work: Work, sets: readonly DataCopy[]): Outcome<void> {
  if (sets.length === 0) return OK;
  const { manifest } = work.sites.intent;
  const open = new OpenFiles(work.host.writers);
  noteData(work.warnings, manifest, sets);
  const finished = eachStore(work.sites, sets, (all, claim) => {
    let step = tryEach(all, (stored) => finishSet(work, stored, open));
    if (step.ok) step = tryEach(all, (stored) => announceKept(work, stored, "failure"));
    work.keptAside.set(join(claim.path, DATA_STORE), "claim");
    return step.ok ? closeStore(work.root, claim) : step;
  });
  return finished.ok ? forgetData(owner, work.sites, finished.value) : finished;
}

/** For a preview. The product may still be running, so a set that it has open counts as it would once that has stopped. */
export function previewData(context: Context, sites: Sites, sets: readonly DataCopy[]): Outcome<unknown> {
  const { report } = context;
  const isWritten = writtenSinceStop(context, sites.intent.manifest);
  return eachStore(sites, sets, (all) => {
    const judged = lookAtWaiting(all);
    for (const { stored, look } of judged.ok ? judged.value : [])
      if (
        afterFailure(look, { isInUse: false, isFirsthand: false, isWrittenSinceStop: isWritten({ stored, look }) }) ===
        "rewind"
      )
        report.warn({ is: "data-rewound/preview", path: stored.set.path, from: stored.set.takenAt });
    return judged;
  });
}
