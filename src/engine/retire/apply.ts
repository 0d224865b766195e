/**
 * A retirement, phase by phase. Each phase takes the proof that the one before it returned, so a
 * wrong order does not compile. Until `commit`, any failure puts everything back.
 */

import type { By, Manifest } from "../../../journal/manifest.js";
import { isRun } from "../../../journal/manifest.js";
import type { Intent, Transaction } from "../../../journal/store.js";
import { after, PHASES } from "../../../recovery/phases.js";
import { MAX_FILE_NAME_BYTES } from "../../base/limits.js";
import type { TransactionId } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { isResolvedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, tryEach, tryMap, unfinished } from "../../base/result.js";
import type { ServiceRecord } from "../../base/units.js";
import { stoppedForMask } from "../../changes/mask/held.js";
import { Sites } from "../../changes/sites.js";
import type { Owners } from "../../packages/owners.js";
import type { CopiedAhead } from "../install/take-copies.js";
import { copyWhileRunning, flushOthers, makeCopies, makeDataCopies } from "../install/take-copies.js";
import { putBack } from "../restore/restore.js";
import type { Context } from "../state/context.js";
import { kindOf } from "../state/kinds.js";
import type { Owner } from "../state/owner.js";
import { checkSignal, perform, workOn } from "../state/perform.js";
import { recordedIn } from "../state/recorded.js";
import type { Survey } from "./survey.js";

type Proof<Name> = { readonly proves: Name; readonly transaction: Transaction };
type DurableIntent = Proof<"the manifest, the journal and the marker are durable">;
type Stopped = Proof<"nothing of the notifier is running"> & { readonly ahead: CopiedAhead };
type Applied = Proof<"every change is durable, and is what was surveyed">;

export type Retirement = Pick<
  Manifest,
  "name" | "oldVersion" | "instance" | "linksBefore" | "kind" | "version" | "run"
> & {
  readonly survey: Survey;
  readonly owners: Owners;
  readonly services: ServiceRecord;
};

export function byOf({ root, environment }: Pick<Context, "root" | "environment">): By {
  const said = (text: string | undefined): string | null => text?.slice(0, MAX_FILE_NAME_BYTES) || null;
  return { uid: root.uid, sudoUser: said(environment.SUDO_USER), package: said(environment.DPKG_MAINTSCRIPT_PACKAGE) };
}

function intentOf(
  { store, context }: Owner,
  id: TransactionId,
  { survey, services, owners: _, ...named }: Retirement,
): Outcome<Intent> {
  const identities = store.identities();
  if (!identities.ok) return identities;
  const seals = store.seals();
  if (!seals.ok) return seals;
  const sealed = [...seals.value.values()].flat().reduce((most, { through }) => Math.max(most, through), 0);
  const sequence = 1 + Math.max(identities.value.at(-1)?.sequence ?? 0, sealed);
  const { claims, otherTargets, audiences, units, emptied, entries } = survey;
  const head = {
    id,
    sequence,
    ...named,
    retiredAt: context.host.now(),
    by: byOf(context),

    guards: survey.guarded.guards,
    data: survey.guarded.data,
    accounts: survey.guarded.accounts,
    journalRecords: 1,
  };
  const owed = tryMap(
    entries.filter((entry) => entry.kind === "mask" && entry.joins !== undefined),
    ({ path }) => stoppedForMask(store, path),
  );
  if (!owed.ok) return owed;
  const running = [...services.running, ...owed.value.flat()];
  const manifest = { ...head, otherTargets, audiences, units, emptied, ...services, running, entries };
  return ok({ manifest, claims, owner: context.root.uid });
}

function recordIntent(owner: Owner, intent: Intent): Outcome<DurableIntent> {
  const begun = owner.writer.begin(intent);
  return begun.ok
    ? ok({ proves: "the manifest, the journal and the marker are durable", transaction: begun.value })
    : begun;
}

function stopUnits(
  owner: Owner,
  { transaction }: DurableIntent,
  sites: Sites,
  { owners, survey }: Retirement,
): Outcome<Stopped> {
  const ahead = copyWhileRunning(owner, sites, owners, survey.guarded);
  const calm = ahead.ok ? checkSignal(owner.context.host) : ahead;
  const stopped = calm.ok ? owner.context.services.stop(recordedIn(sites.intent.manifest)) : calm;
  return ahead.ok && stopped.ok
    ? ok({ proves: "nothing of the notifier is running", transaction, ahead: ahead.value })
    : (stopped as Outcome<never>);
}

function applyAll(
  owner: Owner,
  { transaction, ahead }: Stopped,
  sites: Sites,
  { owners, survey }: Retirement,
): Outcome<Applied> {
  const tasks = sites.intent.manifest.entries.map((entry) => ({ entry, action: kindOf(entry).apply }));
  let step = tryEach(sites.intent.claims, ({ directory }) => sites.makeClaim(owner.root, "a new claim", directory));
  if (step.ok) step = perform(workOn(owner, sites), "apply", tasks);
  if (!step.ok) return step;
  const paths = tasks.filter(({ action }) => action === "resurvey").map(({ entry }) => entry.path);
  if (paths[0] !== undefined) return fail({ is: "io-error/immovable", path: paths[0], paths });
  step = makeCopies(owner, sites, owners, ahead.guarded);
  if (step.ok) step = makeDataCopies(owner, sites, survey.guarded.isLarge, ahead.data);
  if (step.ok) step = checkSignal(owner.context.host);
  return step.ok ? ok({ proves: "every change is durable, and is what was surveyed", transaction }) : step;
}

function commit(owner: Owner, { transaction }: Applied): Outcome<Transaction> {
  return owner.writer.advance(transaction, after(transaction.marker.phase, "commit"));
}

/** What is left after the commit. Recovery enters here too. */
export function finishRetire(
  owner: Owner,
  transaction: Transaction,
  manifest: Manifest,
  meanwhile?: () => unknown,
): Outcome<void> {
  owner.context.report.list(transaction, "retired", manifest);
  const reloaded = owner.context.services.endOldNotifier(recordedIn(manifest), "retired", {
    sealFollows: isRun(manifest),
    meanwhile,
  });
  // A run keeps its marker in `pending/` until the seal.
  return reloaded.ok && !isRun(manifest) ? owner.finish(transaction, manifest) : reloaded;
}

/** Undoes as much as the marker says was done. Success means that everything is as it was. */
function rollBack(owner: Owner, sites: Sites, cause: Problem): Outcome<void> {
  const { context, store } = owner;
  const { report } = context;
  const { manifest } = sites.intent;
  const { id, name, sequence } = manifest;
  const files = owner.store.markerFiles(id, null);
  if (!files.ok || files.value.length === 0) return files.ok ? OK : files;
  const marker = owner.store.markerOf(id, manifest);
  if (!marker.ok) return marker;
  const { course } = PHASES[marker.value.phase];
  if (course === "erase") return owner.writer.erase(marker.value, manifest);
  report.list(manifest, "retiring", manifest);
  // The commit was renamed but not synced. Nobody knows which phase is on the disk, so nothing may move.
  if (course !== "roll-back") return fail(cause);
  const distrustsDisk = cause.is === "io-error/sync";
  const undone = putBack(
    { context, store, owner, listings: new Map() },
    {
      reason: "rollback",
      transaction: { id, name, sequence, marker: marker.value },
      manifest,
      sites,
      permits: [],
      distrustsDisk,
      // A later run cannot tell what changed before its move from what was altered after, so it needs --partial too.
      wayOut: () => ["restore", name, "--partial", "--replace"],
    },
  );
  return distrustsDisk ? fail(cause) : undone;
}

export type Committed = { readonly transaction: Transaction; readonly manifest: Manifest };

/** If any entries are `immovable`, they need another survey, and everything is back as it was. */
export type Applying = { readonly committed: Committed | null; readonly immovable: readonly RootedPath[] };

export function apply(owner: Owner, id: TransactionId, retirement: Retirement): Outcome<Applying> {
  const { report, root } = owner.context;
  const intent = intentOf(owner, id, retirement);
  if (!intent.ok) return intent;
  const { manifest } = intent.value;
  using sites = new Sites(root, intent.value, true);

  const ready = retirement.survey.guarded.isLarge ? flushOthers(owner, manifest) : OK;
  if (!ready.ok) return ready;
  const durable = recordIntent(owner, intent.value);
  const stopped = durable.ok ? stopUnits(owner, durable.value, sites, retirement) : durable;
  const applied = stopped.ok ? applyAll(owner, stopped.value, sites, retirement) : stopped;
  const committed = applied.ok ? commit(owner, applied.value) : applied;
  if (committed.ok) {
    report.noteChange();
    if (manifest.kind !== "upgrade") owner.context.log({ ...manifest, became: "retired" });
    return ok({ committed: { transaction: committed.value, manifest }, immovable: [] });
  }
  const cause = committed.error;
  const undone = rollBack(owner, sites, cause);
  if (!undone.ok) {
    report.noteChange();
    if (undone.error !== cause) report.warn(cause);
    return fail(unfinished(undone.error));
  }
  if (cause.is === "io-error/immovable") return ok({ committed: null, immovable: cause.paths.filter(isResolvedPath) });
  return fail(durable.ok ? { is: "cause/undone", cause } : cause);
}
