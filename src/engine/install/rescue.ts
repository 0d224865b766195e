/**
 * Where mothball's own boot unit would not undo a `run` after a power cut, the run installs a unit of its own, with a copy of
 * this executable. The copy comes first and goes last, so one listing of the state directory shows whether anything is left.
 */

import { bytesOf } from "../../base/bytes.js";
import { isTransactionId, type TransactionId } from "../../base/names.js";
import { type FileName, fileName, join, type RootedPath, rooted } from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach } from "../../base/result.js";
import { BOOT_UNIT, RESCUE_PREFIX, WATCHER_PREFIX } from "../../base/units.js";
import { copyContent } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import { fileIdOf } from "../../disk/disk.js";
import { unless } from "../../disk/handle.js";
import type { Root } from "../../disk/root.js";
import { bootUnitIn } from "../../units/boot-unit.js";
import type { Owner } from "../state/owner.js";

const UNITS = rooted("/etc/systemd/system");
const WANTS = fileName("sysinit.target.wants");
/** What the packaged unit runs. */
const PACKAGED = rooted("/usr/bin/mothball");

const copyName = (id: TransactionId): FileName => fileName(RESCUE_PREFIX + id);
const unitName = (id: TransactionId): FileName => fileName(`${copyName(id)}.service`);

/** Starting any unit pulls in sysinit.target's wants again, so it holds back while its watcher is there. */
function unitText(id: TransactionId, state: RootedPath): string {
  return `[Unit]
Description=Undo the mothball run ${id} if the machine died during it
DefaultDependencies=no
After=local-fs.target
Before=sysinit.target shutdown.target ${BOOT_UNIT}
Conflicts=shutdown.target
ConditionPathExists=${join(state, copyName(id))}
ConditionPathExists=!/run/systemd/transient/${WATCHER_PREFIX}${id}.service

[Service]
Type=oneshot
ExecStart=${join(state, copyName(id))} recover --wait 0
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
  return own === packaged && bootUnitIn(root) === "enabled";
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
  const stat = original.describe();
  const created = stat.ok ? root.create(state, name, new Uint8Array()) : stat;
  if (!stat.ok || !created.ok) return created;
  using copy = created.value;
  const copied = copyContent(root, original, copy, stat.value);
  const runnable = copied.ok ? root.setMode(copy, 0o700) : copied;
  return runnable.ok ? root.sync("a rescue's executable", copy, state) : runnable;
}

function enableUnit({ root, context }: Owner, units: Directory, id: TransactionId): Outcome<void> {
  const created = root.create(units, unitName(id), bytesOf(unitText(id, context.root.domain.state)));
  if (!created.ok) return created;
  using file = created.value;
  let step = root.setMode(file, 0o644);
  if (step.ok) step = unless(root.makeDirectory(units, WANTS, 0o755), ["EEXIST"], undefined);
  if (step.ok) step = root.sync("a rescue's unit", file, units);
  const opened = step.ok ? units.openDirectory(WANTS) : step;
  if (!opened.ok) return opened;
  using wants = opened.value;
  step = root.makeSymlink(wants, unitName(id), join(UNITS, unitName(id)));
  return step.ok ? root.sync("a rescue's link", wants) : step;
}

/** It is durable before the transaction is. Gives the copy's path. */
function installRescue(owner: Owner, id: TransactionId, executable: RootedPath): Outcome<RootedPath> {
  const { root } = owner.context;
  let step = within(root, root.domain.state, (state) => copyExecutable(owner, executable, state, copyName(id)));
  if (step.ok) step = within(root, UNITS, (units) => enableUnit(owner, units, id));
  return step.ok ? ok(join(root.domain.state, copyName(id))) : step;
}

function removeUnit({ root }: Owner, units: Directory, id: TransactionId): Outcome<unknown> {
  const opened = unless(units.openDirectory(WANTS), ["ENOENT"], null);
  if (!opened.ok) return opened;
  using wants = opened.value;
  let step: Outcome<unknown> = wants === null ? OK : root.remove(wants, unitName(id));
  if (step.ok) step = root.sync("a rescue's link, removed", wants);
  if (step.ok) step = root.removeIfEmpty(units, WANTS);
  if (step.ok) step = root.remove(units, unitName(id));
  return step.ok ? root.sync("a rescue's unit, removed", units) : step;
}

/** Those of every transaction that has no work outstanding. */
export function removeRescues(owner: Owner): Outcome<void> {
  const { root, services } = owner.context;
  const [names, pending] = [owner.store.namesAtTop(), owner.store.pendingNames()];
  if (!names.ok || !pending.ok) return names.ok ? (pending as Outcome<never>) : names;
  const ids = names.value
    .flatMap((name) => (name.startsWith(RESCUE_PREFIX) ? [name.slice(RESCUE_PREFIX.length)] : []))
    .filter(isTransactionId);
  return tryEach(
    ids.filter((id) => !pending.value.some((marker) => marker.startsWith(id))),
    (id) => {
      const removed = unless(
        within(root, UNITS, (units) => removeUnit(owner, units, id)),
        ["ENOENT"],
        undefined,
      );
      if (removed.ok) services.watchers.forgetRescue();
      return removed.ok ? within(root, root.domain.state, (state) => owner.root.remove(state, copyName(id))) : removed;
    },
  );
}

/** Before anything is recorded or stopped. The watcher comes first, so that it clears up whatever else a kill leaves. */
export function arrangeRecovery(owner: Owner, id: TransactionId): Outcome<void> {
  const { root, services, report, host } = owner.context;
  const { live, watchers } = services;
  if (live.whyNoSystemd() !== null || root.uid !== 0) return OK;
  host.holdSignals();
  const started = watchers.start(id);
  if (!started.ok) report.warn({ is: "no-boot-recovery/watcher", cause: started.error });
  const { executable } = live.self;
  if (executable === null || isRecoveredAtBoot(root, executable)) return OK;
  const copy = installRescue(owner, id, executable);
  if (copy.ok && !live.mayExecute(copy.value)) report.warn({ is: "no-boot-recovery/noexec", path: copy.value });
  return copy.ok ? OK : copy;
}
