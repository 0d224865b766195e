/** A quick test of text, which spares parsing the hundreds of files that never name what is retired. */

import { nameOf, rooted } from "../base/path.js";
import { escapedForPattern } from "../base/text.js";
import { MAX_NAMES_SOUGHT } from "./limits.js";
import type { Reader } from "./reader.js";
import type { RemovedPaths } from "./removal.js";

/** In the order that a link in one leads through those before it. */
const LINK_DIRECTORIES = ["/etc/alternatives", "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"];

function anyOf(names: Iterable<string>): RegExp {
  return new RegExp(`(?<![\\w-])(?:${[...names].map(escapedForPattern).join("|")})(?![\\w-])`);
}

/** True of text that holds one of these names. */
export function namesAny(names: readonly string[]): (text: string) => boolean {
  const pattern = names.length > MAX_NAMES_SOUGHT ? /^/ : anyOf(names);
  return (text) => pattern.test(text);
}

/** True of text that holds the name of a retired file or unit, or of a program that is a link to one. */
export function namesRetired(reader: Reader, { removal, units }: RemovedPaths): (text: string) => boolean {
  if (removal.entries.length + units.size > MAX_NAMES_SOUGHT) return () => true;
  // A unit is named without its suffix too, and a template through its instances.
  const stems = [...units.keys()].map((name) => name.replace(/@.*|\.\w+$/, ""));
  const names = new Set([...removal.entries.map(({ path }) => nameOf(path)), ...stems]);
  let pattern = anyOf(names);
  for (const path of LINK_DIRECTORIES) {
    const known = names.size;
    reader.each(rooted(path), (directory, name) => {
      const target = reader.take(directory.linkTarget(name));
      if (target !== null && pattern.test(target)) names.add(name);
    });
    if (names.size > known) pattern = anyOf(names);
  }
  return (text) => pattern.test(text);
}
