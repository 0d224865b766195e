import type { StateFolders } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { flagsOf, type Outstanding, type Permit } from "../../../journal/marker.js";
import type { Store, Transaction } from "../../../journal/store.js";
import { Writer } from "../../../journal/writer.js";
import { after } from "../../../recovery/phases.js";
import type { NotifierName } from "../../base/names.js";
import { fail, OK, type Outcome, ok, unfinished } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { WriteRoot } from "../../disk/write-root.js";
import type { Context } from "./context.js";

/** The holder of the exclusive lock. It alone has a root that writes, and a writer for the journal. */
export class Owner {
  readonly #root: WriteRoot;
  readonly #writer: Writer;

  constructor(
    readonly context: Context,
    readonly store: Store,
    folders: StateFolders & { readonly top: Directory },
    root: WriteRoot,
  ) {
    this.#root = root;
    this.#writer = new Writer(root, folders, store, () => context.host.now());
  }

  /** Asking for either is the point of no return for signals: from here on they wait their turn. */
  get root(): WriteRoot {
    this.context.host.holdSignals();
    return this.#root;
  }

  get writer(): Writer {
    this.context.host.holdSignals();
    return this.#writer;
  }

  /** If the write that opens a piece of work fails, all is as it was. If only its sync does, it is there to be seen. */
  #opening<T>(result: Outcome<T>): Outcome<T> {
    if (!result.ok && result.error.is !== "io-error/sync") return result;
    this.context.report.noteChange();
    return result.ok ? result : fail(unfinished(result.error));
  }

  /** Enters the phase that `event` leads to, unless the marker says all that already. */
  begin(
    transaction: Transaction,
    event: "restore" | "discard",
    permits: readonly Permit[],
    outstanding: Outstanding = {},
  ): Outcome<Transaction> {
    const { marker } = transaction;
    const phase = after(marker.phase, event);
    const isNew = phase !== marker.phase || flagsOf({ permits, outstanding }).length > flagsOf(marker).length;
    return this.#opening(isNew ? this.writer.advance(transaction, phase, permits, outstanding) : ok(transaction));
  }

  finish(
    transaction: Transaction,
    manifest: Manifest | null,
    outstanding: Outstanding = transaction.marker.outstanding,
  ): Outcome<void> {
    const phase = after(transaction.marker.phase, "finish");
    const settled = this.writer.settle(transaction, phase, outstanding);
    if (!settled.ok) return settled;
    const { id, name } = transaction;
    this.context.report.list(transaction, phase, manifest);
    // A retirement is logged at its commit.
    if (phase !== "retired") this.context.log({ became: phase, id, name, entries: manifest?.entries ?? [] });
    return OK;
  }

  /** A seal that is already there is synced before it is relied on: a killed owner may have made it. */
  ensureSealed(name: NotifierName, through: number): Outcome<void> {
    const seal = this.store.sealCovering(name, through);
    if (!seal.ok) return seal;
    if (seal.value !== null) return this.#writer.syncSeals("a seal that is relied on");
    const sealed = this.#opening(this.writer.seal(name, through));
    if (sealed.ok) this.context.log({ became: "sealed", id: null, name, entries: [] });
    return sealed;
  }
}
