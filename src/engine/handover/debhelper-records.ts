/**
 * `deb-systemd-helper` keeps a record of each packaged unit's links, and debhelper's snippets act on that record after
 * mothball has run. Left alone, they would enable a successor that must stay off, and disable a restored notifier.
 */

import type { Manifest } from "../../../journal/manifest.js";
import type { UnitName } from "../../base/names.js";
import { nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Audience, Handover } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { callSystemdHelper, type HelperCall } from "../../packages/dpkg.js";
import { hasVendorFile, helperRecordOf } from "../../packages/helper-records.js";
import type { Owner } from "../state/owner.js";
import { syncDirectories } from "./relink.js";

type HelperUnit = Omit<HelperCall, "action">;

const recordOf = ({ unit, scope }: HelperUnit): RootedPath => helperRecordOf(unit, scope === "user" ? "users" : scope);

/** No package has units in a home. */
function packaged(unit: UnitName, audience: Audience): HelperUnit[] {
  return typeof audience === "number" ? [] : [{ unit, scope: audience === "system" ? "system" : "user" }];
}

function isFile(root: Root, path: RootedPath): boolean {
  const found = root.follow(path);
  return found.ok && found.value.end?.type === "file";
}

function tell({ context }: Owner, packageName: string, call: HelperCall): void {
  const told = callSystemdHelper(context.rootPath, packageName, call);
  if (!told.ok) context.report.warn({ is: "systemd-failed/helper", ...call, reason: told.error });
}

/** The helper never syncs, and takes a record that a power cut has lost or emptied for "enable it". */
function syncRecord(owner: Owner, path: RootedPath): Outcome<void> {
  const purpose = "deb-systemd-helper's record";
  const synced = owner.context.root.withParent(path, (parent) => {
    const opened = parent.open(nameOf(path), "read");
    if (!opened.ok) return opened;
    using record = opened.value;
    return ok(owner.root.sync(purpose, record, parent));
  });
  if (!synced.ok || synced.value === null) return OK;
  return synced.value.ok ? syncDirectories(owner, purpose, [parentOf(parentOf(path))]) : synced.value;
}

/**
 * The helper enables a unit that it has no record of. With a record whose links are missing, it takes the unit for one
 * that the administrator disabled. This comes before the seal, since a postinst that is run again hands nothing over.
 */
export function keepSuccessorsOff(owner: Owner, packageName: string, off: readonly Handover[]): Outcome<void> {
  return tryEach(
    off.flatMap(({ successor, audience }) => packaged(successor, audience)),
    (successor) => {
      tell(owner, packageName, { ...successor, action: "update-state" });
      return syncRecord(owner, recordOf(successor));
    },
  );
}

/** At a purge the helper deletes each recorded link by its path, even one that by then enables the restored unit. */
export function forgetSameNamed(owner: Owner, packageName: string, { units }: Manifest): void {
  const { root } = owner.context;
  const removed = units.filter(({ name, audience, files }) => files.length > 0 && !hasVendorFile(root, name, audience));
  for (const sameName of removed.flatMap(({ name, audience }) => packaged(name, audience)))
    if (isFile(root, recordOf(sameName))) tell(owner, packageName, { ...sameName, action: "purge" });
}
