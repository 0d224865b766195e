import type { AtPath } from "./disk.js";

/** `label` names the plan for people. `why` says what its reader met at that line. */
type AtLine = AtPath & { label: string; line: number; why: string };

export type PlanProblems = {
  "plan-invalid": AtLine;
  "plan-invalid/type": AtPath;
  "limit-exceeded/plan": AtLine;
  "limit-exceeded/plan-size": AtPath & { label: string };
  "plan-not-found": AtPath & { label: string; errno: string };
  "plan-not-found/default": AtPath & { tried: readonly string[] };
  /** `why` completes "The path …". */
  "usage/target": { text: string; why: string };
  "usage/unit": { flag: string; text: string };
  "usage/successor": { text: string };
  "usage/handover": { why: string };
};
