/** The one loop on the running side: observe, decide, perform. */

import { History, type UnitAction } from "../../recovery/unit-history.js";
import type { UnitRecords } from "../../recovery/unit-records.js";
import { isUp, type LoadedUnit, type SeenUnit, type Snapshot, SPREADING } from "../../recovery/unit-snapshot.js";
import { deadlineToStart, deadlineToStop, next } from "../../recovery/unit-steps.js";
import { type Finish, hooksSetOff, judge } from "../../recovery/unit-verdict.js";
import { type Aim, type Goal, goalOf, type Moment } from "../../recovery/units.js";
import { MAX_FOLLOWER_DEPTH, QUERY_DEADLINE_MS } from "../base/limits.js";
import type { UnitName } from "../base/names.js";
import { parsePath } from "../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, tryMap } from "../base/result.js";
import { namesOf } from "../base/units.js";
import { isClosed, type Root } from "../disk/root.js";
import type { LiveSystem, Manager } from "./manager.js";

/** One manager, and what the records say of its units. */
export type ManagerView = {
  readonly root: Root;
  readonly live: LiveSystem;
  readonly manager: Manager;
  readonly records: UnitRecords;
  /** Whether the caller has given up waiting for units to stay up. */
  readonly isCalledOff: () => boolean;
  /** Work that can be done during a reload. It may be called any number of times. */
  readonly meanwhile?: (() => unknown) | undefined;
};

function withFiles(root: Root, unit: LoadedUnit): Outcome<SeenUnit> {
  const routes = tryMap([unit.fragment, unit.source], (given) => {
    const path = parsePath(given);
    const followed = path.ok ? root.follow(path.value) : ok(null);
    return followed.ok || !isClosed(followed.error) ? followed : ok(null);
  });
  if (!routes.ok) return routes;
  return ok({
    ...unit,
    hops: routes.value.flatMap((route) => route?.hops ?? []),
    hasFile: Boolean(routes.value[0]?.end),
  });
}

/** The named units, what starts them or is started by them, and all that a stop of theirs would spread to. */
export function observe({ root, manager }: ManagerView, names: readonly UnitName[]): Outcome<Snapshot> {
  const snapshot = new Map<UnitName, SeenUnit>();
  const asked = new Set<UnitName>();
  const show = (wanted: readonly UnitName[]): Outcome<SeenUnit[]> => {
    const shown = manager.show(wanted.filter((name) => !snapshot.has(name) && !asked.has(name) && asked.add(name)));
    const seen = shown.ok ? tryMap(shown.value, (unit) => withFiles(root, unit)) : shown;
    for (const unit of seen.ok ? seen.value : []) snapshot.set(unit.name, unit);
    return seen;
  };
  const named = show(names);
  if (!named.ok) return named;
  let ring = named.value.filter(isUp).flatMap(({ related }) => related.BoundBy);
  let beside = named.value.flatMap(({ related }) => [...related.UpheldBy, ...related.TriggeredBy, ...related.Triggers]);
  const spread = new Set<UnitName>();
  for (let depth = 0; depth < MAX_FOLLOWER_DEPTH && ring.length + beside.length > 0; depth++) {
    const shown = show([...ring, ...beside]);
    if (!shown.ok) return shown;
    const reached = ring
      .filter((name) => !spread.has(name) && spread.add(name))
      .flatMap((name) => snapshot.get(name) ?? []);
    [ring, beside] = [reached.flatMap(({ related }) => SPREADING.flatMap((relation) => related[relation])), []];
  }
  // systemd forgets an idle trigger between two questions, and with it that it triggers anything.
  for (const { name, related } of snapshot.values())
    for (const job of related.Triggers.flatMap((one) => snapshot.get(one) ?? []))
      if (!job.related.TriggeredBy.includes(name))
        snapshot.set(job.name, {
          ...job,
          related: { ...job.related, TriggeredBy: [...job.related.TriggeredBy, name] },
        });
  return ok(snapshot);
}

function perform({ manager, live }: ManagerView, action: UnitAction, wait: boolean): Outcome<unknown> {
  const names = namesOf(action.units);
  switch (action.is) {
    case "stop":
      return manager.stop(names, deadlineToStop(action.units));
    case "reset-failed":
      return manager.resetFailed(names);
    case "start":
      return manager.start(names, wait, deadlineToStart(action.units));
    case "pull-in":
      return manager.pullIn(names, wait, deadlineToStart(action.units));
    case "run-job":
      return manager.start(names, false, QUERY_DEADLINE_MS);
    case "replan-boot":
      return manager.replanBoot();
    case "await-followers":
    case "stay-up":
      return ok(live.sleep(action.ms));
  }
}

/** What each moment begins with, and which units it asks about besides the notifier's own. */
// biome-ignore format: it is a table
const OPENINGS: Readonly<Record<Moment, Readonly<Record<"reloads" | "successors" | "stopped" | "guarded", boolean>>>> = {
  "before-move":    { reloads: false, successors: false, stopped: false, guarded: true },
  retired:          { reloads: true,  successors: false, stopped: false, guarded: false },
  "before-seal":    { reloads: false, successors: false, stopped: false, guarded: false },
  sealed:           { reloads: true,  successors: true,  stopped: false, guarded: true },
  "before-restore": { reloads: false, successors: true,  stopped: false, guarded: true },
  restored:         { reloads: true,  successors: true,  stopped: true,  guarded: true },
  resumed:          { reloads: true,  successors: false, stopped: true,  guarded: false },
};

/** `goal` has each unit as it was first seen, and `snapshot` as it was last seen. */
export type Reconciled = Finish & { readonly goal: Goal; readonly snapshot: Snapshot };

/** It fails only if the manager or the disk cannot be asked. `goal` is filled as units are classified, for a caller that has to go back. */
export function reconcile(view: ManagerView, moment: Moment, goal = new Map<UnitName, Aim>()): Outcome<Reconciled> {
  const { manager, records, live } = view;
  const { reloads, successors, stopped, guarded } = OPENINGS[moment];
  const names = [
    ...records.ownNames,
    ...(successors ? records.successors.keys() : []),
    ...(stopped ? records.stoppedNames : []),
    ...(moment === "sealed" ? records.dependents : []),
    ...(guarded ? [...records.currentUnits.keys(), ...(records.circumstances.disturbed ?? [])] : []),
  ];
  const reloaded = reloads ? manager.reload(view.meanwhile) : OK;
  if (!reloaded.ok) return reloaded;
  const stage = stopped || moment === "sealed" ? manager.stage() : ok("up" as const);
  if (!stage.ok) return stage;
  const history = new History(records, moment, stage.value, manager.patienceMs);
  const hooks: Problem[] = [];
  for (let earlier: Snapshot = new Map(); ; ) {
    const seen = observe(view, [...names, ...goal.keys()]);
    const last = history.actions.at(-1);
    if (!seen.ok)
      return last?.is === "stop" && last.failure !== null ? fail({ is: "stop-failed", cause: last.failure }) : seen;
    const snapshot = seen.value;
    // What appears after a start comes from the files that are in place.
    for (const [name, aim] of history.hasStarted ? [] : goalOf(records, moment, snapshot))
      if (!earlier.has(name) && !goal.has(name)) goal.set(name, aim);
    if (!history.hasStarted) hooks.push(...hooksSetOff(earlier, snapshot, goal));
    const step = next(goal, snapshot, history);
    if ("obstacles" in step) return ok({ ...step, warnings: [...hooks, ...step.warnings], goal, snapshot });
    for (const action of step) {
      if (action.is === "stay-up" && view.isCalledOff()) {
        if (moment === "sealed") return fail({ is: "signalled/settle" });
        // A restore has nothing to go back to, so the look that it has had must do.
        if (history.all("stay-up").length > 0) return ok({ ...judge(goal, snapshot, history, "all"), goal, snapshot });
      }
      const began = live.elapsed();
      const done = perform(view, action, history.waitsFor(snapshot.values()));
      // What became of a stop or a start shows at the next look.
      if (!done.ok && !["stop", "start", "pull-in", "run-job"].includes(action.is)) return done;
      history.add({ ...action, failure: done.ok ? null : done.error, tookMs: live.elapsed() - began });
    }
    earlier = snapshot;
  }
}
