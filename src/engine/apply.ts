/**
 * A retirement, phase by phase. Each phase takes the proof that the one before it returned, so a
 * wrong order does not compile. Until `commit`, any failure puts everything back.
 */

import type { Manifest } from "../../journal/manifest.js";
import { PACKAGES_NOTE, type PackageNote } from "../../journal/notes.js";
import type { By, Origin } from "../../journal/origin.js";
import type { Intent, Transaction } from "../../journal/store.js";
import { after, PHASES } from "../../recovery/phases.js";
import { MAX_FILE_NAME_BYTES } from "../base/limits.js";
import type { RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, tryEach, unfinished } from "../base/result.js";
import type { ServiceRecord } from "../base/units.js";
import { Sites } from "../changes/sites.js";
import type { Context } from "./context.js";
import { kindOf } from "./kinds.js";
import { decide, observeAll } from "./observe.js";
import { blockedBy } from "./obstacles.js";
import type { Owner } from "./owner.js";
import { checkSignal, perform, workOn } from "./perform.js";
import { recordedIn } from "./running.js";
import type { Survey } from "./survey.js";
import { putBack, tasksOf } from "./undo.js";

type Proof<Name> = { readonly proves: Name; readonly transaction: Transaction };
type DurableIntent = Proof<"the manifest, the journal and the marker are durable">;
type Stopped = Proof<"nothing of the notifier is running">;
type Applied = Proof<"every change is durable, and is what was surveyed">;

export type Retirement = Pick<Manifest, "name" | "oldVersion" | "instance"> & {
  /** For `run`: takes the transaction into its care, just after the commit. */
  readonly onCommit?: ((owner: Owner, transaction: Transaction) => void) | undefined;
  /** Work that can be done while systemd reloads. It gives the packages that own what is parked. */
  readonly meanwhile: () => readonly PackageNote[];
  readonly survey: Survey;
  readonly services: ServiceRecord;
};

export function byOf({ root, environment }: Pick<Context, "root" | "environment">): By {
  const said = (text: string | undefined): string | null => text?.slice(0, MAX_FILE_NAME_BYTES) || null;
  return { uid: root.uid, sudoUser: said(environment.SUDO_USER), package: said(environment.DPKG_MAINTSCRIPT_PACKAGE) };
}

const originOf = (context: Context): Origin => ({ retiredAt: context.host.now(), by: byOf(context) });

function intentOf(
  { store, context }: Owner,
  { survey, services, onCommit, meanwhile: _, ...named }: Retirement,
): Outcome<Intent> {
  const identities = store.identities();
  if (!identities.ok) return identities;
  const seals = store.seals();
  if (!seals.ok) return seals;
  const sealed = [...seals.value.values()].flat().reduce((most, { through }) => Math.max(most, through), 0);
  const sequence = 1 + Math.max(identities.value.at(-1)?.sequence ?? 0, sealed);
  const { claims, otherTargets, audiences, units, emptied, entries } = survey;
  const head = {
    id: context.host.randomId(),
    sequence,
    ...named,
    ...originOf(context),
    ...(onCommit && { run: true as const }),
    journalRecords: 1,
  };
  const manifest = { ...head, otherTargets, audiences, units, emptied, ...services, entries };
  return ok({ manifest, claims, owner: context.root.uid });
}

function recordIntent(owner: Owner, intent: Intent): Outcome<DurableIntent> {
  const begun = owner.writer.begin(intent);
  return begun.ok
    ? ok({ proves: "the manifest, the journal and the marker are durable", transaction: begun.value })
    : begun;
}

function stopUnits(owner: Owner, { transaction }: DurableIntent, manifest: Manifest): Outcome<Stopped> {
  const calm = checkSignal(owner.context.host);
  const stopped = calm.ok ? owner.context.services.stop(recordedIn(manifest)) : calm;
  return stopped.ok ? ok({ proves: "nothing of the notifier is running", transaction }) : stopped;
}

function applyAll(owner: Owner, { transaction }: Stopped, sites: Sites): Outcome<Applied> {
  const tasks = sites.intent.manifest.entries.map((entry) => ({ entry, action: kindOf(entry).apply }));
  let step = tryEach(sites.intent.claims, ({ directory }) => sites.makeClaim(owner.root, "a new claim", directory));
  if (step.ok) step = perform(workOn(owner, sites), "apply", tasks);
  if (step.ok) step = checkSignal(owner.context.host);
  if (!step.ok) return step;
  const paths = tasks.filter(({ action }) => action === "resurvey").map(({ entry }) => entry.path);
  if (paths[0] !== undefined) return fail({ is: "io-error/immovable", path: paths[0], paths });
  return ok({ proves: "every change is durable, and is what was surveyed", transaction });
}

function commit(owner: Owner, { transaction }: Applied): Outcome<Transaction> {
  return owner.writer.advance(transaction, after(transaction.marker.phase, "commit"));
}

/** What is left after the commit. Recovery enters here too. */
export function finishRetire(
  owner: Owner,
  transaction: Transaction,
  manifest: Manifest,
  meanwhile = (): void => {},
): Outcome<void> {
  owner.context.report.list(transaction, "retired", manifest);
  const reloaded = owner.context.services.afterRetire(recordedIn(manifest), meanwhile);
  // A run keeps its marker in `pending/` until the seal.
  return reloaded.ok && !manifest.run ? owner.finish(transaction, manifest) : reloaded;
}

/** Undoes as much as the marker says was done. Success means that everything is as it was. */
function rollBack(owner: Owner, sites: Sites, cause: Problem): Outcome<void> {
  const { host, report, services } = owner.context;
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
  const sightings = observeAll(sites, host.progress);
  if (!sightings.ok) return sightings;
  const situation = { from: "firsthand", replace: false, partial: false } as const;
  const work = workOn(owner, sites, situation);
  const decision = decide(sightings.value, { go: "undo", ...situation });
  // A later run cannot tell what changed before its move from what was altered after, so it needs --partial too.
  const wayOut = ["restore", name, "--partial", "--replace"];
  if (!decision.go) return fail(blockedBy(sites, decision.blocked, report, () => wayOut));
  if (cause.is !== "io-error/sync")
    return putBack(owner, { id, name, sequence, marker: marker.value }, work, decision.steps, wayOut);
  // After a failed sync no later one is believed. The notifier gets its files back, but the claims
  // and the marker stay for recovery.
  if (perform(work, "undo", tasksOf(decision.steps), ["prepare", "move"]).ok)
    services.afterPutBack(recordedIn(manifest));
  return fail(cause);
}

/** Gives the entries that need another survey. If there are any, everything is back as it was. */
export function apply(owner: Owner, retirement: Retirement): Outcome<readonly RootedPath[]> {
  const { report, root } = owner.context;
  const intent = intentOf(owner, retirement);
  if (!intent.ok) return intent;
  const { manifest } = intent.value;
  using sites = new Sites(root, intent.value, true);

  const durable = recordIntent(owner, intent.value);
  const stopped = durable.ok ? stopUnits(owner, durable.value, manifest) : durable;
  const applied = stopped.ok ? applyAll(owner, stopped.value, sites) : stopped;
  const committed = applied.ok ? commit(owner, applied.value) : applied;
  if (committed.ok) {
    report.noteChange();
    owner.context.log({ ...manifest, became: "retired" });
    retirement.onCommit?.(owner, committed.value);
    const finished = finishRetire(owner, committed.value, manifest, () => {
      const packages = retirement.meanwhile();
      // It only serves a later warning, so a failure to write it is no fault.
      if (packages.length > 0) owner.writer.note(manifest, PACKAGES_NOTE, packages);
    });
    return finished.ok ? ok([]) : fail(unfinished(finished.error));
  }
  const cause = committed.error;
  const undone = rollBack(owner, sites, cause);
  if (!undone.ok) {
    report.noteChange();
    if (undone.error !== cause) report.warn(cause);
    return fail(unfinished(undone.error));
  }
  if (cause.is === "io-error/immovable") return ok(cause.paths);
  return fail(durable.ok ? { is: "cause/undone", cause } : cause);
}
