import type { Problem } from "../base/problem.js";
import { shellWord } from "./quote.js";

/** What to do next. Where a command is all there is to it, it is exactly that command. */
export function nextStep({ advice, command }: Problem, rootPath: string): string | null {
  if (command === undefined) return advice ? `${advice}.` : null;
  const line = `mothball ${command}${rootPath === "/" || command.endsWith("--help") ? "" : ` --root ${shellWord(rootPath)}`}`;
  return advice ? `${advice}, ${/^(?:If|When) /.test(advice) ? "" : "then "}run: ${line}` : line;
}
