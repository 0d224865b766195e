/** What one statement leaves for those after it, and whether they run at all. */

import { readsOf } from "./scanner.js";
import { type Command, commandsOf, loneCommand, partsOf, programOf, type Statement, wordsOf } from "./tree.js";

/** They take the last status if they are given none. */
const PASSES_STATUS = /^(?:exit|return|logout)$/;
/** fish's way of going on from the line before. */
const GOES_ON = /^(?:and|or)$/;
const EXPANDS_AGAIN = /^(?:eval|trap|alias)$/;
const JOB_CONTROL = /^(?:disown|fg|bg|jobs)$/;

const STEERING = new RegExp(
  [PASSES_STATUS, GOES_ON, EXPANDS_AGAIN, JOB_CONTROL, /^(?:exec|break|continue|kill|wait)$/]
    .map(({ source }) => source)
    .join("|"),
);

/** Whether it, or any command within it, passes `test`. */
export function hasCommand(statement: Statement, test: (command: Command, within: Statement) => boolean): boolean {
  return commandsOf(statement).some(
    (command) =>
      test(command, statement) ||
      partsOf(command).some(({ statements }) => statements.some((inner) => hasCommand(inner, test))),
  );
}

export function expandsLater(command: Command, what: "readsStatus" | "readsJob"): boolean {
  return EXPANDS_AGAIN.test(programOf(command) ?? "") && command.words.some(({ text }) => readsOf(text)[what]);
}

/** Whether it refers to a job in the background. Commands within it do not count. */
export function usesJob(command: Command): boolean {
  const program = programOf(command) ?? "";
  if (JOB_CONTROL.test(program) || expandsLater(command, "readsJob")) return true;
  const namesJob =
    (program === "kill" || program === "wait") && command.words.some(({ text }) => /^(?:%|-n$)/.test(text));
  return namesJob || wordsOf(command).some(({ readsJob }) => readsJob);
}

/** To sh, bash's `&>` is `&` and then `>`. */
export function mayStartJob(statement: Statement): boolean {
  return hasCommand(
    statement,
    ({ redirections }, { background }) => background || redirections.some(({ operator }) => operator.startsWith("&")),
  );
}

/** Show it the statements of a file in order, and it learns the functions that they define. */
export class Flow {
  /** The functions and aliases that begin by reading the status, and the functions that end the shell. */
  readonly #reading = new Set<string>();
  readonly #exiting = new Set<string>();

  /** Whether a program with plain arguments has no bearing on any other line. */
  isIdle = (program: string): boolean =>
    !STEERING.test(program) && !this.#reading.has(program) && !this.#exiting.has(program);

  learn(command: Command): void {
    if (expandsLater(command, "readsStatus") && programOf(command) === "alias")
      for (const { text } of command.words.slice(1)) this.#reading.add(text.split("=", 1)[0] ?? "");
    const [name, body] = [command.words[0]?.text, partsOf(command)[0]?.statements[0]];
    if (command.is !== "function" || name === undefined || body === undefined) return;
    if (this.readsStatus(body)) this.#reading.add(name);
    if (this.ends(body) && !hasCommand(body, (inner) => programOf(inner) === "return")) this.#exiting.add(name);
  }

  #commandReadsStatus(command: Command): boolean {
    if (wordsOf(command).some(({ readsStatus }) => readsStatus)) return true;
    if (command.is === "function") return false;
    if (command.is !== "simple") {
      const first = command.parts[0]?.role === "condition" ? command.parts.slice(0, 1) : command.parts;
      return first.some(({ statements: [inner] }) => inner !== undefined && this.readsStatus(inner));
    }
    const program = programOf(command) ?? "";
    if (PASSES_STATUS.test(program)) return command.words.length === 1;
    return (
      GOES_ON.test(program) ||
      this.#reading.has(program) ||
      (program === "eval" && expandsLater(command, "readsStatus"))
    );
  }

  /** Whether it uses the status of the statement before it. */
  readsStatus({ pipelines: [first] }: Statement): boolean {
    return first?.commands.some((command) => this.#commandReadsStatus(command)) === true;
  }

  /** Whether what follows it in its list can never run. */
  ends(statement: Statement): boolean {
    const [first] = statement.pipelines;
    const command = statement.background || first?.commands.length !== 1 ? undefined : first.commands[0];
    if (command === undefined) return false;
    if (command.is === "simple") {
      const program = programOf(command) ?? "";
      if (program === "exec") return command.words.length > 1;
      return PASSES_STATUS.test(program) || program === "break" || program === "continue" || this.#exiting.has(program);
    }
    const bodies = command.parts.filter(({ role }) => role === "body");
    if (command.is === "group" || (command.is === "if" && command.parts.length % 2 === 1))
      return bodies.every(({ statements }) => statements.some((inner) => this.ends(inner)));
    const condition = command.parts[0]?.statements.at(-1);
    const always = command.is === "while" ? /^(?:true|:)$/ : command.is === "until" ? /^false$/ : null;
    if (condition === undefined || !always?.test(programOf(loneCommand(condition)) ?? "")) return false;
    return !hasCommand(statement, (inner) => programOf(inner) === "break");
  }
}
