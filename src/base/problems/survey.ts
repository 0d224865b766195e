import type { Problem } from "../result.js";
import type { AtPath } from "./disk.js";

export type Protection = "root" | "claim" | "records" | "kernel" | "vital" | "shared";

export type SurveyProblems = {
  "protected-path": AtPath & { why: Protection };
  "protected-path/holds-claim": AtPath & { claim: string };
  "unsupported-type": AtPath;
  "limit-exceeded/path": AtPath;
  "io-error/frozen": AtPath;
  "wrong-kind": AtPath & { named: string; found: string };
  "digest-mismatch": AtPath & { sha256: string; target: string | undefined };
  "modified-kept": AtPath & { cause: Problem };
  "modified-retired": AtPath & { cause: Problem };
  "unrecognised-kept": AtPath;
  "target-absent": AtPath;
  "target-absent/unit": { unit: string };
  "vendor-unit-stays": AtPath & { unit: string };
  "linked-file-stays": AtPath & { link: string };
  "drop-in-stays": AtPath;
  "mask-stays": AtPath;
  "directory-stays": AtPath;
  "directory-stays/special": AtPath;
  "links-not-searched": AtPath & { cause: Problem };
  "home-skipped": AtPath & { cause: Problem };
  "modified-kept/home": AtPath & { cause: Problem };
  "unsafe-path/home": AtPath & { user: string; leadsTo: string };
  "unsafe-path/foreign-home": AtPath & { user: string };
  "limit-exceeded/home": AtPath & { of: "files" | "bytes" | "names" };
  "limit-exceeded/time": AtPath;
  "target-absent/homes": { what: string };
  "target-absent/pattern": AtPath;
};
