import { shellWord } from "./quote.js";
import type { Words } from "./words/wording.js";

/** What to do next. Where a command is all there is to it, it is exactly that command. */
export function nextStep({ advice, command }: Words, rootPath: string, fullStop = "."): string | null {
  if (command === undefined) return advice ? advice + fullStop : null;
  const root = rootPath === "/" || command.includes("--help") ? [] : ["--root", rootPath];
  const line = ["mothball", ...command, ...root].map(shellWord).join(" ");
  return advice ? `${advice}, ${/^(?:If|When) /.test(advice) ? "" : "then "}run: ${line}` : line;
}
