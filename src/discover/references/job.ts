/** From a line of a unit, a crontab or a hook to what it would do. */

import type { RootedPath } from "../../base/path.js";
import { type Act, actsOf, onlyServes } from "./acts.js";
import { launchedBy } from "./launchers.js";
import { MAX_UNWRAPPING, MAX_VARIABLE_CHARACTERS } from "./limits.js";
import { ASSIGNMENT, type Command, pathsIn } from "./shell.js";

export type Line = {
  readonly file: RootedPath;
  /** From 1. */
  readonly line: number;
  readonly text: string;
  /** The line can be taken out of its file without changing what the others mean. */
  readonly removable: boolean;
  /** In a package manager's configuration, the key that it sets. */
  readonly key?: string;
};

export type Job = Line & {
  readonly acts: readonly Act[];
  /** Absolute paths and bare names, launchers included. */
  readonly programs: readonly string[];
  /** The programs, and every other absolute path in the line. */
  readonly mentions: readonly string[];
  /** The `PATH` that its bare names are looked up in. */
  readonly searchPath: string;
  /** Who runs it, if that is known. */
  readonly uid: number | null;
};

export type User = { readonly uid: number; readonly home: RootedPath };

export const STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const DECLARING = /^(?:export|local|readonly|declare)$/;

type Found = { readonly acts: Act[]; readonly programs: string[]; readonly mentions: string[] };

/** The variables and the working directory that jobs run with, as far as their text shows them. */
export class Environment {
  readonly #variables = new Map<string, string>();

  /** `inherited` is read, and never changed. */
  constructor(
    private readonly user: User | null,
    private directory = "/",
    private readonly inherited?: ReadonlyMap<string, string>,
  ) {}

  #get(name: string): string | undefined {
    const set = this.#variables.get(name) ?? this.inherited?.get(name);
    return set ?? (name === "PATH" ? STANDARD_PATH : name === "HOME" ? this.user?.home : undefined);
  }

  /** What is not known stays as it is written. */
  #expand(word: string): string {
    if (!word.includes("$") && !word.startsWith("~")) return word;
    let room = MAX_VARIABLE_CHARACTERS;
    return word.replace(/^~(?=\/|$)|\$\{(\w+)\}|\$(\w+)/g, (whole, braced?: string, bare?: string) => {
      const value = this.#get(braced ?? bare ?? "HOME") ?? whole;
      room -= value.length;
      return room < 0 ? whole : value;
    });
  }

  #locate = (path: string): string => (/^[/$~]/.test(path) ? path : `${this.directory}/${path}`);

  #assign(assignment: string): void {
    const equals = assignment.indexOf("=");
    this.#variables.set(assignment.slice(0, equals), this.#expand(assignment.slice(equals + 1)));
  }

  #run(written: Command, found: Found, depth: number): void {
    const { assignments, joint, head, output } = written;
    for (const assignment of assignments) this.#assign(assignment);
    // A variable in the program's place may hold its arguments too.
    const words = written.words.flatMap((word, at) =>
      at === 0 && /^\$\{?\w+\}?$/.test(word) ? this.#expand(word).split(" ") : this.#expand(word),
    );
    const command = { assignments, words, joint, head, output };
    const [program, operand] = words;
    for (const word of words) if (word.startsWith("/")) found.mentions.push(word);
    if (program !== undefined) found.programs.push(program.includes("/") ? this.#locate(program) : program);
    const next = launchedBy(command);
    if (next === null) {
      for (const act of actsOf(command, this.#locate)) {
        found.acts.push(act);
        if ("program" in act) found.mentions.push(act.program);
      }
    } else if ("script" in next) {
      found.programs.push(this.#locate(next.script));
      found.acts.push({ is: "runs", program: this.#locate(next.script), serves: false });
    } else if (depth === MAX_UNWRAPPING) found.acts.push({ is: "unknown" });
    else for (const inner of next.commands) this.#run(inner, found, depth + 1);

    if (program === "cd") this.directory = this.#locate(operand ?? this.#expand("~")).slice(0, MAX_VARIABLE_CHARACTERS);
    if (DECLARING.test(program ?? "")) for (const word of words) if (ASSIGNMENT.test(word)) this.#assign(word);
  }

  /** What the commands set stays set for the next job. */
  job(where: Line, commands: readonly Command[]): Job {
    const found: Found = { acts: [], programs: [], mentions: [] };
    for (const command of commands) this.#run(command, found, 0);
    const { acts, programs } = found;
    const mentions = [...new Set(programs.concat(found.mentions, pathsIn(where.text)))];
    // Field by field, because spreading gives each of 100,000 jobs a slow shape of its own.
    const { file, line, text, removable, key = "" } = where;
    const searchPath = this.#get("PATH") ?? "";
    return { file, line, text, removable, key, acts, programs, mentions, searchPath, uid: this.user?.uid ?? null };
  }
}

/** A line that runs nothing, though it may name a file. */
export function settingOf(where: Line, mentions: readonly string[] = pathsIn(where.text)): Job {
  return { ...where, acts: [], programs: [], mentions, searchPath: "", uid: null };
}

/** Whether a job does something that is `ours`, and nothing else of substance. */
export function doesOnly(job: Job, isOurs: (act: Act, job: Job) => boolean): boolean {
  const others = job.acts.filter((act) => !isOurs(act, job));
  return others.length < job.acts.length && others.every(onlyServes);
}
