/** An OLD whose successor is another manager's: the system's for an account's, or the other way round. It writes nothing. */

import { MAX_CONFIG_BYTES } from "../base/limits.js";
import type { UnitName } from "../base/names.js";
import { nameOf, parentOf } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { ok } from "../base/result.js";
import type { OldDropIn, Predecessor } from "../base/units.js";
import type { Surveying } from "../changes/survey.js";
import { newPlacesOf } from "../survey/new-places.js";
import { reasonToLeaveBehind } from "./portable.js";

/** One that applies to many units belongs to its manager, and goes unsaid. */
function goesAlong({ root, warnings }: Surveying, { path, of, home }: OldDropIn, unit: UnitName): boolean {
  if (nameOf(parentOf(path)) !== `${of}.d`) return false;
  const bytes = root.readFile(path, MAX_CONFIG_BYTES);
  const how = bytes.ok ? reasonToLeaveBehind(bytes.value?.toString("utf8") ?? "", home !== null) : "cannot be read";
  if (how !== null) warnings.warn({ is: "not-inherited/other-side", path, unit, how });
  return how === null;
}

/** A timer's last run stays behind too. */
export function crossOver(surveying: Surveying, predecessors: readonly Predecessor[]): Outcome<Predecessor[]> {
  const places = newPlacesOf(surveying, surveying.plan);
  if (!places.ok) return places;
  return ok(
    predecessors.map((one) => {
      const { audience, home, successor } = one;
      const place = places.value.get(successor);
      if (place === undefined || place.audience === audience) return one;
      const dropIns = one.dropIns.filter((dropIn) => goesAlong(surveying, dropIn, successor));
      return { ...one, ...place, from: { audience, home }, dropIns, persistent: false };
    }),
  );
}
