/** Reads the state directory. Whatever it cannot vouch for comes back as a failure of that one transaction. */

import { groupBy } from "../src/base/group.js";
import { MAX_RECORD_BYTES } from "../src/base/limits.js";
import type { NotifierName, TransactionId, UnitName } from "../src/base/names.js";
import { type FileName, fileName, join, parentOf, type RootedPath } from "../src/base/path.js";
import type { Damage } from "../src/base/problems/engine.js";
import { expect, fail, type Outcome, ok, type Problem } from "../src/base/result.js";
import type { Directory } from "../src/disk/directory.js";
import { isMissing } from "../src/disk/root.js";
import type { Claim } from "./claim.js";
import type { DataRecord } from "./data.js";
import { asIs, type Decoder, decodeEnvelope } from "./envelope.js";
import { isHandoverRecord, isJournalRecord } from "./formats/current.js";
import { readInstall, readInventory, readManifest } from "./formats/earlier.js";
import { isDataRecord } from "./formats/guards.js";
import type { Shape } from "./formats/shape.js";
import { isHistoryNote, isKeptVersion, isSpareNote } from "./formats/versions.js";
import type { InventoryRecord } from "./guard.js";
import type { HandoverRecord } from "./handover.js";
import type { InstallRecord } from "./install.js";
import type { Identity, Seal, StateFolders } from "./layout.js";
import * as layout from "./layout.js";
import type { Manifest } from "./manifest.js";
import { ID_LENGTH, idOfMarkerFile, isResting, isRestingMarker, type Marker, parseMarker } from "./marker.js";
import {
  DISTURBED_NOTE,
  historyNoteName,
  isDisturbedNote,
  isPackagesNote,
  PACKAGES_NOTE,
  type PackageNote,
  SPARE_NOTE,
} from "./notes.js";
import type { KeptVersion, PastRun, Spare } from "./version.js";

export type Transaction = Identity & { readonly marker: Marker };

export type Journal = { readonly owner: number; readonly claims: readonly Claim[] };

/** Everything that was recorded before a transaction acted. */
export type Intent = Journal & { readonly manifest: Manifest };

export type MarkerFile = { readonly name: FileName; readonly pending: boolean };

export function damage(id: TransactionId, path: RootedPath, why: Damage): Outcome<never> {
  return fail({ is: "record-damaged", id, path, why });
}

export function isUnreadable({ is }: Problem): boolean {
  return is === "record-damaged" || is === "newer-format";
}

const isNoRecord = (file: FileName): boolean => !file.endsWith(".json");

function noteIn<T>(directory: Directory | null | undefined, name: FileName, fits: Shape<readonly T[]>): readonly T[] {
  const bytes = directory?.readFile(name, MAX_RECORD_BYTES);
  const note = bytes?.ok && bytes.value !== null ? decodeEnvelope(bytes.value, asIs(fits)) : null;
  return note?.ok ? note.value : [];
}

export class Store {
  /** Listings, each kept until a write to its directory. The lock keeps everyone else from changing them. */
  #identities: Identity[] | null = null;
  #seals: Map<NotifierName, Seal[]> | null = null;
  #pending: FileName[] | null = null;
  /** A manifest never changes. */
  readonly #manifests = new Map<string, Manifest>();

  /** A folder that is missing is empty: some tools do not copy an empty directory. */
  constructor(
    private readonly path: RootedPath,
    private readonly folders: Partial<StateFolders & { readonly top: Directory }>,
  ) {}

  /** Of a transaction's directory, or without one of the folder that has its marker. */
  pathOf(identity: Identity | null): RootedPath {
    return identity === null ? join(this.path, fileName("pending")) : layout.transactionPath(this.path, identity);
  }

  forget(folder: keyof StateFolders): void {
    if (folder === "pending") this.#pending = null;
    else if (folder === "seals") this.#seals = null;
    else this.#identities = null;
  }

  #list<T>(folder: keyof StateFolders, parse: (name: FileName) => T | null): Outcome<T[]> {
    const names = this.folders[folder]?.list() ?? ok([]);
    return names.ok ? ok(names.value.map(parse).filter((item) => item !== null)) : names;
  }

  /** Every transaction, oldest first. */
  identities(): Outcome<readonly Identity[]> {
    if (this.#identities !== null) return ok(this.#identities);
    const parsed = this.#list("transactions", layout.parseTransactionName);
    if (parsed.ok) this.#identities = parsed.value.sort((a, b) => a.sequence - b.sequence);
    return parsed;
  }

  /** Each name's seals, oldest first. */
  seals(): Outcome<ReadonlyMap<NotifierName, readonly Seal[]>> {
    if (this.#seals !== null) return ok(this.#seals);
    const parsed = this.#list("seals", layout.parseSealName);
    if (!parsed.ok) return parsed;
    this.#seals = groupBy(
      parsed.value.sort((a, b) => a.through - b.through),
      ({ name }) => name,
    );
    return ok(this.#seals);
  }

  /** The first seal of `name` that covers `sequence`. With sequence 0: whether `name` is closed at all. */
  sealCovering(name: NotifierName, sequence: number): Outcome<Seal | null> {
    const seals = this.seals();
    return seals.ok ? ok(seals.value.get(name)?.find(({ through }) => through >= sequence) ?? null) : seals;
  }

  namesAtTop(): Outcome<readonly FileName[]> {
    return this.folders.top?.list() ?? ok([]);
  }

  /** The packages that are recorded as holding a name. */
  holders(name: NotifierName): Outcome<string[]> {
    const prefix = layout.holderPrefix(name);
    const files = this.namesAtTop();
    return files.ok
      ? ok(files.value.flatMap((file) => (file.startsWith(prefix) ? file.slice(prefix.length) : [])))
      : files;
  }

  pendingNames(): Outcome<readonly FileName[]> {
    if (this.#pending !== null) return ok(this.#pending);
    const names = this.#list("pending", (name) => name);
    if (names.ok) this.#pending = names.value.sort();
    return names;
  }

  /** Files in a folder that do not fit its pattern. */
  strays(folder: keyof StateFolders): Outcome<Problem[]> {
    const parse = { pending: idOfMarkerFile, transactions: layout.parseTransactionName, seals: layout.parseSealName }[
      folder
    ];
    return this.#list<Problem>(folder, (name) =>
      parse(name) === null ? { is: "record-damaged/stray", path: `${this.path}/${folder}/${name}` } : null,
    );
  }

  /** Everything that claims to be this transaction's marker. There should be exactly one. */
  markerFiles(id: TransactionId, identity: Identity | null): Outcome<MarkerFile[]> {
    const pending = this.pendingNames();
    if (!pending.ok) return pending;
    const beside = (identity && this.folders.transactions?.list(layout.transactionName(identity))) ?? ok([]);
    if (!beside.ok && !isMissing(beside.error)) return beside;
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
    return damage(id, this.pathOf(identity), {
      markers: files.value.map(({ name }) => name),
    });
  }

  /** The transactions that do not plainly have one resting marker. `recover` asks this of all there have ever been, so it builds nothing. */
  notPlainlyAtRest(): Outcome<Identity[]> {
    return this.#list("transactions", (name) => {
      const inside = this.folders.transactions?.list(name);
      const only = inside?.ok ? inside.value.find(isNoRecord) : undefined;
      const isAlone = inside?.ok && only === inside.value.findLast(isNoRecord);
      return isAlone && only !== undefined && isRestingMarker(only) && name.includes(only.slice(0, ID_LENGTH))
        ? null
        : layout.parseTransactionName(name);
    });
  }

  directoryOf(identity: Identity): Outcome<Directory> {
    return expect(this.folders.transactions, "a transaction is in its folder").openDirectory(
      layout.transactionName(identity),
    );
  }

  #note<T>(identity: Identity, name: FileName, fits: Shape<readonly T[]>): readonly T[] {
    const opened = this.directoryOf(identity);
    using directory = opened.ok ? opened.value : null;
    return noteIn(directory, name, fits);
  }

  hasNote(identity: Identity, name: FileName): boolean {
    const names = this.folders.transactions?.list(layout.transactionName(identity));
    return names?.ok === true && names.value.includes(name);
  }

  packagesNote(identity: Identity): readonly PackageNote[] {
    return this.#note(identity, PACKAGES_NOTE, isPackagesNote);
  }

  disturbedNote(identity: Identity): readonly UnitName[] {
    return this.#note(identity, DISTURBED_NOTE, isDisturbedNote);
  }

  spareNote(identity: Identity): readonly Spare[] {
    return this.#note(identity, SPARE_NOTE, isSpareNote);
  }

  historyNote(name: NotifierName): readonly PastRun[] {
    return noteIn(this.folders.top, historyNoteName(name), isHistoryNote);
  }

  #record<T extends { id: TransactionId }>(identity: Identity, name: FileName, decode: Decoder<T>): Outcome<T> {
    const { id } = identity;
    const path = join(this.pathOf(identity), name);
    const opened = this.directoryOf(identity);
    if (!opened.ok) return isMissing(opened.error) ? damage(id, path, "missing") : opened;
    using directory = opened.value;
    const bytes = directory.readFile(name, MAX_RECORD_BYTES);
    if (!bytes.ok) return bytes.error.is === "limit-exceeded/file" ? damage(id, path, "checksum") : bytes;
    if (bytes.value === null) return damage(id, path, "missing");
    const decoded = decodeEnvelope(bytes.value, decode);
    if (decoded.ok) return decoded.value.id === id ? decoded : damage(id, path, "foreign");
    const why = decoded.error;
    return typeof why === "string" ? damage(id, path, why) : fail({ is: "newer-format", id, path, version: why.newer });
  }

  manifest(identity: Identity): Outcome<Manifest> {
    const known = this.#manifests.get(layout.transactionName(identity));
    const manifest = known === undefined ? this.#record(identity, layout.MANIFEST, readManifest) : ok(known);
    if (!manifest.ok) return manifest;
    this.#manifests.set(layout.transactionName(identity), manifest.value);
    if (manifest.value.name === identity.name && manifest.value.sequence === identity.sequence) return manifest;
    return damage(identity.id, this.pathOf(identity), "misnamed");
  }

  journal(identity: Identity, records: number): Outcome<Journal> {
    let journal: Journal = { owner: 0, claims: [] };
    for (let number = 1; number <= records; number++) {
      const record = this.#record(identity, layout.journalName(number), asIs(isJournalRecord));
      if (!record.ok) return record;
      if (record.value.number !== number) return damage(identity.id, this.pathOf(identity), "disordered");
      journal = { owner: record.value.owner, claims: journal.claims.concat(record.value.claims) };
    }
    return ok(journal);
  }

  /** Oldest first. Each may be unreadable by itself. */
  handovers(identity: Identity): Outcome<Outcome<HandoverRecord>[]> {
    const names = this.folders.transactions?.list(layout.transactionName(identity)) ?? ok([]);
    if (!names.ok) return names;
    return ok(
      names.value
        .filter(layout.isHandoverName)
        .sort()
        .map((name) => this.#record(identity, name, asIs(isHandoverRecord))),
    );
  }

  inventory(identity: Identity): Outcome<InventoryRecord> {
    return this.#record(identity, layout.INVENTORY, readInventory);
  }

  #optional<T extends { id: TransactionId }>(
    identity: Identity,
    name: FileName,
    decode: Decoder<T>,
  ): Outcome<T | null> {
    const record = this.#record(identity, name, decode);
    return !record.ok && record.error.is === "record-damaged" && record.error.why === "missing" ? ok(null) : record;
  }

  /** Null if it has none. */
  install(identity: Identity): Outcome<InstallRecord | null> {
    return this.#optional(identity, layout.INSTALL, readInstall);
  }

  /** Null if it has none, or none any more. */
  kept(identity: Identity): Outcome<KeptVersion | null> {
    return this.#optional(identity, layout.KEPT, asIs(isKeptVersion));
  }

  /** Null if it has none, or none any more. */
  data(identity: Identity): Outcome<DataRecord | null> {
    return this.#optional(identity, layout.DATA, asIs(isDataRecord));
  }

  intent(identity: Identity): Outcome<Intent> {
    const manifest = this.manifest(identity);
    if (!manifest.ok) return manifest;
    const journal = this.journal(identity, manifest.value.journalRecords);
    if (!journal.ok) return journal;
    const claimed = new Set(journal.value.claims.map(({ directory }) => directory));
    const { entries, guards, data } = manifest.value;
    const covered =
      entries.every(({ path }) => claimed.has(parentOf(path))) &&
      [...guards, ...data].every(({ claim }) => claim === null || claimed.has(claim));
    return covered
      ? ok({ ...journal.value, manifest: manifest.value })
      : damage(identity.id, this.pathOf(identity), "unclaimed");
  }
}
