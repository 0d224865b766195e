/** The crontabs that `--cron-lines` and `cron:COMMAND` take jobs from. */

import { isUnitName } from "../../../base/names.js";
import { parsePath, type RootedPath } from "../../../base/path.js";
import { type Outcome, ok } from "../../../base/result.js";
import { isClosed } from "../../../disk/root.js";
import { type CronLines, cronLinesOf, type JobTest, jobsOfRetired } from "../../../jobs/cron/lines.js";
import { type Machine, machineOf } from "../../../jobs/machine.js";
import { type ParkedEntry, RemovedPaths, removalOf } from "../../../jobs/removal.js";
import { isPath, splitHomePath, type TargetPath } from "../../../plan/target.js";
import type { Home, Match } from "../../../survey/homes.js";
import { targetsOf } from "../../../survey/targets.js";
import type { Changes, Surveying } from "../../survey.js";

export type Crontab = CronLines & { readonly match: Match };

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

/** The crontabs as they are once the files are parked. `retired` is null without `--cron-lines`. */
export type CronView = { readonly machine: Machine; readonly retired: JobTest | null };

export function cronViewOf(surveying: Surveying, earlier: Changes): Outcome<CronView> {
  const { root, plan, signalled } = surveying;
  const gone = goneAlready(surveying, earlier);
  if (!gone.ok) return gone;
  const removal = removalOf(earlier);
  const entries = [...removal.entries, ...gone.value];
  const removed = new RemovedPaths({ ...removal, entries, masks: plan.masks, lines: [] });
  const machine = machineOf(root, removed, signalled);
  return ok({ machine, retired: plan.cronLines ? jobsOfRetired(machine, removed) : null });
}

/** A user's crontab is like their home: it cannot hold up a retirement, and stays as it is if that home does. */
export function crontabsOf(
  { machine, retired }: CronView,
  named: JobTest | null,
  earlier: Changes,
): Outcome<Crontab[]> {
  const found = cronLinesOf(
    machine,
    [retired, named].filter((test) => test !== null),
  );
  if (!found.ok) return found;
  const kept = new Set<string | undefined>(earlier.keptHomes.map(({ user }) => user));
  return ok(
    found.value.flatMap(({ path, pick }) => {
      const user = USERS_CRONTAB.exec(path)?.[1];
      const match = { path, home: null, optional: user !== undefined && user !== machine.reader.root.domain.user };
      return kept.has(user) ? [] : [{ path, pick, match }];
    }),
  );
}
