/**
 * Retire, run the installer, then seal or restore. The marker stays `retired` in `pending/` all the
 * while, so if mothball or the machine dies before the seal, recovery restores.
 */

import { commandNoteName } from "../../journal/notes.js";
import type { Transaction } from "../../journal/store.js";
import { codeOf, expect, fail, OK, type Outcome, ok, type Problem, unfinished } from "../base/result.js";
import type { Handle } from "../disk/handle.js";
import { type State, withState } from "../engine/access.js";
import type { Context } from "../engine/context.js";
import { warnOfDecay } from "../engine/glance.js";
import type { Owner } from "../engine/owner.js";
import { holdTransaction } from "../engine/runner.js";
import { type Standing, standingOf } from "../engine/selection.js";
import { undo } from "../engine/undo.js";
import type { HeldCommand } from "../host/command.js";
import { type RetireRequest, retireCommand, type Wanted } from "./retire.js";
import { sealName } from "./seal.js";

export type RunRequest = Pick<RetireRequest, keyof Wanted | "whenSealed"> & {
  readonly words: readonly string[];
  /** Standard output is the report's. */
  readonly outputToErrors: boolean;
};

/** A committed retirement, the lock that says that it is ours, and the child that waits to be let go. */
class Run implements Disposable {
  #lock: Handle | null = null;
  #command: HeldCommand | null = null;
  transaction: Transaction | null = null;
  trouble: Problem | null = null;

  constructor(
    private readonly context: Context,
    private readonly request: RunRequest,
  ) {}

  hold(): Outcome<HeldCommand> {
    const held = this.context.launcher.hold(this.request.words, this.request.outputToErrors);
    if (held.ok) this.#command = held.value;
    return held;
  }

  /** Under the owner's lock, so that nobody can see the transaction before it is known to be looked after. */
  adopt(owner: Owner, transaction: Transaction): void {
    this.transaction = transaction;
    const locked = holdTransaction(owner.store, transaction);
    if (locked.ok) this.#lock = locked.value;
    const held = locked.ok ? this.hold() : locked;
    const noted =
      held.ok && held.value.id !== null ? owner.writer.note(transaction, commandNoteName(held.value.id)) : held;
    if (!noted.ok) this.trouble = noted.error;
  }

  /** Runs COMMAND, unless something has gone wrong already. */
  execute(): Outcome<void> {
    const trouble = this.trouble ?? (this.context.host.signalled() ? { is: "signalled/run" } : null);
    const ending = this.#command?.finish(trouble === null);
    if (trouble !== null) return fail(trouble);
    const { status, signal } = expect(ending, "a command is held unless there is trouble");
    return status === 0 ? OK : fail({ is: "command-failed", program: this.request.words[0] ?? "", status, signal });
  }

  [Symbol.dispose](): void {
    this.#lock?.[Symbol.dispose]();
  }
}

/** The seal is the commit. Gives whether it is there: if not, all can still be undone. */
function seal(state: State, standing: Standing): { readonly done: Outcome<void>; readonly committed: boolean } {
  const { store, owner, context } = state;
  const sealed = sealName(state, standing.name, standing, "strict");
  if (!sealed.ok) {
    const found = store.sealCovering(standing.name, standing.sequence);
    return { done: sealed, committed: !found.ok || found.value !== null };
  }
  const manifest = store.manifest(standing);
  const done = manifest.ok ? expect(owner, "a run writes").finish(standing, manifest.value) : manifest;
  if (manifest.ok) context.report.list(standing, "sealed", manifest.value);
  return { done, committed: true };
}

/** After any of these warnings, the files may be back without the old notifier being in service. */
const DOUBTS = ["unit-takes-over", "still-running", "start-failed", "not-restarted", "successor-failed"];

function doubtsIn({ report }: Context): number {
  return report.remarks().filter(({ problem }) => DOUBTS.includes(codeOf(problem))).length;
}

/** The restore that follows finishes whatever was left unfinished. */
const causeOf = (problem: Problem): Problem => (problem.is === "cause/unfinished" ? problem.cause : problem);

function conclude(state: State, transaction: Transaction, ran: Outcome<void>): Outcome<void> {
  const { id, name } = transaction;
  const standing = standingOf(state, transaction);
  if (!standing.ok) return standing;
  // An older release knows nothing of runs, and its `recover --abandon` may have ended this one.
  if (standing.value.marker.phase !== "retired") return fail({ is: "interrupted/run", id, name });
  const { done, committed } = ran.ok ? seal(state, standing.value) : { done: ran, committed: false };
  if (done.ok) warnOfDecay(state, transaction);
  if (done.ok || committed) return done;
  const earlier = doubtsIn(state.context);
  const undone = undo(state, standing.value, ["replace"], ["restore", name]);
  const cause = causeOf(done.error);
  if (undone.ok) return fail({ is: "cause/restored", cause, wholly: doubtsIn(state.context) === earlier });
  state.context.report.warn(done.error);
  return undone;
}

export function runCommand(context: Context, request: RunRequest): Outcome<void> {
  const { words, outputToErrors: _, ...wanted } = request;
  const [program = ""] = words;
  const needs = context.launcher.needsOf(program, context.rootPath);
  if (needs === null) return fail({ is: "command-not-found", program });
  using run = new Run(context, request);
  const retired = retireCommand(context, {
    ...wanted,
    oldVersion: null,
    needs,
    onCommit: (owner, transaction) => run.adopt(owner, transaction),
  });
  const { transaction } = run;
  if (transaction === null) {
    if (!retired.ok) return retired;
    if (context.dryRun) return ok(context.report.note({ is: "nothing-to-do/run", program }));
    // NAME is sealed, so there is nothing to guard.
    const held = run.hold();
    const ran = held.ok ? run.execute() : held;
    return ran.ok ? OK : fail({ is: "cause/unguarded", cause: ran.error });
  }
  if (!retired.ok) run.trouble = causeOf(retired.error);
  const ran = run.execute();
  return withState({ ...context, waitSeconds: Number.POSITIVE_INFINITY }, "own", (state) => {
    const concluded = conclude(state, transaction, ran);
    return concluded.ok || concluded.error.is === "cause/restored" ? concluded : fail(unfinished(concluded.error));
  });
}
