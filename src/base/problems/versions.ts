import type { AtPath } from "./disk.js";

type OfProduct = { name: string };

/** `versions` are those that are kept. */
type AskedVersion = OfProduct & { version: number; present: number; versions: readonly number[] };

export type VersionProblems<Caused> = {
  "unknown-product": OfProduct & { similar: string };
  "unknown-product/uninstalled": OfProduct & { isFinal: boolean };
  "unknown-version": AskedVersion;
  "version-not-kept": AskedVersion;
  "version-not-kept/none": OfProduct & { present: number; hasParked: boolean };
  "version-not-kept/data": OfProduct & { version: number };
  "version-not-kept/packaged": OfProduct & { paths: readonly string[] };
  "version-not-kept/no-room": OfProduct & Caused & { version: number };
  "version-damaged": OfProduct & AtPath & { version: number; at: string; isMissing: boolean };
  "version-damaged/verify": Caused & { id: string };
  "versions-kept/spare": { bytes: number };
  "versions-kept": OfProduct & { versions: readonly number[]; bytes: number };
  "path-in-use/data": AtPath;
  "protected-path/packaged": OfProduct & AtPath;
  "already-open/uninstalled": OfProduct;
  uninstalled: OfProduct & { paths: readonly string[]; preview: boolean };
  "nothing-to-do/rollback": OfProduct & { version: number };
  "nothing-to-do/uninstall": OfProduct;
};
