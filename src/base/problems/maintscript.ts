import type { Problem } from "../result.js";

export type MaintscriptProblems = {
  "usage/maintscript-arguments": object;
  "usage/maintscript-name": object;
  "usage/maintscript-action": { action: string };
  "usage/maintscript-version": { call: string };
  "restore-skipped": { cause: Problem; name: string; sealed: boolean };
};
