/** rpm's database has no stable format, so rpm itself is asked. */
import { textOf, toBinary } from "../base/bytes.js";
import { batchesOf } from "../base/group.js";
import { MAX_NAMES_PER_CALL, QUERY_DEADLINE_MS } from "../base/limits.js";
import { rooted } from "../base/path.js";
import type { Reader } from "../jobs/reader.js";
import { type Exited, firstExecutable, runChild } from "../os/child.js";
import { installedAs, type Package } from "./databases.js";

const NOBODY = { uid: 65534, gid: 65534 };
const DATABASES = ["/var/lib/rpm", "/usr/lib/sysimage/rpm"];
const FORMAT = "\f%{NAME}\n%{VERSION}-%{RELEASE}\n[%{FILENAMES}\n]";

export function rpmDatabase(reader: Reader): string | undefined {
  const files = ["rpmdb.sqlite", "Packages", "Packages.db"];
  return DATABASES.find((path) => files.some((name) => reader.has(rooted(`${path}/${name}`))));
}

/** Null if there is no rpm, or it does not answer. */
function query(uid: number, rootPath: string, database: string, words: readonly string[]): Exited | null {
  const rpm = firstExecutable("/usr/bin/rpm", "/bin/rpm");
  if (rpm === undefined) return null;
  const args = ["--root", rootPath, "--dbpath", database, ...words];
  // Even a query by root touches the database's shared-memory file. Root asks only if nobody else may.
  let answer = runChild(rpm, args, { deadlineMs: QUERY_DEADLINE_MS, ...(uid === 0 && { user: NOBODY }) });
  if (uid === 0 && (!answer.ok || /cannot open|Permission denied|Unable to/i.test(answer.value.stderr)))
    answer = runChild(rpm, args, { deadlineMs: QUERY_DEADLINE_MS });
  return answer.ok ? answer.value : null;
}

/** Null if rpm cannot tell. */
export function isInstalledRpm(reader: Reader, rootPath: string, name: string): boolean | null {
  const database = rpmDatabase(reader);
  const answer = database === undefined ? null : query(reader.root.uid, rootPath, database, ["-q", "--", name]);
  return answer?.status === 0 ? true : answer?.stderr === "" ? false : null;
}

/** The `Obsoletes:` of an installed package, one on each line. */
export function obsoletedBy(reader: Reader, rootPath: string, name: string): string {
  const database = rpmDatabase(reader);
  const answer =
    database === undefined ? null : query(reader.root.uid, rootPath, database, ["-q", "--obsoletes", "--", name]);
  return answer?.status === 0 ? textOf(answer.stdout) : "";
}

/** The packages that own any of `paths`. Null if there is no rpm, or it does not answer. */
export function askRpm(uid: number, rootPath: string, database: string, paths: readonly string[]): Package[] | null {
  const blocks = new Set<string>();
  for (const batch of batchesOf(paths, MAX_NAMES_PER_CALL)) {
    const answer = query(uid, rootPath, database, ["-qf", "--queryformat", FORMAT, "--", ...batch]);
    if (answer === null) return null;
    for (const block of textOf(answer.stdout).split("\f").slice(1)) blocks.add(block);
  }
  return [...blocks].map((block) => {
    const [name = "", version = null, ...files] = block.split("\n");
    return { manager: "rpm", name, list: toBinary(files.join("\n")), details: installedAs(version) };
  });
}
