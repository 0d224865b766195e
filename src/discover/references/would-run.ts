/** Whether a cron entry or a hook is in force, which is the state that its successor inherits. */
import { nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { err, type Outcome, ok } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { isCrontab } from "./crontab.js";
import { type Hook, jobsOf, readHook } from "./hooks.js";
import { type Machine, machineOf } from "./machine.js";
import { PLACES } from "./places.js";
import { spotsOf } from "./spots.js";

const EXECUTABLE = 0o111;
const WRITABLE_BY_OTHERS = 0o022;
const SWITCHED_OFF = /^(?:Hidden\s*=\s*true|X-GNOME-Autostart-enabled\s*=\s*false|disable\s*=\s*yes)\b/im;

function isInForce(machine: Machine, hook: Hook, mode: number): boolean {
  const { syntax } = hook.place;
  if (syntax === "program") return (mode & EXECUTABLE) !== 0;
  if (syntax === "script") return true;
  if (isCrontab(syntax) ? syntax === "crontab" && mode & WRITABLE_BY_OTHERS : SWITCHED_OFF.test(hook.text))
    return false;
  for (const { acts } of jobsOf(machine, { ...hook, target: null }, () => true)) if (acts.length > 0) return true;
  return false;
}

function runs(machine: Machine, path: RootedPath): boolean {
  const { reader, resolver } = machine;
  const stat = reader.stat(resolver.trail(path).hops.at(-1) ?? path);
  if (stat?.type !== "file") return false;
  const name = nameOf(path);
  const spot = PLACES.flatMap((place) => spotsOf(machine, place)).find(({ path: at, isDirectory }) =>
    isDirectory ? resolver.trail(at).hops.at(-1) === parentOf(path) : resolver.trail(at).hops.includes(path),
  );
  if (spot === undefined) return (stat.mode & EXECUTABLE) !== 0;
  const hook = reader.at(path, (directory) => readHook(machine, spot, directory, name));
  return hook !== null && isInForce(machine, hook, stat.mode);
}

/** `path` is resolved. Outside every known place, a file would run if it is executable. */
export function wouldRun(root: Root, path: RootedPath): Outcome<boolean> {
  const machine = machineOf(root);
  const answer = runs(machine, path);
  const gap = machine.reader.gaps.find(({ is }) => is !== "closed");
  return gap === undefined ? ok(answer) : err(gap.problem);
}
