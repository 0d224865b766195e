/** The places where things are started, which every `run` guards. One that is not there counts too. */

import type { GuardReason } from "../../../journal/guard.js";
import { type RootedPath, rooted } from "../../base/path.js";
import type { Root } from "../../disk/root.js";
import { placePathsOf } from "../../jobs/hooks/place-paths.js";
import { PLACES, type Place } from "../../jobs/hooks/places.js";
import { Reader } from "../../jobs/reader.js";
import type { Home } from "../../survey/homes.js";
import { ALL_USERS, homeScope, SYSTEM } from "../../units/directories.js";

export type GuardedPlace = { readonly path: RootedPath; readonly reason: GuardReason; readonly optional: boolean };

const RUNLEVELS = [..."0123456S"].flatMap((level) => [`/etc/rc${level}.d`, `/etc/rc.d/rc${level}.d`]).map(rooted);

/** An `at` job is gone once it has run, and would run again if it came back. */
const isLasting = ({ is }: Place): boolean => is !== "an at job";

/** Debian keeps them in cron's spool, where Red Hat has the crontabs themselves. */
export const AT_JOBS: readonly RootedPath[] = ["/var/spool/cron/atjobs", "/var/spool/cron/atspool"].map(rooted);

export function placesToGuard(root: Root, homes: readonly Home[], isLive: boolean): GuardedPlace[] {
  const [listed, { domain }] = [new Reader(root), root];
  const machine = {
    reader: { has: () => true, names: (path: RootedPath) => listed.names(path) },
    homes: homes.map(({ uid, path }) => ({ uid, home: path })),
    domain,
  };
  const hooks = PLACES.filter(isLasting).flatMap((place) =>
    placePathsOf(machine, place).map(
      ({ path, user }): GuardedPlace => ({
        path,
        reason: place.files === "shared" ? "shared" : "place",
        optional: user !== null && user.uid !== domain.manager,
      }),
    ),
  );
  const directories = (paths: readonly RootedPath[], optional: boolean): GuardedPlace[] =>
    paths.map((path) => ({ path, reason: "place", optional }));
  // What `systemctl --runtime` writes. The other runtime directories are filled by generators, and by systemd itself.
  const runtime = isLive ? [domain.runtimeUnits, rooted(`${domain.runtimeUnits}.control`)] : [];
  return [
    ...directories(
      [...(domain.home === null ? [...SYSTEM.admin, ...ALL_USERS.admin, ...RUNLEVELS] : []), ...runtime],
      false,
    ),
    ...homes.flatMap(({ uid, path }) => directories(homeScope(uid, path).admin, uid !== domain.manager)),
    ...hooks,
  ];
}
