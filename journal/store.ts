/** Reads the state directory. Whatever it cannot vouch for comes back as a failure of that one transaction. */

import { MAX_RECORD_BYTES } from "../src/base/limits.js";
import type { NotifierName, TransactionId } from "../src/base/names.js";
import { type FileName, join, parentOf, type RootedPath } from "../src/base/path.js";
import type { Outcome } from "../src/base/problem.js";
import { ok } from "../src/base/result.js";
import type { Directory } from "../src/disk/directory.js";
import { isMissing } from "../src/disk/root.js";
import { type Claim, isJournalRecord } from "./claim.js";
import { damage, unreadable } from "./damage.js";
import { decodeEnvelope } from "./envelope.js";
import {
  type Identity,
  journalName,
  MANIFEST,
  PENDING,
  parseSealName,
  parseTransactionName,
  SEALS,
  type Seal,
  TRANSACTIONS,
  transactionName,
  transactionPath,
} from "./layout.js";
import { isManifest, type Manifest } from "./manifest.js";
import { idOfMarkerFile, isResting, isRestingMarkerName, type Marker, parseMarker } from "./marker.js";
import type { Shape } from "./shape.js";

export type Transaction = Identity & { readonly marker: Marker };

export type Journal = { readonly owner: number; readonly claims: readonly Claim[] };

/** Everything that was recorded before a transaction acted. */
export type Intent = Journal & { readonly manifest: Manifest };

export type MarkerFile = { readonly name: FileName; readonly pending: boolean };

function parsedNames<T>(directory: Directory, parse: (name: FileName) => T | null): Outcome<T[]> {
  const names = directory.list();
  return names.ok ? ok(names.value.map(parse).filter((item) => item !== null)) : names;
}

export class Store implements Disposable {
  /** Listings, kept until the next write. The lock keeps everyone else from changing them. */
  #identities: Identity[] | null = null;
  #seals: Seal[] | null = null;
  #pending: FileName[] | null = null;

  private constructor(
    readonly path: RootedPath,
    readonly pending: Directory,
    readonly transactions: Directory,
    readonly seals: Directory,
  ) {}

  static open(state: Directory): Outcome<Store> {
    const opened: Directory[] = [];
    for (const name of [PENDING, TRANSACTIONS, SEALS]) {
      const directory = state.openDirectory(name);
      if (!directory.ok) {
        for (const earlier of opened) earlier[Symbol.dispose]();
        return directory;
      }
      opened.push(directory.value);
    }
    return ok(new Store(state.path, ...(opened as [Directory, Directory, Directory])));
  }

  forgetListings(): void {
    this.#identities = this.#seals = this.#pending = null;
  }

  /** Every transaction, oldest first. */
  identities(): Outcome<readonly Identity[]> {
    if (this.#identities !== null) return ok(this.#identities);
    const parsed = parsedNames(this.transactions, parseTransactionName);
    if (parsed.ok) this.#identities = parsed.value.sort((a, b) => a.sequence - b.sequence);
    return parsed;
  }

  /** Every seal, oldest first. */
  allSeals(): Outcome<readonly Seal[]> {
    if (this.#seals !== null) return ok(this.#seals);
    const parsed = parsedNames(this.seals, parseSealName);
    if (parsed.ok) this.#seals = parsed.value.sort((a, b) => a.through - b.through);
    return parsed;
  }

  /** The first seal of `name` that covers `sequence`. With sequence 0: whether `name` is closed at all. */
  sealCovering(name: NotifierName, sequence: number): Outcome<Seal | null> {
    const seals = this.allSeals();
    return seals.ok ? ok(seals.value.find((seal) => seal.name === name && seal.through >= sequence) ?? null) : seals;
  }

  pendingNames(): Outcome<readonly FileName[]> {
    if (this.#pending !== null) return ok(this.#pending);
    const names = this.pending.list();
    if (names.ok) this.#pending = names.value.sort();
    return names;
  }

  /** Files that fit none of the three directories' patterns. */
  strays(): Outcome<RootedPath[]> {
    const strays: RootedPath[] = [];
    for (const [directory, parse] of [
      [this.pending, idOfMarkerFile],
      [this.transactions, parseTransactionName],
      [this.seals, parseSealName],
    ] as const) {
      const names = directory.list();
      if (!names.ok) return names;
      for (const name of names.value) if (parse(name) === null) strays.push(join(directory.path, name));
    }
    return ok(strays);
  }

  /** Everything that claims to be this transaction's marker. There should be exactly one. */
  markerFiles(id: TransactionId, identity: Identity | null): Outcome<MarkerFile[]> {
    const pending = this.pendingNames();
    if (!pending.ok) return pending;
    const beside = identity === null ? ok([]) : this.transactions.list(transactionName(identity));
    if (!beside.ok && !isMissing(beside.error.errno)) return beside;
    const files: MarkerFile[] = [];
    for (const name of pending.value) if (name.startsWith(id)) files.push({ name, pending: true });
    for (const name of beside.ok ? beside.value : []) if (name.startsWith(id)) files.push({ name, pending: false });
    return ok(files);
  }

  /** `identity` is null for a marker whose transaction has no directory. */
  markerOf(id: TransactionId, identity: Identity | null): Outcome<Marker> {
    const files = this.markerFiles(id, identity);
    if (!files.ok) return files;
    const only = files.value.length === 1 ? files.value[0] : undefined;
    const marker = only === undefined ? null : parseMarker(only.name, only.pending);
    if (marker !== null && (marker.pending || isResting(marker.phase))) return ok(marker);
    const path = identity === null ? this.pending.path : transactionPath(identity);
    return damage(
      id,
      path,
      only ? `has a marker that makes no sense, ${only.name}` : `has ${files.value.length} markers`,
    );
  }

  /**
   * The transactions that do not plainly have one resting marker beside the manifest. `recover` asks
   * this of every transaction there has ever been, so it is one call each and builds nothing.
   */
  notPlainlyAtRest(): Outcome<Identity[]> {
    const names = this.transactions.list();
    if (!names.ok) return names;
    const { disk, fd } = this.transactions;
    const doubtful = names.value.filter((name) => {
      const inside = disk.list(fd, name);
      if (!inside.ok) return true;
      let markers = 0;
      for (const file of inside.value) {
        if (file.endsWith(".json")) continue;
        if (!isRestingMarkerName(file) || !name.includes(file.slice(0, 16))) return true;
        markers++;
      }
      return markers !== 1;
    });
    return ok(doubtful.map(parseTransactionName).filter((identity) => identity !== null));
  }

  transaction(identity: Identity): Outcome<Transaction> {
    const marker = this.markerOf(identity.id, identity);
    return marker.ok ? ok({ ...identity, marker: marker.value }) : marker;
  }

  #record<T extends { id: TransactionId }>(identity: Identity, name: FileName, check: Shape<T>): Outcome<T> {
    const path = join(transactionPath(identity), name);
    const opened = this.transactions.openDirectory(transactionName(identity));
    if (!opened.ok) return isMissing(opened.error.errno) ? damage(identity.id, path, "is missing") : opened;
    using directory = opened.value;
    const bytes = directory.readFile(name, MAX_RECORD_BYTES);
    if (!bytes.ok) return bytes;
    if (bytes.value === null) return damage(identity.id, path, "is missing");
    const decoded = decodeEnvelope(bytes.value, check);
    if (!decoded.ok) return unreadable(identity.id, path, decoded.error);
    return decoded.value.id === identity.id ? decoded : damage(identity.id, path, "belongs to another transaction");
  }

  manifest(identity: Identity): Outcome<Manifest> {
    const manifest = this.#record(identity, MANIFEST, isManifest);
    if (!manifest.ok) return manifest;
    if (manifest.value.name === identity.name && manifest.value.sequence === identity.sequence) return manifest;
    return damage(identity.id, transactionPath(identity), "is not named as its manifest says");
  }

  journal(identity: Identity, records: number): Outcome<Journal> {
    let journal: Journal = { owner: 0, claims: [] };
    for (let number = 1; number <= records; number++) {
      const record = this.#record(identity, journalName(number), isJournalRecord);
      if (!record.ok) return record;
      if (record.value.number !== number)
        return damage(identity.id, transactionPath(identity), "has records out of order");
      journal = { owner: record.value.owner, claims: journal.claims.concat(record.value.claims) };
    }
    return ok(journal);
  }

  intent(identity: Identity): Outcome<Intent> {
    const manifest = this.manifest(identity);
    if (!manifest.ok) return manifest;
    const journal = this.journal(identity, manifest.value.journalRecords);
    if (!journal.ok) return journal;
    const claimed = new Set(journal.value.claims.map(({ directory }) => directory));
    if (manifest.value.entries.every(({ path }) => claimed.has(parentOf(path)))) {
      return ok({ ...journal.value, manifest: manifest.value });
    }
    return damage(identity.id, transactionPath(identity), "has an entry that no claim covers");
  }

  [Symbol.dispose](): void {
    for (const directory of [this.pending, this.transactions, this.seals]) directory[Symbol.dispose]();
  }
}
