/** What happened in a run, as facts. The CLI turns it into words and an exit code. */

import type { Guard } from "../../../journal/guard.js";
import type { Entry, Manifest } from "../../../journal/manifest.js";
import type { Phase } from "../../../journal/marker.js";
import type { PastRun } from "../../../journal/version.js";
import { groupByParent } from "../../base/group.js";
import { MAX_WARNINGS_PER_CODE } from "../../base/limits.js";
import type { RootedPath } from "../../base/path.js";
import { codeOf, type Problem, type Warnings } from "../../base/result.js";
import type { ReportedUnit } from "../../base/units.js";
import { claimAt, needsQuadletSafeName } from "../../changes/quadlet-names.js";
import type { Excerpt } from "../../changes/survey.js";
import type { FileChange } from "../../changes/versions/files.js";
import type { Root } from "../../disk/root.js";
import type { ScanReport } from "../../plan/scan-report.js";

export type Shown = Exclude<Phase, "preparing"> | "planned" | "sealed" | "damaged";

export type Listed = {
  /** Null in a preview of a retirement. */
  readonly id: string | null;
  /** Null for a marker that has lost its transaction. */
  readonly name: string | null;
  readonly state: Shown;
  readonly entries: readonly Entry[];
  /** Null if it cannot be read, or there is none yet. */
  readonly manifest: Manifest | null;
  /** Where those of its claims are that may have the name that Quadlet skips, by their directories. */
  readonly claims?: ReadonlyMap<RootedPath, RootedPath>;
  /** From `status`: when it was sealed, and when it came to its last phase. */
  readonly times?: { readonly sealed: number | null; readonly phase: number };
};

export type Succeeded = Pick<Manifest, "handovers" | "units"> & { readonly forPackage: boolean };

type ListedName = Pick<Listed, "id" | "name">;

export type Remark = { readonly level: "note" | "warning"; readonly problem: Problem };

export type Check = { readonly name: string; readonly ok: boolean; readonly finding: Problem };

/** What a NAME has in service: a version, or with null the old notifier, which was put back after its seal. */
export type Product = { readonly name: string; readonly version: number | null };

/** A version is `kept` if a rollback can bring it back. */
export type HistoryLine = Omit<PastRun, "id" | "sequence"> & {
  readonly id: string | null;
  readonly standing: "in-service" | "kept" | null;
  readonly keptBytes: number;
};

type ShownFile = {
  readonly type: string;
  readonly mode: string;
  readonly uid: number;
  readonly gid: number;
  readonly size: number;
  readonly target: string | null;
};

/** `patch` is the hunks of a unified diff, for text. */
export type ShownChange = {
  readonly path: string;
  readonly change: FileChange["is"];
  readonly from: ShownFile | null;
  readonly to: ShownFile | null;
  readonly patch: string | null;
};

export type Diff = {
  readonly name: string;
  readonly from: number;
  readonly to: number;
  readonly files: readonly ShownChange[];
  readonly units: readonly {
    readonly name: string;
    readonly change: FileChange["is"] | null;
    readonly wasEnabled: boolean;
    readonly enabled: boolean;
  }[];
};

/** Fields that only some commands fill in. They go into the JSON as they are. */
export type Extras = {
  space?: { readonly heldBytes: number; readonly freedBytes: number };
  inService?: readonly Product[];
  check?: "passed" | "failed" | "skipped";
  plan?: object;
  diff?: Diff;
  /** From `cat`, with `--json`. */
  content?: string;
  help?: string;
  version?: string;
};

/** Keeps a bounded number of remarks of each code, and counts the rest. */
export class Remarks implements Warnings {
  readonly #kept: Remark[] = [];
  readonly #counts = new Map<string, number>();

  #add(remark: Remark): void {
    const code = codeOf(remark.problem);
    const count = (this.#counts.get(code) ?? 0) + 1;
    this.#counts.set(code, count);
    if (count <= MAX_WARNINGS_PER_CODE) this.#kept.push(remark);
  }

  note(problem: Problem): void {
    this.#add({ problem, level: "note" });
  }

  warn(problem: Problem): void {
    this.#add({ problem, level: "warning" });
  }

  adopt(other: Remarks): void {
    for (const remark of other.#kept) this.#add(remark);
    for (const [code, count] of other.#counts) {
      this.#counts.set(code, (this.#counts.get(code) ?? 0) + Math.max(0, count - MAX_WARNINGS_PER_CODE));
    }
  }

  remarks(): Remark[] {
    const all = [...this.#kept];
    for (const [code, count] of this.#counts) {
      const more = count - MAX_WARNINGS_PER_CODE;
      if (more > 0) all.push({ level: "note", problem: { is: "more/remarks", count: more, code } });
    }
    return all;
  }
}

export class Report extends Remarks {
  #changed = false;
  /** In the preview of a retirement, by path. */
  excerpts: ReadonlyMap<string, Excerpt> = new Map();
  plannedUnits: readonly ReportedUnit[] = [];
  plannedHandovers: Succeeded = { handovers: [], units: [], forPackage: false };
  plannedGuards: readonly Guard[] = [];

  /** The successors that had no OLD, and are on because this install has brought them. */
  readonly brought = new Set<string>();
  scanned: ScanReport | null = null;
  history: readonly HistoryLine[] | null = null;
  checks: readonly Check[] | null = null;
  readonly extras: Extras = {};
  readonly #listed = new Map<string | null, Listed>();

  /** Whether anything changed; in a preview, whether it would. Only the CLI asks. */
  get changed(): boolean {
    return this.#changed;
  }

  noteChange(): void {
    this.#changed = true;
  }

  /** `why` completes "The check was skipped, since …". */
  skipCheck(why: string): void {
    this.extras.check = "skipped";
    this.warn({ is: "nothing-to-do/check", why });
  }

  /** An upgrade has found nothing to change, so its own records do not count. A recovery before it does. */
  noteIdle(): void {
    this.#changed = this.remarks().some(({ problem }) => problem.is === "recovered");
  }

  /** In a preview: this is what would change. */
  plan(transaction: ListedName, manifest: Manifest | null, entries = manifest?.entries ?? []): void {
    this.#listed.set(transaction.id, {
      id: transaction.id,
      name: transaction.name,
      state: "planned",
      manifest,
      entries,
    });
    this.noteChange();
  }

  /** A transaction is listed once, in the last state it reached. */
  list({ id, name }: ListedName, state: Shown, manifest: Manifest | null = null): void {
    this.#listed.set(id, { id, name, state, manifest, entries: manifest?.entries ?? [] });
  }

  date(id: string, times: NonNullable<Listed["times"]>): void {
    const listed = this.#listed.get(id);
    if (listed !== undefined) this.#listed.set(id, { ...listed, times });
  }

  /** Call it last, so that the report names each claim as the command has left it. */
  locateClaims(root: Root): void {
    for (const [key, listed] of this.#listed) {
      const id = listed.manifest?.id;
      const directories = [...groupByParent(listed.manifest?.entries.filter(needsQuadletSafeName) ?? []).keys()];
      if (id !== undefined && directories.length > 0)
        this.#listed.set(key, { ...listed, claims: new Map(directories.map((at) => [at, claimAt(root, id, at)])) });
    }
  }

  unlist(id: string | null): void {
    this.#listed.delete(id);
  }

  /** Keeps the first `most` transactions and the first `most` entries of each, and says how much that leaves out. */
  abridge(most: number): void {
    const all = this.transactions();
    const entries = all.slice(0, most).reduce((sum, { entries }) => sum + Math.max(0, entries.length - most), 0);
    this.#listed.clear();
    for (const listed of all.slice(0, most))
      this.#listed.set(listed.id, { ...listed, entries: listed.entries.slice(0, most) });
    if (all.length > most) this.note({ is: "more", count: all.length - most, of: "transactions" });
    if (entries > 0) this.note({ is: "more", count: entries, of: "entries" });
  }

  transactions(): Listed[] {
    return [...this.#listed.values()];
  }
}
