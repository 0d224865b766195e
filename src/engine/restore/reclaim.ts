/** Taking back claims that an administrator's work has put out of reach. */

import { CLAIM_MODE } from "../../../journal/claim.js";
import type { Intent } from "../../../journal/store.js";
import { type FileName, nameOf, parentOf } from "../../base/path.js";
import { fail, type Outcome, ok, tryEach, unfinished } from "../../base/result.js";
import type { Work } from "../../changes/kind.js";
import { rebuildDirectory } from "../../changes/rebuild.js";
import { Sites } from "../../changes/sites.js";
import type { Directory } from "../../disk/directory.js";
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

/** Each claim comes back by one atomic step, so a crash needs no recovery. With `search`, moved ones are looked for too. Gives how many there were. */
export function reclaim({ context, owner }: State, intent: Intent, search = true): Outcome<number> {
  using sites = new Sites(context.root, intent);
  const displaced = findDisplaced(sites, search);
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
    return back;
  });
  return done.ok
    ? ok(displaced.value.reclaimable.length)
    : fail(unfinished(done.error, ["reclaim", `uid:${intent.manifest.id}`]));
}
