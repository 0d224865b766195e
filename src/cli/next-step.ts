import { shellWord } from "./quote.js";
import type { Words } from "./words/wording.js";

/** How the user would call mothball to get at the same root. */
export type Calling = {
  /** Absolute. */
  readonly rootPath: string;
  readonly program: () => string;
};

function wordsOf({ command, other }: Words, { rootPath, program }: Calling): readonly string[] | undefined {
  const root = rootPath === "/" ? null : rootPath;
  if (command === undefined) return other?.((path) => (root?.replace(/\/+$/, "") ?? "") + path, root);
  return [program(), ...command, ...(root === null || command.includes("--help") ? [] : ["--root", root])];
}

/** What to do next. Every command is built and quoted here, and ends the text, so that it can be pasted into `sh`. */
export function nextStep(words: Words, calling: Calling, fullStop = "."): string | null {
  const { advice } = words;
  const line = wordsOf(words, calling)?.map(shellWord).join(" ");
  if (line === undefined) return advice ? advice + fullStop : null;
  return advice
    ? `${advice}, ${/(?:^|\. )(?:If|When|To)\b[^.]*$|^(?:If|When|To) /.test(advice) ? "" : "then "}run: ${line}`
    : line;
}
