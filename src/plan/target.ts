import type { Kind } from "../../journal/manifest.js";
import type { Sha256 } from "../base/digest.js";
import { isUnitName, type UnitName } from "../base/names.js";
import { parsePath, ROOT, type RootedPath } from "../base/path.js";
import { err, fail, type Outcome, ok, type Result } from "../base/result.js";

/** `~/PATH`, in every home, or `~USER/PATH`. PATH is clean, is not empty, and holds no `..`. */
export type HomePath = string & { readonly brand: "HomePath" };

export type TargetPath = RootedPath | HomePath;

/** One thing that a plan or the command line names. */
export type Target = {
  /** A path starts with a slash or a tilde, and a unit name can hold neither. */
  readonly what: TargetPath | UnitName;
  /** Null on the command line, where whatever is there decides. */
  readonly kind: Kind | null;
  readonly digests: readonly Sha256[];
  /** Pins of a link, given as its target. */
  readonly linkTargets: readonly string[];
};

export const NO_PINS: readonly never[] = [];

export function isPath(what: Target["what"]): what is RootedPath {
  return what.startsWith("/");
}

export function isHomePath(what: Target["what"]): what is HomePath {
  return what.startsWith("~");
}

/** `user` is empty for every user, and `inside` starts with a slash. */
export function splitHomePath(path: string): { readonly user: string; readonly inside: string } {
  const slash = path.indexOf("/");
  return slash < 0 ? { user: path.slice(1), inside: "/" } : { user: path.slice(1, slash), inside: path.slice(slash) };
}

/** The error completes the sentence "The path …". */
export function parseTargetPath(text: string): Result<TargetPath, string> {
  if (!text.startsWith("~")) return parsePath(text);
  const { user, inside } = splitHomePath(text);
  if (/[:*?\s\0]/.test(user)) return err("must start with ~/ or ~USER/");
  const path = parsePath(inside);
  if (!path.ok) return path;
  if (path.value === ROOT) return err("names a whole home");
  return path.value.includes("/../") ? err("could leave the home by its ..") : ok(`~${user}${path.value}` as HomePath);
}

export function unpinned(what: Target["what"]): Target {
  return { what, kind: isUnitName(what) ? "unit" : null, digests: NO_PINS, linkTargets: NO_PINS };
}

export function parseTarget(text: string): Outcome<Target> {
  const what = isUnitName(text) ? ok(text) : parseTargetPath(text);
  return what.ok ? ok(unpinned(what.value)) : fail({ is: "usage/target", text: text.slice(0, 200), why: what.error });
}
