/** What is said of data once an install is over: what was taken for it, and where any other state of it is kept. */

import type { DataCopy } from "../../../journal/data.js";
import { storeName } from "../../../journal/data.js";
import type { Manifest } from "../../../journal/manifest.js";
import { join } from "../../base/path.js";
import type { Outcome, Warnings } from "../../base/result.js";
import { ok } from "../../base/result.js";
import { copiedOf } from "../../changes/data/compare.js";
import { millisecondsOf } from "../../changes/data/signs.js";
import type { StoredSet } from "../../changes/data/store.js";
import { asidePrefix, has, placeOf } from "../../changes/data/store.js";
import type { Work } from "../../changes/kind.js";
import { outline } from "../../disk/fingerprint.js";
import { deleteListed } from "../../disk/tree.js";

/** What has never been there is not worth a word. */
export function noteData(warnings: Warnings, { data }: Manifest, copies: readonly DataCopy[]): void {
  const absent = new Set(
    copies.filter((set) => set.why !== "named" && copiedOf(set).length === 0).map(({ path }) => path),
  );
  const sets = data.filter(({ path }) => !absent.has(path));
  if (sets.length > 0) warnings.note({ is: "data", sets });
}

/** A newer state with nothing but directories in it is no state, and goes. */
function announceNewer({ root, sites, warnings }: Work, stored: StoredSet): Outcome<unknown> {
  const { store, set } = stored;
  const name = storeName(set, "newer");
  const stat = store.stat(name);
  if (!stat.ok || stat.value === null) return stat;
  const listed = outline(store, name, stat.value);
  if (!listed.ok) return listed;
  const files = (listed.value.members ?? []).filter(({ type }) => type !== "directory");
  if (files.length === 0) return deleteListed(root, store, name, listed.value);
  const to = files.reduce((latest, { mtime }) => Math.max(latest, Math.ceil(millisecondsOf(mtime))), set.takenAt);
  const { id } = sites.intent.manifest;
  return ok(
    warnings.warn({ is: "data-rewound", id, path: set.path, at: placeOf(stored, "newer"), from: set.takenAt, to }),
  );
}

/** From the store alone, so that a recovery says it too. */
export function announceKept(work: Work, stored: StoredSet, after: "failure" | "success"): Outcome<unknown> {
  const { store, set } = stored;
  const { path, takenAt, writers } = set;
  const { id } = work.sites.intent.manifest;
  const [hasCopy, names] = [has(stored, "before"), store.list()];
  if (!hasCopy.ok || !names.ok) return hasCopy.ok ? names : hasCopy;
  const copy = { id, path, at: placeOf(stored, "before"), takenAt, mayBeTorn: writers === "restless" };
  if (hasCopy.value && work.keptAside.get(copy.at) === "copy")
    work.warnings.note({ is: "data-untouched", path, at: copy.at });
  else if (hasCopy.value && after === "failure") work.warnings.warn({ is: "data-kept/shared", ...copy });
  else if (hasCopy.value) work.warnings.warn({ is: "data-kept", ...copy });
  const paths = names.value
    .filter((name) => name.startsWith(asidePrefix(set)))
    .sort()
    .map((name) => join(store.path, name));
  if (paths.length > 0) work.warnings.warn({ is: "data-kept/aside", id, path, paths });
  return announceNewer(work, stored);
}
