/** Reading the content of a version's files. What is kept counts only if it still has its digest. */

import { isCopiedFile } from "../../../journal/guard.js";
import { poolName } from "../../../journal/version.js";
import type { Sha256 } from "../../base/digest.js";
import type { NotifierName } from "../../base/names.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { fileName, ROOT } from "../../base/path.js";
import type { Progress } from "../../base/progress.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK, ok, tryEach } from "../../base/result.js";
import { digestOf, readDigest } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import type { Handle } from "../../disk/handle.js";
import type { Root } from "../../disk/root.js";
import type { Host } from "../../os/host.js";
import { openPool } from "../guard/pool.js";
import type { VersionFile } from "./files.js";

export class KeptContent implements Disposable {
  readonly #pools = new Map<RootedPath, Outcome<Directory | null>>();
  readonly #root: Root;
  readonly #progress: Progress;

  constructor(
    { root, host }: { readonly root: Root; readonly host: Host },
    private readonly name: NotifierName,
  ) {
    [this.#root, this.#progress] = [root, host.progress];
  }

  #damage({ path, claim, sha256 }: VersionFile, version: number, isMissing: boolean): Outcome<never> {
    const at = `${claim === ROOT ? "" : claim}/${poolName(this.name)}/${sha256}`;
    return fail({ is: "version-damaged", name: this.name, version, path, at, isMissing });
  }

  /** Null if it is not there. */
  #open({ path, claim, sha256 }: VersionFile): Outcome<Handle | null> {
    const open = (directory: Directory, name: FileName): Outcome<Handle | null> => {
      const stat = directory.stat(name);
      return stat.ok ? (stat.value?.type === "file" ? directory.open(name, "read") : ok(null)) : stat;
    };
    if (claim === null) return this.#root.withParent(path, open);
    const pool = this.#pools.get(claim) ?? openPool(this.#root, claim, poolName(this.name));
    this.#pools.set(claim, pool);
    return pool.ok && pool.value !== null ? open(pool.value, fileName(sha256)) : (pool as Outcome<null>);
  }

  /** `read` gives the digest of what it has read. */
  use(
    file: VersionFile,
    version: number,
    read: (content: Handle, stat: Stat) => Outcome<Sha256 | null>,
  ): Outcome<void> {
    const opened = this.#open(file);
    if (!opened.ok || opened.value === null) return opened.ok ? this.#damage(file, version, true) : opened;
    using content = opened.value;
    const stat = content.describe();
    const digest = stat.ok ? read(content, stat.value) : stat;
    if (!digest.ok) return digest;
    return file.claim === null || digest.value === file.sha256 ? OK : this.#damage(file, version, false);
  }

  verify(files: readonly VersionFile[], version: number): Outcome<void> {
    const distinct = new Map(files.filter(isCopiedFile).map((one) => [one.sha256, one]));
    let done = 0;
    return tryEach(distinct.values(), (file) => {
      this.#progress("Verifying", done++, distinct.size, file.size);
      return this.use(file, version, digestOf);
    });
  }

  /** For a file that is small enough to hold. */
  bytesOf(file: VersionFile, version: number): Outcome<Buffer> {
    const parts: Buffer[] = [];
    const read = this.use(file, version, (content, stat) =>
      readDigest(content, { ...stat, size: Math.min(stat.size, file.size + 1) }, (bytes) =>
        ok(void parts.push(Buffer.from(bytes))),
      ),
    );
    return read.ok ? ok(Buffer.concat(parts)) : read;
  }

  [Symbol.dispose](): void {
    for (const pool of this.#pools.values()) if (pool.ok) pool.value?.[Symbol.dispose]();
  }
}
