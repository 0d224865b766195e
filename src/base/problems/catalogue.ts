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

export type Catalogue = LinesProblems &
  DiskProblems &
  HostProblems &
  PlanProblems &
  SurveyProblems &
  SuccessionProblems &
  ReferenceProblems &
  EngineProblems &
  GuardProblems &
  DataProblems &
  CommandProblems &
  MaintscriptProblems;
