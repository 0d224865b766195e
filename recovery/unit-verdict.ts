/** What the last look says of a goal. It alone decides whether a command may exit 0. */

import type { Problem } from "../src/base/result.js";
import { namesOf } from "../src/base/units.js";
import type { History } from "./unit-history.js";
import { isUp, relativesOf, type SeenUnit, type Snapshot } from "./unit-snapshot.js";
import { type Aim, type Goal, isNotifiers, isStarting, isStopping } from "./units.js";

/** An obstacle makes an exit of 0 untrue. */
export type Finish = { readonly obstacles: readonly Problem[]; readonly warnings: readonly Problem[] };

type Judged = {
  readonly aim: Aim;
  readonly now: SeenUnit;
  readonly goal: Goal;
  readonly snapshot: Snapshot;
  readonly history: History;
};
type Shortfall = { readonly problem: Problem; readonly isObstacle: boolean };

const obstacle = (problem: Problem): Shortfall[] => [{ problem, isObstacle: true }];
const warning = (problem: Problem): Shortfall[] => [{ problem, isObstacle: false }];

/**
 * `systemctl stop` succeeds even when ExecStop failed or the unit had to be killed. A job that SIGTERM ends is `failed` too, but
 * that is a stop that worked, and a unit that keeps failing to start carries the result of its last start.
 */
function troubleInStop({ now, history }: Judged): string | null {
  const stop = history.last("stop", now);
  if (stop === undefined || !isUp(stop.before) || now.activeState !== "failed") return null;
  if (now.result === "timeout" && stop.before.result !== "timeout" && stop.act.tookMs >= now.stopTimeoutMs)
    return "did not stop within its timeout";
  return now.failedStopCommand === undefined ? null : `failed in its ${now.failedStopCommand}=`;
}

/** `isFinal` says that nothing more will be stopped. */
function ofStop(one: Judged, isFinal: boolean): Shortfall[] {
  const { aim, now, history } = one;
  const { moment, records } = history;
  const unit = now.name;
  if (!isStopping(aim.want) || aim.want === "asked") return [];
  if (!history.hasSurvived(now) && !(isFinal && aim.want === "down" && isUp(now))) {
    const trouble = moment === "before-move" ? troubleInStop(one) : null;
    // It is down all the same, and an upgrade may be the very thing that mends it.
    return trouble === null ? [] : (records.isInstall ? warning : obstacle)({ is: "stop-failed/unit", unit, trouble });
  }
  if (moment === "retired" && records.ifRunning !== "end" && records.ifRunning !== "end-at-seal")
    return warning({ is: "still-running/unit", unit, manager: records.manager });
  const cause = history.last("stop", now)?.act.failure;
  const trouble = `is still ${now.activeState} after its stop`;
  return obstacle(cause ? { is: "stop-failed", cause } : { is: "stop-failed/unit", unit, trouble });
}

/** A job is done when it has not failed. Anything else must be up, and in the run that was started. */
function whyNotUp({ now, snapshot, history }: Judged): string | null {
  const failure = history.last("start", now)?.act.failure ?? null;
  if (now.hasJob && !history.waitsFor(snapshot.values())) return null;
  if (now.activeState === "active" || now.activeState === "reloading") {
    const earlier = history.last("stay-up", now)?.before ?? now;
    return earlier.invocation === now.invocation ? null : "keeps being restarted";
  }
  const isSuccessor = history.moment === "sealed" && history.records.successorOf(now) !== undefined;
  const isJob = now.isOneshot || (!isSuccessor && now.related.TriggeredBy.length > 0);
  if (isJob && now.activeState === "inactive" && failure === null) return null;
  return now.conditionFailed
    ? "was not started, because one of its conditions is false"
    : `${now.activeState === "failed" ? "has" : "is"} ${now.activeState} after its start`;
}

function ofStart(one: Judged): Shortfall[] {
  const { aim, now, snapshot, history } = one;
  const trouble = isStarting(aim.want) ? whyNotUp(one) : null;
  if (trouble === null) return [];
  const [unit, cause] = [now.name, history.last("start", now)?.act.failure];
  const { records, moment } = history;
  // Nobody has said that the replacement's program suits a host.
  const isHost = aim.role === "host";
  if (moment === "sealed" && !aim.follows && !isHost) {
    // Of this, systemd says only that the job has failed.
    const job = relativesOf(snapshot, now, "Triggers").find(({ loadState }) => loadState !== "loaded");
    if (job !== undefined)
      return obstacle({
        is: "successor-failed/unit",
        unit,
        trouble: `starts ${job.name}, which does not load (${job.loadState})`,
      });
    return obstacle(cause ? { is: "successor-failed", unit, cause } : { is: "successor-failed/unit", unit, trouble });
  }
  // Somebody has removed or masked it since, or it was failing before.
  const isOwed =
    !isHost && records.stoppedAs(now)?.wasWell === true && !["not-found", "masked"].includes(now.loadState);
  return (isOwed ? obstacle : warning)(
    cause ? { is: "start-failed", cause } : { is: "start-failed/unit", unit, manager: records.manager, trouble },
  );
}

/** systemd has no stop that leaves out `OnFailure=` and `OnSuccess=`. Ask at each look, since a reset or a start hides which it was. */
export function hooksSetOff(earlier: Snapshot, snapshot: Snapshot, goal: Goal): Problem[] {
  return [...snapshot.values()].flatMap((now) => {
    const [before, aim] = [earlier.get(now.name), goal.get(now.name)];
    if (
      before === undefined ||
      aim === undefined ||
      !isUp(before) ||
      isUp(now) ||
      !(aim.follows || isStopping(aim.want))
    )
      return [];
    const hook = now.activeState === "failed" ? "OnFailure" : "OnSuccess";
    return before.related[hook].map((started): Problem => ({ is: "stop-triggered", unit: now.name, hook, started }));
  });
}

/** What a start set off, beyond what was asked for. */
function sideEffects({ aim, now, goal, history }: Judged): Shortfall[] {
  const { records, moment } = history;
  const unit = now.name;
  const wasRestarted =
    moment !== "sealed" && history.stage === "up" && history.last("start", now) !== undefined && isUp(now);
  const refires = wasRestarted && records.stoppedAs(now)?.onStart === "fires";
  const repeated = now.related.Triggers.filter(
    (job) => refires || history.all("run-job").some(({ units }) => namesOf(units).includes(job)),
  );
  const wanting =
    moment === "sealed" && isNotifiers(aim) && now.loadState === "loaded"
      ? [...now.related.WantedBy, ...now.related.RequiredBy]
      : [];
  return [
    ...repeated.flatMap((job) => warning({ is: "job-repeated", unit, job, countsFrom: refires ? "boot" : "job" })),
    ...wanting
      .filter((name) => records.successors.has(name) && isStarting(goal.get(name)?.want ?? "left"))
      .flatMap((successor) => warning({ is: "still-needed/successor", unit, successor })),
  ];
}

/** Units that are left running, or left down, on purpose. */
function ofLeft({ aim, now, goal, snapshot, history }: Judged): Shortfall[] {
  const { records, moment } = history;
  const { name: unit, fileState, fragment, source } = now;
  const { manager } = records;
  if (moment === "before-move" || moment === "before-seal" || moment === "before-restore") return [];
  if (isUp(now) && aim.spared === "caller" && moment !== "retired")
    return warning({ is: "still-running/caller", unit, manager });
  // Under `end-at-seal` its turn is still to come.
  const isDue = aim.role === "generated" && moment === "retired" && records.ifRunning !== "end-at-seal";
  if (isUp(now) && (aim.spared !== undefined || isDue)) return warning({ is: "still-running/unit", unit, manager });
  // The search for references has said that an init script takes over, in a preview too.
  if (moment === "retired" && records.isTakenOver(now) && (isUp(now) || !source.includes("/init.d/")))
    return warning({ is: "unit-takes-over", path: source || fragment, unit, manager, fileState, running: isUp(now) });
  // Any other unit that a successor starts may have been there before, and may serve others.
  const jobs = aim.role === "successor, new" ? relativesOf(snapshot, now, "Triggers") : [];
  return jobs
    .filter((job) => isUp(job) && !goal.has(job.name))
    .flatMap((job) => warning({ is: "still-running/job", unit: job.name, manager, successor: unit }));
}

/** A replacement's file has the name of an old unit. That fails a restore if anything which ran has to stay down for it. */
function ofHidden(goal: Goal, { records }: History): Shortfall[] {
  const aims = [...goal.values()];
  const hidden = aims.filter(({ role }) => role === "hidden").map(({ unit }) => unit);
  const fileOf = ({ fileState, source, fragment }: SeenUnit): string =>
    (fileState === "generated" && source) || fragment;
  const paths = [...new Set(hidden.map(fileOf))];
  const waiting = namesOf(
    aims
      .filter(
        ({ unit, want }) =>
          !isStarting(want) && (want !== "left" || !isUp(unit)) && records.stoppedAs(unit) !== undefined,
      )
      .map(({ unit }) => unit),
  );
  return hidden.map((unit) => ({
    problem: {
      is: "unit-takes-over/hiding",
      unit: unit.name,
      manager: records.manager,
      path: fileOf(unit),
      paths,
      waiting,
    },
    isObstacle: waiting.length > 0,
  }));
}

/** With `failed-stops`, only what no further stop can mend. With `stops`, nothing has been started yet. */
export function judge(
  goal: Goal,
  snapshot: Snapshot,
  history: History,
  what: "failed-stops" | "stops" | "all",
): Finish {
  const shortfalls = [...goal.values()].flatMap((aim) => {
    const now = snapshot.get(aim.unit.name);
    if (now === undefined) return [];
    const one = { aim, now, goal, snapshot, history };
    return [
      ...ofStop(one, what !== "failed-stops"),
      ...(what === "all" ? [...ofStart(one), ...sideEffects(one), ...ofLeft(one)] : []),
    ];
  });
  const all = what === "all" ? [...ofHidden(goal, history), ...shortfalls] : shortfalls;
  const those = (isObstacle: boolean): Problem[] =>
    all.filter((one) => one.isObstacle === isObstacle).map(({ problem }) => problem);
  return { obstacles: those(true), warnings: those(false) };
}
