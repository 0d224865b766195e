/** Finding and making the state directory. */

import { LOCK, STATE_FOLDERS } from "../../../journal/layout.js";
import { ancestorsOf, nameOf } from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { unless } from "../../disk/handle.js";
import type { Root } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";

const unlessPresent = (made: Outcome<void>): Outcome<void> => unless(made, ["EEXIST"], undefined);

/** Whoever can write a manifest can have files moved, so the directory must be the root's owner's alone. */
function checkPrivate(root: Root, state: Directory): Outcome<void> {
  const stat = state.describe();
  if (!stat.ok) return stat;
  const top = root.top.describe();
  if (!top.ok) return top;
  const { uid, mode } = stat.value;
  if ([0, root.uid, top.value.uid].includes(uid) && (mode & 0o022) === 0) return OK;
  return fail({ is: "unsafe-path/state", path: state.path, why: "shared" });
}

/** Null if there is none. Writes nothing. */
export function findStateDirectory(root: Root): Outcome<Directory | null> {
  const opened = root.openDirectory(root.domain.state);
  if (!opened.ok || opened.value === null) return opened;
  const checked = checkPrivate(root, opened.value);
  if (checked.ok) return opened;
  opened.value[Symbol.dispose]();
  return checked;
}

export type StateLayout = "none" | "partial" | "whole";

/** `none` is a directory that can hold no record yet. */
export function layoutOf(state: Directory | null): Outcome<StateLayout> {
  if (state === null) return ok("none");
  const names = state.list();
  if (!names.ok) return names;
  if ([LOCK, ...STATE_FOLDERS].every((name) => names.value.includes(name))) return ok("whole");
  for (const name of STATE_FOLDERS.filter((name) => names.value.includes(name))) {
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
export function makeStateDirectory(root: Root, writing: WriteRoot): Outcome<void> {
  for (const path of [...ancestorsOf(root.domain.state).reverse(), root.domain.state]) {
    const made = root.withParent(path, (parent) => {
      const existing = parent.stat(nameOf(path));
      if (!existing.ok) return existing;
      if (existing.value !== null) return writing.syncIfWritable("a level that a killed process made", parent);
      const step = unlessPresent(
        writing.makeDirectory(parent, nameOf(path), path === root.domain.state ? 0o700 : 0o755),
      );
      return step.ok ? writing.sync("a new level", parent) : step;
    });
    if (!made.ok) return made;
  }
  const found = findStateDirectory(root);
  if (!found.ok) return found;
  using state = found.value;
  if (state === null) return fail({ is: "unsafe-path/state", path: root.domain.state, why: "type" });
  let step = tryEach(STATE_FOLDERS, (name) => unlessPresent(writing.makeDirectory(state, name)));
  if (step.ok) step = writing.sync("the state folders", state);
  return step.ok ? unlessPresent(writing.createEmpty(state, LOCK)) : step;
}
