/** Writing a handover's drop-ins, presets and stamps, and taking them back. Each appears whole or not at all, and every step can be repeated. */

import { claimName } from "../../../journal/claim.js";
import type { GivenFile, GivenStamp, InheritedRecord, LinkPlace } from "../../../journal/handover.js";
import type { Manifest } from "../../../journal/manifest.js";
import { stampTakenBack, timeToGiveBack } from "../../../recovery/stamps.js";
import { bytesOf } from "../../base/bytes.js";
import { sha256 } from "../../base/digest.js";
import { groupBy } from "../../base/group.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import type { TransactionId } from "../../base/names.js";
import { ancestorsOf, type FileName, fileName, parentOf, type RootedPath } from "../../base/path.js";
import { codeOf, fail, OK, type Outcome, ok, tryEach, tryMap } from "../../base/result.js";
import { makeDirectoryLike } from "../../changes/rebuild.js";
import type { Directory } from "../../disk/directory.js";
import type { Mtime, Stat } from "../../disk/disk.js";
import { unless } from "../../disk/handle.js";
import { lacksNoReplace, type Permissions, type WriteRoot } from "../../disk/write-root.js";
import { type InheritancePlan, lastRunAt } from "../../succession/inherited-files.js";
import type { Content } from "../../succession/new-unit.js";
import { isReliedOn } from "../../systemd/managers.js";
import type { Owner } from "../state/owner.js";
import { makeDirectoriesAbove, missingAbove, removeDirectoriesOf, syncDirectories, within } from "./relink.js";

/** systemd reads neither of these. A draft is always mothball's own, but what is moved aside may have been edited. */
const draftOf = (id: TransactionId): FileName => fileName(`${claimName(id)}.draft`);
const asideOf = (id: TransactionId, name: FileName): FileName =>
  fileName(`${claimName(id)}.${sha256(bytesOf(name)).slice(0, 16)}`);

/** Fails with `EEXIST` rather than overwrite. */
function moveIn(root: WriteRoot, parent: Directory, from: FileName, to: FileName): Outcome<void> {
  const renamed = root.rename(parent, from, parent, to);
  if (renamed.ok || !lacksNoReplace(renamed.error)) return renamed;
  const linked = root.link(parent, from, parent, to);
  const synced = linked.ok ? root.sync("a second name, before the first goes", parent) : linked;
  return synced.ok ? root.remove(parent, from) : synced;
}

/** A file that comes into a more open directory than it was in is itself closed to whoever could not reach it there. */
function modeIn(directory: Stat, { mode, gid }: Permissions, folder: Permissions | undefined): number {
  if (folder === undefined || folder.mode & 0o001) return mode;
  const isAsClosed =
    !(directory.mode & 0o001) && (!(directory.mode & 0o010) || (folder.mode & 0o010 && directory.gid === folder.gid));
  return isAsClosed ? mode : mode & (folder.mode & 0o010 && gid === folder.gid ? 0o770 : 0o700);
}

/** Its own directory is made like the one that it comes from, if that was closed to others. Its owner stays the place's. */
function makeDirectoriesFor(
  owner: Owner,
  id: TransactionId,
  at: LinkPlace & { readonly path: RootedPath },
  folder?: Permissions,
): Outcome<unknown> {
  if (folder === undefined || folder.mode & 0o001) return makeDirectoriesAbove(owner, id, at, [at]);
  const made = makeDirectoriesAbove(owner, id, at, [{ path: parentOf(at.path) }]);
  if (!made.ok) return made;
  return within(owner, at, parentOf(at.path), (parent, name, user) => {
    const stat = parent.stat(name);
    return stat.ok && stat.value === null
      ? makeDirectoryLike(owner.root, id, parent, name, { ...folder, uid: user?.uid ?? 0 })
      : stat;
  });
}

function write(
  owner: Owner,
  id: TransactionId,
  at: LinkPlace & { readonly path: RootedPath },
  content: Content,
  mtime?: Mtime,
): Outcome<unknown> {
  const [{ root }, draft] = [owner, draftOf(id)];
  const made = makeDirectoriesFor(owner, id, at, content.folder);
  if (!made.ok) return made;
  return within(owner, at, at.path, (parent, name, user) => {
    const around = parent.describe();
    if (!around.ok) return around;
    const cleared = root.remove(parent, draft);
    const created = cleared.ok ? root.create(parent, draft, content.bytes) : cleared;
    if (!created.ok) return created;
    using file = created.value;
    const mode = content.isPrivate ? 0o600 : 0o644;
    const permissions: Permissions | null = content.permissions ?? (user && { ...user, mode });
    let step = permissions === null ? OK : root.setOwner(file, null, permissions);
    if (step.ok)
      step = root.setMode(file, permissions === null ? mode : modeIn(around.value, permissions, content.folder));
    if (step.ok && mtime !== undefined) step = root.setMtime(file, null, mtime);
    if (step.ok) step = root.sync("a file of the handover's", file);
    return step.ok ? moveIn(root, parent, draft, name) : step;
  });
}

/** Through a descriptor, since a user could put any file of root's under that name. With no time, it only syncs what a killed owner has set. */
function setStamp(owner: Owner, place: LinkPlace, path: RootedPath, mtime: Mtime | null): Outcome<unknown> {
  return within(owner, place, path, (parent, name, user) => {
    const opened = parent.open(name, "read");
    if (!opened.ok) return unless(opened, ["ENOENT"], undefined);
    using file = opened.value;
    const stat = file.describe();
    if (!stat.ok) return stat;
    if (user !== null && stat.value.uid !== user.uid) return fail({ is: "entry-changed", path });
    const set = mtime === null ? OK : owner.root.setMtime(file, null, mtime);
    return set.ok ? owner.root.sync("a timer's last run", file) : set;
  });
}

/** Trouble in a home that nobody named is only a warning. */
function eachIn<T extends LinkPlace & { readonly path: RootedPath }>(
  { context }: Owner,
  manifest: Manifest,
  all: readonly T[],
  step: (one: T) => Outcome<unknown>,
): Outcome<void> {
  return tryEach(all, (one) => {
    const done = step(one);
    if (done.ok || isReliedOn(manifest, one.audience) || done.error.is === "io-error/sync") return done;
    return ok(context.report.warn({ is: "home-skipped", path: one.path, cause: done.error }));
  });
}

/** A file's directory may be new, and so may the one above that. */
function syncAbove(
  owner: Owner,
  purpose: string,
  all: readonly { path: RootedPath; directories?: readonly RootedPath[] }[],
): Outcome<void> {
  const above = all.flatMap(({ path, directories = [] }) =>
    ancestorsOf(path).slice(0, Math.max(2, directories.length + 1)),
  );
  return syncDirectories(owner, purpose, [...new Set(above)]);
}

/** As the journal has them. */
export function recordOfInheritance({ context }: Owner, { files, stamps }: InheritancePlan): Outcome<InheritedRecord> {
  const given = tryMap(files, ({ audience, home, path, sha256: digest }): Outcome<GivenFile> => {
    const directories = missingAbove(context.root, [{ path }]);
    return directories.ok ? ok({ audience, home, path, sha256: digest, directories: directories.value }) : directories;
  });
  return given.ok ? ok({ files: given.value, stamps }) : given;
}

/** `record` is durable by now. What the `earlier` tries wrote may be only in the cache, and they may have left a draft. */
export function give(
  owner: Owner,
  manifest: Manifest,
  plan: InheritancePlan,
  record: InheritedRecord,
  earlier: readonly InheritedRecord[],
): Outcome<void> {
  const { id } = manifest;
  const [stamps, tried] = [
    earlier.flatMap((one) => one.stamps),
    earlier.flatMap((one) => [...one.files, ...one.stamps]),
  ];
  let step = eachIn(owner, manifest, tried, (one) =>
    within(owner, one, one.path, (parent) => owner.root.remove(parent, draftOf(id))),
  );
  if (step.ok) step = eachIn(owner, manifest, stamps, (stamp) => setStamp(owner, stamp, stamp.path, null));
  if (step.ok)
    step = eachIn(owner, manifest, plan.files, (inheritedFile) => write(owner, id, inheritedFile, inheritedFile));
  if (step.ok)
    step = eachIn(owner, manifest, plan.stamps, (stamp) =>
      stamp.before === null
        ? write(owner, id, stamp, { bytes: Buffer.alloc(0), permissions: null }, stamp.mtime)
        : setStamp(owner, stamp, stamp.path, stamp.mtime),
    );
  const all = [...record.files, ...record.stamps, ...tried];
  return step.ok ? syncAbove(owner, "the handover's files", all) : step;
}

function isUnchanged(parent: Directory, name: FileName, given: GivenFile): Outcome<boolean> {
  const bytes = parent.readFile(name, MAX_CONFIG_BYTES);
  if (!bytes.ok) return codeOf(bytes.error) === "limit-exceeded" ? ok(false) : bytes;
  return ok(bytes.value !== null && sha256(bytes.value) === given.sha256);
}

/** It is checked once more under another name, so that an edit which is saved meanwhile is not deleted. */
function takeFileBack(owner: Owner, id: TransactionId, given: GivenFile): Outcome<unknown> {
  const { root, context } = owner;
  return within(owner, given, given.path, (parent, name) => {
    const aside = asideOf(id, name);
    const found = tryMap([name, aside], (one) => parent.stat(one));
    const unchanged = found.ok ? isUnchanged(parent, name, given) : found;
    if (!found.ok || !unchanged.ok) return unchanged;
    const [isThere, isAside] = found.value.map(Boolean);
    if (isThere && !unchanged.value) context.report.warn({ is: "modified-kept/inherited", path: given.path });
    let step = root.remove(parent, draftOf(id));
    if (step.ok && unchanged.value && !isAside) step = root.move(parent, name, parent, aside);
    if (!step.ok || !(unchanged.value || isAside)) return step;
    const still = isUnchanged(parent, aside, given);
    if (!still.ok) return still;
    return still.value ? root.remove(parent, aside) : moveIn(root, parent, aside, name);
  });
}

function giveLastRunBack(owner: Owner, old: RootedPath, heirs: readonly GivenStamp[]): Outcome<unknown> {
  const times = tryMap([old, ...heirs.map(({ path }) => path)], (path) => lastRunAt(owner.context.root, path));
  if (!times.ok) return times;
  const mtime = timeToGiveBack(
    times.value[0] ?? null,
    heirs.map((stamp, at) => [stamp, times.value[at + 1] ?? null]),
  );
  return heirs[0] === undefined ? OK : setStamp(owner, heirs[0], old, mtime);
}

function takeStampBack(owner: Owner, id: TransactionId, stamp: GivenStamp): Outcome<unknown> {
  const now = lastRunAt(owner.context.root, stamp.path);
  if (!now.ok) return now;
  const action = stampTakenBack(stamp, now.value);
  if (typeof action !== "string") return setStamp(owner, stamp, stamp.path, action);
  return within(owner, stamp, stamp.path, (parent, name) =>
    tryEach(action === "remove" ? [draftOf(id), name] : [draftOf(id)], (one) => owner.root.remove(parent, one)),
  );
}

/** `records` are in the order of their tries. OLD gets its time before any successor's stamp goes. */
export function takeInheritanceBack(
  owner: Owner,
  manifest: Manifest,
  records: readonly InheritedRecord[],
): Outcome<void> {
  const { id } = manifest;
  const files = records.flatMap((one) => one.files).reverse();
  const stamps = [...new Map(records.flatMap((one) => one.stamps).map((stamp) => [stamp.path, stamp])).values()];
  const heirs = groupBy(
    stamps.flatMap((stamp) => stamp.from.map((path) => ({ ...stamp, path, stamp }))),
    ({ path }) => path,
  );
  let step = eachIn(
    owner,
    manifest,
    [...heirs.values()].flatMap((all) => all.slice(0, 1)),
    ({ path }) => giveLastRunBack(owner, path, heirs.get(path)?.map(({ stamp }) => stamp) ?? []),
  );
  if (step.ok) step = eachIn(owner, manifest, stamps, (stamp) => takeStampBack(owner, id, stamp));
  if (step.ok) step = eachIn(owner, manifest, files, (given) => takeFileBack(owner, id, given));
  if (step.ok) step = eachIn(owner, manifest, files, (given) => removeDirectoriesOf(owner, given));
  return step.ok ? syncAbove(owner, "the handover's files, taken back", [...files, ...stamps]) : step;
}
