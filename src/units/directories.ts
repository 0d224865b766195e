/** Where systemd looks for units, as systemd.unit(5) lists it. */

import { ownPlace } from "../base/domain.js";
import { isUnitDirectory } from "../base/names.js";
import { parsePath, ROOT, type RootedPath, rooted } from "../base/path.js";
import { type Outcome, ok } from "../base/result.js";
import type { Audience } from "../base/units.js";
import type { Root } from "../disk/root.js";
import { accountsIn } from "./accounts.js";

/** A directory whose path is too long can hold nothing, and is left out. */
const paths = (...texts: string[]): RootedPath[] =>
  texts
    .map(parsePath)
    .filter((path) => path.ok)
    .map(({ value }) => value);

const ADMIN_DIRECTORIES = paths(
  "/etc/systemd/system.control",
  "/etc/systemd/system",
  "/etc/systemd/system.attached",
  "/usr/local/lib/systemd/system",
);

/** The directories that one kind of manager reads. Generators' are left out: they only echo other files. */
export type Scope = {
  readonly audience: Audience;
  /** Set if it is one user's scope, and that user's home is known. */
  readonly home: RootedPath | null;
  /** Where units are enabled. These are the only places from which a unit *name* takes a file. */
  readonly admin: readonly RootedPath[];
  /** Gone at the next boot: read, but nothing is parked there. */
  readonly runtime: readonly RootedPath[];
  readonly vendor: readonly RootedPath[];
};

export const SYSTEM: Scope = {
  audience: "system",
  home: null,
  admin: ADMIN_DIRECTORIES,
  runtime: paths(
    "/run/systemd/system.control",
    "/run/systemd/transient",
    "/run/systemd/system",
    "/run/systemd/system.attached",
  ),
  vendor: paths("/usr/lib/systemd/system", "/lib/systemd/system"),
};

export const ALL_USERS: Scope = {
  audience: "users",
  home: null,
  admin: paths(
    "/etc/xdg/systemd/user",
    "/etc/systemd/user",
    "/usr/local/share/systemd/user",
    "/usr/local/lib/systemd/user",
  ),
  runtime: paths("/run/systemd/user"),
  vendor: paths("/usr/share/systemd/user", "/usr/lib/systemd/user", "/lib/systemd/user"),
};

const IN_HOME = /^(.*)\/\.(?:config|local\/share)\/systemd\/user(?:\.control)?$/s;

/** A directory outranks those that first pass a later test. */
const PRECEDENCE: readonly ((path: string) => boolean)[] = [
  (path) => path.endsWith(".control"),
  (path) => path.endsWith("/transient"),
  (path) => path.includes("/.config/"),
  (path) => path.startsWith("/etc/"),
  (path) => path.startsWith("/run/"),
  (path) => path.includes("/.local/"),
  (path) => path.includes("/share/"),
  () => true,
];

export function directoriesOf({ admin, runtime, vendor }: Scope): RootedPath[] {
  return [...admin, ...runtime, ...vendor];
}

/** Where one manager's generators write. */
export function generatorDirectories(audience: Audience): RootedPath[] {
  const runtime = audience === "system" ? "/run" : `/run/user/${audience}`;
  return audience === "users"
    ? []
    : paths(...["generator.early", "generator", "generator.late"].map((name) => `${runtime}/systemd/${name}`));
}

/** Where `systemctl enable` makes its links. */
export function linkDirectoryOf({ audience, home }: Pick<Scope, "audience" | "home">): RootedPath {
  if (home !== null) return rooted(`${home}/.config/systemd/user`);
  return rooted(audience === "system" ? "/etc/systemd/system" : "/etc/systemd/user");
}

export function scopeFor({ audience, home }: Pick<Scope, "audience" | "home">): Scope {
  return typeof audience === "number" && home !== null
    ? homeScope(audience, home)
    : audience === "system"
      ? SYSTEM
      : ALL_USERS;
}

/** The scope that a plain unit name means. */
export function ownScope({ domain }: Pick<Root, "domain">): Scope {
  return scopeFor(ownPlace(domain));
}

/** A unit's file is the one in the first of these that has its name. */
export function inPrecedence(
  scope: Scope,
): { readonly path: RootedPath; readonly tier: "admin" | "runtime" | "vendor" }[] {
  return (["admin", "runtime", "vendor"] as const)
    .flatMap((tier) => scope[tier].map((path) => ({ path, tier, rank: PRECEDENCE.findIndex((test) => test(path)) })))
    .sort((a, b) => a.rank - b.rank);
}

/** One user's own directories. The shared ones are read too, but no link of this user's is in them. */
function userScope(uid: number, home: RootedPath | null, admin: readonly RootedPath[]): Scope {
  return { audience: uid, home, admin, runtime: directoriesOf(ALL_USERS), vendor: [] };
}

export function homeScope(uid: number, home: RootedPath): Scope {
  const own = [".config/systemd/user.control", ".config/systemd/user", ".local/share/systemd/user"];
  return userScope(uid, home, paths(...own.map((inside) => `${home}/${inside}`)));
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
  if (routes.some((route) => route.startsWith("/run/systemd/generator"))) return ok(SYSTEM);
  if (!routes.some((route) => route.startsWith("/run/user/") || /\/user(?:\.control)?$/.test(route))) return ok(null);
  const above = routes.map((route) => IN_HOME.exec(route)?.[1]).find((match) => match !== undefined);
  const home = above === undefined ? null : above === "" ? ROOT : rooted(above);
  const uid = ownerOf(root, home ?? resolved);
  if (!uid.ok) return uid;
  return ok(home === null ? userScope(uid.value, null, [resolved]) : homeScope(uid.value, home));
}

export type AccountHome = { readonly uid: number; readonly path: RootedPath };

/** The home directories in the root's /etc/passwd, each with the first account that has it. */
export function homesIn(root: Root): Outcome<AccountHome[]> {
  const accounts = accountsIn(root);
  if (!accounts.ok) return accounts;
  const homes = new Map<RootedPath, AccountHome>();
  for (const { uid, home } of accounts.value)
    if (home !== null && !homes.has(home)) homes.set(home, { uid, path: home });
  return ok([...homes.values()]);
}
