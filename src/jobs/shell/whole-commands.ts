/** The lines of a shell file that are whole commands, and whether anything after them depends on their being there. */

import { expandsLater, Flow, hasCommand, mayStartJob, usesJob } from "./flow.js";
import { parseStatements } from "./grammar.js";
import { commandsOf, type List, loneCommand, partsOf, programOf, type Statement } from "./tree.js";

/** The statements that fill one or more lines, and share none with any other. */
export type WholeCommand = {
  readonly statements: readonly Statement[];
  /** From 1. */
  readonly line: number;
  readonly lastLine: number;
  /** Why taking it out could change what the rest does. */
  readonly doubt: string | null;
  /** The list that it is in, unless that is the file. The shell allows no empty one. */
  readonly body: { readonly size: number } | null;
  /** The first line of the command that holds it. */
  readonly within: number | null;
};

export type Outline = {
  /** By their first line. */
  readonly commands: ReadonlyMap<number, WholeCommand>;
  /** Its functions and aliases, which hide programs of those names. */
  readonly defined: ReadonlySet<string>;
};

/** In any other, what a command prints or returns may be the result of the whole. */
const TRANSPARENT = ["if", "case", "for", "while", "until", "group"];

/** The statements whose job is referred to later. Null if there is a reference that could mean any. */
function jobsInUse(
  statements: readonly Statement[],
  used: Set<Statement>,
  last: Statement | null,
): Set<Statement> | null {
  let nearest = last;
  for (const statement of statements) {
    const commands = commandsOf(statement);
    // `disown` on the same line is part of the way in which the job is started.
    const letsGo = statement.lead < 0 && nearest !== null && programOf(loneCommand(statement)) === "disown";
    if (!letsGo && commands.some(usesJob)) {
      if (nearest === null || commands.some((command) => expandsLater(command, "readsJob"))) return null;
      used.add(nearest);
    }
    const startsJob = mayStartJob(statement);
    for (const command of commands) {
      const inherited = startsJob || command.is === "function" ? null : nearest;
      if (partsOf(command).some((part) => jobsInUse(part.statements, used, inherited) === null)) return null;
    }
    if (startsJob) nearest = statement.background ? statement : null;
  }
  return used;
}

/** Splits a list where a new line begins. */
function rowsOf({ statements }: List): Statement[][] {
  const rows: Statement[][] = [];
  for (const statement of statements) {
    if (statement.lead >= 0 || rows.length === 0) rows.push([statement]);
    else rows.at(-1)?.push(statement);
  }
  return rows;
}

/** Gives the line of each offset that it is asked about, in order. */
function lineCounter(text: string): (offset: number) => number {
  let [line, feed] = [1, text.indexOf("\n")];
  return (offset) => {
    for (; feed >= 0 && feed < offset; feed = text.indexOf("\n", feed + 1)) line++;
    return line;
  };
}

/** Null if it is not sh or bash. `isProgram` says that its exit status counts, as that of `rc.local` does. */
export function outlineOf(text: string, isProgram: boolean): Outline | null {
  const all = parseStatements(text);
  if (all === null) return null;
  const [flow, defined, commands] = [new Flow(), new Set<string>(), new Map<number, WholeCommand>()];
  let trapReadsStatus = false;
  for (const statement of all) {
    hasCommand(statement, (command) => {
      flow.learn(command);
      const program = programOf(command);
      if (command.is === "function" || program === "alias")
        for (const { text: word } of command.words) defined.add(word.split("=", 1)[0] ?? "");
      trapReadsStatus ||= program === "trap" && expandsLater(command, "readsStatus");
      return false;
    });
  }
  const used = jobsInUse(all, new Set(), null);
  const lineAt = lineCounter(text);

  /** `statusCounts` is of the list's last statement. */
  const visit = (list: List, within: number | null, statusCounts: (before?: Statement) => boolean): void => {
    const rows = rowsOf(list);
    const body = within === null ? null : { size: rows.length };
    for (const [at, statements] of rows.entries()) {
      const [first, next] = [statements[0] as Statement, rows[at + 1]?.[0]];
      const line = lineAt(first.from);
      const isRead = (before?: Statement): boolean =>
        next === undefined ? statusCounts(before) : flow.readsStatus(next);
      for (const [index, statement] of statements.entries()) {
        const [command, after] = [loneCommand(statement), statements[index + 1]];
        if (command === undefined || !TRANSPARENT.includes(command.is) || command.redirections.length > 0) continue;
        const loops = command.is === "while" || command.is === "until" || command.is === "for";
        const counts = (before?: Statement): boolean => loops || (after ? flow.readsStatus(after) : isRead(before));
        for (const part of partsOf(command)) if (part.role === "body") visit(part, line, counts);
      }
      const lastLine = lineAt((statements.at(-1) ?? first).to);
      if (first.lead < 0 || (next === undefined && list.lead < 0)) continue;
      const isJobInUse = statements.some((one) => used?.has(one) ?? mayStartJob(one));
      const doubt = isRead(rows[at - 1]?.at(-1))
        ? "its exit status is used"
        : isJobInUse
          ? "another line refers to its process"
          : null;
      commands.set(line, { statements, line, lastLine, doubt, body, within });
    }
  };
  // A test that comes to stand last would fail the whole program whenever it is false.
  const mayFail = (before?: Statement): boolean =>
    before?.background === false && before.pipelines.at(-1)?.joint === "&&";
  visit(
    { statements: all, lead: 0, to: text.length },
    null,
    (before) => trapReadsStatus || (isProgram && mayFail(before)),
  );
  return { commands, defined };
}
