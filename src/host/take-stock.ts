/** The look at the running system before a retirement writes anything: what to record, and what will go on running. */

import { templateOf, type UnitName } from "../base/names.js";
import { fail, type Outcome, ok, type Problem } from "../base/result.js";
import {
  type Audience,
  type Handover,
  hears,
  type Predecessor,
  type RetiredUnit,
  type ServiceRecord,
} from "../base/units.js";
import { findExecuting, type Search } from "./processes/find.js";
import { RetiredFiles } from "./retired-files.js";
import type { Inquiry } from "./services.js";
import { announceEnding, stillRunning, survivorsOf } from "./survivors.js";
import { derivedUnits } from "./systemd/derived-units.js";
import { fileStateOf } from "./systemd/enablement.js";
import { type Inspection, inspectManager, runningIn, statesIn } from "./systemd/inspect.js";
import { isInService, isUp, namesOf } from "./systemd/loaded-units.js";
import { type Managers, mayStillRun } from "./systemd/managers.js";
import { isRunningRoot, whyNoSystemd } from "./systemd/presence.js";
import { unitsFor } from "./systemd/recorded.js";

export type Stock = { readonly record: ServiceRecord; readonly inspections: readonly Inspection[] };

type Inspected = { readonly inspections: readonly Inspection[]; readonly mayAct: boolean };

function skippedAmong(named: readonly UnitName[], units: readonly RetiredUnit[]): UnitName[] {
  const taken = new Set(namesOf(units.filter(({ files }) => files.length > 0)));
  return named.filter((name) => !taken.has(name));
}

function inspectManagers(managers: Managers, inquiry: Inquiry, files: RetiredFiles | null): Outcome<Inspected> {
  const { root } = managers.setting;
  const { predecessors } = inquiry;
  const isLive = files !== null && inquiry.parked.length > 0 && whyNoSystemd(root) === null;
  const derived = isLive ? derivedUnits(root, files) : [];
  // With no transaction nothing is stopped, not even a unit that has lost its file.
  const isIdle =
    inquiry.parked.length + predecessors.length === 0 && inquiry.units.every(({ files }) => files.length === 0);
  const units = isIdle ? [] : [...inquiry.units, ...derived];
  const skipped = skippedAmong(inquiry.named, units);
  const acting = isIdle ? [] : [...inquiry.audiences, ...derived.map(({ audience }) => audience)];
  const everyone: Audience[] = skipped.length > 0 ? ["system", "users"] : [];
  const audiences = [...acting, ...[...units, ...predecessors].map(({ audience }) => audience), ...everyone];
  const access = audiences.length === 0 ? "none" : managers.access(namesOf(units), "stop", acting.length > 0);
  const inspections: Inspection[] = [];
  const asked = managers.each(access === "none" ? [] : audiences, inquiry, mayStillRun, (connection) => {
    const { manager } = connection;
    const heard = predecessors.filter(({ audience }) => hears(manager, audience));
    const others = [...skipped, ...heard.map(({ successor }) => successor)];
    const inspection = inspectManager(root, connection, unitsFor(units, manager), others, access === "act");
    if (inspection.ok) inspections.push(inspection.value);
    return inspection;
  });
  // With nothing to stop, the question was only for a warning, and a failing systemd holds up no file.
  if (!asked.ok && acting.length === 0 && inquiry.ifRunning !== "refuse")
    managers.warn(mayStillRun("system", asked.error));
  else if (!asked.ok) return asked;
  return ok({ inspections, mayAct: access === "act" });
}

/** Running units that were named, but whose files stay. */
function namedButStaying({ named }: Inquiry, { connection: { manager }, shown, ours, units }: Inspection): Problem[] {
  const skipped = skippedAmong(named, units);
  return shown
    .filter((unit) => isUp(unit) && !ours.includes(unit))
    .filter(({ names }) => names.some((name) => skipped.includes(name) || skipped.includes(templateOf(name))))
    .map(({ name, fragment }) => ({ is: "still-running/staying", unit: name, manager, path: fragment }));
}

/** The processes that no stop will take. */
function looseProcesses(files: RetiredFiles, inspections: readonly Inspection[]): Search {
  const all = inspections.flatMap(({ ours, followers }) => [...ours, ...followers]);
  return survivorsOf(files, findExecuting(files), {
    covered: all.filter(isUp),
    stopped: all.filter((unit) => !isUp(unit)),
  });
}

/** Where systemctl cannot tell, the handover will say why. */
function handoverOf(managers: Managers, predecessor: Predecessor, inspections: readonly Inspection[]): Handover {
  const { old, successor, audience } = predecessor;
  const state = fileStateOf(managers.setting, { ...predecessor, name: successor });
  const earlier = !state.ok || state.value === "absent" ? "absent" : state.value === "enabled" ? "enabled" : "disabled";
  const activity = inspections
    .filter(({ connection }) => hears(connection.manager, audience))
    .map(({ connection: { manager }, shown, ours }) => {
      return {
        manager,
        old: ours.filter(isInService).some(({ names, source }) => source === old || names.some((name) => name === old)),
        successor: shown.filter(isInService).some(({ names }) => names.includes(successor)),
      };
    });
  return { ...predecessor, earlier, activity };
}

export function takeStock(managers: Managers, inquiry: Inquiry): Outcome<Stock> {
  const { ifRunning, preview, predecessors, everyHome } = inquiry;
  const files = isRunningRoot(managers.setting.root) ? new RetiredFiles(inquiry.parked, null) : null;
  const inspected = inspectManagers(managers, inquiry, files);
  if (!inspected.ok) return inspected;
  const { inspections, mayAct } = inspected.value;

  // A real run that only warns does so after the move, when it knows rather than expects.
  const looksNow = files !== null && (preview || ifRunning !== "warn");
  const loose = looksNow ? looseProcesses(files, inspections) : { found: [], unsearched: 0 };
  const staying = inspections.flatMap((inspection) => namedButStaying(inquiry, inspection));
  const spared = inspections.flatMap(({ connection: { manager }, spared }) =>
    spared.map(({ name }): Problem => ({ is: "still-running/unit", unit: name, manager })),
  );
  const surviving = preview && ifRunning === "stop" ? announceEnding(managers.setting.warnings, loose) : loose;
  const [first, ...rest] = [...staying, ...spared, ...stillRunning(surviving)];
  if (ifRunning === "refuse" && first !== undefined) {
    for (const problem of rest) managers.warn(problem);
    return fail({ is: "cause/refused-running", cause: first });
  }
  for (const problem of preview && first !== undefined ? [first, ...rest] : staying) managers.warn(problem);

  // Where services are left alone, nothing is recorded as stopped, so a restore stops nothing.
  const unitStates = inspections.flatMap(statesIn).filter(({ active }) => mayAct || active);
  const processesToEnd = loose.found.flatMap((one) => ("path" in one ? [one] : []));
  const record: ServiceRecord = {
    running: mayAct ? inspections.flatMap(runningIn) : [],
    ...(unitStates.length > 0 && { unitStates }),
    ...(everyHome && { everyHome }),
    ...(ifRunning === "stop" && files !== null && { processesToEnd }),
    ...(predecessors.length > 0 && { handovers: predecessors.map((one) => handoverOf(managers, one, inspections)) }),
  };
  return ok({ record, inspections });
}
