/** What a command has to say, gathered as it runs and printed once at the end. */
import type { Entry } from "../../journal/manifest.js";
import type { Phase } from "../../journal/marker.js";
import { MAX_WARNINGS_PER_CODE } from "../base/limits.js";
import type { Code, Problem, Warnings } from "../base/problem.js";

export type State = Exclude<Phase, "preparing"> | "planned" | "sealed" | "damaged";

export type Listed = {
  /** Null in a preview of a retirement. */
  readonly id: string | null;
  /** Null for a marker that has lost its transaction. */
  readonly name: string | null;
  readonly state: State;
  readonly entries: readonly Entry[];
};

export type Remark = Problem & { readonly level: "note" | "warning" };

export type Check = {
  readonly name: string;
  readonly ok: boolean;
  readonly detail: string;
  readonly remedy: string | null;
};

/** Fields that only some commands fill in. They go into the JSON as they are. */
export type Extras = {
  space?: { readonly heldBytes: number; readonly freedBytes: number };
  plan?: object;
  findings?: readonly { readonly path: string; readonly included: boolean; readonly reason: string }[];
  checks?: readonly Check[];
  help?: string;
  version?: string;
};

/** Keeps a bounded number of remarks of each code, and counts the rest. */
export class Remarks implements Warnings {
  readonly #kept: Remark[] = [];
  readonly #counts = new Map<Code, number>();

  #add(remark: Remark): void {
    const count = (this.#counts.get(remark.code) ?? 0) + 1;
    this.#counts.set(remark.code, count);
    if (count <= MAX_WARNINGS_PER_CODE) this.#kept.push(remark);
  }

  note(problem: Problem): void {
    this.#add({ ...problem, level: "note" });
  }

  warn(problem: Problem): void {
    this.#add({ ...problem, level: "warning" });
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
      if (more > 0)
        all.push({ level: "note", code: "more", message: `${more} more with the code ${code} are not listed.` });
    }
    return all;
  }
}

export class Report extends Remarks {
  changed = false;
  readonly extras: Extras = {};
  readonly #listed = new Map<string | null, Listed>();

  /** A transaction is listed once, in the last state it reached. */
  list({ id, name }: Pick<Listed, "id" | "name">, state: State, entries: readonly Entry[] = []): void {
    this.#listed.set(id, { id, name, state, entries });
  }

  unlist(id: string): void {
    this.#listed.delete(id);
  }

  /** Keeps the first `most` transactions and the first `most` entries of each, and says how much that leaves out. */
  abridge(most: number): void {
    const all = this.transactions();
    const entries = all.slice(0, most).reduce((sum, { entries }) => sum + Math.max(0, entries.length - most), 0);
    this.#listed.clear();
    for (const listed of all.slice(0, most)) this.list(listed, listed.state, listed.entries.slice(0, most));
    if (all.length > most)
      this.note({ code: "more", message: `${all.length - most} more transactions are not listed.` });
    if (entries > 0) this.note({ code: "more", message: `${entries} more entries are not listed.` });
  }

  transactions(): Listed[] {
    return [...this.#listed.values()];
  }
}
