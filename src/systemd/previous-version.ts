/** After an upgrade: the processes that still execute a file which the install has replaced, since no restart reached them. */

import type { RootedPath } from "../base/path.js";
import { firstOf, OK, type Outcome } from "../base/result.js";
import type { Census } from "../base/units.js";
import { mayEnd, type Sought } from "../os/processes/processes.js";
import type { Managers } from "./managers.js";
import { stillRunning } from "./survivors.js";

/** `programs` are those of the `files` that a restarted successor runs, and that a target shows to be the product's alone. */
export type Replaced = { readonly files: readonly RootedPath[]; readonly programs: readonly RootedPath[] };

/** What these start is nobody's daemon, and does not take them down with it. */
const STARTERS = /^(?:cron|crond|cronie|atd|rc-local)\.service$/;

function executing(paths: readonly RootedPath[], covered: Sought["covered"]): Sought {
  return { parked: paths.map((path) => ({ path })), claim: null, proven: [], covered, stopped: [], olderOnly: true };
}

/**
 * A second copy of a successor that runs outside any service is ended. Any other is only reported: it may be a tool in
 * somebody's hands, or a session that its unit's `KillMode=` is there to spare.
 */
export function endPreviousVersion(
  managers: Managers,
  census: Census | null,
  { files, programs }: Replaced,
): Outcome<void> {
  const { processes, system } = managers.live;
  if (processes === null || files.length === 0 || processes.find(executing(files, [])).found.length === 0) return OK;
  const services = census?.active.filter((name) => name.endsWith(".service") && !STARTERS.test(name)) ?? [];
  const shown = census === null || programs.length === 0 ? null : system.show(services);
  if (shown?.ok === false) return shown;
  const { found = [], ended = [] } = shown === null ? {} : processes.end(executing(programs, shown.value));
  for (const { pid, command } of ended) managers.warnings.note({ is: "process-ended/previous", pid, command });
  const stubborn = firstOf(stillRunning({ found: found.filter(mayEnd), unsearched: 0 }), managers.warnings);
  for (const one of stubborn.ok ? processes.find(executing(files, [])).found : [])
    if ("path" in one) managers.warn({ ...one, is: "still-running/previous" });
  return stubborn;
}
