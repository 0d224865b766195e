/**
 * Everything that can go wrong or deserve a remark, as one closed union of facts. Only src/cli puts
 * them into words and gives them an exit code.
 *
 * A member is named `CODE` or `CODE/variant`. Codes are public: add, but never rename. A `cause/…`
 * member says what became of another problem, and keeps that one's code.
 */

import type { CommandProblems } from "./commands.js";
import type { DataProblems } from "./data.js";
import type { DiskProblems } from "./disk.js";
import type { EngineProblems } from "./engine.js";
import type { GuardProblems } from "./guards.js";
import type { HostProblems } from "./host.js";
import type { LinesProblems } from "./lines.js";
import type { MaintscriptProblems } from "./maintscript.js";
import type { PlanProblems } from "./plan.js";
import type { ReferenceProblems } from "./references.js";
import type { SuccessionProblems } from "./succession.js";
import type { SurveyProblems } from "./survey.js";
import type { VersionProblems } from "./versions.js";

/** A problem can hold another. The parts of the catalogue are given this, so that they need not import it. */
export interface Caused {
  readonly cause: Problem;
}

export type Catalogue = LinesProblems &
  DiskProblems &
  HostProblems<Caused> &
  PlanProblems &
  SurveyProblems<Caused> &
  SuccessionProblems<Caused> &
  ReferenceProblems<Caused> &
  EngineProblems<Caused> &
  GuardProblems<Caused> &
  DataProblems<Caused> &
  VersionProblems<Caused> &
  CommandProblems<Caused> &
  MaintscriptProblems<Caused>;

/** One member of the catalogue. */
export type Problem = { [Is in keyof Catalogue]: { readonly is: Is } & Readonly<Catalogue[Is]> }[keyof Catalogue];
