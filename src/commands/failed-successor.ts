/** A package's successor that cannot take over. dpkg would not unwind, so the old notifier comes back where it can. */

import type { Manifest } from "../../journal/manifest.js";
import { isUnitName, type NotifierName } from "../base/names.js";
import { coveredBy } from "../base/path.js";
import { codeOf, type Outcome, ok } from "../base/result.js";
import type { Handover } from "../base/units.js";
import { restore } from "../engine/restore/restore-reasons.js";
import type { State } from "../engine/state/access.js";
import { takenBy } from "../engine/state/recorded.js";
import { Report } from "../engine/state/report.js";
import { newestRetirement, type Standing } from "../engine/state/selection.js";
import { type Fallback, sealAnyway } from "./seal.js";

/** Nothing is in the way of what is parked, and the package has neither removed nor overwritten a file of OLD that was not. */
function canComeBackWhole(state: State, open: Standing, manifest: Manifest): boolean {
  const { root } = state.context;
  const parked = new Set(takenBy(manifest).parked.map(({ path }) => path));
  const isWhole = ({ old, successor }: Handover): boolean => {
    const files = manifest.units.filter(({ name }) => name === old).flatMap((unit) => unit.files);
    if (!isUnitName(old) || files.length === 0 || files.some((file) => coveredBy(parked, file) !== undefined))
      return true;
    return (
      old !== successor && files.map((file) => root.follow(file)).some((found) => found.ok && found.value.end !== null)
    );
  };
  const preview = { ...state, owner: null, context: { ...state.context, report: new Report(), dryRun: true } };
  return manifest.handovers.every(isWhole) && restore(preview, open, [], []).ok;
}

export function restoreOrSeal(state: State): Fallback {
  return (open, manifest, failure) => {
    const isOfSuccessor =
      manifest.handovers.some(({ standing }) => standing !== "absent") && codeOf(failure) !== "io-error";
    if (!isOfSuccessor || !canComeBackWhole(state, open, manifest))
      return sealAnyway(state.context)(open, manifest, failure);
    state.context.report.warn({ is: "cause/handed-back", cause: failure });
    const restored = restore(state, open, [], ["restore", open.name]);
    if (!restored.ok) state.context.report.warn(restored.error);
    return ok("done");
  };
}

/** Those of NAME's newest retirement, if that has been restored before any seal. They wait for the next upgrade. */
export function handoversTakenBack(state: State, name: NotifierName): Outcome<readonly Handover[]> {
  const newest = newestRetirement(state, { name });
  if (!newest.ok) return newest;
  const standing = newest.value;
  if (standing === null || standing.sealed || !["restoring", "restored"].includes(standing.marker.phase)) return ok([]);
  const manifest = state.store.manifest(standing);
  return manifest.ok ? ok(manifest.value.handovers.filter((one) => one.standing !== "absent")) : manifest;
}
