/**
 * A retirement, phase by phase. Each phase takes the proof that the one before it returned, so a
 * wrong order does not compile. Until `commit`, any failure puts everything back.
 */
import type { Entry, Manifest } from "../../journal/manifest.js";
import type { Intent, Transaction } from "../../journal/store.js";
import { isIdentical } from "../../recovery/evidence.js";
import { decidePutBack } from "../../recovery/put-back.js";
import type { NotifierName } from "../base/names.js";
import { isDirectlyIn, nameOf, parentOf, ROOT, type RootedPath } from "../base/path.js";
import { EXIT, type Failure, failed, type Outcome, unfinished } from "../base/problem.js";
import { err, OK, ok } from "../base/result.js";
import { changedUnderfoot } from "../disk/fingerprint.js";
import type { Survey } from "../survey/survey.js";
import { gather, lookFor } from "./gather.js";
import { blockedBy } from "./obstacles.js";
import type { Owner } from "./owner.js";
import { putBack, returnEntries } from "./put-back.js";
import { Sites } from "./sites.js";

type Proof<Name> = { readonly proves: Name; readonly transaction: Transaction };
type DurableIntent = Proof<"the manifest, the journal and the marker are durable">;
type Stopped = Proof<"nothing of the notifier is running">;
type VerifiedClaims = Proof<"every entry is durably parked, and is what was surveyed">;

export type Retirement = {
  readonly name: NotifierName;
  readonly survey: Survey;
  readonly running: Manifest["running"];
  readonly oldVersion: string | null;
};

/** Directories that the file system would not rename. Everything is back as it was. */
export type Immovable = readonly RootedPath[];

function intentOf(owner: Owner, { name, survey, running, oldVersion }: Retirement): Outcome<Intent> {
  const identities = owner.store.identities();
  if (!identities.ok) return identities;
  const seals = owner.store.allSeals();
  if (!seals.ok) return seals;
  const sequence = 1 + Math.max(identities.value.at(-1)?.sequence ?? 0, seals.value.at(-1)?.through ?? 0);
  const { otherTargets, audiences, units, emptied, entries, claims } = survey;
  const id = owner.context.host.randomId();
  const manifest = {
    id,
    name,
    sequence,
    oldVersion,
    otherTargets,
    audiences,
    units,
    running,
    emptied,
    journalRecords: 1,
    entries,
  };
  return ok({ manifest, claims, owner: owner.context.root.uid });
}

function recordIntent(owner: Owner, intent: Intent): Outcome<DurableIntent> {
  const begun = owner.writer.begin(intent);
  return begun.ok
    ? ok({ proves: "the manifest, the journal and the marker are durable", transaction: begun.value })
    : begun;
}

function checkSignal(owner: Owner): Outcome<void> {
  if (!owner.context.host.signalled()) return OK;
  return failed({
    code: "signalled",
    message: "A signal ended the retirement before it was committed.",
    advice: "Run it again",
  });
}

function stopUnits(owner: Owner, { transaction }: DurableIntent, manifest: Manifest): Outcome<Stopped> {
  const calm = checkSignal(owner);
  const stopped = calm.ok ? owner.context.services.stop(manifest) : calm;
  return stopped.ok ? ok({ proves: "nothing of the notifier is running", transaction }) : stopped;
}

/** The check comes after the move: inside the claim, nobody else can swap what was checked. */
function park(sites: Sites, directory: RootedPath, entry: Entry): Outcome<void> {
  const site = sites.claimed(directory);
  if (!site.ok) return site;
  const name = nameOf(entry.path);
  const moved = site.value.parent.move(name, site.value.claim, name);
  if (!moved.ok) return moved.error.errno === "ENOENT" ? changedUnderfoot(entry.path) : moved;
  const found = lookFor(entry, site.value.claim);
  if (!found.ok) return found;
  return isIdentical(entry, found.value) ? OK : changedUnderfoot(entry.path);
}

function claim(owner: Owner, { transaction }: Stopped, sites: Sites, immovable: RootedPath[]): Outcome<VerifiedClaims> {
  for (const { directory } of sites.intent.claims) {
    const made = sites.makeClaim(directory);
    if (!made.ok) return made;
  }
  const { entries } = sites.intent.manifest;
  let refusal: Outcome<never> | null = null;
  let done = 0;
  let directory = ROOT;
  for (const entry of entries) {
    owner.context.host.progress("Parking", done++, entries.length, entry.size);
    const calm = checkSignal(owner);
    if (!isDirectlyIn(entry.path, directory)) directory = parentOf(entry.path);
    const parked = calm.ok ? park(sites, directory, entry) : calm;
    if (parked.ok) continue;
    if (parked.error.errno !== "EXDEV" || entry.type !== "directory") return parked;
    // Go on, to learn in one attempt every directory that overlayfs refuses.
    immovable.push(entry.path);
    refusal = parked;
  }
  const synced = refusal ?? sites.syncAll();
  const calm = synced.ok ? checkSignal(owner) : synced;
  return calm.ok ? ok({ proves: "every entry is durably parked, and is what was surveyed", transaction }) : calm;
}

function commit(owner: Owner, { transaction }: VerifiedClaims): Outcome<Transaction> {
  return owner.writer.advance(transaction, "retired");
}

/** What is left after the commit. Recovery enters here too. */
export function finishRetire(owner: Owner, transaction: Transaction, manifest: Manifest): Outcome<void> {
  owner.context.report.list(transaction, "retired", manifest.entries);
  const reloaded = owner.context.services.afterRetire(manifest);
  return reloaded.ok ? owner.writer.settle(transaction, "retired") : reloaded;
}

/** Undoes as much as the marker says was done. Success means that everything is as it was. */
function rollBack(owner: Owner, sites: Sites, cause: Failure): Outcome<void> {
  const { host, report, services } = owner.context;
  const { manifest } = sites.intent;
  const files = owner.store.markerFiles(manifest.id, null);
  if (!files.ok || files.value.length === 0) return files.ok ? OK : files;
  const found = owner.store.transaction({ id: manifest.id, name: manifest.name, sequence: manifest.sequence });
  if (!found.ok) return found;
  const transaction = found.value;
  if (transaction.marker.phase === "preparing") return owner.writer.erase(transaction.marker, transaction);
  report.list(transaction, "retiring", manifest.entries);
  // The commit was renamed but not synced. Nobody knows which phase is on the disk, so nothing may move.
  if (transaction.marker.phase === "retired") return err(cause);
  const evidence = gather(sites, host);
  if (!evidence.ok) return evidence;
  const decision = decidePutBack(evidence.value.sightings, { from: "firsthand", replace: false, partial: false });
  // A later run cannot tell what changed before its move from what was altered after, so it needs --partial too.
  const command = `restore ${manifest.name} --partial --replace`;
  if (!decision.go)
    return blockedBy(sites.intent, decision.blocked, { warnings: report, untouched: false, wayOut: () => command });
  if (cause.syncFailed === undefined) {
    const back = putBack(owner, transaction, sites, decision.steps);
    return !back.ok && back.error.code === "path-occupied" ? err({ ...back.error, command }) : back;
  }
  // After a failed sync no later one is believed. The notifier gets its files back, but the claims
  // and the marker stay for recovery.
  if (returnEntries(owner, sites, decision.steps).ok) services.afterPutBack(manifest);
  return err(cause);
}

export function retire(owner: Owner, retirement: Retirement): Outcome<Immovable> {
  const { report, root } = owner.context;
  const intent = intentOf(owner, retirement);
  if (!intent.ok) return intent;
  const { manifest } = intent.value;
  using sites = new Sites(root, intent.value, true);
  const immovable: RootedPath[] = [];

  const durable = recordIntent(owner, intent.value);
  const stopped = durable.ok ? stopUnits(owner, durable.value, manifest) : durable;
  const verified = stopped.ok ? claim(owner, stopped.value, sites, immovable) : stopped;
  const committed = verified.ok ? commit(owner, verified.value) : verified;

  if (committed.ok) {
    report.changed = true;
    const finished = finishRetire(owner, committed.value, manifest);
    return finished.ok ? ok([]) : unfinished(finished.error);
  }
  const cause = committed.error;
  const undone = rollBack(owner, sites, cause);
  if (!undone.ok) {
    report.changed = true;
    if (undone.error !== cause) report.warn(cause);
    return unfinished(undone.error);
  }
  if (cause.errno !== "EXDEV" || immovable.length === 0)
    return durable.ok ? err({ ...cause, exit: EXIT.failed }) : committed;
  report.unlist(manifest.id);
  return ok(immovable);
}
