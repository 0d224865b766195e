/**
 * Enabling and disabling. With `--root`, systemctl works on the files itself, so it is the same for an image, a user
 * who is not logged in, and a running system, and it needs no manager to answer.
 */

import { realpathSync } from "node:fs";
import { QUERY_DEADLINE_MS } from "../../base/limits.js";
import { ancestorsOf, isInside, parentOf, type RootedPath } from "../../base/path.js";
import { err, fail, OK, type Outcome, ok, type Result, tryEach } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { runBeside } from "../background.js";
import { type Exited, firstExecutable } from "../child.js";
import type { Setting } from "./managers.js";
import { isRunningRoot } from "./presence.js";
import { commandLine, howItFailed } from "./systemctl.js";
import { enablingDirectories, type Installed, linkDirectoryOf, linksBeside, type UnitLink } from "./unit-links.js";

/** What `systemctl is-enabled` prints, or `absent`. */
export type FileState = string;

const SHARED_USER_UNITS = ["/etc/systemd/user", "/usr/local/lib/systemd/user", "/usr/lib/systemd/user"];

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

/** Runs one of the core utilities, with the rights that systemctl had. */
function tidy(setting: Setting, verb: string, unit: Installed, [name, ...args]: readonly string[]): Outcome<void> {
  const { audience, home } = unit;
  const argv = [firstExecutable(`/usr/bin/${name}`) ?? `/bin/${name}`, ...args];
  const ran =
    typeof audience === "number" && home !== null
      ? runAsUser(setting, audience, home, argv)
      : runBeside(setting.addon, argv, { deadlineMs: QUERY_DEADLINE_MS });
  return ran.ok && ran.value.status === 0 ? OK : failure(verb, unit, ran);
}

/** Links that were made from outside an image lead to where it is now, not to where its files will be. */
function turnLinksInward(setting: Setting, unit: Installed): Outcome<void> {
  const prefix = prefixOf(setting);
  if (prefix === "" || unit.home === null) return OK;
  const links = linksBeside(setting.root, unit);
  if (!links.ok) return links;
  return tryEach(
    links.value.filter(({ target }) => isInside(target, prefix)),
    ({ path, target }) =>
      tidy(setting, "enable", unit, ["ln", "-sfn", "--", target.slice(prefix.length), prefix + path]),
  );
}

/** It keeps its time, by which a later step tells whether it was there before the retirement. */
function makeAgain(setting: Setting, unit: Installed, { path, target, madeAt }: UnitLink): Outcome<void> {
  const prefix = prefixOf(setting);
  const commands = [
    ["mkdir", "-p", "-m", "755", "--", prefix + parentOf(path)],
    ["ln", "-sT", "--", target, prefix + path],
    ["touch", "-h", "-d", `@${madeAt / 1000}`, "--", prefix + path],
  ];
  return tryEach(commands, (command) => tidy(setting, "disable", unit, command));
}

export function fileStateOf(setting: Setting, unit: Installed): Outcome<FileState> {
  const ran = systemctl(setting, "is-enabled", unit);
  const state = ran.ok ? ran.value.stdout.toString("utf8").trim() : "";
  // Before version 253, a missing unit is an error.
  if (state === "not-found" || (ran.ok && state === "" && ran.value.stderr.endsWith("No such file or directory")))
    return ok("absent");
  return state === "" ? failure("look up", unit, ran) : ok(state);
}

function change(setting: Setting, verb: string, unit: Installed): Outcome<void> {
  const ran = systemctl(setting, verb, unit);
  return ran.ok && ran.value.status === 0 ? OK : failure(verb, unit, ran);
}

/**
 * `systemctl disable` also deletes the link by which a unit is installed, and the links of the units that `Also=` names.
 * Those for which `stays` holds are made again.
 */
export function disable(setting: Setting, unit: Installed, stays: (link: UnitLink) => boolean): Outcome<void> {
  const before = linksBeside(setting.root, unit);
  if (!before.ok) return before;
  const disabled = change(setting, "disable", unit);
  const after = linksBeside(setting.root, unit);
  if (!after.ok) return after;
  const left = new Set(after.value.map(({ path }) => path));
  const lost = before.value.filter((link) => !left.has(link.path) && stays(link));
  const mended = tryEach(lost, (link) => makeAgain(setting, unit, link));
  return mended.ok ? disabled : mended;
}

export function enable(setting: Setting, unit: Installed): Outcome<void> {
  const set = change(setting, "enable", unit);
  return set.ok ? turnLinksInward(setting, unit) : set;
}
