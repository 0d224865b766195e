/**
 * The version in service goes on writing its data during COMMAND. So when it stops, the data is copied again, and a failure of the new
 * version takes back none of those writes. If the installer stops it, the unit calls mothball itself, and the new version starts after that.
 */

import type { DataCopy } from "../../../journal/data.js";
import { DATA } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { mayCopyAgain } from "../../../recovery/data.js";
import { bytesOf } from "../../base/bytes.js";
import type { Sha256 } from "../../base/digest.js";
import { sha256 } from "../../base/digest.js";
import { MAX_SINGLE_SYNCS } from "../../base/limits.js";
import type { TransactionId, UnitName } from "../../base/names.js";
import type { FileName } from "../../base/path.js";
import { fileName, join, rooted } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { NO_ROOM, ok, tryEach } from "../../base/result.js";
import { namesOf, RESCUE_PREFIX, servingIn } from "../../base/units.js";
import type { DataLook } from "../../changes/data/compare.js";
import { lookAtData } from "../../changes/data/compare.js";
import { copyData } from "../../changes/data/copy.js";
import { stampOfSet } from "../../changes/data/listing.js";
import { eachStore } from "../../changes/data/store.js";
import type { GuardListing } from "../../changes/guard/listing.js";
import type { Sites } from "../../changes/sites.js";
import { unless } from "../../disk/handle.js";
import type { Root } from "../../disk/root.js";
import { callIn, commandLineOf } from "../../systemd/own-call.js";
import { makeDirectoriesAbove } from "../handover/relink.js";
import type { Owner } from "../state/owner.js";
import { workOn } from "../state/perform.js";

const hookName = (id: TransactionId): FileName => fileName(`${RESCUE_PREFIX}${id}.conf`);

const hookedUnits = ({ domain }: Root, manifest: Manifest): UnitName[] =>
  manifest.data.some(({ claim }) => claim !== null)
    ? namesOf(servingIn(manifest).filter(({ manager }) => manager === domain.manager))
    : [];

/** It is in a directory that a boot empties, and does nothing once this process has gone. */
export function addStopHooks(owner: Owner, manifest: Manifest): Outcome<unknown> {
  const { root, context } = owner;
  const { live } = context.services;
  const units = hookedUnits(context.root, manifest);
  const call = [...live.self.argv, "recover", "--stopped", manifest.id, "--wait", "0", "--quiet"];
  const text = `[Service]\nExecStopPost=-+${commandLineOf(callIn(context.root.domain, call))}\n`;
  const added = tryEach(units, (unit) => {
    const path = rooted(`${context.root.domain.runtimeUnits}/${unit}.d/${hookName(manifest.id)}`);
    const made = makeDirectoriesAbove(owner, manifest.id, { audience: "system", home: null }, [{ path }]);
    if (!made.ok) return made;
    return context.root.withParent(path, (directory, name): Outcome<unknown> => {
      const created = root.create(directory, name, bytesOf(text));
      using file = created.ok ? created.value : null;
      return file === null ? created : root.setMode(file, 0o644);
    });
  });
  return added.ok && units.length > 0 ? context.services.watchers.reloadOwnUnits() : added;
}

/** The seal and the rollback both reload. */
export function removeStopHooks({ root, context }: Owner, manifest: Manifest): Outcome<void> {
  return tryEach(hookedUnits(context.root, manifest), (unit) => {
    const directory = join(context.root.domain.runtimeUnits, fileName(`${unit}.d`));
    const removed = context.root.withParent(join(directory, hookName(manifest.id)), (parent, name) =>
      root.remove(parent, name),
    );
    return removed.ok
      ? context.root.withParent(directory, (runtime, name) => root.removeIfEmpty(runtime, name))
      : removed;
  });
}

export const digestOfSet = (listing: GuardListing): Sha256 => sha256(bytesOf(stampOfSet(listing)));

/** Call it when a serving unit has just stopped, and before any has started again. */
export function copyDataAgain(owner: Owner, sites: Sites): Outcome<unknown> {
  const { manifest } = sites.intent;
  const record = owner.store.data(manifest);
  const due = record.ok ? (record.value?.sets.filter(({ writers }) => writers === "serving") ?? []) : [];
  if (!record.ok || record.value === null || due.length === 0) return record;
  const looks = new Map<DataCopy, DataLook>();
  const looked = eachStore(sites, due, (all) =>
    tryEach(all, (stored) => {
      const look = lookAtData(stored);
      return look.ok ? ok(looks.set(stored.set, look.value)) : look;
    }),
  );
  if (!looked.ok) return looked;
  const sets = [...looks].filter(([, look]) => mayCopyAgain(look)).map(([set]) => set);
  const syncsEach = sets.reduce((sum, { files }) => sum + files.length, 0) <= MAX_SINGLE_SYNCS;
  const again = copyData({ work: workOn(owner, sites), syncsEach, serving: namesOf(servingIn(manifest)) }, sets, sets);
  // Without room for it, the first copy has to do.
  const copies = unless(again, NO_ROOM, []);
  if (!copies.ok) return copies;
  const isOver = owner.context.host.writers.inUnits(namesOf(servingIn(manifest))).length === 0;
  const newest = record.value.sets.map((set) => {
    const [look, copy] = [
      looks.get(set),
      copies.value.find(({ path, writers }) => path === set.path && writers !== "restless"),
    ];
    return copy ?? (look !== undefined && isOver ? { ...set, stoppedAs: digestOfSet(look.listing) } : set);
  });
  return unless(
    owner.writer.record(manifest, DATA, { id: manifest.id, sets: newest }, "the record of data"),
    NO_ROOM,
    undefined,
  );
}
