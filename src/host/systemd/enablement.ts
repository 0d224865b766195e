/**
 * Enabling and disabling. With `--root`, systemctl works on the files itself, so it is the same for an image, a user
 * who is not logged in, and a running system, and it needs no manager to answer.
 */

import { realpathSync } from "node:fs";
import { QUERY_DEADLINE_MS } from "../../base/limits.js";
import { isEnablingDirectory, type UnitName } from "../../base/names.js";
import { ancestorsOf, isInside, join, type RootedPath, rooted } from "../../base/path.js";
import { err, fail, OK, type Outcome, ok, type Result } from "../../base/result.js";
import type { Predecessor } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { runBeside } from "../background.js";
import { type Exited, firstExecutable } from "../child.js";
import type { Setting } from "./managers.js";
import { isRunningRoot } from "./presence.js";
import { commandLine, howItFailed } from "./systemctl.js";

export type Installed = Pick<Predecessor, "audience" | "home"> & { readonly name: UnitName };

/** What `systemctl is-enabled` prints, or `absent`. */
export type FileState = string;

const SHARED_USER_UNITS = ["/etc/systemd/user", "/usr/local/lib/systemd/user", "/usr/lib/systemd/user"];

function linkDirectoryOf({ audience, home }: Omit<Installed, "name">): RootedPath {
  if (home !== null) return rooted(`${home}/.config/systemd/user`);
  return rooted(audience === "system" ? "/etc/systemd/system" : "/etc/systemd/user");
}

function enablingDirectories(root: Root, directory: RootedPath): RootedPath[] {
  const names = root.withParent(directory, (parent, name) => parent.list(name));
  return ((names.ok && names.value) || []).filter(isEnablingDirectory).map((name) => join(directory, name));
}

/** Every directory in which systemctl may have made or removed a link or a directory. It syncs none of them. */
export function linkDirectories(root: Root, units: readonly Installed[]): RootedPath[] {
  const all = units.flatMap((unit) => {
    const directory = linkDirectoryOf(unit);
    return [...enablingDirectories(root, directory), directory, ...ancestorsOf(directory).slice(0, unit.home ? 3 : 1)];
  });
  return [...new Set(all)].flatMap((path) => {
    const opened = root.openDirectory(path);
    using directory = opened.ok ? opened.value : null;
    return directory === null ? [] : [directory.path];
  });
}

/** What the root's paths begin with, seen from outside. */
function prefixOf({ root, rootPath }: Setting): string {
  return isRunningRoot(root) ? "" : realpathSync.native(rootPath);
}

/** In a home, everything is done as its user, so that nothing there can steer root. */
function runAsUser(setting: Setting, uid: number, home: RootedPath, argv: readonly string[]): Result<Exited, string> {
  const prefix = prefixOf(setting);
  const directory = linkDirectoryOf({ audience: uid, home });
  const stat = setting.root.follow(home);
  const environment: Record<string, string> = { HOME: prefix + home, XDG_RUNTIME_DIR: `${prefix}/run/user/${uid}` };
  if (prefix !== "") {
    // systemctl has no --root for one user, so it is shown the image's directories from outside.
    const paths = [directory, `${home}/.local/share/systemd/user`, ...SHARED_USER_UNITS];
    environment.SYSTEMD_UNIT_PATH = paths.map((path) => prefix + path).join(":");
    const way = [directory, ...ancestorsOf(directory), ...enablingDirectories(setting.root, directory)];
    const isLink = (path: RootedPath): boolean => {
      const followed = setting.root.follow(path);
      return !followed.ok || followed.value.hops.length > 1;
    };
    if (way.some(isLink)) return err(`was not tried: a link on the way to ${directory} could lead out of the root`);
  }
  const user = { uid, gid: (stat.ok ? stat.value.end?.gid : undefined) ?? uid };
  return runBeside(setting.addon, argv, { deadlineMs: QUERY_DEADLINE_MS, user, environment });
}

function systemctl(setting: Setting, verb: string, { name, audience, home }: Installed): Result<Exited, string> {
  if (typeof audience === "number" && home !== null)
    return runAsUser(setting, audience, home, commandLine(["--user", "--root=/", verb], [name]));
  const scope = audience === "system" ? "--system" : "--global";
  // Otherwise an init script of the same name would be enabled or disabled along with it.
  const options = { deadlineMs: QUERY_DEADLINE_MS, environment: { SYSTEMCTL_SKIP_SYSV: "1" } };
  return runBeside(setting.addon, commandLine([scope, `--root=${setting.rootPath}`, verb], [name]), options);
}

function failure(verb: string, { name, audience }: Installed, ran: Result<Exited, string>): Outcome<never> {
  const manager = typeof audience === "number" ? audience : "system";
  return fail({ is: "systemd-failed", manager, request: [verb, name], how: howItFailed(ran) });
}

/** Links that were made from outside an image lead to where it is now, not to where its files will be. */
function turnLinksInward(setting: Setting, unit: Installed): Outcome<void> {
  const { audience, home } = unit;
  const prefix = prefixOf(setting);
  if (prefix === "" || home === null || typeof audience !== "number") return OK;
  const top = linkDirectoryOf(unit);
  for (const path of [top, ...enablingDirectories(setting.root, top)]) {
    const opened = setting.root.openDirectory(path);
    if (!opened.ok) return opened;
    using directory = opened.value;
    const names = directory?.list() ?? ok([]);
    if (!names.ok) return names;
    for (const name of names.value) {
      const target = directory?.linkTarget(name);
      if (!target?.ok || target.value === null || !isInside(target.value, prefix)) continue;
      const ln = firstExecutable("/usr/bin/ln") ?? "/bin/ln";
      const argv = [ln, "-sfn", "--", target.value.slice(prefix.length), prefix + join(path, name)];
      const ran = runAsUser(setting, audience, home, argv);
      if (!ran.ok || ran.value.status !== 0) return failure("enable", unit, ran);
    }
  }
  return OK;
}

export function fileStateOf(setting: Setting, unit: Installed): Outcome<FileState> {
  const ran = systemctl(setting, "is-enabled", unit);
  const state = ran.ok ? ran.value.stdout.toString("utf8").trim() : "";
  // Before version 253, a missing unit is an error.
  if (state === "not-found" || (ran.ok && state === "" && ran.value.stderr.endsWith("No such file or directory")))
    return ok("absent");
  return state === "" ? failure("look up", unit, ran) : ok(state);
}

export function setEnabled(setting: Setting, unit: Installed, enabled: boolean): Outcome<void> {
  const verb = enabled ? "enable" : "disable";
  const ran = systemctl(setting, verb, unit);
  if (!ran.ok || ran.value.status !== 0) return failure(verb, unit, ran);
  return enabled ? turnLinksInward(setting, unit) : OK;
}
