import type { AtPath } from "./disk.js";

type Name = { name: string };

/** `versions` are those that are kept. */
type Wanted = Name & { version: number; present: number; versions: readonly number[] };

export type VersionProblems<Caused> = {
  "unknown-product": Name & { similar: string };
  "unknown-product/uninstalled": Name & { isFinal: boolean };
  "unknown-version": Wanted;
  "version-not-kept": Wanted;
  "version-not-kept/none": Name & { present: number; hasParked: boolean };
  "version-not-kept/data": Name & { version: number };
  "version-not-kept/packaged": Name & { paths: readonly string[] };
  "version-not-kept/no-room": Name & Caused & { version: number };
  "version-damaged": Name & AtPath & { version: number; at: string; isMissing: boolean };
  "version-damaged/verify": Caused & { id: string };
  "versions-kept": Name & { versions: readonly number[]; bytes: number };
  "path-in-use/data": AtPath;
  "protected-path/packaged": Name & AtPath;
  "already-open/uninstalled": Name;
  uninstalled: Name & { paths: readonly string[]; preview: boolean };
  "nothing-to-do/rollback": Name & { version: number };
  "nothing-to-do/uninstall": Name;
};
