import { byteLength, canonical } from "./bytes.js";
import { MAX_FILE_NAME_BYTES, MAX_PATH_BYTES } from "./limits.js";
import { err, expect, ok, type Result } from "./result.js";

/** One path component: no slash, no NUL, neither `.` nor `..`. */
export type FileName = string & { readonly brand: "FileName" };

/**
 * An absolute path as seen from inside the root, with single slashes and no `.`. It may hold `..`,
 * which only the walk can resolve, but never as its last component.
 */
export type RootedPath = string & { readonly brand: "RootedPath" };

export const ROOT = "/" as RootedPath;

/** A component can only be too long in bytes if it has this many characters. */
const SURELY_SHORT = Math.floor(MAX_FILE_NAME_BYTES / 3);
const ALREADY_CLEAN = /^(?:\/(?!\.\.?(?:\/|$))[ -.0-~]{1,255})+$/;

export function isFileName(value: unknown): value is FileName {
  if (typeof value !== "string" || value === "" || value === "." || value === "..") return false;
  if (value.includes("/") || value.includes("\0")) return false;
  return value.length <= SURELY_SHORT || byteLength(value) <= MAX_FILE_NAME_BYTES;
}

/** For names that the program itself composes. */
export function fileName(text: string): FileName {
  return expect(isFileName(text) ? text : null, `${text} is a file name`);
}

/** The error completes the sentence "The path …". */
export function parsePath(given: string): Result<RootedPath, string> {
  if (given.length <= MAX_PATH_BYTES && ALREADY_CLEAN.test(given)) return ok(given as RootedPath);
  if (!given.startsWith("/")) return err("is not absolute");
  if (given.includes("\0")) return err("holds a NUL byte");
  const text = canonical(given);
  if (text === null) return err("holds a lone surrogate outside \\udc80 to \\udcff");
  const parts = text.split("/").filter((part) => part !== "" && part !== ".");
  const path = `/${parts.join("/")}`;
  if (byteLength(path) > MAX_PATH_BYTES) return err(`is longer than the limit of ${MAX_PATH_BYTES} bytes`);
  if (parts.at(-1) === "..") return err("ends in ..");
  if (!parts.every((part) => part === ".." || isFileName(part))) {
    return err(`has a component longer than the limit of ${MAX_FILE_NAME_BYTES} bytes`);
  }
  return ok(path as RootedPath);
}

/** For paths that the program itself composes. */
export function rooted(text: string): RootedPath {
  const parsed = parsePath(text);
  return expect(parsed.ok ? parsed.value : null, `${text} is a path`);
}

/** Whether this is a path as manifests hold them: already clean, and with no `..`. */
export function isResolvedPath(value: unknown): value is RootedPath {
  if (typeof value !== "string") return false;
  const parsed = parsePath(value);
  return parsed.ok && parsed.value === value && !value.includes("/../");
}

export function join(parent: RootedPath, name: FileName): RootedPath {
  return (parent === ROOT ? `/${name}` : `${parent}/${name}`) as RootedPath;
}

export function parentOf(path: RootedPath): RootedPath {
  return (path.slice(0, path.lastIndexOf("/")) || ROOT) as RootedPath;
}

/** The last component of any path but the root. */
export function nameOf(path: RootedPath): FileName {
  return lastPart(path) as FileName;
}

/** What follows the last slash of a link's target or a command. */
export function lastPart(text: string): string {
  return text.slice(text.lastIndexOf("/") + 1);
}

export function isInside(path: string, directory: string): boolean {
  return (
    path.length > directory.length &&
    path.startsWith(directory) &&
    (directory === ROOT || path[directory.length] === "/")
  );
}

/** Every directory above `path`, nearest first, without the root. */
export function ancestorsOf(path: RootedPath): RootedPath[] {
  const ancestors: RootedPath[] = [];
  for (let at = parentOf(path); at !== ROOT; at = parentOf(at)) ancestors.push(at);
  return ancestors;
}

/** `path` itself if it is one of `paths`, or else the nearest directory above it that is. */
export function coveredBy(paths: { has(path: RootedPath): boolean }, path: RootedPath): RootedPath | undefined {
  return paths.has(path) ? path : ancestorsOf(path).find((above) => paths.has(above));
}

/** Whether the caller's `--root` is plainly the running system's. */
export function isSlash(rootPath: string): boolean {
  return rootPath.startsWith("/") && rootPath.split("/").every((part) => part === "" || part === ".");
}
