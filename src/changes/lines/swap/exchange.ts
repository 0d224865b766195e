/** The one way in which a shared file changes: an atomic exchange, checked before and after. */

import type { LinesEntry, Swap } from "../../../../journal/lines.js";
import { nameOf } from "../../../base/path.js";
import { errnoOf, fail, type Outcome, ok } from "../../../base/result.js";
import type { Stat } from "../../../disk/disk.js";
import { fileIdOf } from "../../../disk/disk.js";
import { lacksNoReplace, type WriteRoot } from "../../../disk/write-root.js";
import type { ClaimedSite } from "../../sites.js";
import { type FoundVersion, readVersion, sameAttributes, samePermissions, type Version, versionOf } from "./version.js";

function isUntouched(then: Stat, now: Stat | null): boolean {
  return (
    now !== null &&
    fileIdOf(now) === fileIdOf(then) &&
    now.size === then.size &&
    String(now.mtime) === String(then.mtime)
  );
}

/** Exchanges again, so that the version which someone wrote is at the path. False if ours is being written to as well. */
export function giveBack(
  root: WriteRoot,
  { parent, claim }: ClaimedSite,
  entry: LinesEntry,
  swap: Swap,
  despiteWriters: boolean,
): Outcome<boolean> {
  const name = nameOf(entry.path);
  const found = readVersion(parent, name);
  if (!found.ok) return found;
  const version = versionOf(found.value);
  if (version?.sha256 !== swap.ours || (version.busy && !despiteWriters)) return ok(false);
  const exchanged = root.exchange(claim, swap.name, parent, name);
  return exchanged.ok ? ok(true) : exchanged;
}

/**
 * Puts what is under `swap` in the place of `seen`. False if someone got in between. The look before only makes that
 * rare. The look after is the one that counts: inside the claim, nobody can open the file any more, so if it is as it
 * was seen and nobody has it open, no write is lost. `despiteWriters` goes on although someone has it open.
 */
export function exchange(
  root: WriteRoot,
  site: ClaimedSite,
  entry: LinesEntry,
  { swap, seen, despiteWriters }: { readonly swap: Swap; readonly seen: Version; readonly despiteWriters: boolean },
): Outcome<boolean> {
  const { parent, claim } = site;
  const name = nameOf(entry.path);
  const isAsSeen = (found: FoundVersion): boolean => {
    const version = versionOf(found);
    if (version?.sha256 !== seen.sha256 || (version.busy && !despiteWriters)) return false;
    return samePermissions(version.stat, seen.stat) && sameAttributes(version, seen);
  };
  const before = readVersion(parent, name);
  if (!before.ok) return before;
  const stat = parent.stat(name);
  if (!stat.ok) return stat;
  if (!isAsSeen(before.value) || !isUntouched(seen.stat, stat.value)) return ok(false);

  const exchanged = root.exchange(claim, swap.name, parent, name);
  if (!exchanged.ok && lacksNoReplace(exchanged.error))
    return fail({ is: "unsupported-type/no-exchange", path: entry.path });
  if (!exchanged.ok) return errnoOf(exchanged.error) === "ENOENT" ? ok(false) : exchanged;
  const after = readVersion(claim, swap.name);
  if (!after.ok) return after;
  if (isAsSeen(after.value)) return ok(true);
  const back = giveBack(root, site, entry, swap, despiteWriters);
  return back.ok ? ok(false) : back;
}
