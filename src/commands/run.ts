/**
 * Retire and guard, run the installer, then seal or restore. The marker stays `retired` in `pending/` all the
 * while, so if mothball or the machine dies before the seal, recovery restores.
 */

import type { Manifest } from "../../journal/manifest.js";
import { commandNoteName } from "../../journal/notes.js";
import type { Transaction } from "../../journal/store.js";
import type { TransactionId } from "../base/names.js";
import { expect, fail, OK, type Outcome, ok, type Problem, unfinished } from "../base/result.js";
import type { Handle } from "../disk/handle.js";
import { warnOfDecay } from "../engine/audit/audit-report.js";
import { clearUp } from "../engine/install/clear-up.js";
import { installRescue, isRecoveredAtBoot, removeRescues } from "../engine/install/rescue.js";
import { showGuards } from "../engine/install/take-copies.js";
import { restore } from "../engine/restore/restore-reasons.js";
import type { Keeper } from "../engine/retire/apply.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import type { Owner } from "../engine/state/owner.js";
import { holdTransaction } from "../engine/state/run-lock.js";
import { type Standing, standingOf } from "../engine/state/selection.js";
import type { HeldCommand } from "../os/command.js";
import type { Testimony, Witness } from "../os/witness.js";
import { NO_TESTIMONY } from "../os/witness.js";
import { type RetireRequest, retireCommand, type Wanted } from "./retire.js";
import type { Sealing } from "./seal.js";
import { sealName } from "./seal.js";

export type RunRequest = Pick<RetireRequest, keyof Wanted | "whenSealed"> & {
  readonly words: readonly string[];
  readonly check: string | null;
  /** Standard output is the report's. */
  readonly outputToErrors: boolean;
};

/** A committed retirement, the lock that says that it is ours, and the child that waits to be let go. */
class Run implements Keeper, Disposable {
  #lock: Handle | null = null;
  #command: HeldCommand | null = null;
  #witness: Witness | null = null;
  #stepsEnded: Outcome<void> | undefined;
  transaction: Transaction | null = null;
  trouble: Problem | null = null;
  hasRescue = false;

  constructor(
    private readonly context: Context,
    readonly request: RunRequest,
  ) {}

  /** The watcher comes first, so that it clears up whatever else a kill leaves. */
  beforeIntent(owner: Owner, id: TransactionId): Outcome<void> {
    const { root, services, report, host } = this.context;
    const { live, watchers } = services;
    if (live.whyNoSystemd() !== null || root.uid !== 0) return OK;
    host.holdSignals();
    const started = watchers.start(id);
    if (!started.ok) report.warn({ is: "no-boot-recovery/watcher", cause: started.error });
    const { executable } = live.self;
    if (executable === null || isRecoveredAtBoot(root, executable)) return OK;
    this.hasRescue = true;
    const copy = installRescue(owner, id, executable);
    if (copy.ok && !live.mayExecute(copy.value)) report.warn({ is: "no-boot-recovery/noexec", path: copy.value });
    return copy.ok ? OK : copy;
  }

  /** Under the owner's lock, so that nobody can see the transaction before it is known to be looked after. */
  onCommit(owner: Owner, transaction: Transaction): void {
    this.transaction = transaction;
    const locked = holdTransaction(owner.store, transaction);
    if (locked.ok) this.#lock = locked.value;
    const { words, outputToErrors } = this.request;
    this.#witness = this.context.launcher.witness();
    if (this.#witness !== null) showGuards(owner, transaction, this.#witness);
    const held = locked.ok ? this.context.launcher.hold(words, outputToErrors, transaction.id) : locked;
    if (held.ok) this.#command = held.value;
    const noted =
      held.ok && held.value.id !== null ? owner.writer.note(transaction, commandNoteName(held.value.id)) : held;
    if (!noted.ok) this.trouble = noted.error;
  }

  get testimony(): Testimony {
    const pid = this.#command?.id?.pid;
    return (pid !== undefined && this.#witness?.testimonyAbout(pid)) || NO_TESTIMONY;
  }

  /** It may be asked twice: a step could hold the lock, and a handover can fail after a COMMAND that did not. */
  endSteps(): Outcome<void> {
    this.#stepsEnded ??= this.#command?.endSteps() ?? OK;
    return this.#stepsEnded;
  }

  /** Runs COMMAND, unless something has gone wrong already. */
  execute(): Outcome<void> {
    const trouble = this.trouble ?? (this.context.host.signalled() ? { is: "signalled/run" } : null);
    const ending = this.#command?.finish(trouble === null);
    if (trouble !== null) return fail(trouble);
    const { status, signal } = expect(ending, "a command is held unless there is trouble");
    if (status === 0) return OK;
    this.endSteps();
    return fail({ is: "command-failed", program: this.request.words[0] ?? "", status, signal });
  }

  [Symbol.dispose](): void {
    this.context.services.watchers.stopAll();
    this.#lock?.[Symbol.dispose]();
    this.#witness?.[Symbol.dispose]();
  }
}

/** The seal is the commit. Gives whether it is there: if not, all can still be undone. */
function seal(
  state: State,
  standing: Standing,
  sealing: Sealing,
): { readonly done: Outcome<void>; readonly committed: boolean } {
  const { store, owner, context } = state;
  const sealed = sealName(state, standing.name, standing, sealing);
  if (!sealed.ok) {
    const found = store.sealCovering(standing.name, standing.sequence);
    return { done: sealed, committed: !found.ok || found.value !== null };
  }
  const intent = store.intent(standing);
  const done = intent.ok ? clearUp(state, expect(owner, "a run writes"), standing, intent.value) : intent;
  if (intent.ok) context.report.list(standing, "sealed", intent.value.manifest);
  return { done, committed: true };
}

/** The restore that follows finishes whatever was left unfinished. */
const causeOf = (problem: Problem): Problem => (problem.is === "cause/unfinished" ? problem.cause : problem);

function versionBefore({ kind, currentUnits }: Manifest): "old" | "previous" | "nothing" {
  if (kind === "retirement") return "old";
  return kind === "upgrade" || currentUnits.some(({ managed }) => managed) ? "previous" : "nothing";
}

function conclude(state: State, run: Run, transaction: Transaction, ran: Outcome<void>): Outcome<void> {
  const { id, name } = transaction;
  const standing = standingOf(state, transaction);
  if (!standing.ok) return standing;
  // Another executable's `recover --abandon` may have ended this one.
  if (standing.value.marker.phase !== "retired") return fail({ is: "interrupted/run", id, name });
  const { report } = state.context;
  const manifest = state.store.manifest(transaction);
  if (!manifest.ok) return manifest;
  const { check, ifModified } = run.request;
  let isIdle = false;
  const sealing = {
    check,
    editsWin: ifModified !== "retire",
    onIdle: () => {
      isIdle = manifest.value.kind === "upgrade";
    },
  };
  const { done, committed } = ran.ok ? seal(state, standing.value, sealing) : { done: ran, committed: false };
  if (done.ok) warnOfDecay(state, transaction);
  if (done.ok && isIdle) report.noteIdle();
  if (done.ok || committed) return done;
  const calm = run.endSteps();
  const undone = calm.ok ? restore(state, standing.value, ["replace"], ["restore", name]) : calm;
  const cause = causeOf(done.error);
  if (undone.ok) return fail({ is: "cause/restored", cause, to: versionBefore(manifest.value) });
  report.warn(done.error);
  return undone;
}

export function runCommand(context: Context, request: RunRequest): Outcome<void> {
  const { words, outputToErrors: _, check: __, ...wanted } = request;
  const [program = ""] = words;
  const needs = context.launcher.needsOf(program, context.rootPath);
  if (needs === null) return fail({ is: "command-not-found", program });
  using run = new Run(context, request);
  const retired = retireCommand(context, { ...wanted, oldVersion: null, needs, keeper: run });
  const { transaction } = run;
  if (transaction === null && retired.ok) return ok(context.report.note({ is: "nothing-to-do/run", program }));
  if (transaction === null && !run.hasRescue) return retired;
  if (!retired.ok) run.trouble = causeOf(retired.error);
  const ran = transaction === null ? retired : run.execute();
  return withState(
    { ...context, ownRun: transaction?.id ?? null, testimony: run.testimony, waitSeconds: Number.POSITIVE_INFINITY },
    "own",
    (state) => {
      const concluded = transaction === null ? ran : conclude(state, run, transaction, ran);
      const isOver = concluded.ok || transaction === null || concluded.error.is === "cause/restored";
      if (!isOver) return fail(unfinished(concluded.error));
      const cleared =
        run.hasRescue && (concluded.ok || concluded.error.is !== "cause/unfinished")
          ? removeRescues(expect(state.owner, "a run writes"))
          : OK;
      if (!cleared.ok && !concluded.ok) context.report.warn(concluded.error);
      return cleared.ok ? concluded : fail(unfinished(cleared.error));
    },
  );
}
