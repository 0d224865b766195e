/**
 * Reads other programs' configuration, and goes on past whatever cannot be read. Nothing of that
 * kind is taken for absence: it is kept in `gaps`, for the caller to report.
 */

import { textOf } from "../base/bytes.js";
import { READ_CHUNK_BYTES } from "../base/limits.js";
import { type FileName, join, nameOf, parentOf, ROOT, type RootedPath } from "../base/path.js";
import { codeOf, errnoOf, type Outcome, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Stat } from "../disk/disk.js";
import { isUntrusted, type Root } from "../disk/root.js";
import { Budget, type Gap } from "./budget.js";
import type { User } from "./job.js";
import { MAX_HOME_TEXT_BYTES, MIN_CHARGE_BYTES, STEPS } from "./limits.js";

const NO_NAMES: ReadonlySet<FileName> = new Set();

export class Reader {
  readonly gaps: Gap[] = [];
  readonly budget: Budget;
  readonly #listings = new Map<RootedPath, ReadonlySet<FileName>>();
  readonly #spent = new Map<User, number>();
  readonly #chunk = Buffer.allocUnsafeSlow(READ_CHUNK_BYTES);

  /** `edit` gives a file's text as it is about to be. */
  constructor(
    readonly root: Root,
    private readonly edit: (path: RootedPath, text: string) => string = (_, text) => text,
    signalled = (): boolean => false,
  ) {
    this.budget = new Budget(this.gaps, signalled);
  }

  /** The value, or null and a gap. What lies behind an untrusted link is not the root's, and so is no gap. */
  take<T>(outcome: Outcome<T>): T | null {
    if (outcome.ok) return outcome.value;
    const problem = outcome.error;
    const is = codeOf(problem) === "limit-exceeded" ? "limit" : errnoOf(problem) === "EACCES" ? "closed" : "error";
    if (!isUntrusted(problem)) this.gaps.push({ is, problem });
    return null;
  }

  /** Each directory is listed once, so that asking after what is absent costs no system call. */
  names(path: RootedPath): ReadonlySet<FileName> {
    let names = this.#listings.get(path);
    if (names !== undefined) return names;
    names = this.has(path) ? this.#list(path) : NO_NAMES;
    this.#listings.set(path, names);
    return names;
  }

  #list(path: RootedPath): ReadonlySet<FileName> {
    using directory = this.take(this.root.openDirectory(path));
    return new Set(directory && this.take(directory.list()));
  }

  has(path: RootedPath): boolean {
    // On a shared machine, the directory of the homes can often not be listed.
    const isWayHome = `${this.root.domain.home}/`.startsWith(`${path}/`);
    return path === ROOT || isWayHome || path.endsWith("/..") || this.names(parentOf(path)).has(nameOf(path));
  }

  /** Runs `action` in the directory that holds `path`, if there is something at that path. */
  at<T>(path: RootedPath, action: (directory: Directory, name: FileName) => T): T | null {
    if (!this.has(path)) return null;
    return this.take(this.root.withParent(path, (directory, name) => ok(action(directory, name))));
  }

  /** Visits each name in a directory, in order, except hidden ones. */
  each(path: RootedPath, visit: (directory: Directory, name: FileName) => void): void {
    const names = this.names(path);
    using directory = names.size === 0 ? null : this.take(this.root.openDirectory(path));
    if (directory !== null) for (const name of [...names].sort()) if (!name.startsWith(".")) visit(directory, name);
  }

  stat(path: RootedPath): Stat | null {
    return this.at(path, (directory, name) => this.take(directory.stat(name)));
  }

  /** The start of a regular file. Like all bytes from here, they last until the next read. */
  start(directory: Directory, name: FileName): Buffer {
    return this.#chunk.subarray(0, this.take(directory.readStart(name, this.#chunk)) ?? 0);
  }

  /** Null if it is no regular file, or cannot be read. */
  bytes(directory: Directory, name: FileName, stat: Stat | null, limit: number): Buffer | null {
    if (stat?.type !== "file") return null;
    if (stat.size <= READ_CHUNK_BYTES) return this.start(directory, name);
    if (stat.size <= limit) return this.take(directory.readFile(name, limit));
    this.budget.report({ is: "limit-exceeded/unread", path: join(directory.path, name), limit });
    return null;
  }

  /** Whether a user's home still has room for a file of this size. The caller's always has. */
  #hasRoom(user: User | null, size: number): boolean {
    if (user === null || user.uid === this.root.domain.uid) return true;
    const before = this.#spent.get(user) ?? 0;
    const after = before + Math.max(size, MIN_CHARGE_BYTES);
    this.#spent.set(user, after);
    if (before <= MAX_HOME_TEXT_BYTES && after > MAX_HOME_TEXT_BYTES)
      this.budget.report({ is: "limit-exceeded/home-text", path: user.home, limit: MAX_HOME_TEXT_BYTES });
    return after <= MAX_HOME_TEXT_BYTES;
  }

  /** Null for a compiled program too, however large. `user` is the one whose home it is read for. */
  text(directory: Directory, name: FileName, stat: Stat | null, limit: number, user: User | null): string | null {
    if (stat?.type !== "file" || (stat.size > READ_CHUNK_BYTES && isCompiled(this.start(directory, name)))) return null;
    const isRead = this.#hasRoom(user, stat.size) && (stat.size > limit || this.budget.affords(stat.size * STEPS.byte));
    const bytes = isRead ? this.bytes(directory, name, stat, limit) : null;
    return bytes === null || isCompiled(bytes) ? null : this.edit(join(directory.path, name), textOf(bytes));
  }

  /** `path` is resolved: a link there is not followed. */
  textAt(path: RootedPath, limit: number, user: User | null): string | null {
    return this.at(path, (directory, name) => this.text(directory, name, this.take(directory.stat(name)), limit, user));
  }
}

export function isCompiled(start: Buffer): boolean {
  return start.toString("latin1", 0, 4) === "\x7fELF";
}
