import type { AtPath } from "./disk.js";

type SelectorText = { equals: string } | { contains: string } | { from: string; to: string };

/** Lines are numbered from 1 here. */
export type LinesProblems = {
  "unsupported-type/lines": AtPath & { found: "directory" | "special" | "binary" };
  "unsupported-type/lines-link": AtPath & { target: string };
  "unsupported-type/hard-link": AtPath & { links: number };
  "unsupported-type/no-exchange": AtPath;
  "limit-exceeded/shared-file": AtPath;
  "limit-exceeded/lines": AtPath & { limit: number };
  "entry-changed/open": AtPath;
  "block-unclosed": AtPath & { line: number };
  "syntax-broken": AtPath & { shell: string; line: number };
  "syntax-broken/continued": AtPath & { line: number };
  "parked-altered/merged": AtPath;
  "target-absent/lines": AtPath & { selector: SelectorText };
  "lines-merged": AtPath & { added: boolean; preview: boolean };
  "file-recreated": AtPath;
  "back-in-place/lines": AtPath;
  /** `path` is the version in the claim, and `from` the shared file. */
  "occupant-parked/edit": AtPath & { id: string; from: string };
  "occupant-parked/original": AtPath & { id: string; from: string };
};
