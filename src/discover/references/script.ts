/** Shell scripts, a line at a time. Every branch counts as taken. */
import { Environment, type Job } from "./job.js";
import { logicalLines } from "./lines-of.js";
import { parseShell } from "./shell.js";
import type { Source } from "./syntax.js";

/** Its lines may be run by whatever reads them, so they count as jobs, but they are text and never go alone. */
const HERE_DOCUMENT = /(?<!<)<<-? ?["'\\]?([A-Za-z_][\w-]*)/;

/** The quotation mark that is still open at the end of a line, given the one that was open at its start. */
function quoteAfter(open: string, text: string): string {
  let quote = open;
  for (const [piece] of text.matchAll(/\\.|["']|\s#/g)) {
    if (quote === "" && /^\s/.test(piece)) break;
    // Between single quotes a backslash is only a backslash.
    if (piece === quote || (quote === "'" && piece === "\\'")) quote = "";
    else if (quote === "" && piece.length === 1) quote = piece;
  }
  return quote;
}

export function* scriptJobs({ file, text: whole, user }: Source): Generator<Job> {
  const environment = new Environment(user, user?.home);
  let quote = "";
  let terminator: string | undefined;
  for (const { line, text, continued } of logicalLines(whole)) {
    const commands = parseShell(text);
    // Such a command decides what the lines after it do.
    const steers = commands.some(({ words }) => /^(?:|exit|return|export|set|unset|umask)$/.test(words[0] ?? ""));
    yield environment.job(
      { file, line, text, removable: !continued && !steers && terminator === undefined && quote === "" },
      commands,
    );
    if (terminator === undefined) quote = quoteAfter(quote, text);
    if (terminator === undefined) terminator = HERE_DOCUMENT.exec(text)?.[1];
    else if (text === terminator) terminator = undefined;
  }
}
