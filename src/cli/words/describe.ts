/** Where a problem gets its words and its exit code. */

import { once } from "../../base/once.js";
import { codeOf, type Problem } from "../../base/result.js";
import { commandWords } from "./commands.js";
import { diskWords } from "./disk.js";
import { engineWords } from "./engine.js";
import { hostWords } from "./host.js";
import { linesWords } from "./lines.js";
import { maintscriptWords } from "./maintscript.js";
import { planWords } from "./plan.js";
import { referenceWords } from "./references.js";
import { surveyWords } from "./survey.js";
import { type Described, EXIT, type Wording } from "./wording.js";

/** Most runs need one line of the first table, or none, so each is made when the search for a wording first reaches it. */
const TABLES = [
  commandWords,
  hostWords,
  maintscriptWords,
  engineWords,
  surveyWords,
  referenceWords,
  linesWords,
  planWords,
  diskWords,
] as const;

type KeysOf<Table> = Table extends unknown ? keyof Table : never;
type Worded = KeysOf<ReturnType<(typeof TABLES)[number]>>;

const MADE = TABLES.map((make) => once<Partial<Record<Worded, unknown>>>(make));

/** Passing it the `is` of a problem that no table has does not compile. */
function wordingOf(is: Worded): Wording<{ any: Problem }>["any"] {
  return MADE.find((table) => is in table())?.()[is] as Wording<{ any: Problem }>["any"];
}

/** `cause/…` and doctor's `check/…` are not codes. */
export function allCodes(): string[] {
  const codes = new Set(TABLES.flatMap((make) => Object.keys(make())).map((is) => is.replace(/\/.*/, "")));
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
  const words = wordingOf(problem.is)(problem, describe);
  const code = codeOf(problem);
  const path = "path" in problem ? (problem.path ?? undefined) : undefined;
  return { code, path, exit: exitOf(code), ...(typeof words === "string" ? { message: words } : words) };
}
