/** Making again the directories that an administrator removed. */

import { claimName } from "../../journal/claim.js";
import type { TransactionId } from "../base/names.js";
import { ancestorsOf, type FileName, fileName, type RootedPath } from "../base/path.js";
import { fail, type Outcome, tryEach } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Permissions, WriteRoot } from "../disk/write-root.js";
import type { Work } from "./kind.js";
import type { ClaimedSite } from "./sites.js";

/** It appears under its own name only once it has its owner and mode. */
export function makeDirectoryLike(
  root: WriteRoot,
  id: TransactionId,
  parent: Directory,
  name: FileName,
  record: Permissions,
): Outcome<void> {
  const draft = fileName(`${claimName(id)}.new`);
  const cleared = root.remove(parent, draft, true);
  const made = cleared.ok ? root.makeDirectory(parent, draft) : cleared;
  const opened = made.ok ? parent.openDirectory(draft) : made;
  if (!opened.ok) return opened;
  using directory = opened.value;
  const names = directory.list();
  if (!names.ok) return names;
  // Whoever owns the parent could have swapped in a directory that they want handed to them.
  if (names.value.length > 0) return fail({ is: "entry-changed", path: directory.path });
  let step = root.setOwner(directory, null, record);
  if (step.ok) step = root.setMode(directory, record.mode);
  if (step.ok) step = root.sync("a rebuilt directory's owner and mode", directory);
  if (step.ok) step = root.move(parent, draft, parent, name);
  return step.ok ? root.sync("a rebuilt directory", parent) : step;
}

/** Makes a claim's directory and all above it. Each level is durable before anything goes into it, even if a killed run made it. */
export function rebuildDirectory(work: Work, directory: RootedPath): Outcome<void> {
  const { root, sites } = work;
  sites.forget(directory);
  return tryEach([...ancestorsOf(directory).reverse(), directory], (path) =>
    sites.root.withParent(path, (parent, name) => {
      const stat = parent.stat(name);
      if (!stat.ok) return stat;
      if (stat.value !== null) return root.syncIfWritable("a directory that a killed owner rebuilt", parent);
      return makeDirectoryLike(root, sites.intent.manifest.id, parent, name, sites.recordOf(directory));
    }),
  );
}

/** Gives a site's claim, which is made again if it was lost. */
export function rebuildClaim(work: Work, directory: RootedPath): Outcome<ClaimedSite> {
  const { root, sites } = work;
  const site = sites.at(directory);
  if (!site.ok || site.value.claim !== null) return site.ok ? sites.claimed(directory) : site;
  const made = rebuildDirectory(work, directory);
  return made.ok ? sites.makeClaim(root, "a rebuilt claim", directory) : made;
}
