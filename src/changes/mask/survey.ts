/** Which masks would be made. Parking has been surveyed already, and has taken what is in their way. */

import { type MaskEntry, maskEntry } from "../../../journal/mask.js";
import type { UnitName } from "../../base/names.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import type { RetiredUnit } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { maskDirectoryIn, maskPlace } from "../../survey/mask-places.js";
import { isVitalUnit } from "../../survey/protected.js";
import { ownScope } from "../../units/directories.js";
import { listUnits, type UnitItem } from "../../units/listing.js";
import { aliasedBy, standingOf } from "../../units/standing.js";
import { type Changes, joinUnits, type Surveying } from "../survey.js";
import { holdersOfMask } from "./held.js";

/** A mask on an alias would leave the unit to start under its own name. */
function checkOwnName(root: Root, unit: UnitName, file: UnitItem): Outcome<void> {
  const real = aliasedBy(root, unit, file);
  if (!real.ok || real.value === null) return real.ok ? OK : real;
  return fail({ is: "wrong-kind/alias", path: file.path, unit, real: real.value });
}

export function surveyMasks({ root, plan, warnings, store }: Surveying, earlier: Changes): Outcome<Changes> {
  if (plan.masks.length === 0 || earlier.kept) return ok(earlier);
  const vital = plan.masks.find(isVitalUnit);
  if (vital !== undefined) return fail({ is: "protected-path/unit", unit: vital });
  const listing = listUnits(root, ownScope(root));
  if (!listing.ok) return listing;
  const parked = new Set(earlier.entries.map(({ path }) => path));
  const masks: MaskEntry[] = [];
  const units: RetiredUnit[] = [];
  for (const unit of plan.masks) {
    const place = maskPlace(root, unit);
    if (!place.ok) return place;
    if (place.value === null) return fail({ is: "bad-root/masks", path: maskDirectoryIn(root), unit });
    const { path, holds } = place.value;
    if (holds === "mask" && parked.has(path)) return fail({ is: "usage/mask-parked", path, unit });
    const holders = holds === "mask" && store !== null ? holdersOfMask(store, unit) : ok([]);
    if (!holders.ok) return holders;
    const joins = holders.value.flatMap(({ id, retired, entry }) =>
      retired && entry ? [id, ...(entry.joins ?? [])] : [],
    );
    if (holds === "mask" && joins.length === 0) warnings.note({ is: "mask-stays/already", path, unit });
    // A file that parking passed over has been reported, and no mask can take its place.
    if (holds !== "nothing" && !parked.has(path) && joins.length === 0) continue;
    const standing = standingOf(root, listing.value, unit);
    if (!standing.ok) return standing;
    const { files } = standing.value;
    const named =
      files[0] === undefined
        ? ok(warnings.warn({ is: "target-absent/mask", unit }))
        : checkOwnName(root, unit, files[0]);
    if (!named.ok) return named;
    masks.push({ ...maskEntry(path, holds === "other"), ...(joins.length > 0 && { joins: [...new Set(joins)] }) });
    units.push({ name: unit, audience: root.domain.manager, files: files.map((file) => file.path) });
  }
  return ok({ ...earlier, entries: [...earlier.entries, ...masks], units: joinUnits(earlier.units, units) });
}
