/**
 * Where mothball's own boot unit would not undo a `run` after a power cut, the run installs a unit of its own, with a copy of
 * this executable. The copy gets the run's name first and loses it last, so one listing of the state directory shows whether anything
 * is left. Between runs it is the spare, and the next run takes it instead of copying again.
 */

import { SPARE_EXECUTABLE } from "../../../journal/layout.js";
import { bytesOf } from "../../base/bytes.js";
import { ownPlace } from "../../base/domain.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { isTransactionId, type TransactionId } from "../../base/names.js";
import {
  ancestorsOf,
  type FileName,
  fileName,
  join,
  nameOf,
  parentOf,
  type RootedPath,
  rooted,
} from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach, unfinished } from "../../base/result.js";
import { BOOT_UNIT, RESCUE_PREFIX, WATCHER_PREFIX } from "../../base/units.js";
import { millisecondsOf } from "../../changes/data/signs.js";
import { ClaimHomes } from "../../changes/guard/claims.js";
import { copyContent } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import { fileIdOf } from "../../disk/disk.js";
import { unless } from "../../disk/handle.js";
import type { Root } from "../../disk/root.js";
import { callIn, commandLineOf } from "../../systemd/own-call.js";
import { bootUnitIn } from "../../units/boot-unit.js";
import { linkDirectoryOf } from "../../units/directories.js";
import { missingAbove } from "../handover/relink.js";
import type { State } from "../state/access.js";
import type { Owner } from "../state/owner.js";

const unitsIn = ({ domain }: Root): RootedPath => linkDirectoryOf(ownPlace(domain));

/** The target that a manager reaches before it starts any ordinary unit. */
const earlyTargetIn = ({ domain }: Root): string => (domain.manager === "system" ? "sysinit.target" : "basic.target");

const wantsIn = (root: Root): RootedPath => rooted(`${unitsIn(root)}/${earlyTargetIn(root)}.wants`);

/** The unit says how many directories were made for it, so that none of them is left behind. */
const MADE = "X-MadeDirectories=";
/** What the packaged unit runs. */
const PACKAGED = rooted("/usr/bin/mothball");

const copyName = (id: TransactionId): FileName => fileName(RESCUE_PREFIX + id);
const unitName = (id: TransactionId): FileName => fileName(`${copyName(id)}.service`);

/** Starting any unit pulls in the early target's wants again, so it holds back while its watcher is there. */
function unitText(root: Root, id: TransactionId, made: number): string {
  const { domain } = root;
  const copy = join(domain.state, copyName(id));
  const literal = (path: string): string => path.replaceAll("%", "%%");
  return `[Unit]
Description=Undo the mothball run ${id} if the machine died during it
DefaultDependencies=no
After=local-fs.target
Before=${earlyTargetIn(root)} timers.target shutdown.target ${BOOT_UNIT}
Conflicts=shutdown.target
ConditionPathExists=${literal(copy)}
ConditionPathExists=!%t/systemd/transient/${WATCHER_PREFIX}${id}.service
${MADE}${made}

[Service]
Type=oneshot
ExecStart=${commandLineOf(callIn(domain, [copy, "recover", "--wait", "0"]))}
SuccessExitStatus=75
SyslogIdentifier=mothball
TimeoutStartSec=15min
`;
}

/** Any other executable may be too old to read this one's records. */
function isRecoveredAtBoot(root: Root, executable: RootedPath): boolean {
  const [own, packaged] = [executable, PACKAGED].map((path) => {
    const followed = root.follow(path);
    return followed.ok && followed.value.end !== null ? fileIdOf(followed.value.end) : path;
  });
  return own === packaged && root.domain.home === null && bootUnitIn(root) === "enabled";
}

function within(root: Root, path: RootedPath, write: (directory: Directory) => Outcome<unknown>): Outcome<unknown> {
  const opened = root.openDirectory(path);
  if (!opened.ok) return opened;
  using directory = opened.value;
  return directory === null ? fail({ is: "io-error", errno: "ENOENT", action: "open", path }) : write(directory);
}

function copyExecutable(
  { root, context }: Owner,
  executable: RootedPath,
  state: Directory,
  name: FileName,
): Outcome<unknown> {
  const opened = context.root.withParent(executable, (parent, own) => parent.open(own, "read"));
  if (!opened.ok || opened.value === null) return opened.ok ? fail({ is: "entry-changed", path: executable }) : opened;
  using original = opened.value;
  const [stat, spare] = [original.describe(), state.stat(SPARE_EXECUTABLE)];
  if (!stat.ok || !spare.ok) return stat.ok ? spare : stat;
  // No other executable has changed at that very moment, and the copy is given that time only once it is durable.
  const { size, ctime } = stat.value;
  if (spare.value?.size === size && String(spare.value.mtime) === String(ctime)) {
    const taken = root.move(state, SPARE_EXECUTABLE, state, name);
    return taken.ok ? root.sync("a rescue's executable", state) : taken;
  }
  const cleared = root.remove(state, SPARE_EXECUTABLE);
  const created = cleared.ok ? root.create(state, name, new Uint8Array()) : cleared;
  if (!created.ok) return created;
  using copy = created.value;
  let step: Outcome<unknown> = copyContent(root, original, copy, stat.value);
  if (step.ok) step = root.setMode(copy, 0o700);
  if (step.ok) step = root.sync("a rescue's executable", copy, state);
  return step.ok ? root.setMtime(copy, null, ctime) : step;
}

function enableUnit(owner: Owner, id: TransactionId): Outcome<unknown> {
  const {
    root: writing,
    context: { root },
  } = owner;
  const [file, link] = [join(unitsIn(root), unitName(id)), join(wantsIn(root), unitName(id))];
  const missing = missingAbove(root, [{ path: link }]);
  if (!missing.ok) return missing;
  let step: Outcome<unknown> = tryEach(missing.value, (path) =>
    within(root, parentOf(path), (parent) => {
      const made = unless(writing.makeDirectory(parent, nameOf(path), 0o755), ["EEXIST"], undefined);
      return made.ok ? writing.sync("a rescue's directory", parent) : made;
    }),
  );
  if (step.ok)
    step = within(root, unitsIn(root), (units) => {
      const created = writing.create(units, unitName(id), bytesOf(unitText(root, id, missing.value.length)));
      if (!created.ok) return created;
      using handle = created.value;
      const readable = writing.setMode(handle, 0o644);
      return readable.ok ? writing.sync("a rescue's unit", handle, units) : readable;
    });
  if (!step.ok) return step;
  return within(root, wantsIn(root), (wants) => {
    const linked = writing.makeSymlink(wants, unitName(id), file);
    return linked.ok ? writing.sync("a rescue's link", wants) : linked;
  });
}

/** It is durable before the transaction is. Gives the copy's path. */
function installRescue(owner: Owner, id: TransactionId, executable: RootedPath): Outcome<RootedPath> {
  const { root } = owner.context;
  let step = within(root, root.domain.state, (state) => copyExecutable(owner, executable, state, copyName(id)));
  if (step.ok) step = enableUnit(owner, id);
  return step.ok ? ok(join(root.domain.state, copyName(id))) : step;
}

function removeUnit({ root: writing, context: { root } }: Owner, id: TransactionId): Outcome<unknown> {
  const [file, link] = [join(unitsIn(root), unitName(id)), join(wantsIn(root), unitName(id))];
  const text = root.readFile(file, MAX_CONFIG_BYTES);
  if (!text.ok) return text;
  const made = Number(text.value?.toString().split(MADE)[1]?.split("\n")[0] ?? 1);
  const removed = tryEach([link, file], (path) =>
    root.withParent(path, (parent, name) => {
      const present = parent.stat(name);
      const gone = present.ok && present.value !== null ? writing.remove(parent, name) : present;
      return gone.ok ? writing.syncIfWritable("a rescue's unit, removed", parent) : gone;
    }),
  );
  if (!removed.ok) return removed;
  return tryEach(ancestorsOf(link).slice(0, made), (path) =>
    root.withParent(path, (parent, name): Outcome<unknown> => {
      const gone = unless(writing.removeIfEmpty(parent, name), ["EROFS", "EACCES"], false);
      return gone.ok && gone.value ? writing.sync("a rescue's directory, removed", parent) : gone;
    }),
  );
}

/** One that was cut short has not been made executable. */
function keepAsSpare({ root }: Owner, state: Directory, name: FileName): Outcome<unknown> {
  const stat = state.stat(name);
  if (!stat.ok || stat.value === null) return stat;
  const kept = stat.value.mode & 0o100 ? root.replace(state, name, state, SPARE_EXECUTABLE) : null;
  return kept?.ok ? kept : root.remove(state, name);
}

/** Those of every transaction that has no work outstanding. */
export function removeRescues(owner: Owner): Outcome<void> {
  const { root } = owner.context;
  const [names, pending] = [owner.store.namesAtTop(), owner.store.pendingNames()];
  if (!names.ok || !pending.ok) return names.ok ? (pending as Outcome<never>) : names;
  const ids = names.value
    .flatMap((name) => (name.startsWith(RESCUE_PREFIX) ? [name.slice(RESCUE_PREFIX.length)] : []))
    .filter(isTransactionId);
  return tryEach(
    ids.filter((id) => !pending.value.some((marker) => marker.startsWith(id))),
    (id) => {
      const removed = removeUnit(owner, id);
      // The manager may list the unit until its next reload. Without the copy it does nothing.
      return removed.ok ? within(root, root.domain.state, (state) => keepAsSpare(owner, state, copyName(id))) : removed;
    },
  );
}

/** Before anything is recorded or stopped. The watcher comes first, so that it clears up whatever else a kill leaves. */
export function arrangeRecovery(owner: Owner, id: TransactionId): Outcome<void> {
  const { root, services, report, host } = owner.context;
  const { live, watchers } = services;
  if (live.whyNoSystemd() !== null || root.uid !== root.domain.uid) return OK;
  host.holdSignals();
  const started = watchers.start(id);
  if (!started.ok) report.warn({ is: "no-boot-recovery/watcher", cause: started.error });
  const { executable } = live.self;
  if (executable === null || isRecoveredAtBoot(root, executable)) return OK;
  // A service under ProtectSystem= cannot write a unit. Its watcher is not held to that.
  const writable = new ClaimHomes(root).of(unitsIn(root));
  const refusal = writable.ok ? writable.value.writable : writable;
  if (!refusal.ok) return ok(report.warn({ is: "no-boot-recovery/unit", cause: refusal.error }));
  const copy = installRescue(owner, id, executable);
  if (copy.ok && !live.mayExecute(copy.value)) report.warn({ is: "no-boot-recovery/noexec", path: copy.value });
  return copy.ok ? OK : copy;
}

/** What recovers at boot stays for as long as something is unfinished. */
export function withoutRescue(owner: Owner, outcome: Outcome<unknown>): Outcome<void> {
  if (!outcome.ok && outcome.error.is === "cause/unfinished") return outcome;
  const removed = removeRescues(owner);
  if (removed.ok) return outcome.ok ? OK : outcome;
  if (!outcome.ok) owner.context.report.warn(outcome.error);
  return fail(unfinished(removed.error));
}

/** The spare's size, and when it was last used. Null if there is none. */
export function spareExecutableIn({
  context: { root },
}: State): { readonly bytes: number; readonly usedAt: number } | null {
  const stat = root.withParent(join(root.domain.state, SPARE_EXECUTABLE), (state, name) => state.stat(name));
  return stat.ok && stat.value !== null ? { bytes: stat.value.size, usedAt: millisecondsOf(stat.value.ctime) } : null;
}

export function removeSpareExecutable({ root, context }: Owner): Outcome<unknown> {
  return within(context.root, context.root.domain.state, (state) => root.remove(state, SPARE_EXECUTABLE));
}
