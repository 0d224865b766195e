/** A bound on what one match under `~/` may cost, so that no user can stall a retirement or overfill its manifest. */

import { byteLength } from "../base/bytes.js";
import { MAX_HOME_BYTES, MAX_HOME_FILES, MAX_HOME_NAME_BYTES, MAX_PATH_BYTES } from "../base/limits.js";
import type { RootedPath } from "../base/path.js";
import { fail, OK, type Outcome } from "../base/result.js";
import type { Stat } from "../disk/disk.js";

/** Call what it gives before each file is read, with the file's path inside the match. */
export function allowanceFor(path: RootedPath): (inside: string, stat: Stat) => Outcome<void> {
  const spent = { files: 0, bytes: 0, names: 0 };
  return (inside, { type, size }) => {
    spent.files++;
    spent.bytes += type === "file" ? size : 0;
    spent.names += byteLength(inside) + (type === "link" ? size : 0);
    if (byteLength(path) + byteLength(inside) >= MAX_PATH_BYTES) return fail({ is: "limit-exceeded/path", path });
    if (spent.files > MAX_HOME_FILES) return fail({ is: "limit-exceeded/home", path, of: "files" });
    if (spent.bytes > MAX_HOME_BYTES) return fail({ is: "limit-exceeded/home", path, of: "bytes" });
    return spent.names > MAX_HOME_NAME_BYTES ? fail({ is: "limit-exceeded/home", path, of: "names" }) : OK;
  };
}
