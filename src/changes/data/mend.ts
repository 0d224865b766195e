/** After a rollback: a set's owners, modes, attributes, hard links and flags, as they were. Its content is not touched. */

import type { StoreRole } from "../../../journal/data.js";
import type { GuardedFile } from "../../../journal/guard.js";
import { nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { OK, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { setFlagsAt, THAWED } from "../../disk/flags.js";
import type { Handle } from "../../disk/handle.js";
import { attributesOf, setMetadata } from "../../disk/metadata.js";
import { unlessMissing } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";
import { rejoinAnchor } from "../guard/anchors.js";
import type { Work } from "../kind.js";
import type { DataLook } from "./compare.js";
import { copiedOf } from "./compare.js";
import type { StoredSet } from "./store.js";
import { openCopied, withAnchors } from "./store.js";

function mendOne(
  root: WriteRoot,
  stored: StoredSet,
  role: StoreRole,
  home: Directory,
  was: GuardedFile,
): Outcome<void> {
  const name = nameOf(was.path);
  const open = (directory: Directory): Outcome<Handle | null> =>
    unlessMissing(was.type === "directory" ? directory.openDirectory(name) : directory.open(name, "read"));
  const thawed = setFlagsAt(root, home, name, THAWED);
  const opened = thawed.ok ? open(home) : thawed;
  if (!opened.ok) return opened;
  using file = opened.value;
  const above = openCopied(stored, role, parentOf(was.path));
  if (!above.ok || file === null) return above.ok ? OK : above;
  using copied = above.value;
  const source = copied === null ? ok(null) : open(copied);
  if (!source.ok) return source;
  using copy = source.value;
  const [attributes, stat] = [attributesOf(copy ?? file), file.describe()];
  if (!attributes.ok || !stat.ok) return (attributes.ok ? stat : attributes) as Outcome<never>;
  const set = setMetadata(root, file, { ...was, mtime: stat.value.mtime }, attributes.value);
  return set.ok ? root.sync("the owner and mode of data", file) : set;
}

/** `role` is where its copy is. Only what was `rewound` can have been parted from its names outside. */
export function mendData(work: Work, stored: StoredSet, look: DataLook, role: "copy" | "back"): Outcome<void> {
  const { root } = work;
  const due = copiedOf(stored.set).filter(({ path, type, mode, uid, gid, flags, isLinkedOutside }) => {
    const now = look.present.get(path);
    if (now?.type !== type || (type !== "file" && type !== "directory")) return false;
    const hasDrifted = look.drifted.has(path) || now.mode !== mode || now.uid !== uid || now.gid !== gid;
    return hasDrifted || now.flags !== flags || (isLinkedOutside && role === "back");
  });
  // A directory is frozen after what is in it.
  return tryEach(due.reverse(), (was) => {
    const opened = stored.root.openResolved(parentOf(was.path));
    if (!opened.ok) return opened;
    using home = opened.value;
    let step: Outcome<unknown> = mendOne(root, stored, role, home, was);
    if (step.ok && was.isLinkedOutside && role === "back") {
      step = withAnchors(stored.store, (anchors) => rejoinAnchor(work, stored.claim, anchors, home, was));
      if (step.ok) step = root.sync("data that has its other names again", home, stored.claim);
    }
    return step.ok ? setFlagsAt(root, home, nameOf(was.path), was.flags ?? THAWED) : step;
  });
}
