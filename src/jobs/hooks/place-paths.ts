/** From a place's patterns to the files and directories that a root has. */

import { isInside, join, ROOT, type RootedPath } from "../../base/path.js";
import type { User } from "../job.js";
import type { Machine } from "../machine.js";
import type { Reader } from "../reader.js";
import type { Place } from "./places.js";

/** One file or directory of a place. */
export type PlacePath = {
  readonly place: Place;
  readonly path: RootedPath;
  readonly isDirectory: boolean;
  readonly user: User | null;
};

/** Where the first `{` or `*` is, or -1. */
function firstChoiceIn(pattern: string): number {
  const brace = pattern.indexOf("{");
  const star = pattern.indexOf("*");
  return brace < 0 || (star >= 0 && star < brace) ? star : brace;
}

/** There are hundreds of paths to get through, so no choice is opened below a directory that is not there. */
export function placePathsOf(
  { reader, homes, domain }: Pick<Machine, "homes" | "domain"> & { readonly reader: Pick<Reader, "has" | "names"> },
  place: Place,
): PlacePath[] {
  const placePaths: PlacePath[] = [];
  /** `pattern` goes on from `start`, in which no character is special. */
  const match = (start: string, pattern: string, user: User | null): void => {
    if (pattern.startsWith("~")) {
      for (const owner of homes) match(owner.home, pattern.slice(1), owner);
      return;
    }
    const choice = firstChoiceIn(pattern);
    const isDirectory = pattern.endsWith("/");
    const certain = choice < 0 ? pattern.length - Number(isDirectory) : Math.max(0, pattern.lastIndexOf("/", choice));
    // The table's paths are clean as they stand.
    const path = (start + pattern.slice(0, certain) || ROOT) as RootedPath;
    // Outside its home, an account has only its crontab.
    const isForeign = domain.home !== null && user === null && path !== domain.spool;
    if ((isForeign && (choice < 0 || !isInside(domain.spool ?? "", path))) || !reader.has(path)) return;
    if (choice < 0) placePaths.push({ place, path, isDirectory, user });
    else if (pattern[choice] === "*") {
      const names = [...reader.names(path)].sort().filter((name) => !name.startsWith("."));
      for (const name of names) match(join(path, name), pattern.slice(choice + 1), user);
    } else {
      const close = pattern.indexOf("}");
      const choices = pattern.slice(choice + 1, close).split(",");
      choices.forEach((one) => void match(start, pattern.slice(0, choice) + one + pattern.slice(close + 1), user));
    }
  };
  place.at.split(" ").forEach((pattern) => void match("", pattern, null));
  return placePaths;
}
