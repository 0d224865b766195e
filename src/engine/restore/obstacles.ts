/** Why a transaction cannot go on, and the command that gets past it. */

import type { Blocked, Obstacle } from "../../../recovery/decision.js";
import { join, nameOf, parentOf } from "../../base/path.js";
import type { WayOut } from "../../base/problems/engine.js";
import { expect, ok, type Problem, type Warnings } from "../../base/result.js";
import { claimInside, type Listings } from "../../changes/claim-search.js";
import type { Sites } from "../../changes/sites.js";
import { type Displaced, findDisplaced } from "../audit/displaced-claims.js";
import { parkedAt, parkedName } from "../state/parked-at.js";

const GRAVEST_FIRST: readonly Obstacle[] = [
  "not-mounted",
  "claim-foreign",
  "parked-altered",
  "parked-missing",
  "path-blocked",
  "path-in-use",
  "path-occupied",
];

function problemOf(sites: Sites, { entry, obstacle }: Blocked, displaced: Displaced): Problem {
  const { path } = entry;
  const { id } = sites.intent.manifest;
  const directory = parentOf(path);
  const site = sites.at(directory);
  const parked = parkedAt(sites, entry);
  const { parent = null, blockedAt = directory } = site.ok ? site.value : {};
  const reclaimable = displaced.reclaimable.find((one) => one.directory === directory);
  switch (obstacle) {
    case "not-mounted":
      return { is: obstacle, path, mountPoint: sites.recordOf(directory).mountPoint };
    case "claim-foreign":
      return { is: obstacle, path, parked, reclaimable: reclaimable !== undefined };
    case "parked-missing": {
      const moved = reclaimable ?? displaced.others.find((one) => one.directory === directory);
      if (moved !== undefined) return { is: "parked-missing/moved", path, parked: join(moved.at, parkedName(entry)) };
      return site.ok && site.value.claim === null
        ? { is: "parked-missing/claim", path, id }
        : { is: obstacle, path, parked };
    }
    case "path-blocked":
      return { is: "path-occupied/above", path, blockedAt };
    case "path-in-use": {
      const holder = sites.held.get(path);
      if (holder !== undefined) return { is: "path-in-use/mask", path, id: holder.id, name: holder.name };
      const claim = parent === null ? ok(null) : claimInside(parent, nameOf(path));
      return { is: "path-in-use/claim", path, claim: (claim.ok ? claim.value : null) ?? parked };
    }
    case "parked-altered":
      return { is: obstacle, path, parked };
    case "path-occupied":
      return { is: entry.kind === "lines" ? "path-occupied/lines" : obstacle, path };
  }
}

export type Explained = {
  /** The gravest comes first. */
  readonly problems: readonly Problem[];
  /** The flags of `restore` that would get past them. There are none for a file system that is not mounted. */
  readonly flags: readonly string[];
};

export function explain(sites: Sites, blocked: readonly Blocked[], listings?: Listings): Explained {
  const has = (...obstacles: Obstacle[]): boolean => blocked.some(({ obstacle }) => obstacles.includes(obstacle));
  const found = has("claim-foreign", "parked-missing") ? findDisplaced(sites, has("parked-missing"), listings) : null;
  const displaced = found?.ok ? found.value : { reclaimable: [], others: [] };
  const rank = ({ obstacle }: Blocked): number => GRAVEST_FIRST.indexOf(obstacle);
  const problems = blocked.toSorted((a, b) => rank(a) - rank(b)).map((one) => problemOf(sites, one, displaced));
  if (has("not-mounted")) return { problems, flags: [] };
  if (displaced.reclaimable.length > 0) return { problems, flags: ["--reclaim"] };
  const partial = blocked.some(({ obstacle }) => obstacle !== "path-occupied");
  return { problems, flags: [...(partial ? ["--partial"] : []), ...(has("path-occupied") ? ["--replace"] : [])] };
}

/** The gravest obstacle becomes the failure and the rest warnings. `wayOutWith` is given the flags that would get past them. */
export function blockedBy(
  sites: Sites,
  blocked: readonly Blocked[],
  warnings: Warnings,
  wayOutWith: (flags: readonly string[]) => WayOut,
  listings?: Listings,
): Problem {
  const { problems, flags } = explain(sites, blocked, listings);
  const wayOut = wayOutWith(flags);
  const [first, ...rest] = problems.map((cause): Problem => ({ is: "cause/blocked", cause, wayOut }));
  for (const other of rest) warnings.warn(other);
  if (flags.length === 0) warnings.warn({ is: "not-mounted/for-good", id: sites.intent.manifest.id });
  return expect(first, "a blocked decision has an obstacle");
}
