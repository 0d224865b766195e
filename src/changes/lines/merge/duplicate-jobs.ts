/** Jobs that someone has added again in another spelling, or at another time. They must not return beside those. */

import type { Piece } from "../../../../journal/lines.js";
import { MAX_COMMAND_CHARACTERS } from "../../../jobs/limits.js";
import { Parts } from "../select/parts.js";
import type { Lines } from "../text.js";
import type { Dialect, JobKey } from "./dialects.js";

/** So many different retired lines are read as jobs. The rest are known only letter for letter. */
const MAX_JOBS = 10_000;

export class DuplicateJobs {
  /** Of the retired lines, by their text. */
  readonly #jobs = new Map<string, readonly JobKey[]>();
  /** For each of their jobs, how many more lines run it now than stayed. */
  readonly #gained = new Map<string, number>();
  readonly #names: Parts;

  constructor(
    private readonly dialect: Dialect,
    private readonly lines: Lines,
    pieces: readonly Piece[],
  ) {
    for (const { line, count } of pieces) {
      for (let at = line; at < line + count && this.#jobs.size < MAX_JOBS; at++) {
        const key = lines.key(at);
        if (!this.#jobs.has(key)) this.#jobs.set(key, this.#keysIn(key));
      }
    }
    const keys = [...this.#jobs.values()].flat();
    for (const { identity } of keys) this.#gained.set(identity, 0);
    this.#names = new Parts([...new Set(keys.map(({ name }) => name))].filter((name) => name !== ""));
  }

  #keysIn(text: string): readonly JobKey[] {
    return text.length > MAX_COMMAND_CHARACTERS ? [] : this.dialect.jobsIn(text).keys;
  }

  #add(keys: readonly JobKey[], change: number): void {
    for (const { identity } of keys) {
      const gained = this.#gained.get(identity);
      if (gained !== undefined) this.#gained.set(identity, gained + change);
    }
  }

  /** Counts a line that was added to the file, or one that has gone from it. */
  count(version: Lines, line: number, change: 1 | -1, isLive: () => boolean): void {
    if (this.#gained.size === 0 || !this.#names.areIn(version.text, version.start(line), version.start(line + 1)))
      return;
    const keys = this.#keysIn(version.key(line));
    if (keys.length > 0 && isLive()) this.#add(keys, change);
  }

  /** The lines of a piece that are not to return. Each added line stands for only one. */
  takeFor({ line, count }: Piece): number[] {
    const [twinned, others]: [number[], string[]] = [[], []];
    for (let at = line; at < line + count && this.#gained.size > 0; at++) {
      const key = this.lines.key(at);
      const keys = this.#jobs.get(key) ?? [];
      if (keys.length > 0 && keys.every(({ identity }) => (this.#gained.get(identity) ?? 0) > 0)) {
        this.#add(keys, -1);
        twinned.push(at);
      } else if (others.length < MAX_JOBS && key !== "" && !key.startsWith("#")) others.push(key);
    }
    if (twinned.length === 0) return twinned;
    // A label, or an `if` that only tests, is nothing without its job.
    const text = this.lines.slice(line, line + count);
    const onlyServes =
      others.length === 0 ||
      (text.length <= MAX_COMMAND_CHARACTERS &&
        this.dialect.jobsIn(text).alone &&
        !others.some((key) => this.#jobs.get(key)?.length));
    return onlyServes ? Array.from({ length: count }, (_, at) => line + at) : twinned;
  }
}
