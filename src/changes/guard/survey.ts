/** Exactly what a `run` would guard, and whether that can be done. It writes nothing, so a preview is the same code. */

import type { Claim } from "../../../journal/claim.js";
import type { Guard } from "../../../journal/guard.js";
import { STATE_PATH } from "../../../journal/layout.js";
import { isPlace, sparesPackages } from "../../../recovery/guard.js";
import { groupBy } from "../../base/group.js";
import { MAX_SINGLE_SYNCS } from "../../base/limits.js";
import { coveredBy, isResolvedPath, join, nameOf, parentOf, ROOT, type RootedPath } from "../../base/path.js";
import { codeOf, fail, OK, type Outcome, ok, tryMap } from "../../base/result.js";
import type { GuardedUnit, Predecessor } from "../../base/units.js";
import type { Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import { isClosed, type Root } from "../../disk/root.js";
import { Bystanders } from "../../jobs/bystanders.js";
import { reasonAgainst } from "../../survey/protected.js";
import type { Changes, Surveying } from "../survey.js";
import { type Foothold, Footholds } from "./claims.js";
import { type ListedFile, listGuarded } from "./listing.js";
import { GuardedReach } from "./reach.js";
import { type GuardRequest, type WantedGuard, WantedGuards } from "./wanted.js";

export type GuardSurvey = {
  readonly guards: readonly Guard[];
  readonly claims: readonly Claim[];
  readonly units: readonly GuardedUnit[];
  readonly predecessors: readonly Predecessor[];
  /** A directory of the product's is among them. */
  readonly pauses: boolean;
  /** The copies will be synced with their whole file system. */
  readonly isLarge: boolean;
};

export const NO_GUARDS: GuardSurvey = {
  guards: [],
  claims: [],
  units: [],
  predecessors: [],
  pauses: false,
  isLarge: false,
};

type Placed = { readonly guard: Guard; readonly foothold: Foothold };

/** The paths that the other kinds of change look after. A shared file is guarded as they leave it. */
export function exemptIn({ entries }: Pick<Changes, "entries">): Set<RootedPath> {
  return new Set(entries.filter(({ kind }) => kind !== "lines").map(({ path }) => path));
}

function statAt(root: Root, path: RootedPath): Outcome<Stat | null> {
  return root.withParent(path, (parent, name) => parent.stat(name));
}

function locate(root: Root, footholds: Footholds, wanted: WantedGuard): Outcome<Placed | null> {
  const { path: given, cover } = wanted;
  const state = footholds.of(STATE_PATH);
  if (!state.ok) return state;
  // A place's directory may be a mount point, or a link to anywhere.
  const around = footholds.of(cover === "place" ? given : parentOf(given));
  if (!around.ok) return around;
  const path = cover === "place" || given === ROOT ? around.value.path : join(around.value.path, nameOf(given));
  const stat = isPlace(cover) || cover === "unit" ? ok(null) : statAt(root, path);
  if (!stat.ok) return stat;
  const why = reasonAgainst(path, stat.value?.type ?? null, state.value.path);
  if (why !== null && !(isPlace(cover) && why === "shared")) return fail({ is: "protected-path/guard", path, why });
  if (!isResolvedPath(path)) return fail({ is: "limit-exceeded/path", path });
  const claim = footholds.claimFor(around.value);
  if (!claim.ok || claim.value === null) return claim.ok ? ok(null) : claim;
  return ok({ guard: { ...wanted, path, claim: claim.value.path }, foothold: claim.value });
}

/** Null for what cannot be guarded, unless it was asked for. What is on a read-only file system needs no guard. */
function place(root: Root, footholds: Footholds, wanted: WantedGuard): Outcome<Placed | null> {
  const placed = locate(root, footholds, wanted);
  if (placed.ok || (wanted.cover === "named" && !wanted.optional)) return placed;
  return isClosed(placed.error) || codeOf(placed.error) !== "io-error" ? ok(null) : placed;
}

/** Where a copy may share its original's blocks, only making it can tell. */
function checkRoom(root: Root, { nearest }: Foothold, files: readonly ListedFile[]): Outcome<void> {
  const distinct = new Map(
    files.filter(({ guard }) => guard !== null).map(({ stat }) => [fileIdOf(stat), stat.allocated]),
  );
  const needed = [...distinct.values()].reduce((sum, bytes) => sum + bytes, 0);
  const opened = root.openResolved(nearest);
  if (!opened.ok) return opened;
  using directory = opened.value;
  const free = directory.freeBytes();
  if (!free.ok || needed <= free.value) return free.ok ? OK : free;
  const mayShare = directory.mayShare();
  if (!mayShare.ok || mayShare.value) return mayShare.ok ? OK : mayShare;
  return fail({
    is: "no-room",
    path: files.find(({ guard }) => guard !== null)?.path ?? nearest,
    needed,
    free: free.value,
  });
}

function claimAt(root: Root, { path, nearest, stat }: Foothold): Outcome<Claim> {
  const mountPoint = root.mountPointOf(nearest);
  const { mode, uid, gid } = stat;
  return mountPoint.ok ? ok({ directory: path, mountPoint: mountPoint.value, mode, uid, gid }) : mountPoint;
}

export function surveyGuards(surveying: Surveying, request: GuardRequest, changes: Changes): Outcome<GuardSurvey> {
  const { root } = surveying;
  const wanted = new WantedGuards(surveying, request, changes);
  const gathered = wanted.gather();
  if (!gathered.ok) return gathered;
  const [footholds, exempt] = [new Footholds(root), exemptIn(changes)];
  const located = tryMap(wanted.guards, (one) => place(root, footholds, one));
  if (!located.ok) return located;
  const taken = located.value
    .filter((one) => one !== null)
    .filter(({ guard }) => coveredBy(exempt, guard.path) === undefined);
  const placed = [
    ...new Map(taken.map((one) => [`${one.guard.cover} ${one.guard.unit} ${one.guard.path}`, one])).values(),
  ];

  const [claims, files] = [[] as Claim[], [] as (readonly ListedFile[])[]];
  for (const group of groupBy(placed, ({ guard }) => guard.claim).values()) {
    const { foothold } = group[0] as Placed;
    // The rest is small, and which of it is copied depends on the packages.
    const own = group.map(({ guard }) => guard).filter(({ cover }) => !sparesPackages(cover));
    const listing = listGuarded(root, new GuardedReach(own, exempt), foothold.stat);
    if (!listing.ok) return listing;
    const room = checkRoom(root, foothold, listing.value.files);
    const claim = room.ok ? claimAt(root, foothold) : room;
    if (!claim.ok) return claim;
    claims.push(claim.value);
    files.push(listing.value.files);
  }
  // A daemon that runs from what was named is part of the product, whether or not its unit was named.
  const product = files.flat().filter(({ path, guard }) => guard?.path === path && guard.cover !== "kept");
  const daemons = new Bystanders(root).daemonsRunning(product.map(({ path }) => path));
  return ok({
    guards: placed.map(({ guard }) => guard),
    claims,
    units: [...wanted.units, ...daemons.map((name): GuardedUnit => ({ name, audience: "system", bound: false }))],
    predecessors: wanted.predecessors,
    pauses: files.some((some) => some.some(({ stat, guard }) => stat.type === "directory" && guard?.unit === null)),
    isLarge: files.some((some) => some.length > MAX_SINGLE_SYNCS),
  });
}
