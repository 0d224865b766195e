/** A command that has ended, as the renderers get it. */

import type { Report } from "../engine/state/report.js";
import type { Calling } from "./next-step.js";
import type { Invocation } from "./parse.js";
import type { Described } from "./words/wording.js";

export type Finished = Calling & {
  readonly invocation: Invocation;
  readonly report: Report;
  readonly error: Described | null;
};
