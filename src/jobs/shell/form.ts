/**
 * Whether shell text does nothing but make calls. A few forms are known exactly: tests, a `cd`, a delay or a profile before a
 * call; a wrapper around it; redirections and pipes of its own output; and a report of its failure. All else is a doubt.
 */

import { MAX_UNWRAPPING } from "../../base/limits.js";
import { isUnitName, type UnitName } from "../../base/names.js";
import { lastPart } from "../../base/path.js";
import { parseStatements } from "./grammar.js";
import { ASSIGNMENT, launchedBy } from "./launchers.js";
import { splitOptions } from "./options.js";
import type { ShellScope } from "./scope.js";
import { isProfile, rolesOf, systemName, type ToolRole } from "./tools.js";
import {
  type Command,
  type Compound,
  commandsOf,
  loneCommand,
  type Pipeline,
  programOf,
  type Redirection,
  type Statement,
  wordsOf,
} from "./tree.js";

/** A program that is run or sourced, by its absolute path or bare name, or a unit that is started. */
export type JobCall =
  | { readonly program: string; readonly args: readonly string[]; readonly searchPath: string }
  | { readonly unit: UnitName; readonly ofUser: boolean };

/** A doubt is a clause that says why the text may do more than its calls. Without one, there is at least one call. */
export type Form = { readonly calls: readonly JobCall[]; readonly doubt: string | null };

export const doubtful = (doubt: string): Form => ({ calls: [], doubt });

export const STARTING = /^(?:start|(?:try-|cond|(?:try-)?reload-or-|reload-or-try-)?restart|force-reload)$/;
const SYSTEMCTL_OPTIONS = "q --quiet --user --system --no-block --wait --no-ask-password --no-pager";
const HARMLESS_OUTPUT = /^(?:\/dev\/(?:null|stdout|stderr|console|tty\d*)|\d|-)$/;
const LOG = /^\/var\/log\/|\.log$/;

/** How the text is run. */
type HowRun = {
  readonly scope: ShellScope;
  /** Its shell runs nothing else, so it may change that shell, or end it. */
  readonly ownShell: boolean;
  /** Its last status is tested by an `if`. */
  readonly isCondition: boolean;
  /** It runs only if a call has failed. */
  readonly afterFailure: boolean;
  readonly depth: number;
};

const writesFile = ({ operator, target }: Redirection): boolean =>
  operator.includes(">") && !HARMLESS_OUTPUT.test(target.text);

function rolesIn(command: Command): ToolRole[] {
  return command.is === "simple" ? rolesOf(command.words.map(({ text }) => text)) : [];
}

const plays = (command: Command, ...wanted: ToolRole[]): boolean =>
  rolesIn(command).some((role) => wanted.includes(role));

/** Whether it only passes on what is piped into it, perhaps in a way that a test chooses. */
function isOutlet(command: Command): boolean {
  if (command.is !== "if") return plays(command, "filter", "deliver");
  return command.parts.every(({ role, statements: [only, further] }) => {
    const inner = only && further === undefined ? loneCommand(only) : undefined;
    if (inner === undefined || !expandsPurely(inner)) return false;
    return role === "condition" ? plays(inner, "test") && !inner.redirections.some(writesFile) : isOutlet(inner);
  });
}

/** Whether expanding its words only gives text. */
function expandsPurely(command: Command): boolean {
  const isPure = (inner: Command): boolean =>
    plays(inner, "say", "filter", "test") && !inner.redirections.some(writesFile) && expandsPurely(inner);
  return (
    command.redirections.every(({ operator }) => !/^\d*<<-?$/.test(operator)) &&
    wordsOf(command).every(
      ({ text, hasEffects, substitutions }) =>
        !hasEffects && !/^\{\w+\}$/.test(text) && substitutions.every((one) => commandsOf(one).every(isPure)),
    )
  );
}

/** Null unless all that it does is to start units of this machine. */
function unitsStartedBy(tool: string, args: readonly string[]): JobCall[] | null {
  if (!/^(?:systemctl|service|invoke-rc\.d|rc-service)$/.test(tool)) return null;
  const { known, operands, options } = splitOptions(SYSTEMCTL_OPTIONS, args);
  const [verb = "", ...names] = tool === "systemctl" ? operands : operands.toReversed();
  const units = names.map((name) => (isUnitName(name) ? name : `${name}.service`));
  if (!known || !STARTING.test(verb) || units.length === 0 || !units.every(isUnitName)) return null;
  return units.map((unit) => ({ unit, ofUser: options.has("--user") }));
}

class Reading {
  readonly calls: JobCall[] = [];
  doubt: string | null = null;
  /** What has been read since the last call, and is allowed only if another follows. */
  prelude: string | null = null;
  /** A profile among that. With no call after it, it is the call. */
  profile: JobCall | null = null;

  #doubt(why: string): void {
    this.doubt ??= why;
  }

  #add(call: JobCall): void {
    this.calls.push(call);
    [this.prelude, this.profile] = [null, null];
  }

  #source([file, ...args]: readonly string[], { scope, ownShell }: HowRun): void {
    const call = { program: scope.locate(file ?? ""), args, searchPath: scope.searchPath };
    if (ownShell && isProfile(call.program)) [this.prelude, this.profile] = [null, call];
    else this.#add(call);
  }

  /** A launcher that is not wholly understood is itself what is called. */
  #run(words: readonly string[], setting: HowRun): void {
    const { scope, ownShell, depth } = setting;
    const [program = "", ...args] = words;
    const name = systemName(program.replace(/^\/usr\/local\//, "/usr/"));
    const next = launchedBy(words);
    const called = (path: string, given: readonly string[]): void =>
      this.#add({ program: path, args: given, searchPath: scope.searchPath });
    if (name === "exec" && !ownShell) this.#doubt("it also ends the shell");
    else if (name === "." || name === "source") this.#source(args, setting);
    else if (next?.certain && "script" in next)
      called(scope.locate(next.script), args.slice(args.indexOf(next.script) + 1));
    else if (next?.certain && !("script" in next) && name !== "" && depth < MAX_UNWRAPPING) {
      const inner = { ...setting, scope: scope.fork(next), ownShell: name !== "command" || ownShell, depth: depth + 1 };
      if ("text" in next) this.text(next.text, { ...inner, isCondition: false, afterFailure: false });
      else {
        for (const assignment of next.assignments) inner.scope.assign(assignment);
        this.#run(next.words, inner);
      }
    } else if (name === "run-parts" && args.slice(0, -1).every((word) => /^(?:--report|-v|--verbose)$/.test(word)))
      called(scope.locate(args.at(-1) ?? ""), []);
    else {
      const units = unitsStartedBy(name, args);
      if (units === null) called(program.includes("/") ? scope.locate(program) : program, args);
      else for (const unit of units) this.#add(unit);
    }
  }

  #compound(command: Compound, setting: HowRun): void {
    if (command.is === "subshell" || command.is === "group") {
      const inner = command.is === "group" ? setting : { ...setting, scope: setting.scope.fork(), ownShell: true };
      for (const { statements } of command.parts) this.list(statements, inner);
    } else if (command.is !== "if")
      this.#doubt(`it is part of a ${command.is === "case" || command.is === "function" ? command.is : "loop"}`);
    else {
      let afterFailure = false;
      for (const { role, statements } of command.parts) {
        const known = this.calls.length;
        this.list(statements, { ...setting, isCondition: role === "condition", afterFailure });
        afterFailure =
          role === "condition" && this.calls.length > known && statements.at(-1)?.pipelines.at(-1)?.negated === true;
      }
    }
  }

  #call(command: Command, setting: HowRun): void {
    const known = this.calls.length;
    if (command.is !== "simple") this.#compound(command, setting);
    else {
      const scope = setting.scope.fork();
      const words = scope.expandAll(command.words.map(({ text }) => text));
      for (const { text } of command.assignments) scope.assign(text);
      // Before a special builtin, sh keeps an assignment.
      if (command.assignments.length > 0 && !setting.ownShell && words[0] === ".")
        this.#doubt("it also sets a variable");
      this.#run(words, { ...setting, scope });
    }
    if (this.calls.length === known && command.redirections.some(writesFile)) this.#doubt("it also writes a file");
  }

  /** A lone tool that prepares a call, or gives a status. False if it is none. */
  #prepares(command: Command, { scope, ownShell }: HowRun): boolean {
    if (command.is !== "simple") return false;
    const [program = "an assignment", ...args] = command.words.map(({ text }) => text);
    const sets = command.words.length === 0 || plays(command, "setting");
    if (!sets && !plays(command, "delay", "status")) return false;
    if (!ownShell && (sets || program === "exit" || command.assignments.length > 0))
      this.#doubt(`${program} affects the lines after it`);
    if (!plays(command, "status")) this.prelude = program;
    for (const word of [...command.assignments.map(({ text }) => text), ...(program === "export" ? args : [])])
      if (ASSIGNMENT.test(word)) scope.assign(word);
    if (program === "cd") scope.changeDirectory(args[0] && scope.expand(args[0]));
    return true;
  }

  /** A pipeline of tools alone. `isTested` says that its status decides whether something runs. */
  #tools(commands: readonly Command[], setting: HowRun, isTested: boolean): void {
    const [head, ...rest] = commands as [Command, ...Command[]];
    const name = programOf(commands.at(-1)) ?? "a redirection";
    const files = commands.flatMap(({ redirections }) => redirections.filter(writesFile));
    const isLogged = ({ operator, target }: Redirection): boolean => operator.endsWith(">>") || LOG.test(target.text);
    const isReport =
      setting.afterFailure &&
      (plays(head, "deliver") || /^(?:echo|printf|date)$/.test(lastPart(programOf(head) ?? ""))) &&
      rest.every((command) => plays(command, "filter", "deliver")) &&
      commands.every(
        (command) =>
          programOf(command) !== "tee" ||
          command.words.slice(1).every(({ text }) => text.startsWith("-") || LOG.test(text)),
      ) &&
      files.every(isLogged);
    if (isReport) return;
    const isTest =
      commands.every((command) => plays(command, "test", "say", "filter")) && plays(rest.at(-1) ?? head, "test");
    if (files.length > 0) this.#doubt("it also writes a file");
    else if (isTest && (isTested || setting.afterFailure)) this.prelude = setting.afterFailure ? this.prelude : name;
    else if (rest.length > 0 || !this.#prepares(head, setting)) this.#doubt(`it also runs ${name}`);
  }

  #pipeline({ commands }: Pipeline, setting: HowRun, isTested: boolean): void {
    if (!commands.every(expandsPurely)) this.#doubt("expanding its words may do other work");
    const isTool = (command: Command): boolean =>
      command.is === "simple" && (command.words.length === 0 || rolesIn(command).length > 0);
    const first = commands.findIndex((command) => !isTool(command));
    if (first < 0) this.#tools(commands, setting, isTested);
    for (const [at, command] of first < 0 ? [] : commands.entries()) {
      const known = this.calls.length;
      const feeds = /^(?:echo|printf|yes)$/.test(programOf(command) ?? "") && !command.redirections.some(writesFile);
      if (at > first && isOutlet(command)) continue;
      if (!isTool(command)) {
        this.#call(command, { ...setting, isCondition: isTested });
        if (commands.length > 1 && this.calls.length === known && !setting.afterFailure)
          this.#doubt("it also pipes other output");
      } else if (at > first || !feeds) this.#doubt(`it also runs ${programOf(command) ?? "a redirection"}`);
    }
  }

  list(statements: readonly Statement[], setting: HowRun): void {
    for (const [at, statement] of statements.entries()) {
      const command = loneCommand(statement);
      if (statements[at - 1]?.background && programOf(command) === "disown" && command?.words.length === 1) continue;
      const known = this.calls.length;
      for (const [index, pipeline] of statement.pipelines.entries()) {
        const isTested =
          index + 1 < statement.pipelines.length || (setting.isCondition && at + 1 === statements.length);
        const follows =
          pipeline.joint === "||" && this.calls.length > known && !statement.pipelines[index - 1]?.negated;
        this.#pipeline(pipeline, { ...setting, afterFailure: setting.afterFailure || follows }, isTested);
      }
    }
  }

  text(text: string, setting: HowRun): void {
    const statements = parseStatements(text);
    if (statements === null) this.#doubt("it is not a whole command");
    else this.list(statements, setting);
  }

  result(): Form {
    if (this.prelude !== null) this.#doubt(`it also runs ${this.prelude}`);
    const calls = this.profile === null ? this.calls : [...this.calls, this.profile];
    if (calls.length === 0) this.#doubt("it calls nothing");
    return { calls, doubt: this.doubt };
  }
}

function settingIn(scope: ShellScope, ownShell: boolean): HowRun {
  return { scope: scope.fork(), ownShell, isCondition: false, afterFailure: false, depth: 0 };
}

/** Of text that gets a shell of its own, as a cron job does. */
export function formOfJob(text: string, scope: ShellScope): Form {
  const reading = new Reading();
  reading.text(text, settingIn(scope, true));
  return reading.result();
}

/** Of statements in a shell file, whose shell goes on with the lines after them. */
export function formOfLine(statements: readonly Statement[], scope: ShellScope): Form {
  const reading = new Reading();
  reading.list(statements, settingIn(scope, false));
  return reading.result();
}
