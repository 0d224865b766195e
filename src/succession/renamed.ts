/** An OLD that was switched off by giving its file another name, as with `mv job job.disabled`. */

import { isUnitName } from "../base/names.js";
import { isResolvedPath, nameOf, parentOf } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import type { Predecessor } from "../base/units.js";
import { isClosed, type Root } from "../disk/root.js";
import { scopeFor } from "../units/directories.js";

/** A backup's ending says nothing: the file may have been uninstalled since. */
const SWITCHED_OFF = /^\.(?:disabled?|off|inactive)$/i;

export function withRenaming(root: Root, predecessor: Predecessor): Outcome<Predecessor> {
  const { old, standing, why } = predecessor;
  if (why !== "file-gone" && (standing !== "absent" || why !== null)) return ok(predecessor);
  const paths = isUnitName(old) ? scopeFor(predecessor).admin.map((directory) => `${directory}/${old}`) : [old];
  const found = tryMap(paths.filter(isResolvedPath), (path): Outcome<boolean> => {
    const opened = root.openDirectory(parentOf(path));
    using directory = opened.ok ? opened.value : null;
    const names = opened.ok ? (directory?.list() ?? ok([])) : opened;
    if (!names.ok) return isClosed(names.error) ? ok(false) : names;
    const own = nameOf(path);
    return ok(names.value.some((name) => name.startsWith(own) && SWITCHED_OFF.test(name.slice(own.length))));
  });
  if (!found.ok) return found;
  return ok(found.value.includes(true) ? { ...predecessor, standing: "disabled", why: "renamed" } : predecessor);
}
