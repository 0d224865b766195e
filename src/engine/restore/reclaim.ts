/** Taking back claims that an administrator's work has put out of reach. */

import { CLAIM_MODE } from "../../../journal/claim.js";
import { isParked, nameInClaim } from "../../../journal/manifest.js";
import type { Intent } from "../../../journal/store.js";
import type { RootedPath } from "../../base/path.js";
import { type FileName, nameOf, parentOf } from "../../base/path.js";
import { expect, fail, type Outcome, ok, tryEach, unfinished } from "../../base/result.js";
import type { Work } from "../../changes/kind.js";
import { rebuildDirectory } from "../../changes/rebuild.js";
import { Sites } from "../../changes/sites.js";
import type { Directory } from "../../disk/directory.js";
import type { Facts } from "../../disk/fingerprint.js";
import { fingerprint } from "../../disk/fingerprint.js";
import { componentsOf } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";
import { findDisplaced, type Reclaimable } from "../audit/displaced-claims.js";
import type { State } from "../state/access.js";
import { workOn } from "../state/perform.js";

/** Shuts everybody else out. What is in it is checked against the manifest as always, before it goes anywhere. */
function takeOver({ root, sites }: Work, parent: Directory, name: FileName): Outcome<void> {
  const opened = parent.openDirectory(name);
  if (!opened.ok) return opened;
  using claim = opened.value;
  const stat = claim.describe();
  let step = stat.ok ? root.setOwner(claim, null, { ...stat.value, uid: sites.root.uid }) : stat;
  if (step.ok) step = root.setMode(claim, CLAIM_MODE);
  return step.ok ? root.sync("a claim that is taken over", claim) : step;
}

function resetRights(root: WriteRoot, directory: Directory, name: FileName, was: Facts): Outcome<void> {
  if (was.type !== "file" && was.type !== "directory") return root.setOwner(directory, name, was);
  const opened = was.type === "file" ? directory.open(name, "read") : directory.openDirectory(name);
  if (!opened.ok) return opened;
  using file = opened.value;
  const owned = root.setOwner(file, null, was);
  return owned.ok ? root.setMode(file, was.mode) : owned;
}

/** Gives what is parked in a claim the owners and modes that it had. Whatever has other content by now is left for the restore to refuse. */
function resetRightsIn({ root, sites }: Work, directory: RootedPath): Outcome<void> {
  sites.forget(directory);
  const site = sites.claimed(directory);
  if (!site.ok) return site;
  const { claim } = site.value;
  const entries = sites.intent.manifest.entries.filter(isParked).filter(({ path }) => parentOf(path) === directory);
  const reset = tryEach(entries, (entry) => {
    const name = nameInClaim(entry);
    const stat = claim.stat(name);
    const now = stat.ok && stat.value !== null ? fingerprint(claim, name, stat.value) : null;
    if (!now?.ok || now.value.sha256 !== entry.sha256) return stat;
    const all = [
      { ...entry, path: name },
      ...(entry.members ?? []).map((one) => ({ ...one, path: `${name}/${one.path}` })),
    ];
    return tryEach(all, (was) => {
      const names = componentsOf(was.path);
      const opened = claim.descend(names.slice(0, -1));
      if (!opened.ok) return opened;
      using parent = opened.value;
      return resetRights(root, parent, expect(names.at(-1), "a path has a name"), was);
    });
  });
  return reset.ok ? root.syncFileSystem("the owners of what is parked", claim) : reset;
}

function bringBack(work: Work, { directory, at }: Reclaimable): Outcome<unknown> {
  const { root, sites } = work;
  const made = rebuildDirectory(work, directory);
  if (!made.ok) return made;
  const opened = sites.root.openResolved(parentOf(at));
  if (!opened.ok) return opened;
  using from = opened.value;
  return sites.root.withParent(sites.claimPath(directory), (parent, name) => {
    const moved = root.move(from, nameOf(at), parent, name);
    return moved.ok ? root.sync("a claim that is brought back", parent, from) : moved;
  });
}

/** Each claim comes back by one atomic step, so a crash needs no recovery. After an `installer`, what is in a claim gets its
 * owners back, and a moved claim is not looked for. Gives how many there were. */
export function reclaim(
  { context, owner }: State,
  intent: Intent,
  after: "administrator" | "installer" = "administrator",
): Outcome<number> {
  using sites = new Sites(context.root, intent);
  const displaced = findDisplaced(sites, after === "administrator");
  if (!displaced.ok) return displaced;
  const done = tryEach(displaced.value.reclaimable, (one) => {
    const path = sites.claimPath(one.directory);
    context.report.noteChange();
    context.report.note({ is: "reclaimed", path, from: one.at, preview: owner === null });
    const site = sites.at(one.directory);
    if (!site.ok || owner === null) return site;
    const { foreign, parent } = site.value;
    const work = workOn(owner, sites);
    const back = foreign && parent !== null ? takeOver(work, parent, nameOf(path)) : bringBack(work, one);
    if (back.ok) context.log({ ...intent.manifest, became: "reclaimed", entries: [] });
    return back.ok && after === "installer" ? resetRightsIn(work, one.directory) : back;
  });
  return done.ok
    ? ok(displaced.value.reclaimable.length)
    : fail(unfinished(done.error, ["reclaim", `uid:${intent.manifest.id}`]));
}
