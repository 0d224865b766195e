/** Parking: an entry is renamed into the claim beside it, and keeps its inode and all that goes with it. */

import { isRun, nameInClaim, type ParkEntry } from "../../../journal/manifest.js";
import type { ClaimState } from "../../../recovery/decision.js";
import { decidePark, type ParkAction } from "../../../recovery/park.js";
import {
  classifyHome,
  classifyParked,
  type FoundFile,
  isIdentical,
  type ParkObservation,
} from "../../../recovery/park-evidence.js";
import { type FileName, isResolvedPath, nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { errnoOf, fail, type Outcome, ok, tryMap } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { fingerprint, outline } from "../../disk/fingerprint.js";
import { isClosed } from "../../disk/root.js";
import { deleteListed, syncListed } from "../../disk/tree.js";
import { claimInside } from "../claim-search.js";
import type { ChangeKind, Depth, Left, Work } from "../kind.js";
import { rebuildClaim } from "../rebuild.js";
import { setAside } from "../set-aside.js";
import type { ClaimedSite, Site, Sites } from "../sites.js";
import { carryData, stayingIn, writingIn } from "./around-data.js";
import { dropStaleLink, moveHome, rebuildLink } from "./moves.js";
import { surveyParking } from "./survey.js";

/** Reads only what could be the entry, so a huge or hostile occupant costs nothing. */
function lookFor(
  entry: ParkEntry,
  directory: Directory | null,
  name: FileName,
  depth: Depth = "hash",
): Outcome<FoundFile> {
  const stat = directory === null ? ok(null) : directory.stat(name);
  if (!stat.ok) return stat;
  if (directory === null || stat.value === null) return ok(null);
  const { type, size, mode, uid, gid } = stat.value;
  if (type !== "link" && (type !== entry.type || (type === "file" && size !== entry.size))) return ok("opaque");
  if (type !== "link" && depth === "glance") return ok({ ...entry, mode, uid, gid });
  const staying = entry.staying && stayingIn(entry);
  const found = fingerprint(directory, name, stat.value, staying && ((path) => ok(!staying.has(path))));
  return found.ok || found.error.is === "io-error" ? found : ok("opaque");
}

/** Whether a link leads to nothing, and still would once the transaction's entries are back. */
function dangles({ root, intent }: Sites, path: RootedPath): Outcome<boolean> {
  const followed = root.follow(path);
  if (!followed.ok) return isClosed(followed.error) ? ok(false) : followed;
  const { end, hops } = followed.value;
  return ok(end === null && !intent.manifest.entries.some((entry) => entry.path === hops.at(-1)));
}

function observe(
  entry: ParkEntry,
  site: Site,
  claim: ClaimState,
  depth: Depth,
  sites: Sites,
): Outcome<ParkObservation> {
  const inClaim = lookFor(entry, site.claim, nameInClaim(entry), depth);
  if (!inClaim.ok) return inClaim;
  // With nothing parked, what is at the path has to prove that it is the original.
  const atHome = lookFor(entry, site.parent, nameOf(entry.path), inClaim.value === null ? "hash" : depth);
  if (!atHome.ok) return atHome;
  const parked = classifyParked(entry, inClaim.value);
  const home = classifyHome(entry, atHome.value);
  const stale = home === "equivalent" && entry.type === "link" ? dangles(sites, entry.path) : ok(false);
  if (!stale.ok) return stale;
  const doubtful =
    depth === "glance" ? [] : [home === "different" ? site.parent : null, parked === "altered" ? site.claim : null];
  const claims = tryMap(doubtful, (directory) =>
    directory === null
      ? ok(null)
      : claimInside(directory, directory === site.claim ? nameInClaim(entry) : nameOf(entry.path)),
  );
  if (!claims.ok) return claims;
  const drifted = parked === "intact" && !isIdentical(entry, inClaim.value);
  return ok({
    entry,
    claim,
    parked,
    home: stale.value ? "stale" : home,
    drifted,
    entangled: claims.value.some(Boolean),
  });
}

/** The data's writers wait, since its path leads nowhere for a moment. */
function moveIntoClaim(work: Work, { parent, claim }: ClaimedSite, entry: ParkEntry): Outcome<unknown> {
  const [name, parked] = [nameOf(entry.path), nameInClaim(entry)];
  if (entry.staying === undefined) return work.root.move(parent, name, claim, parked);
  using _paused = work.host.writers.pause(writingIn(work, parent, entry).pids);
  const moved = work.root.move(parent, name, claim, parked);
  const synced = moved.ok ? work.root.sync("a parked directory, before its path is made again", claim, parent) : moved;
  const doubled = synced.ok ? carryData(work.root, entry, [claim, parked], [parent, name]) : synced;
  return doubled.ok && doubled.value !== null ? fail({ is: "entry-changed", path: doubled.value }) : doubled;
}

/** The check comes after the move: inside the claim, nobody else can swap what was checked. */
function park(work: Work, site: ClaimedSite, entry: ParkEntry): Left<never> {
  const moved = moveIntoClaim(work, site, entry);
  // overlayfs will not rename a directory of a lower layer.
  if (!moved.ok && errnoOf(moved.error) === "EXDEV" && entry.type === "directory") return ok("resurvey");
  if (!moved.ok) return errnoOf(moved.error) === "ENOENT" ? fail({ is: "entry-changed", path: entry.path }) : moved;
  const found = lookFor(entry, site.claim, nameInClaim(entry));
  if (!found.ok) return found;
  return isIdentical(entry, found.value) ? ok("none") : fail({ is: "entry-changed", path: entry.path });
}

function moveOccupantAside(work: Work, { parent, claim }: ClaimedSite, { path }: ParkEntry): Outcome<RootedPath> {
  const aside = setAside(work, parent, nameOf(path), claim);
  if (aside.ok)
    work.warnings.warn({ is: "occupant-parked", id: work.sites.intent.manifest.id, path: aside.value, from: path });
  return aside;
}

/**
 * The data goes into the parked directory, and comes home with it. A file that somebody has opened since follows from the
 * occupant, so that nobody writes into a claim. It is one action, so that the writers wait only once.
 */
function putBackAroundData(work: Work, site: ClaimedSite, entry: ParkEntry): Left<"delete"> {
  const { root } = work;
  const [{ parent, claim }, name] = [site, nameOf(entry.path)];
  const { pids, late } = writingIn(work, parent, entry);
  using _paused = work.host.writers.pause(pids);
  const carried = carryData(root, entry, [parent, name], [claim, nameInClaim(entry)]);
  const stat = carried.ok ? parent.stat(name) : carried;
  if (!stat.ok) return stat;
  const rest = entry.staying && stat.value && outline(parent, name, stat.value);
  const isHollow = rest?.ok && rest.value.members?.every(({ type }) => type === "directory");
  const aside =
    rest?.ok && isHollow ? deleteListed(root, parent, name, rest.value) : moveOccupantAside(work, site, entry);
  const synced = aside.ok ? root.sync("what stood around data", claim, parent) : aside;
  const moved = synced.ok ? moveHome(root, site, entry) : synced;
  if (!moved.ok || !aside.ok || !isResolvedPath(aside.value)) return moved;
  const followed = carryData(root, entry, [claim, nameOf(aside.value)], [parent, name], late);
  return followed.ok ? moved : followed;
}

const STAGE_OF = {
  rebuild: "prepare",
  replace: "prepare",
  "replace-and-rebuild": "prepare",
  supersede: "prepare",
  "supersede-and-rebuild": "prepare",
  park: "move",
  move: "move",
  drop: "move",
  delete: "tidy",
} as const;

function perform(work: Work, entry: ParkEntry, action: keyof typeof STAGE_OF): Left<ParkAction> {
  const { root, sites } = work;
  const { path } = entry;
  const site = STAGE_OF[action] === "prepare" ? rebuildClaim(work, parentOf(path)) : sites.claimed(parentOf(path));
  if (!site.ok) return site;
  const then = (done: Outcome<unknown>, next: ParkAction | "none"): Left<ParkAction> => (done.ok ? ok(next) : done);
  const unlessOccupied = (moved: Left<"delete">): Left<ParkAction> =>
    !moved.ok && errnoOf(moved.error) === "EEXIST" ? fail({ is: "path-occupied", path }) : moved;
  const mayHoldData = entry.type === "directory" && (isRun(sites.intent.manifest) || entry.staying !== undefined);
  if (mayHoldData && (action === "replace" || action === "supersede"))
    return unlessOccupied(putBackAroundData(work, site.value, entry));
  switch (action) {
    case "park":
      return park(work, site.value, entry);
    case "rebuild":
      return then(rebuildLink(root, site.value, entry), "move");
    case "replace":
      return then(moveOccupantAside(work, site.value, entry), "move");
    case "supersede":
      return then(dropStaleLink(work, site.value, entry), "move");
    case "replace-and-rebuild":
    case "supersede-and-rebuild": {
      const rebuilt = rebuildLink(root, site.value, entry);
      return rebuilt.ok ? perform(work, entry, action === "replace-and-rebuild" ? "replace" : "supersede") : rebuilt;
    }
    case "move":
      return unlessOccupied(moveHome(root, site.value, entry));
    case "drop":
      // An occupant that stands in for the parked copy may have been written a moment ago.
      return then(syncListed(root, site.value.parent, nameOf(path), entry), "delete");
    case "delete":
      return then(deleteListed(root, site.value.claim, nameInClaim(entry), entry), "none");
  }
}

export const PARK: ChangeKind<ParkObservation, ParkAction> = {
  survey: surveyParking,
  observe,
  decide: decidePark,
  apply: "park",
  stages: STAGE_OF,
  perform,
  announce({ entry: { path, type }, observation: { parked, home, drifted }, action }, occasion, warnings) {
    if (occasion === "verify") {
      if (home !== "absent" && !(home === "stale" && type === "directory"))
        warnings.warn({
          is: home === "identical" || home === "drifted" ? "back-in-place" : "replacement-present",
          path,
        });
      if (parked === "absent" && type === "link" && home !== "identical")
        warnings.warn({ is: "parked-missing/link", path });
      if (drifted) warnings.warn({ is: "metadata-changed/parked", path });
      return;
    }
    if (action.endsWith("rebuild")) warnings.note({ is: "link-rebuilt", path });
    if (action === "drop" || action === "keep")
      warnings.note({ is: "occupant-kept", path, identical: home === "identical" });
    else if (
      parked === "altered" ||
      parked === "remnant" ||
      (parked === "absent" && home === "different" && type !== "link")
    ) {
      if (action !== "skip") warnings.warn({ is: "parked-altered/forced", path });
    } else if (drifted || (parked === "absent" && home === "drifted")) warnings.warn({ is: "metadata-changed", path });
    if (action.startsWith("supersede") && type === "link") warnings.note({ is: "link-rebuilt/stale", path });
    if (occasion === "preview" && action.startsWith("replace")) warnings.warn({ is: "occupant-parked/preview", path });
  },
  namesInClaim: (entry) => [nameInClaim(entry)],
  /** The regular files in it that matched no pin. */
  onlyCopies(entry) {
    if (entry.pinned || entry.type === "link") return [];
    if (entry.members === undefined) return [entry.path];
    const pinned = new Set(entry.pinnedMembers);
    return entry.members
      .filter(({ type, path }) => type === "file" && !pinned.has(path))
      .map(({ path }) => `${entry.path}/${path}`);
  },
};
