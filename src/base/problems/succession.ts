import type { AtPath } from "./disk.js";

type AtJob = AtPath & { line: number };

export type SuccessionProblems<Caused> = {
  "usage/job": { text: string; why: string };
  "target-absent/job": { target: string };
  "still-running/mixed-job": AtJob & { target: string; why: string };
  "still-running/beside": AtJob & { successor: string; target: string };
  "digest-mismatch/drop-in": AtPath & { how: string };
  "digest-mismatch/override": AtPath & { unit: string };
  "digest-mismatch/conffile": AtPath;
  "modified-retired/rest": AtPath & Caused & { canStay: boolean };
  "modified-kept/inherited": AtPath;
  "schedule-inexact": AtPath & { schedule: string; why: string };
  /** `settings` are the lines that would bring the old times back. */
  "schedule-changed": { unit: string; old: string; before: string; after: string; settings: readonly string[] | null };
  "not-inherited/edit": AtPath & Caused;
  "not-inherited/unread": Caused & { unit: string };
  "not-inherited/alias": AtPath & { unit: string };
  "not-inherited/type": AtPath & { unit: string };
  "not-inherited/other-side": AtPath & { unit: string; how: string };
  "not-inherited/gone": AtPath & { unit: string };
  "not-inherited/name": AtPath & { unit: string; name: string };
  "restore-skipped/package": AtPath & { name: string; owner: string };
};
