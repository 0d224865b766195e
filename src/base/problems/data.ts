import type { AtPath } from "./disk.js";
import type { Protection } from "./survey.js";

/** `at` is where that state of the data at `path` is kept. Times are in milliseconds since 1970. */
type KeptState = AtPath & { id: string; at: string };
type KeptCopy = KeptState & { takenAt: number; mayBeTorn: boolean };

export type DataProblems<Caused> = {
  data: { sets: readonly { path: string; why: "named" | "unit" | "cache" | "open" | "database" | "written" }[] };
  "data-rewound": KeptState & { from: number; to: number };
  "data-rewound/preview": AtPath & { from: number };
  "data-returned": AtPath;
  "data-untouched": AtPath & { at: string };
  "stopped-first": AtPath & { inside: string };
  "stopped-first/restless": AtPath;
  "data-kept": KeptCopy;
  "data-kept/shared": KeptCopy;
  "data-kept/aside": AtPath & { id: string; paths: readonly string[] };
  "data-kept/store": AtPath & { id: string };
  "not-guarded/data": AtPath & Caused;
  "protected-path/data": AtPath & { why: Protection };
};
