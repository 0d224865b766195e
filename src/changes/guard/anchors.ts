/**
 * An anchor is a second name, in the claim, of a file that must stay the same file: one that has names outside the guard, or
 * that somebody may have open. A copy would part it from those.
 */

import { SCRATCH } from "../../../journal/claim.js";
import type { GuardedFile } from "../../../journal/guard.js";
import { bytesOf } from "../../base/bytes.js";
import { sha256 } from "../../base/digest.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { fileName, join, nameOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { OK } from "../../base/result.js";
import { copyContent } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import { fileIdOf } from "../../disk/disk.js";
import { type Handle, unless } from "../../disk/handle.js";
import { attributesOf, setMetadata } from "../../disk/metadata.js";
import { syncFile } from "../../disk/tree.js";
import type { WriteRoot } from "../../disk/write-root.js";
import type { Work } from "../kind.js";
import { setAside } from "../set-aside.js";
import { likenessAt } from "./evidence.js";

export const anchorName = (path: RootedPath): FileName => fileName(sha256(bytesOf(path)));

/** Why a file can have no further name: it is frozen, or its file system has none. */
export const UNLINKABLE = ["EPERM", "ENOTSUP", "ENOSYS", "EMLINK"];

export function makeAnchor(root: WriteRoot, from: Directory, name: FileName, anchors: Directory): Outcome<void> {
  const linked = root.link(from, name, anchors, anchorName(join(from.path, name)));
  return unless(linked, [...UNLINKABLE, "EEXIST"], undefined);
}

/** Makes the empty file `to` what `from` is, durably. */
function fillFrom(root: WriteRoot, from: Handle, to: Handle): Outcome<void> {
  const stat = from.describe();
  if (!stat.ok) return stat;
  const attributes = attributesOf(from);
  if (!attributes.ok) return attributes;
  const copied = copyContent(root, from, to, stat.value);
  const set = copied.ok ? setMetadata(root, to, stat.value, attributes.value) : copied;
  return set.ok ? root.sync("a file that is filled from another", to) : set;
}

/** Makes a durable copy of a regular file, under the claim's scratch name. */
export function duplicate(root: WriteRoot, from: Directory, name: FileName, claim: Directory): Outcome<void> {
  const opened = from.open(name, "read");
  if (!opened.ok) return opened;
  using original = opened.value;
  const cleared = root.remove(claim, SCRATCH);
  const created = cleared.ok ? root.create(claim, SCRATCH, new Uint8Array()) : cleared;
  if (!created.ok) return created;
  using copy = created.value;
  return fillFrom(root, original, copy);
}

/** Writes what is at the path over the anchored file, once what that held is kept. */
function rewrite(work: Work, claim: Directory, anchors: Directory, home: Directory, path: RootedPath): Outcome<void> {
  const { root } = work;
  const copied = duplicate(root, anchors, anchorName(path), claim);
  const aside = copied.ok ? setAside(work, claim, SCRATCH, claim) : copied;
  const kept = aside.ok ? root.sync("what a linked file held, before it is written over", claim) : aside;
  const source = kept.ok ? home.open(nameOf(path), "read") : kept;
  if (!source.ok) return source;
  using from = source.value;
  const target = anchors.open(anchorName(path), "update");
  if (!target.ok) return target;
  using to = target.value;
  const emptied = root.setSize(to, 0);
  return emptied.ok ? fillFrom(root, from, to) : emptied;
}

/** Puts a further name of one file in the place of another that has the same content, and so is no only copy. */
export function joinNames(
  { root }: Work,
  claim: Directory,
  [from, name]: readonly [Directory, FileName],
  home: Directory,
  own: FileName,
): Outcome<unknown> {
  const around = home.describe();
  if (!around.ok) return around;
  let step = root.remove(claim, SCRATCH);
  if (step.ok) step = root.link(from, name, claim, SCRATCH);
  if (step.ok) step = root.exchange(claim, SCRATCH, home, own);
  return step.ok ? root.setMtime(home, null, around.value.mtime) : step;
}

/** Once a copy is back at its path: makes that the original again, with the copy's content under all of its names. */
export function rejoinAnchor(
  work: Work,
  claim: Directory,
  anchors: Directory,
  home: Directory,
  was: GuardedFile,
): Outcome<unknown> {
  const { path } = was;
  const [anchor, present] = [anchors.stat(anchorName(path)), home.stat(nameOf(path))];
  if (!anchor.ok || !present.ok) return anchor.ok ? present : anchor;
  if (anchor.value === null || present.value === null || fileIdOf(anchor.value) === fileIdOf(present.value)) return OK;
  const copy = likenessAt(was, home, nameOf(path), present.value);
  if (!copy.ok || copy.value === "different") return copy;
  const original = likenessAt(was, anchors, anchorName(path), anchor.value);
  if (!original.ok) return original;
  const isSpoilt = original.value === "different" || original.value === "drifted";
  const mended = isSpoilt
    ? rewrite(work, claim, anchors, home, path)
    : syncFile(work.root, "a linked file that a killed owner wrote over", anchors, anchorName(path));
  return mended.ok
    ? unless(joinNames(work, claim, [anchors, anchorName(path)], home, nameOf(path)), ["EINVAL"], undefined)
    : mended;
}
