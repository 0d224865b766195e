/** Where a problem gets its words and its exit code. */

import { codeOf, type Problem } from "../../base/result.js";
import { COMMAND_WORDS } from "./commands.js";
import { DISK_WORDS } from "./disk.js";
import { ENGINE_WORDS } from "./engine.js";
import { HOST_WORDS } from "./host.js";
import { LINES_WORDS } from "./lines.js";
import { MAINTSCRIPT_WORDS } from "./maintscript.js";
import { PLAN_WORDS } from "./plan.js";
import { REFERENCE_WORDS } from "./references.js";
import { SURVEY_WORDS } from "./survey.js";
import { type Described, EXIT, type Wording } from "./wording.js";

const WORDS: Wording<{ [P in Problem as P["is"]]: P }> = {
  ...DISK_WORDS,
  ...LINES_WORDS,
  ...HOST_WORDS,
  ...PLAN_WORDS,
  ...SURVEY_WORDS,
  ...REFERENCE_WORDS,
  ...ENGINE_WORDS,
  ...COMMAND_WORDS,
  ...MAINTSCRIPT_WORDS,
};

/** `cause/…` and doctor's `check/…` are not codes. */
export function allCodes(): string[] {
  const codes = new Set(Object.keys(WORDS).map((is) => is.replace(/\/.*/, "")));
  return [...codes].filter((code) => code !== "cause" && code !== "check");
}

const FAILURES = "io-error entry-changed signalled systemd-failed stop-failed".split(" ");
const REFUSALS = `usage plan-not-found plan-invalid limit-exceeded bad-root unsafe-path protected-path unsupported-type
  wrong-kind digest-mismatch already-open path-in-use unknown-transaction path-occupied claim-foreign only-copy inside-unit
  target-absent`.split(/\s+/);

function exitOf(code: string): number {
  if (code === "lock-busy") return EXIT.busy;
  return FAILURES.includes(code) ? EXIT.failed : REFUSALS.includes(code) ? EXIT.refused : EXIT.attention;
}

export function describe(problem: Problem): Described {
  const words = (WORDS[problem.is] as Wording<{ any: Problem }>["any"])(problem, describe);
  const code = codeOf(problem);
  const path = "path" in problem ? (problem.path ?? undefined) : undefined;
  return { code, path, exit: exitOf(code), ...(typeof words === "string" ? { message: words } : words) };
}
