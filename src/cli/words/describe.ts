/** Where a problem gets its words and its exit code. */

import type { Catalogue } from "../../base/problems/catalogue.js";
import { codeOf, type Problem } from "../../base/result.js";
import { commandWords } from "./commands.js";
import { dataWords } from "./data.js";
import { diskWords } from "./disk.js";
import { engineWords } from "./engine.js";
import { guardWords } from "./guards.js";
import { hostWords } from "./host.js";
import { linesWords } from "./lines.js";
import { maintscriptWords } from "./maintscript.js";
import { planWords } from "./plan.js";
import { referenceWords } from "./references.js";
import { successionWords } from "./succession.js";
import { surveyWords } from "./survey.js";
import { versionWords } from "./versions.js";
import { type Described, EXIT, type Wording } from "./wording.js";

const WORDS: Wording<Catalogue> = {
  ...commandWords,
  ...hostWords,
  ...maintscriptWords,
  ...engineWords,
  ...guardWords,
  ...dataWords,
  ...versionWords,
  ...surveyWords,
  ...successionWords,
  ...referenceWords,
  ...linesWords,
  ...planWords,
  ...diskWords,
};

/** `cause/…` and doctor's `check/…` are not codes. */
export function allCodes(): string[] {
  const codes = new Set(Object.keys(WORDS).map((is) => is.replace(/\/.*/, "")));
  return [...codes].filter((code) => code !== "cause" && code !== "check");
}

const FAILURES = "io-error entry-changed signalled systemd-failed stop-failed".split(" ");
const REFUSALS = `usage plan-not-found plan-invalid limit-exceeded bad-root unsafe-path protected-path unsupported-type
  wrong-kind digest-mismatch already-open path-in-use unknown-transaction path-occupied claim-foreign only-copy inside-unit no-user-manager target-absent unknown-product unknown-version version-not-kept version-damaged`.split(
  /\s+/,
);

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
