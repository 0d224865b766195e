/** The next step from a snapshot towards a goal: stop, wait, clear, start, wait. */

import {
  DEFAULT_JOB_DEADLINE_MS,
  MAX_STOP_ROUNDS,
  QUERY_DEADLINE_MS,
  RESTORED_STAYS_UP_MS,
  SETTLE_LOOK_MS,
} from "../src/base/limits.js";
import { isTrigger } from "../src/base/names.js";
import type { History, UnitAction } from "./unit-history.js";
import { isUp, relativesOf, type SeenUnit, type Snapshot } from "./unit-snapshot.js";
import { type Finish, judge } from "./unit-verdict.js";
import { type Aim, type Goal, isStarting } from "./units.js";

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [25, 1000];

/** ExecStop and the SIGTERM after it each get the unit's timeout, and ordered units stop in turn. */
export function deadlineToStop(units: readonly SeenUnit[]): number {
  return units.reduce((sum, { stopTimeoutMs }) => sum + 2 * stopTimeoutMs, QUERY_DEADLINE_MS);
}

/** `ExecStartPre=`, the start and `ExecStartPost=` each get the unit's timeout, and what it pulls in may take systemd's default. */
export function deadlineToStart(units: readonly SeenUnit[]): number {
  return units.reduce(
    (sum, { startTimeoutMs }) => sum + 3 * startTimeoutMs,
    DEFAULT_JOB_DEADLINE_MS + QUERY_DEADLINE_MS,
  );
}

/** The units whose aims pass `test`, as they are now. */
function chosen(goal: Goal, snapshot: Snapshot, test: (aim: Aim, now: SeenUnit) => boolean): SeenUnit[] {
  return [...snapshot.values()].filter((now) => {
    const aim = goal.get(now.name);
    return aim !== undefined && test(aim, now);
  });
}

/** Whatever starts units goes before what it starts. */
function dueToStop(goal: Goal, snapshot: Snapshot, history: History): SeenUnit[] {
  const due = chosen(goal, snapshot, ({ unit, want }, now) => {
    if (!isUp(now) && !now.hasJob) return false;
    if (want === "down") return !history.hasSurvived(now);
    if (history.hasStarted || history.last("stop", now) !== undefined) return false;
    if (want === "asked") return !now.refusesStop;
    return (want === "ended" || want === "renewed") && (!isUp(unit) || unit.invocation === now.invocation);
  });
  const roundsLeft = MAX_STOP_ROUNDS - history.all("stop").length;
  if (roundsLeft <= 1) return roundsLeft === 1 ? due : [];
  const names = new Set(due.map(({ name }) => name));
  const upholders = new Set(due.flatMap(({ related }) => related.UpheldBy));
  const starters = due.filter(
    ({ name, related }) => (isTrigger(name) || upholders.has(name)) && !related.UpheldBy.some((one) => names.has(one)),
  );
  return starters.length > 0 ? starters : due;
}

/** systemd stops followers by itself, a moment later. Their `ExecStop` may need the files too. */
function followerPause(goal: Goal, snapshot: Snapshot, history: History): UnitAction | null {
  if (history.all("stop").length === 0 || history.hasStarted || history.stage !== "up") return null;
  const busy = chosen(
    goal,
    snapshot,
    ({ follows }, now) => follows === true && (now.hasJob || now.activeState === "deactivating"),
  );
  const waitedMs = history.all("await-followers").reduce((sum, { tookMs }) => sum + tookMs, 0);
  if (busy.length === 0 || waitedMs >= Math.min(deadlineToStop(busy), history.patienceMs)) return null;
  return { is: "await-followers", units: [], ms: Math.min(Math.max(FIRST_PAUSE_MS, waitedMs / 4), LONGEST_PAUSE_MS) };
}

function dueToStart(goal: Goal, snapshot: Snapshot): SeenUnit[] {
  return chosen(goal, snapshot, ({ want }, now) => isStarting(want) && (now.activeState !== "active" || now.hasJob));
}

/** Earlier starts, by the installer or of a broken version, can use up a unit's `StartLimitBurst=`. A reset gives it one more try. */
function overStartLimit(goal: Goal, snapshot: Snapshot, history: History): SeenUnit[] {
  return chosen(goal, snapshot, ({ want }, now) => {
    if (!isStarting(want) || now.result !== "start-limit-hit") return false;
    const starts = history.all("start").filter(({ units }) => units.some(({ name }) => name === now.name));
    return starts.length === 1 && starts[0]?.failure !== null;
  });
}

/** `systemctl start` succeeds for a program that exits at once. A successor is looked at now and then, so that its end shows early. */
function stayUpPause(goal: Goal, snapshot: Snapshot, history: History): UnitAction | null {
  const { records, moment } = history;
  const isSeal = moment === "sealed";
  const waitedMs = history.all("stay-up").reduce((sum, act) => sum + ("ms" in act ? act.ms : 0), 0);
  const leftMs =
    (isSeal ? records.settleMs : Math.max(RESTORED_STAYS_UP_MS, records.isInstall ? records.settleMs : 0)) - waitedMs;
  if (leftMs <= 0 || !history.waitsFor(snapshot.values())) return null;
  const units = chosen(goal, snapshot, ({ want }, now) => {
    const isDaemon = now.name.endsWith(".service") && !now.isOneshot && isUp(now);
    return isDaemon && isStarting(want) && (isSeal ? !records.runsOn(now) : history.last("start", now) !== undefined);
  });
  return units.length === 0 ? null : { is: "stay-up", units, ms: Math.min(leftMs, SETTLE_LOOK_MS) };
}

/** The actions to take before the next look, or how it has ended. Every kind of action has its bound, so it does end. */
export function next(goal: Goal, snapshot: Snapshot, history: History): readonly UnitAction[] | Finish {
  const { moment } = history;
  const failedStops = judge(goal, snapshot, history, "failed-stops");
  // Before the move, one failure means a rollback, so nothing more is stopped.
  if (moment === "before-move" && failedStops.obstacles.length > 0) return failedStops;
  const stopping = dueToStop(goal, snapshot, history);
  if (stopping.length > 0) return [{ is: "stop", units: stopping }];
  const pause = followerPause(goal, snapshot, history);
  if (pause !== null) return [pause];
  const stops = judge(goal, snapshot, history, "stops");
  if (stops.obstacles.length > 0 || moment === "before-move" || moment === "before-restore") return stops;

  const done = new Set(history.actions.map(({ is }) => is));
  const { hasStarted } = history;
  const failed = chosen(
    goal,
    snapshot,
    ({ want }, now) => now.activeState === "failed" && want !== "left" && want !== "awaited",
  );
  const starting = hasStarted ? [] : dueToStart(goal, snapshot);
  const [byHand, byOthers] = [
    starting.filter(({ starts }) => starts !== "by-others"),
    starting.filter(({ starts }) => starts === "by-others"),
  ];
  const stalled = chosen(goal, snapshot, ({ want }, now) => {
    const isBack = moment !== "sealed" && isStarting(want) && isUp(now);
    return isBack && now.timer?.elapsed === true && history.records.stoppedAs(now)?.onStart === "stalls";
  }).flatMap((timer) => relativesOf(snapshot, timer, "Triggers"));
  const actions = (
    [
      { is: "reset-failed", units: done.has("reset-failed") || hasStarted ? [] : failed },
      // A socket refuses to start once its service is running.
      { is: "start", units: byHand.filter(({ name }) => isTrigger(name)) },
      { is: "pull-in", units: byOthers },
      { is: "start", units: byHand.filter(({ name }) => !isTrigger(name)) },
      // A timer counts from its job's last run, which systemd forgot when the job lost its file.
      { is: "run-job", units: done.has("run-job") ? [] : stalled },
    ] satisfies UnitAction[]
  ).filter(({ units }) => units.length > 0);
  if (actions.length > 0) return actions;
  const limited = overStartLimit(goal, snapshot, history);
  if (limited.length > 0)
    return [
      { is: "reset-failed", units: limited },
      { is: "start", units: limited },
    ];
  // The boot's targets were planned while the links were parked.
  if (history.stage === "early-boot" && moment !== "sealed" && !done.has("replan-boot"))
    return [{ is: "replan-boot", units: [] }];
  const finish = judge(goal, snapshot, history, "all");
  const stayUp = finish.obstacles.length === 0 ? stayUpPause(goal, snapshot, history) : null;
  return stayUp === null ? finish : [stayUp];
}
