/**
 * apt and dpkg read their hooks when they start, and run the last of them when they end. So one that is running
 * will call a retired script even if the hook is retired with it, and fail for that. Nothing can prevent it.
 */
import type { Warnings } from "../base/result.js";
import type { Root } from "../disk/root.js";
import { jobsOf, readHooks } from "../jobs/hooks/hooks.js";
import { PLACES } from "../jobs/hooks/places.js";
import { machineOf } from "../jobs/machine.js";
import { type Removal, RemovedPaths } from "../jobs/removal.js";
import type { Environment } from "../os/host.js";

export type PackageTool = "apt" | "dpkg";

const AT_THE_END = /^(?:DPkg::Post-Invoke(?:::.*)?|post-invoke)$/i;
/** The usual ways in which a hook allows for its script being gone. */
const FORGIVING = [
  /(?:(?:\|\||;) ?(?:(?:\/usr)?\/bin\/)?(?:true|:|exit 0)|[^&]&)[ "';})]{0,16}$/,
  /\bif (?:\[|test|command -v) /,
  /(?:! ?(?:\[ |test )?-[xefr] \S+ (?:\] )?\|\||-[xefr] \S+ (?:\] )?\|\| exit 0)/,
];

/** Each leaves its mark in the environment of the scripts that it runs. */
export function runningInstallers(environment: Environment): PackageTool[] {
  const underApt = environment.DPKG_FRONTEND_LOCKED !== undefined || environment.APT_HOOK_INFO_FD !== undefined;
  const underDpkg = environment.DPKG_RUNNING_VERSION !== undefined;
  return [...(underApt ? (["apt"] as const) : []), ...(underDpkg ? (["dpkg"] as const) : [])];
}

/** Call it before anything moves: it reads the hooks that are retired too. */
export function warnOfRunningHooks(
  root: Root,
  removal: Removal,
  running: readonly PackageTool[],
  warnings: Warnings,
): void {
  if (running.length === 0) return;
  const machine = machineOf(root);
  const removed = new RemovedPaths(removal);
  for (const installer of running) {
    const places = PLACES.filter(({ syntax }) => syntax === installer);
    for (const hook of readHooks(machine, places)) {
      for (const { key = "", text, programs, file, line } of jobsOf(machine, hook, () => true)) {
        const command = text.replace(/\s+/g, " ").replace(/; ?\/\/.*/, ";");
        if (!AT_THE_END.test(key) || FORGIVING.some((pattern) => pattern.test(command))) continue;
        const [path] = programs.flatMap((program) => removed.goneOn(machine.resolver.trail(program)));
        if (path !== undefined) warnings.warn({ is: "still-needed/running", path, installer, file, line });
      }
    }
  }
}
