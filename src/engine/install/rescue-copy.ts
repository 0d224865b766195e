/** The copy of this executable that a rescue unit runs. Between runs it is the spare, and the next run takes it instead of copying again. */

import { SPARE_EXECUTABLE } from "../../../journal/layout.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { join } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail } from "../../base/result.js";
import { millisecondsOf } from "../../changes/data/signs.js";
import { copyContent } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import type { Root } from "../../disk/root.js";
import type { State } from "../state/access.js";
import type { Owner } from "../state/owner.js";

export function inDirectory(
  root: Root,
  path: RootedPath,
  write: (directory: Directory) => Outcome<unknown>,
): Outcome<unknown> {
  const opened = root.openDirectory(path);
  if (!opened.ok) return opened;
  using directory = opened.value;
  return directory === null ? fail({ is: "io-error", errno: "ENOENT", action: "open", path }) : write(directory);
}

export function copyExecutable(
  { root, context }: Owner,
  executable: RootedPath,
  state: Directory,
  name: FileName,
): Outcome<unknown> {
  const opened = context.root.withParent(executable, (parent, own) => parent.open(own, "read"));
  if (!opened.ok || opened.value === null) return opened.ok ? fail({ is: "entry-changed", path: executable }) : opened;
  using original = opened.value;
  const [stat, spare] = [original.describe(), state.stat(SPARE_EXECUTABLE)];
  if (!stat.ok || !spare.ok) return stat.ok ? spare : stat;
  // No other executable has changed at that very moment, and the copy is given that time only once it is durable.
  const { size, ctime } = stat.value;
  if (spare.value?.size === size && String(spare.value.mtime) === String(ctime)) {
    const taken = root.move(state, SPARE_EXECUTABLE, state, name);
    return taken.ok ? root.sync("a rescue's executable", state) : taken;
  }
  const cleared = root.remove(state, SPARE_EXECUTABLE);
  const created = cleared.ok ? root.create(state, name, new Uint8Array()) : cleared;
  if (!created.ok) return created;
  using copy = created.value;
  let step: Outcome<unknown> = copyContent(root, original, copy, stat.value);
  if (step.ok) step = root.setMode(copy, 0o700);
  if (step.ok) step = root.sync("a rescue's executable", copy, state);
  return step.ok ? root.setMtime(copy, null, ctime) : step;
}

/** One that was cut short has not been made executable. */
export function keepAsSpare({ root }: Owner, state: Directory, name: FileName): Outcome<unknown> {
  const stat = state.stat(name);
  if (!stat.ok || stat.value === null) return stat;
  const kept = stat.value.mode & 0o100 ? root.replace(state, name, state, SPARE_EXECUTABLE) : null;
  return kept?.ok ? kept : root.remove(state, name);
}

/** The spare's size, and when it was last used. Null if there is none. */
export function spareExecutableIn({
  context: { root },
}: State): { readonly bytes: number; readonly usedAt: number } | null {
  const stat = root.withParent(join(root.domain.state, SPARE_EXECUTABLE), (state, name) => state.stat(name));
  return stat.ok && stat.value !== null ? { bytes: stat.value.size, usedAt: millisecondsOf(stat.value.ctime) } : null;
}

export function removeSpareExecutable({ root, context }: Owner): Outcome<unknown> {
  return inDirectory(context.root, context.root.domain.state, (state) => root.remove(state, SPARE_EXECUTABLE));
}
