/** What dpkg and ucf remember of the configuration files that packages have installed. */

import { fromBinary } from "../base/bytes.js";
import { MAX_PACKAGE_DATABASE_BYTES } from "../base/limits.js";
import { rooted } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import type { Root } from "../disk/root.js";

export type Conffile = {
  /** Of the file as it was shipped. */
  readonly md5: string;
  /** Its package no longer ships it. */
  readonly isObsolete: boolean;
  /** Null for one of ucf's. A `removed` package has left only its configuration. */
  readonly owner: { readonly name: string; readonly removed: boolean } | null;
};

/** By path, and only those of `paths`. */
export function conffilesAmong(root: Root, paths: ReadonlySet<string>): Outcome<Map<string, Conffile>> {
  const files = paths.size === 0 ? [] : ["/var/lib/dpkg/status", "/var/lib/ucf/hashfile"];
  const read = tryMap(files, (path) => root.readFile(rooted(path), MAX_PACKAGE_DATABASE_BYTES));
  if (!read.ok) return read;
  const [status = "", hashes = ""] = read.value.map((bytes) => bytes?.toString("latin1"));
  const found = new Map<string, Conffile>();
  for (const [, md5 = "", path = ""] of hashes.matchAll(/^([0-9a-f]{32}) [ *](\/.*)$/gm))
    if (paths.has(fromBinary(path))) found.set(fromBinary(path), { md5, isObsolete: false, owner: null });
  for (const line of status.matchAll(/^ (\/.*) ([0-9a-f]{32})((?: [a-z-]+)*)$/gm)) {
    const [, written = "", md5 = "", flags] = line;
    const [path, isObsolete] = [fromBinary(written), flags !== ""];
    if (!paths.has(path) || (isObsolete && found.has(path))) continue;
    const stanza = status.slice(status.lastIndexOf("\n\n", line.index) + 1, line.index);
    const owner = {
      name: /^Package: (.*)/m.exec(stanza)?.[1] ?? "",
      removed: /^Status: .* config-files$/m.test(stanza),
    };
    found.set(path, { md5, isObsolete, owner });
  }
  return ok(found);
}
