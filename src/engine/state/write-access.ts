/** The disk as something that writes. Only `withState` takes it out, to give it to the holder of the lock. */

import { RESERVED_PREFIX } from "../../../journal/claim.js";
import { fileName } from "../../base/path.js";
import { OK } from "../../base/result.js";
import type { Disk } from "../../disk/disk.js";
import type { Root } from "../../disk/root.js";
import { lacksNoReplace, WriteRoot } from "../../disk/write-root.js";

export class WriteAccess {
  readonly #root: WriteRoot;

  constructor(disk: Disk) {
    this.#root = new WriteRoot(disk);
  }

  forOwner(): WriteRoot {
    return this.#root;
  }

  /** Renames a name that cannot exist: the kernel checks the flag before the name. */
  hasNoReplace({ top }: Root): boolean {
    const absent = fileName(`${RESERVED_PREFIX}doctor`);
    const present = top.stat(absent);
    const tried = present.ok && present.value === null ? this.#root.rename(top, absent, top) : OK;
    return tried.ok || !lacksNoReplace(tried.error);
  }
}
