/** Where systemd looks for units. */

import { textOf } from "../../base/bytes.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { isUnitDirectory } from "../../base/names.js";
import { parsePath, ROOT, type RootedPath, rooted } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import type { Audience } from "../../base/units.js";
import type { Root } from "../../disk/root.js";

const paths = (...texts: string[]): RootedPath[] => texts.map(rooted);

/** The only places from which a unit *name* takes a file. */
export const ADMIN_DIRECTORIES = paths("/etc/systemd/system", "/usr/local/lib/systemd/system");

/** The directories that one kind of manager reads, each list in order of precedence. */
export type Scope = {
  readonly audience: Audience;
  /** Where units are enabled. */
  readonly admin: readonly RootedPath[];
  /** Gone at the next boot: read, but nothing is parked there. */
  readonly runtime: readonly RootedPath[];
  readonly vendor: readonly RootedPath[];
};

export const SYSTEM: Scope = {
  audience: "system",
  admin: ADMIN_DIRECTORIES,
  runtime: paths("/run/systemd/system"),
  vendor: paths("/usr/lib/systemd/system", "/lib/systemd/system"),
};

export const ALL_USERS: Scope = {
  audience: "users",
  admin: paths(
    "/etc/systemd/user",
    "/etc/xdg/systemd/user",
    "/usr/local/share/systemd/user",
    "/usr/local/lib/systemd/user",
  ),
  runtime: paths("/run/systemd/user"),
  vendor: paths("/usr/share/systemd/user", "/usr/lib/systemd/user", "/lib/systemd/user"),
};

const IN_HOME = /^(.*)\/\.(?:config|local\/share)\/systemd\/user$/;

export function directoriesOf({ admin, runtime, vendor }: Scope): RootedPath[] {
  return [...admin, ...runtime, ...vendor];
}

/** One user's own directories. The shared ones are read too, but no link of this user's is in them. */
function userScope(uid: number, admin: readonly RootedPath[]): Scope {
  return { audience: uid, admin, runtime: directoriesOf(ALL_USERS), vendor: [] };
}

export function homeScope(uid: number, home: string): Scope {
  const parsed = [`${home}/.config/systemd/user`, `${home}/.local/share/systemd/user`].map(parsePath);
  const admin = parsed.flatMap((path) => (path.ok ? [path.value] : []));
  return userScope(uid, admin);
}

function ownerOf(root: Root, path: RootedPath): Outcome<number> {
  const opened = root.openDirectory(path);
  if (!opened.ok) return opened;
  using directory = opened.value;
  const stat = directory?.describe() ?? ok({ uid: 0 });
  return stat.ok ? ok(stat.value.uid) : stat;
}

/** The scope of a unit directory, known by the route given or the resolved one. Null for any other directory. */
export function scopeOf(root: Root, given: RootedPath, resolved: RootedPath): Outcome<Scope | null> {
  const routes = [given, resolved].filter(isUnitDirectory);
  if (routes.length === 0) return ok(null);
  const shared = [SYSTEM, ALL_USERS].find((scope) => routes.some((route) => directoriesOf(scope).includes(route)));
  if (shared !== undefined) return ok(shared);
  if (!routes.some((route) => route.endsWith("/user"))) return ok(null);
  const home = routes.map((route) => IN_HOME.exec(route)?.[1]).find((match) => match !== undefined);
  const uid = ownerOf(root, home === undefined ? resolved : home === "" ? ROOT : rooted(home));
  if (!uid.ok) return uid;
  return ok(home === undefined ? userScope(uid.value, [resolved]) : homeScope(uid.value, home));
}

export type Home = { readonly uid: number; readonly path: RootedPath };

/** The home directories in the root's /etc/passwd. */
export function homesIn(root: Root): Outcome<Home[]> {
  const passwd = root.readFile(rooted("/etc/passwd"), MAX_CONFIG_BYTES);
  if (!passwd.ok) return passwd;
  const homes = new Map<RootedPath, Home>();
  for (const line of textOf(passwd.value ?? Buffer.alloc(0)).split(/\r?\n/)) {
    const fields = line.split(":");
    const path = parsePath(fields[5] ?? "");
    if (path.ok && /^\d{1,9}$/.test(fields[2] ?? ""))
      homes.set(path.value, { uid: Number(fields[2]), path: path.value });
  }
  return ok([...homes.values()]);
}
