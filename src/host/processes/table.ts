/** The kernel's table of processes, as /proc shows it. */
import { isInside } from "../../base/path.js";
import { peekEntries, peekLink, peekNames, peekText } from "../peek.js";

/** An ID is reused, but never within one tick of the clock, so the two together name one process. */
export type ProcessId = { readonly pid: number; readonly started: number };

type Status = ProcessId & { readonly name: string; readonly parent: number };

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
  return { pid, name, parent: Number(fields[1]), started: Number(fields[19]) };
}

export function isAlive({ pid, started }: ProcessId): boolean {
  return statusOf(pid)?.started === started;
}

export function argumentsOf(pid: number): string[] {
  return peekText(`/proc/${pid}/cmdline`).split("\0").slice(0, -1);
}

/** Nearest first. */
export function ancestorsOfProcess(pid: number): number[] {
  const ancestors = new Set<number>();
  for (let at = statusOf(pid)?.parent; at && !ancestors.has(at); at = statusOf(at)?.parent) ancestors.add(at);
  return [...ancestors];
}

function groupsOf(pid: number): string[] {
  return [...peekText(`/proc/${pid}/cgroup`).matchAll(/^\d+:(?:name=systemd)?:(.*)$/gm)].map(([, group = ""]) => group);
}

/** `group` is as systemd names it. Whoever entered a container without its cgroup namespace sees a longer path. */
export function isInGroup(pid: number, group: string): boolean {
  if (group === "") return false;
  const tops = groupsOf(1).flatMap((init) => /^(.+)\/init\.scope$/.exec(init)?.[1] ?? []);
  const paths = [group, ...tops.map((top) => top + group)];
  return groupsOf(pid).some((own) => paths.some((path) => own === path || isInside(own, path)));
}

function membersBelow(directory: string): number[] {
  const own = peekText(`${directory}/cgroup.procs`).split("\n").map(Number);
  const below = peekEntries(directory).filter((entry) => entry.isDirectory());
  return [...own.filter((pid) => pid > 0), ...below.flatMap(({ name }) => membersBelow(`${directory}/${name}`))];
}

export function membersOf(group: string): number[] {
  return [...new Set(HIERARCHIES.flatMap((hierarchy) => membersBelow(hierarchy + group)))];
}
