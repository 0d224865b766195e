/**
 * Every write to the state directory. Each method returns only once its change is durable, and
 * nothing is appended or rewritten. A rename between two directories counts as durable only when
 * both have been synced, which is the least that any file system offers.
 */
import { MAX_RECORD_BYTES } from "../src/base/limits.js";
import type { NotifierName, TransactionId } from "../src/base/names.js";
import type { FileName } from "../src/base/path.js";
import { type Outcome, refused } from "../src/base/problem.js";
import { OK, ok } from "../src/base/result.js";
import { type Directory, syncAll } from "../src/disk/directory.js";
import { isMissing } from "../src/disk/root.js";
import type { JournalRecord } from "./claim.js";
import { encodeEnvelope } from "./envelope.js";
import {
  draftName,
  type Identity,
  isRecordName,
  journalName,
  MANIFEST,
  sealFileName,
  transactionName,
} from "./layout.js";
import { type Marker, markerName, type Permit, type Phase, type RestingPhase } from "./marker.js";
import type { Intent, Store, Transaction } from "./store.js";

function writeDraft(directory: Directory, name: FileName, bytes: Buffer): Outcome<void> {
  const created = directory.open(draftName(name), "create");
  if (!created.ok) return created;
  using file = created.value;
  const written = file.writeAll(bytes);
  return written.ok ? file.sync() : written;
}

/**
 * Comes between any two renames of a marker, a killed owner's included. POSIX does not ask for it, but
 * without it btrfs can replay its log after a power cut and leave the first name beside the last.
 */
function syncBetweenRenames(...directories: readonly (Directory | null)[]): Outcome<void> {
  return syncAll(...directories);
}

export class Writer {
  constructor(
    private readonly store: Store,
    private readonly now: () => number,
  ) {}

  #inDirectoryOf<T>(identity: Identity, write: (directory: Directory) => Outcome<T>): Outcome<T> {
    this.store.forgetListings();
    const opened = this.store.transactions.openDirectory(transactionName(identity));
    if (!opened.ok) return opened;
    using directory = opened.value;
    return write(directory);
  }

  /**
   * Records a new transaction and leaves it `retiring`. The marker comes first, as `preparing`: so
   * a half-written transaction is never without one, and one that has none has lost it.
   */
  begin({ manifest, owner, claims }: Intent): Outcome<Transaction> {
    const { id, name, sequence } = manifest;
    const record: JournalRecord = { id, number: 1, owner, claims };
    const files = [
      [MANIFEST, encodeEnvelope(manifest)],
      [journalName(1), encodeEnvelope(record)],
    ] as const;
    if (files.some(([, bytes]) => bytes.length > MAX_RECORD_BYTES)) {
      const message = `The manifest would be past the limit of ${MAX_RECORD_BYTES} bytes.`;
      return refused({ code: "limit-exceeded", message, advice: "Retire it in parts, under several names" });
    }
    const { pending, transactions } = this.store;
    const marker: Marker = { id, phase: "preparing", permits: [], time: this.now(), pending: true };
    this.store.forgetListings();
    let step = pending.createEmpty(markerName(marker));
    if (step.ok) step = pending.sync();
    if (step.ok) step = transactions.makeDirectory(transactionName(manifest));
    if (!step.ok) return step;
    step = this.#inDirectoryOf(manifest, (directory) => {
      for (const [file, bytes] of files) {
        const drafted = writeDraft(directory, file, bytes);
        const published = drafted.ok ? directory.move(draftName(file), directory, file) : drafted;
        if (!published.ok) return published;
      }
      return syncAll(directory, transactions);
    });
    return step.ok ? this.advance({ id, name, sequence, marker }, "retiring") : step;
  }

  /** Removes a transaction that never got past `preparing`. Its marker goes last. */
  erase(marker: Marker, identity: Identity | null): Outcome<void> {
    const { pending, transactions } = this.store;
    this.store.forgetListings();
    if (identity !== null) {
      const emptied = this.#inDirectoryOf(identity, (directory) => {
        const names = directory.list();
        if (!names.ok) return names;
        for (const name of names.value.filter(isRecordName)) {
          const removed = directory.remove(name);
          if (!removed.ok) return removed;
        }
        return transactions.remove(transactionName(identity), true);
      });
      if (!emptied.ok && !isMissing(emptied.error.errno)) return emptied;
    }
    let step = transactions.sync();
    if (step.ok) step = pending.remove(markerName(marker));
    return step.ok ? pending.sync() : step;
  }

  /** Changes phase. Afterwards the marker is in `pending/`. */
  advance(transaction: Transaction, phase: Phase, permits: readonly Permit[] = []): Outcome<Transaction> {
    const { pending } = this.store;
    const marker: Marker = { id: transaction.id, phase, permits, time: this.now(), pending: true };
    const moveFrom = (from: Directory): Outcome<void> => {
      const rested = from === pending ? OK : syncBetweenRenames(from, pending);
      const moved = rested.ok ? from.move(markerName(transaction.marker), pending, markerName(marker)) : rested;
      return moved.ok ? syncAll(from === pending ? null : from, pending) : moved;
    };
    this.store.forgetListings();
    const done = transaction.marker.pending ? moveFrom(pending) : this.#inDirectoryOf(transaction, moveFrom);
    return done.ok ? ok({ ...transaction, marker }) : done;
  }

  /**
   * Ends the work: the marker leaves `pending/`. It takes its last phase first. If one rename did both
   * and its owner were killed before the syncs, a power cut much later could bring back the working
   * phase, under newer transactions.
   */
  settle(transaction: Transaction, phase: RestingPhase): Outcome<void> {
    const { pending } = this.store;
    const { id, marker } = transaction;
    const working = markerName(marker);
    const name =
      marker.phase === phase ? working : markerName({ id, phase, permits: [], time: this.now(), pending: false });
    return this.#inDirectoryOf(transaction, (directory) => {
      let step = name === working ? OK : pending.move(working, pending, name);
      if (step.ok && name !== working) step = syncBetweenRenames(pending);
      if (step.ok) step = pending.move(name, directory, name);
      return step.ok ? syncAll(directory, pending) : step;
    });
  }

  /** A killed owner's last change of phase may be only in the cache. */
  syncMarker(identity: Identity): Outcome<void> {
    return this.#inDirectoryOf(identity, (directory) => syncAll(directory, this.store.pending));
  }

  seal(name: NotifierName, through: number): Outcome<void> {
    this.store.forgetListings();
    const created = this.store.seals.createEmpty(sealFileName({ name, through, time: this.now() }));
    return created.ok ? this.store.seals.sync() : created;
  }

  /** Replaces whatever markers a transaction has, none or many, with one that says `abandoned`. */
  abandon(id: TransactionId, identity: Identity | null): Outcome<unknown> {
    const files = this.store.markerFiles(id, identity);
    if (!files.ok) return files;
    const { pending } = this.store;
    const marker: Marker = { id, phase: "abandoned", permits: [], time: this.now(), pending: true };
    // One marker is renamed rather than a new one made, which works on a full disk.
    const reused = identity === null ? undefined : files.value[0];
    const replace = (directory: Directory): Outcome<void> => {
      const rested = syncBetweenRenames(directory === pending ? null : directory, pending);
      if (!rested.ok) return rested;
      for (const file of files.value.toReversed()) {
        const from = file.pending ? pending : directory;
        const step = file === reused ? from.move(file.name, pending, markerName(marker)) : from.remove(file.name);
        if (!step.ok) return step;
      }
      const created = files.value.length === 0 ? pending.createEmpty(markerName(marker)) : OK;
      return created.ok ? syncAll(directory === pending ? null : directory, pending) : created;
    };
    this.store.forgetListings();
    if (identity === null) return replace(pending);
    const replaced = this.#inDirectoryOf(identity, replace);
    return replaced.ok ? this.settle({ ...identity, marker }, "abandoned") : replaced;
  }
}
