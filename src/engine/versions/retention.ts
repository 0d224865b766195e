/** Letting go of earlier versions, and of what failed runs have left. Data and other people's files are no part of either. */

import type { Identity } from "../../../journal/layout.js";
import { KEPT } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { SPARE_NOTE } from "../../../journal/notes.js";
import { isUnreadable } from "../../../journal/store.js";
import type { KeptVersion } from "../../../journal/version.js";
import { totalSize } from "../../base/group.js";
import type { NotifierName } from "../../base/names.js";
import { isInside, join, nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { OK, ok, tryEach, tryMap } from "../../base/result.js";
import { Sites } from "../../changes/sites.js";
import { outline } from "../../disk/fingerprint.js";
import { componentsOf, unlessMissing } from "../../disk/root.js";
import { deleteListed } from "../../disk/tree.js";
import type { State } from "../state/access.js";
import { selected } from "../state/selection.js";
import type { Kept } from "./kept.js";
import { contentOf, eachPool, keptVersions } from "./kept.js";

/** What is to go, by the transactions that hold it. */
export type Going = (identity: Identity, holds: KeptVersion | "a failed run") => boolean;

/** Deletes each file of NAME's pools that no version that stays has. Gives their bytes. */
function prune(state: State, name: NotifierName, staying: readonly Kept[]): Outcome<number> {
  const { owner, context } = state;
  const wanted = new Set(staying.flatMap(({ kept }) => contentOf(name, kept)));
  let freed = 0;
  const pruned = eachPool(state, name, (pool) => {
    const names = pool.list();
    if (!names.ok) return names;
    const going = names.value.filter((one) => !wanted.has(join(pool.path, one)));
    const removed = tryEach(going, (one) => {
      const stat = pool.stat(one);
      if (stat.ok && stat.value !== null) freed += Math.floor(stat.value.allocated / stat.value.links);
      return stat.ok ? (owner?.root.remove(pool, one) ?? OK) : stat;
    });
    if (!removed.ok || owner === null || going.length < names.value.length) return removed;
    return context.root.withParent(pool.path, (parent, own) => owner.root.removeIfEmpty(parent, own));
  });
  return pruned.ok ? ok(freed) : pruned;
}

/** Gives the bytes that went. Each claim that this leaves empty goes too. */
function dropSpare({ context, store, owner }: State, identity: Identity): Outcome<number> {
  const intent = store.intent(identity);
  if (!intent.ok) return isUnreadable(intent.error) ? ok(0) : intent;
  using sites = new Sites(context.root, intent.value);
  const spares = store.spareNote(identity);
  let freed = 0;
  const dropped = sites.each(({ parent, claim }, { directory }) => {
    const own = spares.filter(({ at }) => claim !== null && isInside(at, claim.path));
    if (parent === null || claim === null || own.length === 0) return OK;
    const deleted = tryEach(own, ({ at, staying }) => {
      const route = componentsOf(parentOf(at).slice(claim.path.length));
      const opened = unlessMissing(claim.descend(route));
      using above = opened.ok ? opened.value : null;
      const stat = above?.stat(nameOf(at)) ?? ok(null);
      if (above === null || !stat.ok || stat.value === null) return opened.ok ? stat : opened;
      const listed = outline(above, nameOf(at), stat.value);
      if (!listed.ok) return listed;
      const stays = new Set(staying);
      const members = (listed.value.members ?? []).filter(({ path }) => !stays.has(path));
      freed += listed.value.members === undefined ? listed.value.size : totalSize(members);
      const gone = owner === null ? OK : deleteListed(owner.root, above, nameOf(at), { ...listed.value, members });
      return gone.ok && route[0] !== undefined ? (owner?.root.removeIfEmpty(claim, route[0]) ?? OK) : gone;
    });
    const removed = deleted.ok && owner !== null ? owner.root.removeIfEmpty(parent, sites.nameIn(directory)) : deleted;
    return removed.ok ? (owner?.root.sync("a claim that retention has emptied", parent) ?? OK) : removed;
  });
  const forgotten = dropped.ok ? (owner?.writer.dropRecord(identity, SPARE_NOTE) ?? OK) : dropped;
  return forgotten.ok ? ok(freed) : forgotten;
}

/** Without an owner it is a preview. Gives the bytes that it frees. No run of NAME's may be at work. */
export function letGo(state: State, name: NotifierName, isGoing: Going): Outcome<number> {
  const { store, owner, context } = state;
  const [all, identities] = [keptVersions(store, name), selected(state, { name })];
  if (!all.ok || !identities.ok) return (all.ok ? identities : all) as Outcome<never>;
  const going = all.value.filter(({ identity, kept }) => isGoing(identity, kept));
  const failed = identities.value.filter((one) => store.hasNote(one, SPARE_NOTE) && isGoing(one, "a failed run"));
  if (going.length + failed.length > 0) context.report.noteChange();
  const dropped = tryEach(
    going,
    ({ identity }) => owner?.writer.dropRecord(identity, KEPT, "a version that is let go") ?? OK,
  );
  const pruned = dropped.ok
    ? prune(
        state,
        name,
        all.value.filter((one) => !going.includes(one)),
      )
    : dropped;
  const spares = pruned.ok ? tryMap(failed, (identity) => dropSpare(state, identity)) : pruned;
  return pruned.ok && spares.ok
    ? ok(spares.value.reduce((sum, bytes) => sum + bytes, pruned.value))
    : (spares as Outcome<never>);
}

/** At the end of every `run`: the newest `keep` versions stay, besides the one in service, and so does the last failed run. `inService` is null if this one has failed, and then no version goes. */
export function retain(state: State, manifest: Manifest, inService: number | null): Outcome<unknown> {
  const { name, run } = manifest;
  const identities = selected(state, { name });
  if (!identities.ok || run === null) return identities;
  const lastFailed = identities.value.findLast((one) => state.store.hasNote(one, SPARE_NOTE));
  const staying = new Set<number>();
  // They are asked about newest first.
  return letGo(state, name, (identity, holds) => {
    if (holds === "a failed run") return identity !== lastFailed;
    if (inService === null) return false;
    const stays = holds.version !== inService && !staying.has(holds.version) && staying.size < run.keep;
    return !(stays && staying.add(holds.version));
  });
}
