/** Which jobs a `cron:COMMAND` means. Both are read alike, so a wrapper, a `cd` or a link to the program makes no difference. */

import { groupBy } from "../../base/group.js";
import { lastPart } from "../../base/path.js";
import { err, ok, type Result } from "../../base/result.js";
import { type CronTarget, isCronTarget } from "../../base/units.js";
import type { Job } from "../job.js";
import { MAX_COMMAND_CHARACTERS } from "../limits.js";
import type { Machine } from "../machine.js";
import { namesAny } from "../name-filter.js";
import { formOfJob, type JobCall } from "../shell/form.js";
import { parseStatements } from "../shell/grammar.js";
import { ShellScope } from "../shell/scope.js";
import { loneCommand } from "../shell/tree.js";

export const CRON_PREFIX = "cron:";

/** Null unless it is one command, which does some work. */
export function callOf(command: string, home?: string): JobCall | null {
  const [statement, further] = parseStatements(command) ?? [];
  const only = statement && further === undefined ? loneCommand(statement) : undefined;
  const { calls, doubt } = formOfJob(
    command,
    new ShellScope("/", { get: (name) => (name === "HOME" ? home : undefined) }),
  );
  return only?.is === "simple" && only.redirections.length === 0 && doubt === null && calls.length === 1
    ? (calls[0] ?? null)
    : null;
}

/** With or without its prefix. The error completes the sentence "The command …". */
export function parseCronTarget(text: string): Result<CronTarget, string> {
  const command = (text.startsWith(CRON_PREFIX) ? text.slice(CRON_PREFIX.length) : text).trim();
  if (command.length > MAX_COMMAND_CHARACTERS || /[\0\n\r]/.test(command)) return err("must be one line of a crontab");
  if (/^(?:@|[\d*][\d*,/-]*\s)/.test(command)) return err("must come without its schedule and user");
  const target = `${CRON_PREFIX}${command}`;
  return callOf(command) !== null && isCronTarget(target)
    ? ok(target)
    : err("must be a program and its first arguments, with no pipe, redirection or second command");
}

/** Words as a shell would read them back. */
export function commandText(words: readonly string[]): string {
  return words.map((word) => (/^[\w@+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

export function targetOfCall(call: JobCall): CronTarget {
  const words = "unit" in call ? ["systemctl", "start", call.unit] : [call.program, ...call.args];
  return `${CRON_PREFIX}${commandText(words)}` as CronTarget;
}

type CommandIndex = ReadonlyMap<string, readonly { readonly target: CronTarget; readonly words: readonly string[] }[]>;

export class CronCommands {
  readonly #byWords: CommandIndex;
  readonly #byProgram: CommandIndex;
  readonly #longest: number;
  /** False of text that names none of the programs. */
  readonly matters: (text: string) => boolean;

  constructor(
    private readonly machine: Machine,
    targets: readonly CronTarget[],
  ) {
    const calls = targets.flatMap((target) => {
      const command = target.slice(CRON_PREFIX.length);
      // As in a crontab, `~` is the home of whoever has the job.
      const homes = /(?:^|\s)~\/|\$\{?HOME\b/.test(command) ? machine.homes.map(({ home }) => home) : [undefined];
      return homes
        .flatMap((home) => callOf(command, home) ?? [])
        .map((call) => ({ target, call, words: this.#wordsOf(call) }));
    });
    this.#byWords = groupBy(calls, ({ words }) => words.join("\0"));
    this.#byProgram = groupBy(calls, ({ words }) => words[0] ?? "");
    this.#longest = calls.reduce((most, { words }) => Math.max(most, words.length), 0);
    this.matters = namesAny(
      calls.map(({ call }) => ("unit" in call ? call.unit.replace(/\.service$/, "") : lastPart(call.program))),
    );
  }

  /** One file may do a different job under each of its names. */
  #identityOf(program: string, searchPath: string): string {
    return `${this.machine.resolver.trail(program, searchPath).hops.at(-1) ?? ""} as ${lastPart(program)}`;
  }

  #wordsOf(call: JobCall): string[] {
    return "unit" in call ? [call.unit] : [this.#identityOf(call.program, call.searchPath), ...call.args];
  }

  #targetsOf(call: JobCall): CronTarget[] {
    const words = this.#wordsOf(call).slice(0, this.#longest);
    return words
      .flatMap((_, at) => this.#byWords.get(words.slice(0, at + 1).join("\0")) ?? [])
      .map(({ target }) => target);
  }

  /** Those whose command a job runs, or in a form that is not wholly understood, seems to. */
  runBy({ form, programs, searchPath, text }: Job): CronTarget[] {
    const guessed =
      form.doubt === null
        ? []
        : programs.flatMap((one) => this.#byProgram.get(this.#identityOf(one, searchPath)) ?? []);
    const written = ` ${text.split(/[\s"';&|()<>`]+/).join(" ")} `;
    const seeming = guessed.filter(
      ({ words }) => words.length === 1 || written.includes(` ${words.slice(1).join(" ")} `),
    );
    return [
      ...new Set([...form.calls.flatMap((call) => this.#targetsOf(call)), ...seeming.map(({ target }) => target)]),
    ];
  }

  /** Why a job may do more than the commands of the targets that `count`. Null if it certainly does not. */
  otherWorkOf({ form, removable }: Job, counts: (target: CronTarget) => boolean = () => true): string | null {
    const other = form.calls.find((call) => !this.#targetsOf(call).some(counts));
    const doubt = other === undefined ? null : `it also runs ${targetOfCall(other).slice(CRON_PREFIX.length)}`;
    return form.doubt ?? doubt ?? (removable ? null : "it takes up several lines");
  }
}
