/** The crontabs that `--cron-lines` takes jobs from. */

import { isUnitName } from "../../base/names.js";
import { parsePath, type RootedPath } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import { targetsOf } from "../../discover/plan/plan.js";
import { isPath, splitHomePath, type TargetPath } from "../../discover/plan/target.js";
import { type CronLines, cronLinesOf } from "../../discover/references/cron-lines.js";
import { departureOf, type ParkedEntry } from "../../discover/references/departure.js";
import type { Home, Match } from "../../discover/survey/homes.js";
import { isClosed } from "../../disk/root.js";
import type { Changes, Surveying } from "../survey.js";

type Crontab = CronLines & { readonly match: Match };

/** Where each user's own crontab lies, under that user's name. */
const USERS_CRONTAB = /\/(?:cron|crontabs|tabs)\/([^/]+)$/;

function pathsOf({ homes }: Surveying, what: TargetPath, kept: readonly Home[]): Outcome<RootedPath[]> {
  if (isPath(what)) return ok([what]);
  const { user, inside } = splitHomePath(what);
  const all = homes.all();
  if (!all.ok) return all;
  const meant = all.value.filter((home) => home.is === "own" && [home.user, ""].includes(user) && !kept.includes(home));
  return ok(meant.map(({ path }) => parsePath(path + inside)).flatMap((parsed) => (parsed.ok ? [parsed.value] : [])));
}

/** Targets that someone has deleted already. The jobs that ran them are the notifier's all the same. */
function goneAlready(surveying: Surveying, { keptHomes }: Changes): Outcome<ParkedEntry[]> {
  const gone: ParkedEntry[] = [];
  for (const { what, kind } of targetsOf(surveying.plan)) {
    const paths = isUnitName(what) ? ok([]) : pathsOf(surveying, what, keptHomes);
    if (!paths.ok) return paths;
    for (const path of paths.value) {
      const followed = surveying.root.follow(path);
      if (!followed.ok && !isClosed(followed.error)) return followed;
      const [at, further] = followed.ok && followed.value.end === null ? followed.value.hops : [];
      if (at !== undefined && further === undefined)
        gone.push({ path: at, type: kind === "directory" ? "directory" : "file" });
    }
  }
  return ok(gone);
}

/** A user's crontab is like their home: it cannot hold up a retirement, and stays as it is if that home does. */
export function crontabsOf(surveying: Surveying, earlier: Changes): Outcome<Crontab[]> {
  const { root, plan } = surveying;
  const gone = goneAlready(surveying, earlier);
  if (!gone.ok) return gone;
  const departure = departureOf(earlier);
  const found = cronLinesOf(root, { ...departure, entries: [...departure.entries, ...gone.value], masks: plan.masks });
  if (!found.ok) return found;
  const kept = new Set<string | undefined>(earlier.keptHomes.map(({ user }) => user));
  return ok(
    found.value.flatMap(({ path, pick }) => {
      const user = USERS_CRONTAB.exec(path)?.[1];
      const match = { path, home: null, optional: user !== undefined && user !== "root" };
      return kept.has(user) ? [] : [{ path, pick, match }];
    }),
  );
}
