/**
 * Where a guard's copy goes. A rename must lead from there to the path, but a claim beside the path would go with a directory
 * that the installer deletes. So one claim serves a whole file system: in the state directory, or else at the file system's top.
 */

import { ancestorsOf, join, nameOf, parentOf, ROOT, type RootedPath } from "../../base/path.js";
import { expect, type Outcome, ok } from "../../base/result.js";
import type { Stat } from "../../disk/disk.js";
import type { Root } from "../../disk/root.js";
import { isElsewhere } from "./reach.js";

/** `path` is resolved as far as it exists. The rest is about the nearest directory that does. */
export type ClaimHome = {
  readonly path: RootedPath;
  readonly nearest: RootedPath;
  readonly stat: Stat;
  readonly writable: Outcome<void>;
};

export class ClaimHomes {
  readonly #known = new Map<RootedPath, Outcome<ClaimHome>>();

  constructor(private readonly root: Root) {}

  #find(path: RootedPath): Outcome<ClaimHome> {
    const above = path === ROOT ? null : this.of(parentOf(path));
    if (above?.ok === false) return above;
    const opened =
      above === null || above.value.path === above.value.nearest ? this.root.openDirectory(path) : ok(null);
    if (!opened.ok) return opened;
    using directory = opened.value;
    if (directory === null) {
      const { value } = expect(above, "the root is there");
      return ok({ ...value, path: join(value.path, nameOf(path)) });
    }
    const stat = directory.describe();
    if (!stat.ok) return stat;
    return ok({ path: directory.path, nearest: directory.path, stat: stat.value, writable: directory.checkWritable() });
  }

  /** Of a directory. */
  of(path: RootedPath): Outcome<ClaimHome> {
    const found = this.#known.get(path) ?? this.#find(path);
    this.#known.set(path, found);
    return found;
  }

  /** The directory for the claim of what is in `directory`. Null on a file system that takes no write. */
  claimFor(directory: ClaimHome): Outcome<ClaimHome | null> {
    for (const path of [this.root.domain.state, ROOT, ...ancestorsOf(directory.nearest).reverse(), directory.nearest]) {
      const found = this.of(path);
      if (!found.ok) return found;
      const { stat, writable } = found.value;
      if (isElsewhere(stat, directory.stat)) continue;
      if (writable.ok) return found;
      if (writable.error.is !== "io-error" || !["EROFS", "EACCES", "EPERM"].includes(writable.error.errno))
        return writable;
    }
    return ok(null);
  }
}
