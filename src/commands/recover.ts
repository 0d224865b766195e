import type { Identity } from "../../journal/layout.js";
import { transactionPath } from "../../journal/layout.js";
import type { Permit } from "../../journal/marker.js";
import { isUnreadable } from "../../journal/store.js";
import { PHASES } from "../../recovery/phases.js";
import { WATCH_POLL_MS } from "../base/limits.js";
import type { TransactionId } from "../base/names.js";
import { parentOf, type RootedPath } from "../base/path.js";
import { errnoOf, fail, firstOf, OK, type Outcome, ok, unfinished } from "../base/result.js";
import { claimAt } from "../changes/quadlet-names.js";
import { Sites } from "../changes/sites.js";
import { unless } from "../disk/handle.js";
import { hideClaimsFromQuadlet } from "../engine/audit/exposed-claims.js";
import { startsDuring } from "../engine/install/keep-data.js";
import { copyDataAgain } from "../engine/install/serving.js";
import { afterFailureAtBoot, awaitMount, mountAwaitedBy } from "../engine/restore/ran-on.js";
import type { RecoveryWish } from "../engine/restore/recover.js";
import { checkNoRun, liveRunsIn, pendingIn, recoverPending, type Stuck } from "../engine/restore/recover.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { isRunAliveIn } from "../engine/state/run-lock.js";

export type RecoverRequest = { readonly permits: readonly Permit[]; readonly abandon: TransactionId | null };

/** Either record will do to tell where the files are. */
function claimDirectories({ store }: State, identity: Identity): RootedPath[] {
  const manifest = store.manifest(identity);
  if (manifest.ok) return [...new Set(manifest.value.entries.map(({ path }) => parentOf(path)))];
  const journal = store.journal(identity, 1);
  return journal.ok ? journal.value.claims.map(({ directory }) => directory) : [];
}

export function noteWhereabouts(state: State, id: TransactionId, identity: Identity | null): void {
  const { root, report } = state.context;
  const readable = identity !== null && state.store.intent(identity).ok;
  const directories = identity === null ? [] : claimDirectories(state, identity);
  if (directories.length === 0) report.warn({ is: "abandoned/somewhere", id });
  for (const path of directories.map((directory) => claimAt(root, id, directory))) {
    const names = root.withParent(path, (parent, name) => parent.list(name));
    if (names.ok ? names.value?.length !== 0 : errnoOf(names.error) !== "ENOENT")
      report.warn({ is: "abandoned", path, id, readable });
  }
}

function abandon(state: State, id: TransactionId): Outcome<void> {
  const { store, owner, context } = state;
  const identities = store.identities();
  if (!identities.ok) return identities;
  const identity = identities.value.find((known) => known.id === id) ?? null;
  const files = store.markerFiles(id, identity);
  if (!files.ok) return files;
  if (identity === null && files.value.length === 0) return fail({ is: "unknown-transaction", id });
  const free = identity === null ? OK : checkNoRun(state, { id });
  if (!free.ok) return free;
  const marker = store.markerOf(id, identity);
  if (!marker.ok && !isUnreadable(marker.error)) return marker;
  const phase = marker.ok ? marker.value.phase : null;
  const intent = identity === null ? null : store.intent(identity);
  const over = phase !== null && PHASES[phase].abandon === null;
  // Recovery erases one that was only being prepared. One that is over may be given up if its records are damaged.
  if (phase === "preparing") return state.context.dryRun ? ok(context.report.noteChange()) : OK;
  if (over && intent?.ok) return ok(context.report.note({ is: "nothing-to-do/abandon", id }));
  const shown = phase !== "abandoned" && context.dryRun ? "planned" : "abandoned";
  context.report.list({ id, name: identity?.name ?? null }, shown, intent?.ok ? intent.value.manifest : null);
  noteWhereabouts(state, id, identity);
  if (phase === "abandoned") return OK;
  if (owner !== null) {
    const sealed = identity === null || over ? OK : owner.ensureSealed(identity.name, identity.sequence);
    if (!sealed.ok) return sealed;
    const given = owner.writer.abandon(id, identity);
    if (!given.ok) return fail(unfinished(given.error, ["recover", "--abandon", id]));
    context.log({ became: "abandoned", id, name: identity?.name ?? null, entries: [] });
  }
  context.report.noteChange();
  return OK;
}

/** A marker that was lost from `pending/` leaves no trace there, so every transaction is checked for its one. */
function markerDamage(state: State): Outcome<Stuck[]> {
  const doubtful = state.store.notPlainlyAtRest();
  if (!doubtful.ok) return doubtful;
  const pending = pendingIn(state);
  if (!pending.ok) return pending;
  const damaged: Stuck[] = [];
  for (const identity of doubtful.value.filter(({ id }) => !pending.value.some((one) => one.id === id))) {
    const marker = state.store.markerOf(identity.id, identity);
    if (marker.ok) continue;
    if (isUnreadable(marker.error)) state.context.report.list(identity, "damaged");
    damaged.push({ id: identity.id, identity, course: null, failure: unfinished(marker.error) });
  }
  return ok(damaged);
}

/** Waits until a `run` and its COMMAND have ended. It looks without the lock, which COMMAND may need. */
function outlive(context: Context, identity: Identity): Outcome<void> {
  const opened = context.root.openDirectory(transactionPath(context.root.domain.state, identity));
  if (!opened.ok) return opened;
  using directory = opened.value;
  for (; directory !== null; context.host.sleep(WATCH_POLL_MS)) {
    const alive = unless(isRunAliveIn(directory, context.launcher, identity.id), ["ENOENT"], false);
    if (!alive.ok || !alive.value) return alive.ok ? OK : alive;
  }
  return OK;
}

export function watchCommand(given: Context, id: TransactionId, request: RecoverRequest): Outcome<void> {
  const context = { ...given, waitSeconds: Number.POSITIVE_INFINITY };
  const found = withState(context, "read", ({ store }) => store.identities());
  if (!found.ok) return found;
  const identity = found.value.find((known) => known.id === id);
  if (identity === undefined) return recoverCommand(context, request);
  let ready = outlive(context, identity);
  for (const awaited = new Set<RootedPath>(); ready.ok; ) {
    const done = recoverCommand(context, request);
    const mountPoint = done.ok ? null : mountAwaitedBy(done.error);
    if (done.ok && context.services.watchers.callerFor(id) === "watcher") context.services.watchers.clearBootUnits(id);
    if (mountPoint === null || awaited.has(mountPoint)) return done;
    awaited.add(mountPoint);
    ready = awaitMount(context, identity, mountPoint);
  }
  return ready;
}

/** From the `ExecStopPost=` of a unit that was serving. It recovers nothing, since that could stop the very unit that waits for it. */
export function stoppedCommand(context: Context, id: TransactionId): Outcome<void> {
  return withState(context, "own", (state) => {
    const runs = liveRunsIn(state);
    const identity = runs.ok ? runs.value.find((one) => one.id === id) : undefined;
    if (identity === undefined || state.owner === null)
      return runs.ok ? ok(context.report.note({ is: "nothing-to-do/recover" })) : runs;
    const intent = state.store.intent(identity);
    if (!intent.ok || startsDuring(context, intent.value.manifest)().restartedAt !== null)
      return intent.ok ? OK : intent;
    using sites = new Sites(context.root, intent.value);
    const copied = copyDataAgain(state.owner, sites);
    return copied.ok ? OK : copied;
  });
}

export function recoverCommand(context: Context, request: RecoverRequest): Outcome<void> {
  const { report } = context;
  return withState(context, "own", (state) => {
    const abandoned = request.abandon === null ? OK : abandon(state, request.abandon);
    if (!abandoned.ok) return abandoned;
    const callers = new Map<TransactionId, "boot" | "watcher" | null>();
    const wishFor = ({ id }: Identity): RecoveryWish => {
      callers.set(id, context.services.watchers.callerFor(id));
      return { interest: callers.get(id) === null ? "asked" : "unrelated", permits: request.permits };
    };
    const recovery = recoverPending(state, wishFor, context.dryRun ? request.abandon : null);
    if (!recovery.ok) return recovery;
    for (const { id, identity, failure } of recovery.value.stuck)
      if (identity !== null && callers.get(id) === "boot") afterFailureAtBoot(state, identity, failure);
    const exposed = hideClaimsFromQuadlet(state, true);
    const damaged = markerDamage(state);
    if (!damaged.ok) return damaged;
    const strays = state.store.strays("pending");
    if (!strays.ok) return strays;
    const others = [...recovery.value.stuck, ...damaged.value].filter(({ id }) => id !== request.abandon);
    const failures = [...others.map(({ failure }) => failure), ...strays.value];
    // Giving one transaction up has succeeded, whatever the state of the others.
    if (request.abandon !== null) for (const failure of failures.splice(0)) report.warn(failure);
    // A killed `seal` leaves no marker, only a name that may not be durable yet.
    const synced = state.owner?.writer.syncSeals("a killed owner's seal") ?? OK;
    if (!synced.ok) failures.push(unfinished(synced.error));
    if (request.abandon === null && recovery.value.pending.length + failures.length + exposed === 0)
      report.note({ is: "nothing-to-do/recover" });
    return firstOf(failures, report);
  });
}
