/** Whatever writes the new version during a `run`, and the lock that says that its transaction is looked after meanwhile. */

import type { Transaction } from "../../../journal/store.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK } from "../../base/result.js";
import type { Handle } from "../../disk/handle.js";
import type { Testimony } from "../../os/witness.js";
import { NO_TESTIMONY } from "../../os/witness.js";
import type { Context } from "../state/context.js";
import type { Owner } from "../state/owner.js";
import { holdTransaction } from "../state/run-lock.js";

export interface Installer extends Disposable {
  readonly testimony: Testimony;
  /** Waits for it. Without `go` it ends and does nothing. */
  run(go: boolean): Outcome<void>;
  /** Ends what it has left running. It may be asked twice. */
  endSteps(): Outcome<void>;
}

export type StartInstaller = (owner: Owner, transaction: Transaction) => Outcome<Installer>;

export class Installing implements Disposable {
  readonly #context: Context;
  readonly #lock: Outcome<Handle>;
  readonly #installer: Outcome<Installer>;

  /** Under the owner's lock, so that nobody can see the transaction before it is known to be looked after. */
  constructor(
    owner: Owner,
    readonly transaction: Transaction,
    start: StartInstaller,
  ) {
    this.#context = owner.context;
    this.#lock = holdTransaction(owner.store, transaction);
    this.#installer = this.#lock.ok ? start(owner, transaction) : this.#lock;
  }

  get testimony(): Testimony {
    return this.#installer.ok ? this.#installer.value.testimony : NO_TESTIMONY;
  }

  /** Runs the installer, unless something has gone wrong already. */
  run(ready: Outcome<unknown>): Outcome<void> {
    if (!this.#installer.ok) return ready.ok ? this.#installer : ready;
    const go = ready.ok && this.#context.host.signalled() ? fail({ is: "signalled/run" }) : ready;
    const ran = this.#installer.value.run(go.ok);
    return go.ok ? ran : go;
  }

  endSteps(): Outcome<void> {
    return this.#installer.ok ? this.#installer.value.endSteps() : OK;
  }

  /** The watcher goes first: it would wake as the lock is let go. */
  [Symbol.dispose](): void {
    this.#context.services.watchers.stopAll();
    for (const held of [this.#lock, this.#installer]) if (held.ok) held.value[Symbol.dispose]();
  }
}
