/** Finding and making /var/lib/mothball. */
import { LOCK, PENDING, SEALS, STATE_PATH, TRANSACTIONS } from "../../journal/layout.js";
import { ancestorsOf, nameOf, type RootedPath } from "../base/path.js";
import { type Outcome, refused } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { type Directory, syncIfWritable } from "../disk/directory.js";
import type { Root } from "../disk/root.js";

function unlessPresent(made: Outcome<void>): Outcome<void> {
  return !made.ok && made.error.errno === "EEXIST" ? OK : made;
}

function unusable(path: RootedPath, why: string, advice: string): Outcome<never> {
  return refused({ code: "unsafe-path", path, message: `State cannot be kept in ${path}: ${why}.`, advice });
}

/** Whoever can write a manifest can have files moved, so the directory must be the root's owner's alone. */
function checkPrivate(root: Root, state: Directory): Outcome<void> {
  const stat = state.describe();
  if (!stat.ok) return stat;
  const top = root.top.describe();
  if (!top.ok) return top;
  const { uid, mode } = stat.value;
  if ([0, root.uid, top.value.uid].includes(uid) && (mode & 0o022) === 0) return OK;
  return unusable(
    state.path,
    "another user can write to it",
    "Check what is in it, then give it to root with mode 0700",
  );
}

/** Null if there is none. Writes nothing. */
export function findStateDirectory(root: Root): Outcome<Directory | null> {
  const opened = root.openDirectory(STATE_PATH);
  if (!opened.ok || opened.value === null) return opened;
  const checked = checkPrivate(root, opened.value);
  if (checked.ok) return opened;
  opened.value[Symbol.dispose]();
  return checked;
}

export type Layout = "none" | "partial" | "whole";

/** `none` is a directory that can hold no record yet. */
export function layoutOf(state: Directory | null): Outcome<Layout> {
  if (state === null) return ok("none");
  const names = state.list();
  if (!names.ok) return names;
  if ([LOCK, PENDING, TRANSACTIONS, SEALS].every((name) => names.value.includes(name))) return ok("whole");
  for (const name of [PENDING, TRANSACTIONS, SEALS].filter((name) => names.value.includes(name))) {
    const records = state.list(name);
    if (!records.ok) return records;
    if (records.value.length > 0) return ok("partial");
  }
  return ok("none");
}

/**
 * Makes whatever is missing; any number of processes may do so at once. Every level is synced even
 * if it was there, since a killed process may have made it. The lock file comes last, so that
 * finding it proves all the rest durable.
 */
export function makeStateDirectory(root: Root): Outcome<void> {
  for (const path of [...ancestorsOf(STATE_PATH).reverse(), STATE_PATH]) {
    const made = root.withParent(path, (parent) => {
      const existing = parent.stat(nameOf(path));
      if (!existing.ok) return existing;
      if (existing.value !== null) return syncIfWritable(parent);
      const step = unlessPresent(parent.makeDirectory(nameOf(path), path === STATE_PATH ? 0o700 : 0o755));
      return step.ok ? parent.sync() : step;
    });
    if (!made.ok) return made;
  }
  const found = findStateDirectory(root);
  if (!found.ok) return found;
  using state = found.value;
  if (state === null) return unusable(STATE_PATH, "it is not a directory", "Move what is there out of the way");
  for (const name of [PENDING, TRANSACTIONS, SEALS]) {
    const made = unlessPresent(state.makeDirectory(name));
    if (!made.ok) return made;
  }
  const synced = state.sync();
  return synced.ok ? unlessPresent(state.createEmpty(LOCK)) : synced;
}
