import { claimPath } from "../../journal/claim.js";
import { strayFile } from "../../journal/damage.js";
import type { Identity } from "../../journal/layout.js";
import type { Permit } from "../../journal/marker.js";
import { idOfMarkerFile } from "../../journal/marker.js";
import type { TransactionId } from "../base/names.js";
import { join, parentOf, type RootedPath } from "../base/path.js";
import { type Failure, firstOf, type Outcome, unfinished } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { unknownTransaction } from "../history/selection.js";
import type { Context } from "../owner/context.js";
import { Owner, openState, type Reader } from "../owner/owner.js";
import { ensureSealed } from "../owner/phase.js";
import { pendingIn, recoverPending } from "../owner/recover.js";

export type RecoverRequest = { readonly permits: readonly Permit[]; readonly abandon: TransactionId | null };

/** Either record will do to tell where the files are. */
function claimDirectories({ store }: Reader, identity: Identity): RootedPath[] {
  const manifest = store.manifest(identity);
  if (manifest.ok) return [...new Set(manifest.value.entries.map(({ path }) => parentOf(path)))];
  const journal = store.journal(identity, 1);
  return journal.ok ? journal.value.claims.map(({ directory }) => directory) : [];
}

function noteWhereabouts(state: Reader, id: TransactionId, identity: Identity | null): void {
  const { root, report } = state.context;
  const directories = identity === null ? [] : claimDirectories(state, identity);
  if (directories.length === 0) {
    report.warn({
      code: "abandoned",
      message: `Whatever it parked is in directories named .mothball-${id}.`,
      advice: `Find them with find / -name .mothball-${id}`,
    });
  }
  for (const path of directories.map((directory) => claimPath(id, directory))) {
    const names = root.withParent(path, (parent, name) => parent.list(name));
    if (names.ok ? names.value?.length === 0 : names.error.errno === "ENOENT") continue;
    report.warn({
      code: "abandoned",
      path,
      message: `Its files stay in ${path}.`,
      advice: "Move back or delete them yourself",
    });
  }
}

function abandon(state: Reader, id: TransactionId): Outcome<void> {
  const { store, context } = state;
  const identities = store.identities();
  if (!identities.ok) return identities;
  const identity = identities.value.find((known) => known.id === id) ?? null;
  const files = store.markerFiles(id, identity);
  if (!files.ok) return files;
  if (identity === null && files.value.length === 0) return unknownTransaction(id);
  const marker = store.markerOf(id, identity);
  if (!marker.ok && marker.error.code === "io-error") return marker;
  const phase = marker.ok ? marker.value.phase : null;
  const intent = identity === null ? null : store.intent(identity);
  const over = phase === "restored" || phase === "rolled-back" || phase === "discarded";
  if (phase === "preparing" || (over && intent?.ok)) {
    context.report.note({ code: "nothing-to-do", message: `Transaction ${id} holds no retirement to give up.` });
    return OK;
  }
  const shown = phase !== "abandoned" && context.dryRun ? "planned" : "abandoned";
  context.report.list({ id, name: identity?.name ?? null }, shown, intent?.ok ? intent.value.manifest.entries : []);
  noteWhereabouts(state, id, identity);
  if (phase === "abandoned") return OK;
  if (state instanceof Owner) {
    const sealed = identity === null || over ? OK : ensureSealed(state, identity.name, identity.sequence);
    if (!sealed.ok) return sealed;
    const given = state.writer.abandon(id, identity);
    if (!given.ok) return unfinished({ ...given.error, command: `recover --abandon ${id}` });
  }
  context.report.changed = true;
  return OK;
}

/** A marker that was lost from `pending/` leaves no trace there, so every transaction is checked for its one. */
function markerDamage(state: Reader): Outcome<Failure[]> {
  const { store, context } = state;
  const identities = store.notPlainlyAtRest();
  if (!identities.ok) return identities;
  const pending = pendingIn(state);
  if (!pending.ok) return pending;
  const names = store.pendingNames();
  if (!names.ok) return names;
  const failures = names.value
    .filter((name) => idOfMarkerFile(name) === null)
    .map((name) => strayFile(join(store.pending.path, name)));
  const reported = new Set(pending.value.map(({ id }) => id));
  for (const identity of identities.value) {
    const marker = reported.has(identity.id) ? OK : store.markerOf(identity.id, identity);
    if (marker.ok) continue;
    if (marker.error.code === "record-damaged") context.report.list(identity, "damaged");
    failures.push(unfinished(marker.error).error);
  }
  return ok(failures);
}

export function recoverCommand(context: Context, request: RecoverRequest): Outcome<void> {
  const { report } = context;
  const opened = openState(context);
  if (!opened.ok) return opened;
  using state = opened.value;
  if (state === null && request.abandon !== null) return unknownTransaction(request.abandon);
  const failures: Failure[] = [];
  if (state !== null) {
    const abandoned = request.abandon === null ? OK : abandon(state, request.abandon);
    if (!abandoned.ok) return abandoned;
    const stuck = recoverPending(state, () => request.permits, context.dryRun ? request.abandon : null);
    if (!stuck.ok) return stuck;
    const damage = markerDamage(state);
    if (!damage.ok) return damage;
    for (const failure of [...stuck.value.map(({ failure }) => failure), ...damage.value]) {
      // Giving one transaction up has succeeded, whatever the state of the others.
      if (request.abandon === null) failures.push(failure);
      else if (!failure.message.includes(request.abandon)) report.warn(failure);
    }
    // A killed `seal` leaves no marker, only a name that may not be durable yet.
    const synced = state instanceof Owner ? state.store.seals.sync() : OK;
    if (!synced.ok) failures.push(unfinished(synced.error).error);
  }
  if (!report.changed && failures.length === 0) report.note({ code: "nothing-to-do", message: "Nothing to recover." });
  return firstOf(failures, report);
}
