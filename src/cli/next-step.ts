import { RESERVED_PREFIX } from "../../journal/claim.js";
import type { Domain } from "../base/domain.js";
import { join } from "../base/path.js";
import { COPY_FOLDER } from "../crontab/working-copy.js";
import { shellWord } from "./quote.js";
import type { Words } from "./words/wording.js";

/** How the user would call mothball to get at the same root. */
export type Calling = {
  /** Absolute. */
  readonly rootPath: string;
  readonly domain: Domain;
  readonly program: () => string;
};

function wordsOf({ command, other }: Words, { rootPath, program }: Calling): readonly string[] | undefined {
  const root = rootPath === "/" ? null : rootPath;
  if (command === undefined) return other?.((path) => (root?.replace(/\/+$/, "") ?? "") + path, root);
  return [program(), ...command, ...(root === null || command.includes("--help") ? [] : ["--root", root])];
}

/** Every command is built and quoted here, and ends the text, so that it can be pasted into `sh`. */
function anyonesStep(words: Words, calling: Calling, fullStop: string): string | null {
  const { advice } = words;
  const line = wordsOf(words, calling)?.map(shellWord).join(" ");
  if (line === undefined) return advice ? advice + fullStop : null;
  return advice
    ? `${advice}, ${/(?:^|\. )(?:If|When|To)\b[^.]*$|^(?:If|When|To) /.test(advice) ? "" : "then "}run: ${line}`
    : line;
}

/** What to do next. Whatever `systemctl` an account is told to run is for its own manager. */
export function nextStep(words: Words, calling: Calling, fullStop = "."): string | null {
  const step = anyonesStep(words, calling, fullStop);
  return calling.domain.home === null
    ? step
    : (step?.replace(/\bsystemctl (?:--user (?:\S*--machine=\S+ )?)?/g, "systemctl --user ") ?? null);
}

/** The claims of an account's crontab only seem to be in cron's spool. `spelt` gives a path as the text has it. */
export function withRealClaims(text: string, { domain }: Calling, spelt: (path: string) => string): string {
  const claims = `/${RESERVED_PREFIX}`;
  return domain.spool === null
    ? text
    : text.replaceAll(domain.spool + claims, () => spelt(join(domain.state, COPY_FOLDER)) + claims);
}
