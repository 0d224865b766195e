/**
 * The root is the only way to a file. A path is walked from the root's descriptor, one component at
 * a time, and the kernel never follows a link: links are read here and resolved inside the root.
 * `..` is never opened either. It is answered by walking again from the root, so a directory that
 * someone moves meanwhile cannot carry the walk outside, and a deep path holds two descriptors.
 */

import type { Domain } from "../base/domain.js";
import { MAX_LINK_HOPS } from "../base/limits.js";
import { type FileName, isFileName, join, nameOf, parentOf, parsePath, ROOT, type RootedPath } from "../base/path.js";
import { errnoOf, fail, type Outcome, ok, type Problem } from "../base/result.js";
import { Directory } from "./directory.js";
import type { ReadDisk, Stat } from "./disk.js";
import { attempt, unless } from "./handle.js";

type HopBudget = { hops: number };

export function componentsOf(path: string): FileName[] {
  return path.split("/").filter((part) => part !== "") as FileName[];
}

/** Reads a link and its owner through one descriptor, so that both are of the same link. */
function readOwnedLink(parent: Directory, name: FileName): Outcome<{ target: string; uid: number } | null> {
  const opened = parent.open(name, "link");
  if (!opened.ok) return unless(opened, ["ENOENT"], null);
  using link = opened.value;
  const stat = link.describe();
  if (!stat.ok) return stat;
  if (stat.value.type !== "link") return ok(null);
  const target = attempt("read the link", link.path, null, () => link.disk.readLink(link.fd, null));
  return target.ok ? ok({ target: target.value, uid: stat.value.uid }) : target;
}

export class Root implements Disposable {
  private constructor(
    readonly top: Directory,
    readonly domain: Domain,
  ) {}

  static open(disk: ReadDisk, path: string, domain: Domain): Outcome<Root> {
    const opened = attempt("open the root", path as RootedPath, null, () => disk.openRoot(path));
    if (opened.ok) return ok(new Root(new Directory(disk, opened.value, ROOT), domain));
    const errno = errnoOf(opened.error);
    return isMissing(opened.error) || errno === "ENAMETOOLONG" ? fail({ is: "bad-root", path, errno }) : opened;
  }

  get uid(): number {
    return this.top.disk.uid;
  }

  /** Opens a directory, following trusted links. Its `path` is resolved. Null if there is none. */
  openDirectory(path: RootedPath): Outcome<Directory | null> {
    return this.#walk(this.top, path, { hops: MAX_LINK_HOPS });
  }

  /** Opens a directory by a path that was resolved before, failing if a link has appeared in it. */
  openResolved(path: RootedPath): Outcome<Directory> {
    return this.top.descend(componentsOf(path));
  }

  /** Runs `action` on the directory that holds `path`. Null if there is no such directory. */
  withParent<T>(path: RootedPath, action: (parent: Directory, name: FileName) => Outcome<T>): Outcome<T | null> {
    if (path === ROOT) return ok(null);
    const opened = this.openDirectory(parentOf(path));
    if (!opened.ok) return opened;
    using parent = opened.value;
    return parent === null ? ok(null) : action(parent, nameOf(path));
  }

  /**
   * Follows `path` from link to link. `hops` has the resolved location of each, the last of which
   * holds `end`, or nothing. This is for reading only: what is moved is never reached this way.
   */
  follow(path: RootedPath): Outcome<{ readonly hops: RootedPath[]; readonly end: Stat | null }> {
    const hops: RootedPath[] = [];
    let next: RootedPath | null = path;
    let end: Stat | null = null;
    while (next !== null && hops.length < MAX_LINK_HOPS) {
      const at: RootedPath = next;
      let location = at;
      next = null;
      const seen = this.withParent(at, (parent, name) => {
        location = join(parent.path, name);
        const stat = parent.stat(name);
        if (!stat.ok || stat.value?.type !== "link") return stat;
        const target = parent.linkTarget(name);
        if (!target.ok) return target;
        // Something has just taken the link's place.
        if (target.value === null) return parent.stat(name);
        const parsed = parsePath(target.value.startsWith("/") ? target.value : `${parent.path}/${target.value}`);
        next = parsed.ok ? parsed.value : null;
        return ok(null);
      });
      if (!seen.ok) return seen;
      hops.push(location);
      end = seen.value;
    }
    return ok({ hops, end });
  }

  /** The bytes of the regular file that `path` leads to, or null. */
  readFile(path: RootedPath, limit: number): Outcome<Buffer | null> {
    const followed = this.follow(path);
    if (!followed.ok) return followed;
    const last = followed.value.hops.at(-1);
    if (last === undefined || followed.value.end?.type !== "file") return ok(null);
    return this.withParent(last, (parent, name) => parent.readFile(name, limit));
  }

  /** The nearest mount point at or above a resolved path, as far as that path exists. */
  mountPointOf(path: RootedPath): Outcome<RootedPath> {
    let mountPoint = ROOT;
    let mount: number | null = null;
    let reached = this.top.openDirectory(null);
    for (const name of [...componentsOf(path), null]) {
      if (!reached.ok) return isMissing(reached.error) ? ok(mountPoint) : reached;
      using directory = reached.value;
      const stat = directory.describe();
      if (!stat.ok) return stat;
      if (stat.value.mount !== mount) [mountPoint, mount] = [directory.path, stat.value.mount];
      if (name !== null) reached = directory.openDirectory(name);
    }
    return ok(mountPoint);
  }

  #walk(from: Directory, path: string, budget: HopBudget): Outcome<Directory | null> {
    const borrowed = path.startsWith("/") ? this.top : from;
    let at = borrowed;
    for (const part of path.split("/")) {
      if (part === "" || part === ".") continue;
      let next: Outcome<Directory | null>;
      if (part === "..") next = this.openResolved(parentOf(at.path));
      else next = isFileName(part) ? this.#enter(at, part, budget) : ok(null);
      if (at !== borrowed) at[Symbol.dispose]();
      if (!next.ok || next.value === null) return next;
      at = next.value;
    }
    return at === borrowed ? at.openDirectory(null) : ok(at);
  }

  #enter(parent: Directory, name: FileName, budget: HopBudget): Outcome<Directory | null> {
    const opened = parent.openDirectory(name);
    if (opened.ok || !isMissing(opened.error)) return opened;
    if (errnoOf(opened.error) === "ENOENT") return ok(null);
    const link = readOwnedLink(parent, name);
    if (!link.ok) return link;
    if (link.value === null) return ok(null);
    const { target, uid } = link.value;
    if (--budget.hops < 0) return fail({ is: "unsafe-path/loop", path: join(parent.path, name) });
    const reached = this.#walk(parent, target, budget);
    if (!reached.ok || reached.value === null || uid === 0 || uid === this.uid) return reached;
    // Another user's link may only lead to what that user could have changed anyway.
    const stat = reached.value.describe();
    if (stat.ok && stat.value.uid === uid) return reached;
    reached.value[Symbol.dispose]();
    if (!stat.ok) return stat;
    return fail({ is: "unsafe-path/owner", path: join(parent.path, name), uid, leadsTo: reached.value.path });
  }

  [Symbol.dispose](): void {
    this.top[Symbol.dispose]();
  }
}

/** Whether opening a directory failed because the name is absent or is something else. */
export function isMissing(failure: Problem): boolean {
  return ["ENOENT", "ENOTDIR", "ELOOP"].includes(errnoOf(failure));
}

export function unlessMissing<T>(opened: Outcome<T>): Outcome<T | null> {
  return !opened.ok && isMissing(opened.error) ? ok(null) : opened;
}

/** Whether a path was not followed because of a link that cannot be trusted. */
export function isUntrusted({ is }: Problem): boolean {
  return is === "unsafe-path/loop" || is === "unsafe-path/owner";
}

/** Whether a path is closed to us, by such a link or by its permissions. */
export function isClosed(failure: Problem): boolean {
  return isUntrusted(failure) || errnoOf(failure) === "EACCES";
}
