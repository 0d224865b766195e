/** Which installed package a file belongs to, by dpkg's database or rpm's. */

import { fromBinary, textOf, toBinary } from "../../base/bytes.js";
import { batchesOf } from "../../base/group.js";
import { MAX_NAMES_PER_CALL, MAX_PACKAGE_DATABASE_BYTES, QUERY_DEADLINE_MS } from "../../base/limits.js";
import { lastPart, type RootedPath, rooted } from "../../base/path.js";
import { OK, type Outcome, ok } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { firstExecutable, runChild } from "../../host/child.js";
import { eachName, orNothing } from "./read-text.js";

export type Ownership = {
  readonly manager: "dpkg" | "rpm";
  readonly name: string;
  readonly conffile: boolean;
  /** Everything that the package lists, as it spells it. */
  readonly files: readonly string[];
};

const DPKG_INFO = "/var/lib/dpkg/info";
const NOBODY = { uid: 65534, gid: 65534 };
const RPM_DATABASES = ["/var/lib/rpm", "/usr/lib/sysimage/rpm"];
/** Above this many names, splitting every list into lines is faster than searching it for each name. */
const FEW = 16;

/** A package may spell a path with or without the /usr that it was merged into. */
function spellingsOf(paths: readonly RootedPath[]): Map<string, RootedPath> {
  const spellings = new Map<string, RootedPath>();
  for (const path of paths) {
    if (/^\/usr\/(?:s?bin|lib\w*)\//.test(path)) spellings.set(path.slice("/usr".length), path);
  }
  for (const path of paths) spellings.set(path, path);
  return spellings;
}

function readBinary(root: Root, path: string): Outcome<string> {
  const bytes = orNothing(root.readFile(rooted(path), MAX_PACKAGE_DATABASE_BYTES));
  return bytes.ok ? ok(bytes.value?.toString("latin1") ?? "") : bytes;
}

/** The status file also lists the conffiles that a package no longer ships. */
function conffilesOf(root: Root, list: string, status: string): Outcome<Set<string>> {
  const declared = readBinary(root, `${DPKG_INFO}/${list}.conffiles`);
  if (!declared.ok) return declared;
  const stanzas = status
    .split("\n\n")
    .filter((stanza) => `\n${stanza}\n`.includes(`\nPackage: ${list.split(":")[0]}\n`));
  const recorded = stanzas.flatMap((stanza) =>
    [...stanza.matchAll(/^ (\/.*?) (?:[0-9a-f]{32}|newconffile)\b/gm)].map((match) => match[1] ?? ""),
  );
  return ok(new Set([...declared.value.split("\n"), ...recorded].map(fromBinary)));
}

function addDpkg(root: Root, paths: readonly RootedPath[], owners: Map<RootedPath, Ownership>): Outcome<void> {
  let spellings: Map<string, RootedPath> | undefined;
  let status: Outcome<string> | undefined;
  const needles = paths.length <= FEW ? paths.map((path) => `/${toBinary(lastPart(path))}\n`) : null;
  return eachName(root, rooted(DPKG_INFO), (directory, file) => {
    if (!file.endsWith(".list")) return OK;
    const bytes = orNothing(directory.readFile(file, MAX_PACKAGE_DATABASE_BYTES));
    if (!bytes.ok) return bytes;
    const text = bytes.value?.toString("latin1") ?? "";
    if (needles !== null && !needles.some((needle) => text.includes(needle))) return OK;
    const known = spellings ?? spellingsOf(paths);
    spellings = known;
    const files = fromBinary(text).split("\n");
    const owned = files.filter((line) => known.has(line));
    if (owned.length === 0) return OK;
    status ??= readBinary(root, "/var/lib/dpkg/status");
    const list = file.slice(0, -".list".length);
    const conffiles = status.ok ? conffilesOf(root, list, status.value) : status;
    if (!conffiles.ok) return conffiles;
    for (const line of owned) {
      owners.set(known.get(line) as RootedPath, {
        manager: "dpkg",
        name: list.split(":")[0] ?? list,
        conffile: conffiles.value.has(line),
        files,
      });
    }
    return OK;
  });
}

/** rpm's database has no stable format, so rpm itself is asked. Without rpm nothing is known. */
function addRpm(root: Root, rootPath: string, paths: readonly RootedPath[], owners: Map<RootedPath, Ownership>): void {
  const database = RPM_DATABASES.find((path) => {
    const names = root.withParent(rooted(`${path}/any`), (directory) => directory.list());
    return names.ok && names.value?.some((name) => /^(?:rpmdb\.sqlite|Packages(?:\.db)?)$/.test(name));
  });
  const rpm = database === undefined ? undefined : firstExecutable("/usr/bin/rpm", "/bin/rpm");
  if (rpm === undefined || database === undefined) return;
  const spellings = spellingsOf(paths);
  for (const batch of batchesOf([...spellings.keys()], MAX_NAMES_PER_CALL)) {
    const query = ["-qf", "--queryformat", "\f%{NAME}\n[%{FILENAMES}\n]"];
    const args = ["--root", rootPath, "--dbpath", database, ...query, "--", ...batch];
    // Even a query by root touches the database's shared-memory file. Root asks only if nobody else may.
    let answer = runChild(rpm, args, { deadlineMs: QUERY_DEADLINE_MS, ...(root.uid === 0 && { user: NOBODY }) });
    if (root.uid === 0 && (!answer.ok || /cannot open|Permission denied|Unable to/i.test(answer.value.stderr))) {
      answer = runChild(rpm, args, { deadlineMs: QUERY_DEADLINE_MS });
    }
    if (!answer.ok) return;
    for (const block of textOf(answer.value.stdout).split("\f").slice(1)) {
      const [name = "", ...files] = block.split("\n");
      for (const path of files.map((file) => spellings.get(file))) {
        if (path !== undefined) owners.set(path, { manager: "rpm", name, conffile: false, files });
      }
    }
  }
}

export function ownersOf(
  root: Root,
  rootPath: string,
  paths: readonly RootedPath[],
): Outcome<Map<RootedPath, Ownership>> {
  const owners = new Map<RootedPath, Ownership>();
  const added = addDpkg(root, paths, owners);
  if (!added.ok) return added;
  addRpm(root, rootPath, paths, owners);
  return ok(owners);
}
