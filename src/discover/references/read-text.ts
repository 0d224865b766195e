/** Reading other programs' configuration. What is closed to us, or behind an untrusted link, counts as not there. */

import { textOf } from "../../base/bytes.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { type FileName, join, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { isClosed, type Root } from "../../disk/root.js";

export function orNothing<T>(result: Outcome<T | null>): Outcome<T | null> {
  return !result.ok && isClosed(result.error) ? ok(null) : result;
}

/** Null for a binary file too. */
export function asText(bytes: Outcome<Buffer | null>): Outcome<string | null> {
  const read = orNothing(bytes);
  return read.ok ? ok(read.value === null || read.value.includes(0) ? null : textOf(read.value)) : read;
}

export function readText(root: Root, path: RootedPath): Outcome<string | null> {
  return asText(root.readFile(path, MAX_CONFIG_BYTES));
}

/** Visits each name in a directory, in order, except hidden ones. A directory that is not there has none. */
export function eachName(
  root: Root,
  path: RootedPath,
  visit: (directory: Directory, name: FileName, path: RootedPath) => Outcome<unknown>,
): Outcome<void> {
  const opened = orNothing(root.openDirectory(path));
  if (!opened.ok || opened.value === null) return opened.ok ? OK : opened;
  using directory = opened.value;
  const names = directory.list();
  if (!names.ok) return names;
  const shown = names.value.filter((name) => !name.startsWith(".")).sort();
  return tryEach(shown, (name) => visit(directory, name, join(directory.path, name)));
}
