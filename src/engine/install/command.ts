/** The COMMAND of a `run`: a child that waits to be let go, the lock that says that its transaction is looked after, and its witness. */

import { commandNoteName } from "../../../journal/notes.js";
import type { Transaction } from "../../../journal/store.js";
import { once } from "../../base/once.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK } from "../../base/result.js";
import type { Handle } from "../../disk/handle.js";
import type { HeldCommand } from "../../os/command.js";
import type { Testimony, Witness } from "../../os/witness.js";
import { NO_TESTIMONY } from "../../os/witness.js";
import type { Context } from "../state/context.js";
import type { Owner } from "../state/owner.js";
import { holdTransaction } from "../state/run-lock.js";
import { showGuards } from "./take-copies.js";

export type CommandLine = {
  readonly words: readonly string[];
  /** Standard output is the report's. */
  readonly outputToErrors: boolean;
};

export class InstallCommand implements Disposable {
  readonly #context: Context;
  readonly #lock: Outcome<Handle>;
  readonly #witness: Witness | null;
  readonly #command: Outcome<HeldCommand>;
  readonly #noted: Outcome<unknown>;
  /** It may be asked twice: a step could hold the lock, and a handover can fail after a COMMAND that did not. */
  readonly endSteps = once((): Outcome<void> => (this.#command.ok ? this.#command.value.endSteps() : OK));

  /** Under the owner's lock, so that nobody can see the transaction before it is known to be looked after. */
  constructor(
    owner: Owner,
    readonly transaction: Transaction,
    private readonly line: CommandLine,
  ) {
    const { launcher, services } = owner.context;
    this.#context = owner.context;
    this.#lock = holdTransaction(owner.store, transaction);
    this.#witness = launcher.witness();
    if (this.#witness !== null) showGuards(owner, transaction, this.#witness);
    const held = this.#lock.ok
      ? launcher.hold(
          line.words,
          { toErrors: line.outputToErrors, outlastsReader: services.hasLeftUnit },
          transaction.id,
        )
      : this.#lock;
    this.#command = held;
    this.#noted =
      held.ok && held.value.id !== null ? owner.writer.note(transaction, commandNoteName(held.value.id)) : held;
  }

  get testimony(): Testimony {
    const pid = this.#command.ok ? this.#command.value.id?.pid : undefined;
    return (pid !== undefined && this.#witness?.testimonyAbout(pid)) || NO_TESTIMONY;
  }

  /** Runs COMMAND and waits for it, unless something has gone wrong already. */
  run(ready: Outcome<unknown>): Outcome<void> {
    if (!this.#command.ok) return ready.ok ? this.#command : ready;
    let go = ready.ok ? this.#noted : ready;
    if (go.ok && this.#context.host.signalled()) go = fail({ is: "signalled/run" });
    const { status, signal } = this.#command.value.finish(go.ok);
    if (!go.ok) return go;
    if (status === 0) return OK;
    this.endSteps();
    return fail({ is: "command-failed", program: this.line.words[0] ?? "", status, signal });
  }

  /** The watcher goes first: it would wake as the lock is let go. */
  [Symbol.dispose](): void {
    this.#context.services.watchers.stopAll();
    if (this.#lock.ok) this.#lock.value[Symbol.dispose]();
    this.#witness?.[Symbol.dispose]();
  }
}
