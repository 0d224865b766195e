/**
 * Where mothball's own boot unit would not undo a `run` after a power cut, the run installs a unit of its own, with a copy of
 * this executable. The copy gets the run's name first and loses it last, so one listing of the state directory shows whether anything
 * is left.
 */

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
import { ClaimHomes } from "../../changes/guard/claims.js";
import { fileIdOf } from "../../disk/disk.js";
import { unless } from "../../disk/handle.js";
import type { Root } from "../../disk/root.js";
import { callIn, commandLineOf } from "../../systemd/own-call.js";
import { bootUnitIn } from "../../units/boot-unit.js";
import { linkDirectoryOf } from "../../units/directories.js";
import { missingAbove } from "../handover/relink.js";
import type { Owner } from "../state/owner.js";
import { copyExecutable, inDirectory, keepAsSpare } from "./rescue-copy.js";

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

function enableUnit(owner: Owner, id: TransactionId): Outcome<unknown> {
  const {
    root: writing,
    context: { root },
  } = owner;
  const [file, link] = [join(unitsIn(root), unitName(id)), join(wantsIn(root), unitName(id))];
  const missing = missingAbove(root, [{ path: link }]);
  if (!missing.ok) return missing;
  let step: Outcome<unknown> = tryEach(missing.value, (path) =>
    inDirectory(root, parentOf(path), (parent) => {
      const made = unless(writing.makeDirectory(parent, nameOf(path), 0o755), ["EEXIST"], undefined);
      return made.ok ? writing.sync("a rescue's directory", parent) : made;
    }),
  );
  if (step.ok)
    step = inDirectory(root, unitsIn(root), (units) => {
      const created = writing.create(units, unitName(id), bytesOf(unitText(root, id, missing.value.length)));
      if (!created.ok) return created;
      using handle = created.value;
      const readable = writing.setMode(handle, 0o644);
      return readable.ok ? writing.sync("a rescue's unit", handle, units) : readable;
    });
  if (!step.ok) return step;
  return inDirectory(root, wantsIn(root), (wants) => {
    const linked = writing.makeSymlink(wants, unitName(id), file);
    return linked.ok ? writing.sync("a rescue's link", wants) : linked;
  });
}

/** It is durable before the transaction is. Gives the copy's path. */
function installRescue(owner: Owner, id: TransactionId, executable: RootedPath): Outcome<RootedPath> {
  const { root } = owner.context;
  let step = inDirectory(root, root.domain.state, (state) => copyExecutable(owner, executable, state, copyName(id)));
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
      return removed.ok
        ? inDirectory(root, root.domain.state, (state) => keepAsSpare(owner, state, copyName(id)))
        : removed;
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
