/** `chattr +i` and `+a`. A frozen file or directory has to be thawed before it moves, and frozen again afterwards. */

import type { FileName } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { errnoOf, OK, tryEach } from "../base/result.js";
import type { Directory } from "./directory.js";
import type { WriteRoot } from "./write-root.js";

export const THAWED = 0;

/** Durably. A null name is the directory itself. What is absent, or can have no flags, needs nothing. */
export function setFlagsAt(root: WriteRoot, directory: Directory, name: FileName | null, flags: number): Outcome<void> {
  const stat = name === null ? directory.describe() : directory.stat(name);
  if (!stat.ok) return stat;
  const type = stat.value?.type;
  if (stat.value?.flags === flags || (type !== "file" && type !== "directory")) return OK;
  const opened = name === null ? directory.openDirectory(null) : directory.open(name, "read");
  if (!opened.ok) return opened;
  using file = opened.value;
  const set = root.setFlags(file, flags);
  return set.ok ? root.sync("a file's flags", file) : set;
}

/** Takes a step on a name. If a flag forbids that, it thaws the name and its directory, and tries once more. */
export function thawing<T>(root: WriteRoot, directory: Directory, name: FileName, step: () => Outcome<T>): Outcome<T> {
  const first = step();
  if (first.ok || errnoOf(first.error) !== "EPERM") return first;
  const thawed = tryEach([null, name], (one) => setFlagsAt(root, directory, one, THAWED));
  return thawed.ok ? step() : first;
}
