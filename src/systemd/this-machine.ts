/** The live system that mothball itself runs in, if that is the root's. */

import { existsSync } from "node:fs";
import { isSea } from "node:sea";
import type { Domain } from "../base/domain.js";
import { QUERY_DEADLINE_MS } from "../base/limits.js";
import type { ManagerId } from "../base/manager-id.js";
import type { RootedPath } from "../base/path.js";
import { lastPart, parentOf, parsePath } from "../base/path.js";
import { fail, type Outcome, ok } from "../base/result.js";
import type { Addon } from "../disk/addon/addon.js";
import type { Root } from "../disk/root.js";
import { firstExecutable, runChild } from "../os/child.js";
import { elapsed, waitUntil } from "../os/clock.js";
import { isSameFile, peekNames, peekStat } from "../os/peek.js";
import { realProcesses } from "../os/processes/processes.js";
import { groupsOf } from "../os/processes/table.js";
import { spawnAndWait } from "../os/spawn.js";
import { sleep } from "../os/terminal.js";
import type { LiveSystem, Manager } from "./manager.js";
import { OFFLINE } from "./manager.js";
import { type Runner, Systemctl } from "./systemctl.js";

const POLICY = "/usr/sbin/policy-rc.d";
const POLICY_FORBIDS = 101;

const runtimeOf = ({ runtimeUnits }: Domain): RootedPath => parentOf(parentOf(runtimeUnits));

function whyNotInit(root: Root): string | null {
  if (/^(?:1|y|yes|true|on)$/i.test(process.env.SYSTEMD_OFFLINE ?? "")) return OFFLINE;
  const { home, user } = root.domain;
  if (home !== null)
    return existsSync(`${runtimeOf(root.domain)}/systemd/private`) ? null : `${user} has no user manager running`;
  if (!existsSync("/run/systemd/system")) return "systemd is not running in this root";
  // A chroot often has the host's /run mounted, and with it the host's systemd.
  if (peekStat("/proc/1/root") === undefined)
    return root.uid === 0 && !existsSync("/proc/1") ? "/proc is not mounted, so this may be a chroot" : null;
  return isSameFile("/proc/1/root", "/") ? null : "this is a chroot";
}

/** Debian's protocol takes one unit a call. As in deb-systemd-invoke, only 101 forbids. */
function whyForbidden(names: readonly string[], action: "stop" | "start"): string | null {
  if (firstExecutable(POLICY) === undefined) return null;
  for (const name of names) {
    const answer = runChild(POLICY, [name, action], { deadlineMs: QUERY_DEADLINE_MS, silent: true });
    if (!answer.ok) return `${POLICY} ${answer.error}`;
    if (answer.value.status === POLICY_FORBIDS) return `${POLICY} forbids it to ${action} ${name}`;
  }
  return null;
}

/** A user's manager is asked as that user, over its private socket, so root never trusts that user's directory. */
function runnerFor(addon: Addon, uid: ManagerId, runtime = `/run/user/${uid}`): Runner {
  return (program, args, deadlineMs, meanwhile) => {
    const argv = [firstExecutable(`/usr/bin/${program}`, `/bin/${program}`) ?? `/usr/bin/${program}`, ...args];
    if (uid === "system") return spawnAndWait(addon, argv, { deadlineMs, meanwhile });

    const user = { uid, gid: Number(peekStat(runtime)?.gid ?? uid) };
    return spawnAndWait(addon, argv, { deadlineMs, meanwhile, user, environment: { XDG_RUNTIME_DIR: runtime } });
  };
}

function userManagers(addon: Addon, system: Systemctl): Outcome<Manager[]> {
  if (peekNames("/run/user").length === 0) return ok([]);
  const shown = system.properties(["Id", "ActiveState", "ControlGroup"], ["user@*.service"]);
  if (!shown.ok) return shown;
  return ok(
    shown.value.flatMap((unit) => {
      const uid = Number(/^user@(\d+)\./.exec(unit.get("Id") ?? "")?.[1]);
      const group = unit.get("ControlGroup");
      const isRunning = Number.isInteger(uid) && group && unit.get("ActiveState") === "active";
      return isRunning ? [new Systemctl(runnerFor(addon, uid), uid, group)] : [];
    }),
  );
}

/** `systemd-run` can only start a new process in a scope, so this takes a call on the bus. */
function leaveUnit(runner: Runner, manager: ManagerId): boolean {
  const scope = `mothball-run-${process.pid}.scope`;
  const method = [
    "org.freedesktop.systemd1",
    "/org/freedesktop/systemd1",
    "org.freedesktop.systemd1.Manager",
    "StartTransientUnit",
  ];
  const properties = ["2", "PIDs", "au", "1", String(process.pid), "CollectMode", "s", "inactive-or-failed"];
  const asked = runner(
    "busctl",
    [
      manager === "system" ? "--system" : "--user",
      "call",
      ...method,
      "ssa(sv)a(sa(sv))",
      scope,
      "fail",
      ...properties,
      "0",
    ],
    QUERY_DEADLINE_MS,
  );
  const hasLeft = (): boolean => groupsOf(process.pid).some((group) => lastPart(group) === scope);
  if (asked.ok && asked.value.status === 0) waitUntil(QUERY_DEADLINE_MS, hasLeft);
  return hasLeft();
}

/** By way of /proc, systemd reaches the executable even where it is deleted, or in a private /tmp. */
function itself(): LiveSystem["self"] {
  const [own, path] = [`/proc/${process.pid}/exe`, parsePath(process.execPath)];
  return isSea()
    ? { argv: [own], executable: path.ok ? path.value : null }
    : { argv: [own, process.argv[1] ?? ""], executable: null };
}

function lifeline(addon: Addon): ReturnType<LiveSystem["lifeline"]> {
  const ends = new Int32Array(2);
  if (addon.pipe(ends) < 0) return fail({ is: "io-error", errno: "EMFILE", action: "open", path: "a pipe" });
  const [reading = 0, writing = 0] = ends;
  return ok({
    path: `/proc/${process.pid}/fd/${reading}`,
    release: () => void addon.write(writing, Buffer.from("\n")),
  });
}

export function thisMachine(addon: Addon, root: Root): LiveSystem {
  const answer = root.top.isProcessRoot();
  const isOwnRoot = answer.ok && answer.value;
  const { manager } = root.domain;
  const runner = runnerFor(addon, manager, runtimeOf(root.domain));
  const own = new Systemctl(runner, manager);
  return {
    whyNoSystemd: () => (isOwnRoot ? whyNotInit(root) : "the root is not /"),
    whyForbidden: manager === "system" ? whyForbidden : () => null,
    own,
    userManagers: () => (manager === "system" ? userManagers(addon, own) : ok([])),
    processes: isOwnRoot ? realProcesses(addon) : null,
    self: itself(),
    lifeline: () => lifeline(addon),
    mayExecute: (path) => firstExecutable(path) !== undefined,
    leaveUnit: () => leaveUnit(runner, manager),
    timeOf: (sinceBoot) => Date.now() - (Number(process.hrtime.bigint() / 1000n) - sinceBoot) / 1000,
    sleep,
    elapsed,
  };
}
