/**
 * One object owns the lock, the journal and every write. Code that changes the root takes an
 * `Owner`, and the only way to get one is to hold the exclusive lock.
 */
import { LOCK } from "../../journal/layout.js";
import { Store } from "../../journal/store.js";
import { Writer } from "../../journal/writer.js";
import { needsAttention, type Outcome } from "../base/problem.js";
import { expect, OK, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Handle } from "../disk/handle.js";
import type { Report } from "../report/report.js";
import type { Context } from "./context.js";
import { takeLock } from "./lock.js";
import { findStateDirectory, layoutOf, makeStateDirectory } from "./state-directory.js";

/** A view of the state directory that no owner is changing. */
export class Reader implements Disposable {
  readonly #lock: Handle | null;

  protected constructor(
    readonly context: Context,
    readonly store: Store,
    lock: Handle | null,
  ) {
    this.#lock = lock;
  }

  protected static hold(context: Context, state: Directory, exclusive: boolean): Outcome<[Store, Handle | null]> {
    const present = exclusive ? ok(true) : state.stat(LOCK);
    if (!present.ok) return present;
    // A reader may not make a missing lock file, and without one there is no owner to wait for.
    const lock = present.value === null ? ok(null) : takeLock(context, state, exclusive);
    if (!lock.ok) return lock;
    const store = Store.open(state);
    if (store.ok) return ok([store.value, lock.value]);
    lock.value?.[Symbol.dispose]();
    if (store.error.errno !== "ENOENT") return store;
    return needsAttention({
      code: "record-damaged",
      path: state.path,
      message: store.error.message,
      command: "recover",
    });
  }

  /** Null if nothing was ever recorded in this root. Writes nothing. */
  static view(context: Context): Outcome<Reader | null> {
    const found = findStateDirectory(context.root);
    if (!found.ok) return found;
    using state = found.value;
    const layout = layoutOf(state);
    if (!layout.ok) return layout;
    if (state === null || layout.value === "none") return ok(null);
    const held = Reader.hold(context, state, false);
    return held.ok ? ok(new Reader(context, ...held.value)) : held;
  }

  /** The same view for a run that reports elsewhere. It owns nothing, so it is not to be disposed of. */
  reportingTo(report: Report): Reader {
    return new Reader({ ...this.context, report, dryRun: true }, this.store, null);
  }

  [Symbol.dispose](): void {
    this.store[Symbol.dispose]();
    this.#lock?.[Symbol.dispose]();
  }
}

export class Owner extends Reader {
  readonly #writer = new Writer(this.store, () => this.context.host.now());

  /** Asking for the writer is the point of no return for signals: from here on they wait their turn. */
  get writer(): Writer {
    this.context.host.holdSignals();
    return this.#writer;
  }

  static #acquire(context: Context, create: boolean): Outcome<Owner | null> {
    const found = findStateDirectory(context.root);
    if (!found.ok) return found;
    using state = found.value;
    const layout = layoutOf(state);
    if (!layout.ok) return layout;
    if (layout.value === "none" && !create) return ok(null);
    const made = layout.value === "whole" ? OK : makeStateDirectory(context.root);
    if (!made.ok) return made;
    if (state === null) return Owner.#acquire(context, true);
    const held = Reader.hold(context, state, true);
    return held.ok ? ok(new Owner(context, ...held.value)) : held;
  }

  /** Null if nothing was ever recorded in this root; then nothing is written. */
  static ofExisting(context: Context): Outcome<Owner | null> {
    return Owner.#acquire(context, false);
  }

  /** Makes the state directory if need be. */
  static ofAny(context: Context): Outcome<Owner> {
    const owner = Owner.#acquire(context, true);
    return owner.ok ? ok(expect(owner.value, "the state directory was made")) : owner;
  }
}

/** An owner for a real run, and a reader for a preview. */
export function openState(context: Context): Outcome<Reader | null> {
  return context.dryRun ? Reader.view(context) : Owner.ofExisting(context);
}
