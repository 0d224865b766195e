/** After an upgrade: the processes that still execute a file which the install has replaced, since no restart reached them. */

import { nameOf, type RootedPath } from "../base/path.js";
import { firstOf, OK, type Outcome } from "../base/result.js";
import type { ActiveUnits } from "../base/units.js";
import { type FoundProcess, mayEnd, type Processes, type Sought } from "../os/processes/processes.js";
import type { Managers } from "./managers.js";
import { stillRunning } from "./survivors.js";

/** `programs` are those of the `files` that a restarted successor runs, and that a target shows to be the product's alone. */
export type Replaced = { readonly files: readonly RootedPath[]; readonly programs: readonly RootedPath[] };

/** What these start is nobody's daemon, and does not take them down with it. */
const STARTERS = /^(?:cron|crond|cronie|atd|rc-local)\.service$/;

function executing(paths: readonly RootedPath[], only: (one: FoundProcess) => boolean): Sought {
  return { parked: paths.map((path) => ({ path })), claim: null, proven: [], covered: [], stopped: [], only };
}

/** Its program and arguments, however the way to the program was spelt. */
function callOf(one: FoundProcess): string {
  const at = "path" in one ? one.command.indexOf(nameOf(one.path)) : -1;
  return at < 0 ? one.command : one.command.slice(at).replace(/^\S*\//, "");
}

/** A copy is called as the successor now is, and belongs to no service. */
function endCopies(
  managers: Managers,
  processes: Processes,
  activeUnits: ActiveUnits,
  { programs }: Replaced,
): Outcome<void> {
  const calls = new Set(processes.find(executing(programs, ({ isOlder }) => !isOlder)).found.map(callOf));
  if (calls.size === 0) return OK;
  const services = managers.live.own.show(
    activeUnits.active.filter((name) => name.endsWith(".service") && !STARTERS.test(name)),
  );
  if (!services.ok) return services;
  const copies = executing(programs, (one) => one.isOlder && calls.has(callOf(one)));
  const { found, ended } = processes.end({ ...copies, covered: services.value });
  for (const { pid, command } of ended) managers.warnings.note({ is: "process-ended/previous", pid, command });
  return firstOf(stillRunning({ found: found.filter(mayEnd), unsearched: 0 }), managers.warnings);
}

/**
 * Ends each second copy of a successor, unless `activeUnits` is null. Any other is only reported: it may be a tool in somebody's
 * hands, or a session that its unit's `KillMode=` is there to spare.
 */
export function endPreviousVersion(
  managers: Managers,
  activeUnits: ActiveUnits | null,
  replaced: Replaced,
): Outcome<void> {
  const { processes } = managers.live;
  const previous = executing(replaced.files, ({ isOlder }) => isOlder);
  if (processes === null || processes.find(previous).found.length === 0) return OK;
  const ended = activeUnits === null ? OK : endCopies(managers, processes, activeUnits, replaced);
  for (const one of ended.ok ? processes.find(previous).found : [])
    if ("path" in one) managers.warn({ ...one, is: "still-running/previous" });
  return ended;
}
