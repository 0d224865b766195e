import type { Problem } from "../result.js";
import type { AtPath } from "./disk.js";

export type ReferenceProblems = {
  /** `who` is a unit or a hook that stays, and `path` is what it would miss. */
  "still-needed/job": AtPath & { who: string; file: string; line: number };
  "still-needed/link": AtPath & { unit: string };
  "still-needed/unit": AtPath & { unit: string; file: string; needed: string };
  "package-owned": AtPath & { manager: string; name: string };
  "package-conffile": AtPath & { name: string };
  "check-failed/references": { cause: Problem };
  "target-absent/scan": object;
};
