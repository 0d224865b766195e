/** The variables and the working directory that commands run with, as far as their text shows them. */

import { MAX_VARIABLE_CHARACTERS } from "../../base/limits.js";
import { UNKNOWN } from "./tree.js";

export const STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export type Variables = { get(name: string): string | undefined };

export class ShellScope implements Variables {
  readonly #variables = new Map<string, string>();
  /** The names that have had two values, and `.` after a second `cd`. Which holds may depend on a branch. */
  readonly #changed = new Set<string>();
  #moved = false;

  /** `inherited` is read, and never changed. */
  constructor(
    private directory: string,
    private readonly inherited: Variables,
  ) {}

  get(name: string): string | undefined {
    return this.#variables.get(name) ?? this.inherited.get(name);
  }

  get searchPath(): string {
    return this.get("PATH") ?? STANDARD_PATH;
  }

  /** What is not known stays as it is written. */
  expand(word: string): string {
    if (!word.includes("$") && !word.startsWith("~")) return word;
    let room = MAX_VARIABLE_CHARACTERS;
    return word.replace(/^~(?=\/|$)|\$\{(\w+)\}|\$(\w+)/g, (whole, braced?: string, bare?: string) => {
      const name = braced ?? bare ?? "HOME";
      const value = name === "PATH" ? this.searchPath : (this.get(name) ?? whole);
      room -= value.length;
      return room < 0 ? whole : value;
    });
  }

  /** A variable in the program's place may hold its arguments too. */
  expandAll(words: readonly string[]): string[] {
    return words.flatMap((word, at) =>
      at === 0 && /^\$\{?\w+\}?$/.test(word) ? this.expand(word).split(" ") : this.expand(word),
    );
  }

  locate = (path: string): string => (/^[/$~]/.test(path) ? path : `${this.directory}/${path}`);

  assign(assignment: string): void {
    const equals = assignment.indexOf("=");
    const [name, value] = [assignment.slice(0, equals), this.expand(assignment.slice(equals + 1))];
    if (name !== "PATH" && (this.#variables.get(name) ?? value) !== value) this.#changed.add(name);
    this.#variables.set(name, value);
  }

  changeDirectory(operand = this.expand("~")): void {
    if (this.#moved) this.#changed.add(".");
    this.#moved = true;
    this.directory = this.locate(operand).slice(0, MAX_VARIABLE_CHARACTERS);
  }

  /** A scope for a child, which knows only what is certain here. */
  fork({ moves = false, changesUser = false } = {}): ShellScope {
    const isCertain = (name: string): boolean => !this.#changed.has(name) && !(changesUser && name === "HOME");
    return new ShellScope(moves || !isCertain(".") ? UNKNOWN : this.directory, {
      get: (name) => (isCertain(name) ? this.get(name) : undefined),
    });
  }
}
