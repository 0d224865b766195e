/**
 * Every write to the state directory. Each method returns only once its change is durable, and
 * nothing is appended or rewritten. A rename between two directories counts as durable only when
 * both have been synced, which is the least that any file system offers.
 */

import { MAX_RECORD_BYTES } from "../src/base/limits.js";
import type { NotifierName, TransactionId } from "../src/base/names.js";
import { type FileName, fileName, isFileName } from "../src/base/path.js";
import { errnoOf, fail, OK, type Outcome, ok, tryEach } from "../src/base/result.js";
import type { Directory } from "../src/disk/directory.js";
import { unless } from "../src/disk/handle.js";
import { isMissing } from "../src/disk/root.js";
import type { WriteRoot } from "../src/disk/write-root.js";
import type { JournalRecord } from "./claim.js";
import { encodeEnvelope } from "./envelope.js";
import { isManifest } from "./formats/current.js";
import type { HandoverRecord } from "./handover.js";
import type { Identity, StateFolders } from "./layout.js";
import * as layout from "./layout.js";
import {
  flagsOf,
  type Marker,
  newMarker,
  type Outstanding,
  type Permit,
  type Phase,
  type RestingPhase,
} from "./marker.js";
import { historyNoteName } from "./notes.js";
import type { Intent, MarkerFile, Store, Transaction } from "./store.js";
import type { PastRun } from "./version.js";

/**
 * A sync between any two renames of a marker, a killed owner's included. POSIX does not ask for it, but
 * without it btrfs can replay its log after a power cut and leave the first name beside the last.
 */
const BETWEEN_RENAMES = "btrfs: a rest between two renames of a marker";

export class Writer {
  constructor(
    private readonly root: WriteRoot,
    private readonly folders: StateFolders & { readonly top: Directory },
    private readonly store: Store,
    private readonly now: () => number,
  ) {}

  /** A folder that is about to change. */
  #folder(name: keyof StateFolders): Directory {
    this.store.forget(name);
    return this.folders[name];
  }

  #inDirectoryOf<T>(identity: Identity, write: (directory: Directory) => Outcome<T>): Outcome<T> {
    const opened = this.folders.transactions.openDirectory(layout.transactionName(identity));
    if (!opened.ok) return opened;
    using directory = opened.value;
    return write(directory);
  }

  #publish(directory: Directory, name: FileName, bytes: Buffer): Outcome<void> {
    const created = this.root.create(directory, layout.draftName(name), bytes);
    if (!created.ok) return created;
    using file = created.value;
    const synced = this.root.sync("a record", file);
    const moved = synced.ok ? this.root.move(directory, layout.draftName(name), directory, name) : synced;
    return !moved.ok && errnoOf(moved.error) === "EEXIST"
      ? this.root.replace(directory, layout.draftName(name), directory, name)
      : moved;
  }

  /**
   * Records a new transaction and leaves it `retiring`. The marker comes first, as `preparing`: so
   * a half-written transaction is never without one, and one that has none has lost it.
   */
  begin({ manifest, owner, claims }: Intent): Outcome<Transaction> {
    const { root } = this;
    const { id, name, sequence } = manifest;
    // A record that could not be read again would block every later command. The entries come from the disk, and are too many to check.
    if (!isManifest({ ...manifest, entries: [] })) throw new Error("broken invariant: a manifest fits its format");
    const record: JournalRecord = { id, number: 1, owner, claims };
    const files = [
      [layout.MANIFEST, encodeEnvelope(manifest)],
      [layout.journalName(1), encodeEnvelope(record)],
    ] as const;
    if (files.some(([, bytes]) => bytes.length > MAX_RECORD_BYTES)) return fail({ is: "limit-exceeded/manifest" });
    const [pending, transactions] = [this.#folder("pending"), this.#folder("transactions")];
    const marker = newMarker(id, "preparing", this.now());
    let step = root.createEmpty(pending, marker.file);
    if (step.ok) step = root.sync("the first marker", pending);
    if (step.ok) step = root.makeDirectory(transactions, layout.transactionName(manifest));
    if (!step.ok) return step;
    step = this.#inDirectoryOf(manifest, (directory) => {
      const published = tryEach(files, ([file, bytes]) => this.#publish(directory, file, bytes));
      return published.ok ? root.sync("the records' names", directory, transactions) : published;
    });
    return step.ok ? this.advance({ id, name, sequence, marker }, "retiring") : step;
  }

  /** What someone else put in a transaction's place or directory is not mothball's to delete. */
  #moveAside(identity: Identity): Outcome<void> {
    const { top } = this.folders;
    const moved = this.root.move(
      this.#folder("transactions"),
      layout.transactionName(identity),
      top,
      fileName(`stray.${identity.id}`),
    );
    return moved.ok ? this.root.sync("a directory that is moved aside", top) : moved;
  }

  /** Removes a transaction that never got past `preparing`. Its marker goes last. */
  erase(marker: Marker, identity: Identity | null): Outcome<void> {
    const { root } = this;
    const [pending, transactions] = [this.#folder("pending"), this.#folder("transactions")];
    if (identity !== null) {
      const emptied = this.#inDirectoryOf(identity, (directory) => {
        // One that is being forgotten had a marker here, which a killed owner may have moved only in the cache.
        const moved = root.sync("a marker that has left for its erasure", directory, pending);
        const names = moved.ok ? directory.list() : moved;
        const removed = names.ok
          ? tryEach(names.value.filter(layout.isRecordName), (name) => root.remove(directory, name))
          : names;
        return removed.ok ? root.remove(transactions, layout.transactionName(identity), true) : removed;
      });
      const isCluttered =
        !emptied.ok && ["ENOTEMPTY", "EEXIST", "EISDIR", "ENOTDIR", "ELOOP"].includes(errnoOf(emptied.error));
      const gone = isCluttered ? this.#moveAside(identity) : unless(emptied, ["ENOENT"], undefined);
      if (!gone.ok) return gone;
    }
    let step = root.sync("an erasure", transactions);
    if (step.ok) step = root.remove(pending, marker.file);
    return step.ok ? root.sync("an erasure", pending) : step;
  }

  /** Changes phase. Afterwards the marker is in `pending/`. */
  advance(
    transaction: Transaction,
    phase: Phase,
    permits: readonly Permit[] = [],
    outstanding: Outstanding = {},
  ): Outcome<Transaction> {
    const { root } = this;
    const pending = this.#folder("pending");
    const marker = newMarker(transaction.id, phase, this.now(), permits, outstanding);
    const moveFrom = (beside: Directory | null): Outcome<void> => {
      let step = beside === null ? OK : root.sync(BETWEEN_RENAMES, beside, pending);
      if (step.ok) step = root.move(beside ?? pending, transaction.marker.file, pending, marker.file);
      return step.ok ? root.sync(`entering ${phase}`, beside, pending) : step;
    };
    const done = transaction.marker.pending ? moveFrom(null) : this.#inDirectoryOf(transaction, moveFrom);
    return done.ok ? ok({ ...transaction, marker }) : done;
  }

  /**
   * Ends the work: the marker leaves `pending/`. It takes its last phase first. If one rename did both
   * and its owner were killed before the syncs, a power cut much later could bring back the working
   * phase, under newer transactions.
   */
  settle(transaction: Transaction, phase: RestingPhase, outstanding: Outstanding = {}): Outcome<void> {
    const { root } = this;
    const pending = this.#folder("pending");
    const { id, marker } = transaction;
    const [working, resting] = [marker.file, newMarker(id, phase, this.now(), [], outstanding)];
    const name =
      marker.phase === phase && String(flagsOf(marker)) === String(flagsOf(resting)) ? working : resting.file;
    return this.#inDirectoryOf(transaction, (directory) => {
      let step = name === working ? OK : root.move(pending, working, pending, name);
      if (step.ok && name !== working) step = root.sync(BETWEEN_RENAMES, pending);
      if (step.ok) step = root.move(pending, name, directory);
      // The source first: btrfs would otherwise log the new name alone, and a power cut then leave both.
      return step.ok ? root.sync(`settling as ${phase}`, pending, directory) : step;
    });
  }

  /** A killed owner's last change of phase may be only in the cache. */
  syncMarker(identity: Identity): Outcome<void> {
    return this.#inDirectoryOf(identity, (directory) =>
      this.root.sync("a killed owner's marker", directory, this.folders.pending),
    );
  }

  /** A draft that a killed owner left was never acted on. An earlier record of the same name is replaced at one stroke. */
  record(identity: Identity, name: FileName, body: object, purpose: string): Outcome<void> {
    const bytes = encodeEnvelope(body);
    if (bytes.length > MAX_RECORD_BYTES) return fail({ is: "limit-exceeded/manifest" });
    return this.#inDirectoryOf(identity, (directory) => {
      let step = this.root.remove(directory, layout.draftName(name));
      if (step.ok) step = this.#publish(directory, name, bytes);
      return step.ok ? this.root.sync(purpose, directory) : step;
    });
  }

  recordHandover(identity: Identity, record: HandoverRecord): Outcome<void> {
    const names = this.#inDirectoryOf(identity, (directory) => directory.list());
    if (!names.ok) return names;
    const name = layout.handoverName(names.value.filter(layout.isHandoverName).length + 1);
    return this.record(identity, name, record, "a handover's record");
  }

  /** Without a `purpose`, a power cut may bring it back, where it only takes up room. */
  dropRecord(identity: Identity, name: FileName, purpose?: string): Outcome<void> {
    return this.#inDirectoryOf(identity, (directory) => {
      const removed = this.root.remove(directory, name);
      return removed.ok && purpose !== undefined ? this.root.sync(purpose, directory) : removed;
    });
  }

  noteHistory(name: NotifierName, runs: readonly PastRun[]): Outcome<void> {
    const {
      root,
      folders: { top },
    } = this;
    const [file, draft] = [historyNoteName(name), fileName("history-draft")];
    const cleared = root.remove(top, draft);
    const created = cleared.ok ? root.create(top, draft, encodeEnvelope(runs)) : cleared;
    if (!created.ok) return created;
    created.value[Symbol.dispose]();
    return root.replace(top, draft, top, file);
  }

  /** Erases a transaction that holds nothing, and that a later seal covers, with its own seal. */
  forget(transaction: Transaction, seal: layout.Seal | null): Outcome<void> {
    const marked = this.advance(transaction, "preparing");
    if (!marked.ok) return marked;
    const unsealed = seal === null ? OK : this.root.remove(this.#folder("seals"), layout.sealFileName(seal));
    return unsealed.ok ? this.erase(marked.value.marker, transaction) : unsealed;
  }

  note(identity: Identity, name: FileName, body?: unknown): Outcome<void> {
    return this.#inDirectoryOf(identity, (directory) => {
      const created = this.root.create(directory, name, body === undefined ? new Uint8Array() : encodeEnvelope(body));
      return created.ok ? ok(created.value[Symbol.dispose]()) : created;
    });
  }

  seal(name: NotifierName, through: number): Outcome<void> {
    const created = this.root.createEmpty(
      this.#folder("seals"),
      layout.sealFileName({ name, through, time: this.now() }),
    );
    return created.ok ? this.syncSeals("a new seal") : created;
  }

  /** Records that a package holds a name, or that it does so no longer. */
  setHolder(name: NotifierName, holder: string, holds: boolean): Outcome<void> {
    const { top } = this.folders;
    const file = layout.holderPrefix(name) + holder;
    if (!isFileName(file)) return OK;
    const set = holds ? this.root.createEmpty(top, file) : this.root.remove(top, file);
    return set.ok ? this.root.sync("a name's holder", top) : set;
  }

  syncSeals(purpose: string): Outcome<void> {
    return this.root.sync(purpose, this.folders.seals);
  }

  /** Replaces whatever markers a transaction has, none or many, with one that says `abandoned`. */
  abandon(id: TransactionId, identity: Identity | null): Outcome<unknown> {
    const { root } = this;
    const files = this.store.markerFiles(id, identity);
    if (!files.ok) return files;
    const pending = this.#folder("pending");
    const marker = newMarker(id, "abandoned", this.now());
    // One marker is renamed rather than a new one made, which works on a full disk.
    const reused = identity === null ? undefined : files.value[0];
    const replace = (beside: Directory | null): Outcome<void> => {
      const replaceOne = (file: MarkerFile): Outcome<void> => {
        const from = (file.pending ? null : beside) ?? pending;
        return file === reused ? root.move(from, file.name, pending, marker.file) : root.remove(from, file.name);
      };
      let step = root.sync(BETWEEN_RENAMES, beside, pending);
      if (step.ok) step = tryEach(files.value.toReversed(), replaceOne);
      if (step.ok && files.value.length === 0) step = root.createEmpty(pending, marker.file);
      return step.ok ? root.sync(BETWEEN_RENAMES, beside, pending) : step;
    };
    if (identity === null) return replace(null);
    const replaced = this.#inDirectoryOf(identity, replace);
    if (!replaced.ok && isMissing(replaced.error)) {
      const aside = this.#moveAside(identity);
      return aside.ok ? this.abandon(id, null) : aside;
    }
    return replaced.ok ? this.settle({ ...identity, marker }, "abandoned") : replaced;
  }
}
