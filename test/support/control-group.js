/** Containers that share a control group take each other's processes for their own, so each gets one. */
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { attempt, defer } from "./scratch.js";

/** This process's group in each hierarchy that systemd tracks processes with. */
function ownGroups() {
  const groups = readFileSync("/proc/self/cgroup", "utf8");
  const [unified, legacy] = [/^0::(.*)$/m, /^\d+:name=systemd:(.*)$/m].map((line) => line.exec(groups)?.[1]);
  return [`/sys/fs/cgroup${unified}`, `/sys/fs/cgroup/unified${unified}`, `/sys/fs/cgroup/systemd${legacy}`].filter(
    (group) => existsSync(`${group}/cgroup.procs`),
  );
}

/** Gives the command line that runs `argv` in a new control group, which goes when the test ends. */
export function inOwnControlGroup(t, argv) {
  const [first, ...others] = ownGroups();
  const made = mkdtempSync(`${first}/mothball-test-`);
  const groups = [made, ...others.map((group) => group + made.slice(first.length))];
  defer(t, () => attempt(["find", ...groups, "-depth", "-type", "d", "-delete"]));
  const enter = 'for group in $0; do mkdir -p "$group" && echo $$ >"$group/cgroup.procs" || exit; done; exec "$@"';
  return ["sh", "-c", enter, groups.join(" "), ...argv];
}
