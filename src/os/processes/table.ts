/** The kernel's table of processes, as /proc shows it. */

import type { UnitName } from "../../base/names.js";
import { isUnitName } from "../../base/names.js";
import { isInside } from "../../base/path.js";
import { WATCHER_PREFIX } from "../../base/units.js";
import { peekEntries, peekLink, peekNames, peekText } from "../peek.js";

/** An ID is reused, but never within one tick of the clock, so the two together name one process. */
export type ProcessId = { readonly pid: number; readonly started: number };

export type Status = ProcessId & {
  readonly name: string;
  readonly parent: number;
  readonly session: number;
  /** It was forked, and still runs the program that its parent ran. */
  readonly isCopy: boolean;
};

/** The kernel's PF_FORKNOEXEC. */
const FORKED_ONLY = 0x40;
/** /proc counts in these on every architecture that Node supports. */
const TICK_MS = 10;

/** Where the hierarchy that systemd tracks processes with is mounted: on a unified, a hybrid and a legacy system. */
const HIERARCHIES = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd"];

/** A /proc of another namespace shows IDs that mean other processes here. */
export function hasOwnTable(): boolean {
  return peekLink("/proc/self") === String(process.pid);
}

export function processIds(): number[] {
  return peekNames("/proc").map(Number).filter(Number.isInteger);
}

/** Null once it has ended. */
export function statusOf(pid: number): Status | null {
  // The name may hold anything, brackets and line breaks too.
  const [, name = "", rest = ""] = /^\d+ \((.*)\) (.*)$/s.exec(peekText(`/proc/${pid}/stat`)) ?? [];
  const fields = rest.split(" ");
  if (rest === "" || fields[0] === "Z" || fields[0] === "X") return null;
  const [parent, session, started] = [Number(fields[1]), Number(fields[3]), Number(fields[19])];
  return { pid, name, parent, session, started, isCopy: (Number(fields[6]) & FORKED_ONLY) !== 0 };
}

/** A time in ticks since the boot, in milliseconds since 1970. */
export function timeOf(ticks: number): number {
  return Date.now() - Number.parseFloat(peekText("/proc/uptime")) * 1000 + ticks * TICK_MS;
}

export function isAlive({ pid, started }: ProcessId): boolean {
  return statusOf(pid)?.started === started;
}

export function argumentsOf(pid: number): string[] {
  return peekText(`/proc/${pid}/cmdline`).split("\0").slice(0, -1);
}

/** A variable as the process was given it. What it has set since does not show. */
export function variableOf(pid: number, name: string): string | undefined {
  const assignments = peekText(`/proc/${pid}/environ`).split("\0");
  return assignments.find((one) => one.startsWith(`${name}=`))?.slice(name.length + 1);
}

/** Nearest first. */
export function ancestorsOfProcess(pid: number): number[] {
  const ancestors = new Set<number>();
  for (let at = statusOf(pid)?.parent; at && !ancestors.has(at); at = statusOf(at)?.parent) ancestors.add(at);
  return [...ancestors];
}

export function groupsOf(pid: number): string[] {
  return [...peekText(`/proc/${pid}/cgroup`).matchAll(/^\d+:(?:name=systemd)?:(.*)$/gm)].map(([, group = ""]) => group);
}

/** `group` is as systemd names it. Whoever entered a container without its cgroup namespace sees a longer path. */
export function isInGroup(pid: number, group: string): boolean {
  if (group === "") return false;
  const tops = groupsOf(1).flatMap((init) => /^(.+)\/init\.scope$/.exec(init)?.[1] ?? []);
  const paths = [group, ...tops.map((top) => top + group)];
  return groupsOf(pid).some((own) => paths.some((path) => own === path || isInside(own, path)));
}

/** The innermost, so a user's own and not that user's manager. */
export function serviceOfProcess(pid: number): UnitName | null {
  const names = groupsOf(pid).flatMap((group) => group.split("/"));
  return names.filter(isUnitName).findLast((name) => name.endsWith(".service")) ?? null;
}

/** A vendored mothball may lie among the files that it retires. */
export function isWatcher(pid: number): boolean {
  const slices = ["/system.slice", `/user@${process.geteuid?.()}.service/app.slice`];
  return groupsOf(pid).some((group) => slices.some((slice) => group.includes(`${slice}/${WATCHER_PREFIX}`)));
}

function membersBelow(directory: string): number[] {
  const own = peekText(`${directory}/cgroup.procs`).split("\n").map(Number);
  const below = peekEntries(directory).filter((entry) => entry.isDirectory());
  return [...own.filter((pid) => pid > 0), ...below.flatMap(({ name }) => membersBelow(`${directory}/${name}`))];
}

export function membersOf(group: string): number[] {
  return [...new Set(HIERARCHIES.flatMap((hierarchy) => membersBelow(hierarchy + group)))];
}
