import type { Manifest } from "../../journal/manifest.js";
import { isRun } from "../../journal/manifest.js";
import { groupByParent } from "../base/group.js";
import type { NotifierName } from "../base/names.js";
import { rooted } from "../base/path.js";
import { codeOf, expect, fail, OK, type Outcome, ok, type Problem, tryEach, unfinished } from "../base/result.js";
import { isClosed } from "../disk/root.js";
import { changesNothing, handOver, planHandOver } from "../engine/handover/hand-over.js";
import { type Installed, takeInInstall } from "../engine/install/record-install.js";
import { guardedClaims } from "../engine/install/take-copies.js";
import { afterRecovery } from "../engine/restore/recover.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import type { Owner } from "../engine/state/owner.js";
import { recordedIn } from "../engine/state/recorded.js";
import { isOpen, newestRetirement, type Selector, type Standing, selected } from "../engine/state/selection.js";

/** Where installers put things. */
const INSTALL_PLACES = ["/", "/etc", "/usr", "/usr/local", "/opt", "/var", "/var/lib"];

/** Installers seldom sync. A seal must not outlive the replacement's own files. */
function syncInstalled(owner: Owner, manifest: Manifest): Outcome<void> {
  const { entries, handovers } = manifest;
  const synced = new Set<number>();
  const places = [
    ...INSTALL_PLACES.map(rooted),
    ...handovers.flatMap(({ home }) => home ?? []),
    ...groupByParent(entries).keys(),
    ...guardedClaims(manifest),
  ];
  return tryEach(places, (path) => {
    const opened = owner.context.root.openDirectory(path);
    if (!opened.ok || opened.value === null) return opened.ok || isClosed(opened.error) ? OK : opened;
    using directory = opened.value;
    const stat = directory.describe();
    if (!stat.ok || synced.has(stat.value.device)) return stat;
    synced.add(stat.value.device);
    return owner.root.syncFileSystem("what the installer wrote", directory);
  });
}

/** What the caller says of a seal. A null `settle` is the one that the retirement recorded. */
export type Sealing = {
  readonly settle?: number | null;
  readonly check?: string | null;
  /** An edited unit or cron file stays in force. */
  readonly editsWin?: boolean;
  readonly fallback?: Fallback;
  /** It is told that the install has changed no guarded file. */
  readonly onIdle?: () => void;
};

/** All that must be true before an open retirement is sealed. Without an owner, only what can be foreseen of that. */
function takeOver(
  state: State,
  recorded: Manifest,
  { settle = null, check = null, editsWin = true, onIdle }: Sealing,
): Outcome<void> {
  const { context, owner, store } = state;
  const { host, services, forPackage } = context;
  const manifest = settle === null ? recorded : { ...recorded, settleMs: Math.round(1000 * settle) };
  const take = (by: Owner): Outcome<Installed> => {
    const intent = store.intent(manifest);
    return intent.ok ? takeInInstall(state, by, intent.value, editsWin) : intent;
  };
  // What a run does not apply may be the successor's own file. Any other seal writes nothing if it cannot go through.
  const early = owner !== null && isRun(manifest) ? take(owner) : ok(null);
  const plan = early.ok ? planHandOver(state, manifest) : early;
  if (!early.ok || !plan.ok || owner === null) return plan.ok ? OK : plan;
  host.holdSignals();
  // A package's OLD may have no way back. And a signal that went to COMMAND has had its answer.
  const isCalledOff = forPackage || host.signalled() ? () => false : () => host.signalled();
  const installed = early.value === null ? take(owner) : ok(early.value);
  if (!installed.ok) return installed;
  const { changed, replaced, isIdle, remarks } = installed.value;
  if (isIdle && changesNothing(plan.value)) onIdle?.();
  // The old package's prerm may have stopped OLD, so for a package, enabled means running.
  const proving = { enabledMeansRunning: forPackage, changed, check, isCalledOff };
  let step = services.endOldNotifier(recordedIn(manifest), "before-seal");
  if (step.ok) step = handOver(owner, manifest, plan.value, proving);
  if (step.ok) step = services.endPreviousVersion(recordedIn(manifest), replaced);
  if (step.ok) context.report.adopt(remarks);
  // dpkg and rpm have synced their own files. It comes last, so that a busy disk does not lengthen the outage.
  if (!step.ok || forPackage || !(isRun(manifest) || manifest.handovers.length > 0)) return step;
  const synced = syncInstalled(owner, manifest);
  if (!synced.ok) context.report.noteChange();
  return synced.ok ? OK : fail(unfinished(synced.error, ["seal", manifest.name]));
}

/** What becomes of a failure to take over: whether NAME is sealed all the same, or else how the command ends. */
export type Fallback = (open: Standing, manifest: Manifest, failure: Problem) => Outcome<"seal" | "done">;

/** dpkg would not unwind. Only a failing disk fails the script, so that dpkg runs it again. */
export function sealAnyway({ report }: Context): Fallback {
  return (_open, _manifest, failure) => {
    if (codeOf(failure) === "io-error") return fail(failure);
    report.warn(failure);
    return ok("seal");
  };
}

const giveUp: Fallback = (_open, _manifest, failure) => fail(failure);

/** Seals `open` if there is one, and closes the name either way. Without an owner it is a preview. */
export function sealName(
  state: State,
  name: NotifierName,
  open: Standing | null,
  sealing: Sealing = {},
): Outcome<void> {
  const { fallback = giveUp } = sealing;
  const { context, store, owner } = state;
  const { report, dryRun } = context;
  const manifest = open === null ? ok(null) : store.manifest(open);
  if (!manifest.ok) return manifest;
  const through = open?.sequence ?? 0;
  const existing = store.sealCovering(name, through);
  if (!existing.ok) return existing;
  if (open !== null && manifest.value !== null) {
    const taken = takeOver(state, manifest.value, sealing);
    const then = taken.ok ? ok("seal") : fallback(open, manifest.value, taken.error);
    if (!then.ok || then.value === "done") return then.ok ? OK : then;
  }
  const sealed = owner?.ensureSealed(name, through) ?? OK;
  // The successor has taken over, so a seal that could not be written no longer leaves all as it was.
  if (!sealed.ok) return manifest.value?.handovers.length ? fail(unfinished(sealed.error, ["seal", name])) : sealed;
  if (existing.value === null) report.noteChange();
  if (open !== null) report.list(open, dryRun ? "planned" : "sealed", manifest.value);
  else
    report.note(
      existing.value === null ? { is: "sealed/closed", name, preview: dryRun } : { is: "sealed/already", name },
    );
  return OK;
}

export function sealIn(state: State, selector: Selector, sealing: Sealing): Outcome<void> {
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const name = "name" in selector ? selector.name : expect(identities.value[0], "a selected ID exists").name;
  const newest = newestRetirement(state, selector);
  if (!newest.ok) return newest;
  const standing = newest.value;
  if (standing?.marker.phase === "retired" && standing.sealed) {
    const manifest = state.store.manifest(standing);
    if (manifest.ok) state.context.report.list(standing, "sealed", manifest.value);
  }
  if (isOpen(standing)) return sealName(state, name, standing, sealing);
  const open = "id" in selector ? newestRetirement(state, { name }) : ok(null);
  if (!open.ok) return open;
  if (!("id" in selector) || !isOpen(open.value)) return sealName(state, name, null);
  // An ID names one transaction, and a newer one of that name is open.
  return ok(state.context.report.note({ is: "nothing-to-do/seal", id: selector.id, name, open: open.value.id }));
}

export function sealCommand(context: Context, selector: Selector, sealing: Sealing): Outcome<void> {
  return withState(context, "id" in selector ? "own" : "create", (state) =>
    afterRecovery(state, selector, [], () => sealIn(state, selector, sealing)),
  );
}
