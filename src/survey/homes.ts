/**
 * What `~/` and `~USER/` stand for. A home is its user's to arrange, so nothing in one is trusted:
 * it may not lead a move to where that user has no say, nor, under `~/`, hold up anyone else's.
 */

import { coveredBy, isInside, parsePath, type RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, type Warnings } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Root } from "../disk/root.js";
import { isPath, splitHomePath, type TargetPath } from "../plan/target.js";
import { accountsIn } from "../units/accounts.js";
import { isSystemDirectory } from "./shared-directories.js";

export type Home = {
  readonly user: string;
  readonly uid: number;
  /** Resolved, unless it is `closed`. */
  readonly path: RootedPath;
  /** Only an `own` home is what `~` means. A `foreign` one is not its user's, and a `system` one is everybody's. */
  readonly is: "own" | "foreign" | "system" | { readonly closed: Problem };
};

/** One path that a target stands for. */
export type Match = {
  readonly path: RootedPath;
  /** Set if a `~` led here. */
  readonly home: Home | null;
  /** Nobody named this home, so trouble in it is only a warning. */
  readonly optional: boolean;
};

export function outright(path: RootedPath): Match {
  return { path, home: null, optional: false };
}

/** The two targets that stand for a path in a home. */
export function homeSpellings({ user, path: home }: Home, path: RootedPath): string[] {
  return ["", user].map((name) => `~${name}${path.slice(home.length)}`);
}

/**
 * The walk lets a user's own link lead only to that user's directories. But a user can also rename
 * a link of root's that lies in the home, and go on below a directory of theirs into one that is not.
 */
export function checkWithin(home: Home, directory: Directory, path: RootedPath): Outcome<void> {
  if (home.uid === 0 || directory.path === home.path || isInside(directory.path, home.path)) return OK;
  const stat = directory.describe();
  if (!stat.ok) return stat;
  return stat.value.uid === home.uid
    ? OK
    : fail({ is: "unsafe-path/home", path, user: home.user, leadsTo: directory.path });
}

/** Null if there is no such directory. */
function visit(root: Root, user: string, uid: number, given: RootedPath): Home | null {
  const closed = (problem: Problem): Home => ({
    user,
    uid,
    path: given,
    is: isSystemDirectory(given) ? "system" : { closed: problem },
  });
  const opened = root.openDirectory(given);
  if (!opened.ok) return closed(opened.error);
  using directory = opened.value;
  if (directory === null) return null;
  const stat = directory.describe();
  if (!stat.ok) return closed(stat.error);
  const { path } = directory;
  return {
    user,
    uid,
    path,
    is: [given, path].some(isSystemDirectory) ? "system" : stat.value.uid === uid ? "own" : "foreign",
  };
}

/** Accounts can share a home, as root and operator do. It is its owner's. */
function oneForEachPath(homes: readonly Home[]): Home[] {
  const byPath = new Map<RootedPath, Home>();
  for (const home of homes) if (byPath.get(home.path)?.is !== "own") byPath.set(home.path, home);
  return [...byPath.values()];
}

export class Homes {
  #homes: Home[] | undefined;
  /** The resolved directories that an optional match may lie in. */
  readonly #entered = new Map<RootedPath, Home>();

  constructor(
    private readonly root: Root,
    private readonly warnings: Warnings,
    private readonly spoilt: ReadonlyMap<RootedPath, Problem> = new Map(),
  ) {}

  #ofAccounts(): Outcome<Home[]> {
    if (this.#homes !== undefined) return ok(this.#homes);
    const accounts = accountsIn(this.root);
    if (!accounts.ok) return accounts;
    this.#homes = accounts.value.flatMap(({ name, uid, home }) => (home && visit(this.root, name, uid, home)) ?? []);
    return ok(this.#homes);
  }

  /** Every directory that exists and is some account's home, whoever owns it. */
  all(): Outcome<Home[]> {
    const homes = this.#ofAccounts();
    return homes.ok ? ok(oneForEachPath(homes.value)) : homes;
  }

  /** Call it before anything is taken from `directory` that nobody asked for by name. */
  enter(home: Home, directory: Directory, path: RootedPath): Outcome<void> {
    const earlier = this.spoilt.get(home.path);
    if (earlier !== undefined) return fail(earlier);
    const within = checkWithin(home, directory, path);
    if (within.ok) this.#entered.set(directory.path, home);
    return within;
  }

  /** The home to leave out next time, after a failure at `path`. */
  blame(path: RootedPath): Home | undefined {
    const directory = coveredBy(this.#entered, path);
    return directory === undefined ? undefined : this.#entered.get(directory);
  }

  /** Null if this home has no part in it. */
  #vet(home: Home, match: Match): Outcome<Match | null> {
    if (home.is === "system") return ok(null);
    if (typeof home.is !== "string") return fail(home.is.closed);
    const leftOut = this.#reasonToLeaveOut(home, match);
    const present = this.root.withParent(match.path, (parent, name): Outcome<unknown> => {
      const enters = match.optional && leftOut === undefined;
      const within = enters ? this.enter(home, parent, match.path) : checkWithin(home, parent, match.path);
      return within.ok ? parent.stat(name) : within;
    });
    if (!present.ok) return present;
    if (leftOut === undefined) return ok(match);
    return present.value === null ? ok(null) : fail(leftOut);
  }

  #reasonToLeaveOut({ is, path, user }: Home, { optional }: Match): Problem | undefined {
    if (is === "foreign") return { is: "unsafe-path/foreign-home", path, user };
    return optional ? this.spoilt.get(path) : undefined;
  }

  /** An absolute path gives itself. Any other gives one match for each home, whether or not anything is there. */
  expand(path: TargetPath): Outcome<Match[]> {
    if (isPath(path)) return ok([outright(path)]);
    const { user, inside } = splitHomePath(path);
    const { domain } = this.root;
    if (domain.home !== null && ![domain.user, ""].includes(user))
      return fail({ is: "protected-path/foreign", path, user: domain.user });
    const homes = user === "" ? this.all() : this.#ofAccounts();
    if (!homes.ok) return homes;
    const matches: Match[] = [];
    for (const home of user === "" ? homes.value : homes.value.filter((one) => one.user === user).slice(0, 1)) {
      const whole = parsePath(home.path + inside);
      const match = { path: whole.ok ? whole.value : home.path, home, optional: user === "" && domain.home === null };
      const vetted = this.excuse(match, whole.ok ? this.#vet(home, match) : fail({ is: "limit-exceeded/path", path }));
      if (!vetted.ok) return vetted;
      if (vetted.value !== null) matches.push(vetted.value);
    }
    return ok(matches);
  }

  /** The failure of an optional match becomes a warning, and gives null. */
  excuse<T>({ path, optional }: Pick<Match, "path"> & Partial<Match>, outcome: Outcome<T>): Outcome<T | null> {
    if (outcome.ok || !optional) return outcome;
    this.warnings.warn({ is: "home-skipped", path, cause: outcome.error });
    return ok(null);
  }
}
