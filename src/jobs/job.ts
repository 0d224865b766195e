/** From a line of a unit, a crontab or a hook to what it would do. */

import { MAX_UNWRAPPING } from "../base/limits.js";
import type { RootedPath } from "../base/path.js";
import { type Effect, effectsOf, onlyServes } from "./effects.js";
import { doubtful, type Form, formOfJob } from "./shell/form.js";
import { type GuessedCommand, parseShell, pathsIn } from "./shell/guessed-commands.js";
import { ASSIGNMENT, launchedBy } from "./shell/launchers.js";
import { ShellScope, type Variables } from "./shell/scope.js";
import type { WholeCommand } from "./shell/whole-commands.js";

export type Line = {
  readonly file: RootedPath;
  /** From 1. */
  readonly line: number;
  readonly text: string;
  /** Its file's syntax lets the line go without the others. */
  readonly removable: boolean;
  /** In a package manager's configuration, the key that it sets. */
  readonly key?: string;
  /** In a shell file, if a whole command begins here. */
  readonly whole?: Omit<WholeCommand, "statements"> | undefined;
};

export type Job = Line & {
  /** All that it may do. */
  readonly effects: readonly Effect[];
  /** What it certainly does, if it does nothing else. */
  readonly form: Form;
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

const DECLARING = /^(?:export|local|readonly|declare)$/;
const NOT_ALONE = doubtful("it cannot go without the lines around it");

type JobFacts = { readonly effects: Effect[]; readonly programs: string[]; readonly mentions: string[] };

/** Who runs some jobs, and with which variables. */
export class JobEnvironment {
  readonly scope: ShellScope;

  constructor(
    private readonly user: User | null,
    directory = "/",
    inherited?: Variables,
  ) {
    this.scope = new ShellScope(directory, {
      get: (name) => inherited?.get(name) ?? (name === "HOME" ? user?.home : undefined),
    });
  }

  #run(written: GuessedCommand, found: JobFacts, depth: number): void {
    const { scope } = this;
    const { assignments, joint, head, output } = written;
    for (const assignment of assignments) scope.assign(assignment);
    const words = scope.expandAll(written.words);
    const command = { assignments, words, joint, head, output };
    const [program, operand] = words;
    for (const word of words) if (word.startsWith("/")) found.mentions.push(word);
    if (program !== undefined) found.programs.push(program.includes("/") ? scope.locate(program) : program);
    const next = launchedBy(words);
    if (next === null) {
      for (const effect of effectsOf(command, scope.locate)) {
        found.effects.push(effect);
        if ("program" in effect) found.mentions.push(effect.program);
      }
    } else if ("script" in next) {
      found.programs.push(scope.locate(next.script));
      found.effects.push({ is: "runs", program: scope.locate(next.script), serves: false, isScript: true });
    } else if (depth === MAX_UNWRAPPING) found.effects.push({ is: "unknown" });
    else if ("text" in next) for (const inner of parseShell(next.text)) this.#run(inner, found, depth + 1);
    else this.#run({ ...command, assignments: [...next.assignments], words: [...next.words] }, found, depth + 1);

    if (program === "cd") scope.changeDirectory(operand);
    if (DECLARING.test(program ?? "")) for (const word of words) if (ASSIGNMENT.test(word)) scope.assign(word);
  }

  /** What the commands set stays set for the next job. */
  job(where: Line, commands: readonly GuessedCommand[], form = NOT_ALONE): Job {
    const found: JobFacts = { effects: [], programs: [], mentions: [] };
    for (const command of commands) this.#run(command, found, 0);
    const { effects, programs } = found;
    const mentions = [...new Set(programs.concat(found.mentions, pathsIn(where.text)))];
    // Field by field, because spreading gives each of 100,000 jobs a slow shape of its own.
    const { file, line, text, removable, key = "", whole } = where;
    const [{ searchPath }, uid] = [this.scope, this.user?.uid ?? null];
    return { file, line, text, removable, key, whole, effects, form, programs, mentions, searchPath, uid };
  }

  /** For text that gets a shell of its own. */
  shellJob(where: Line, command: string): Job {
    return this.job(where, parseShell(command), formOfJob(command, this.scope));
  }
}

/** A line that runs nothing, though it may name a file. */
export function settingOf(where: Line, mentions: readonly string[] = pathsIn(where.text)): Job {
  return { ...where, effects: [], form: NOT_ALONE, programs: [], mentions, searchPath: "", uid: null };
}

/** Whether an act runs one of the notifier's programs, or starts one of its units. */
export type IsOurs = (effect: Effect, job: Pick<Job, "file" | "searchPath" | "uid">) => boolean;

/** Why a job may do more than call the notifier. Null if it certainly does not. */
export function otherWorkOf(job: Job, isOurs: IsOurs): string | null {
  if (job.form.doubt !== null) return job.form.doubt;
  const { file, uid } = job;
  for (const call of job.form.calls) {
    if ("unit" in call) {
      if (!isOurs({ is: "starts", ...call }, job)) return `it also starts ${call.unit}`;
    } else if (
      !isOurs({ is: "runs", program: call.program, serves: false }, { file, uid, searchPath: call.searchPath })
    )
      return `it also runs ${call.program}`;
  }
  return null;
}

/** Why a line is not taken out of its file. Null if it is. */
export function reasonToLeave(job: Job, isOurs: IsOurs): string | null {
  return otherWorkOf(job, isOurs) ?? job.whole?.doubt ?? (job.removable ? null : NOT_ALONE.doubt);
}

/** A guess, for a line of a script that one author wrote: it has no work of substance but the notifier's. */
export function servesOnly(job: Job, isOurs: IsOurs): boolean {
  return job.effects.every((effect) => onlyServes(effect) || isOurs(effect, job));
}
