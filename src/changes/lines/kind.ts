/**
 * Lines: a file without them is exchanged with the original, which is parked whole. The path is never missing or
 * half-written, and no version that came from it is deleted unless everything in it is accounted for.
 */

import { type LinesEntry, piecesOf, swapFor } from "../../../journal/lines.js";
import type { ClaimState } from "../../../recovery/decision.js";
import { decideLines, holdsLines, type LinesAction, type LinesObservation } from "../../../recovery/lines.js";
import { sha256 } from "../../base/digest.js";
import { MAX_SHARED_FILE_BYTES } from "../../base/limits.js";
import { nameOf, parentOf } from "../../base/path.js";
import { codeOf, fail, type Outcome, ok } from "../../base/result.js";
import { isClosed } from "../../disk/root.js";
import type { ChangeKind, Depth, Work } from "../kind.js";
import type { ClaimedSite, Site, Sites } from "../sites.js";
import { cut } from "./select/select.js";
import { surveyLines } from "./select/survey.js";
import { exchange } from "./swap/exchange.js";
import { countBack, look } from "./swap/observe.js";
import { PutBack } from "./swap/put-back.js";
import { buildVersion, readVersion, samePermissions, versionOf } from "./swap/version.js";
import { readLines } from "./text.js";

/** Whatever a failure leaves under the swap's name, the rollback reads and undoes. */
function cutLines({ root, host }: Work, site: ClaimedSite, entry: LinesEntry): Outcome<void> {
  const { path } = entry;
  const found = readVersion(site.parent, nameOf(path));
  if (!found.ok) return found;
  const seen = versionOf(found.value);
  const isSurveyed = seen?.sha256 === entry.sha256 && samePermissions(seen.stat, entry) && seen.stat.links === 1;
  const lines = isSurveyed ? readLines(seen.bytes) : null;
  if (seen === null || lines === null) return fail({ is: "entry-changed", path });
  const swap = swapFor(entry, entry.left, entry.sha256);
  const built = buildVersion(root, site.claim, swap.name, {
    bytes: cut(lines, piecesOf(entry)),
    like: seen,
    now: host.now(),
  });
  const exchanged = built.ok ? exchange(root, site, entry, { swap, seen, despiteWriters: false }) : built;
  if (!exchanged.ok) return exchanged;
  return exchanged.value
    ? root.move(site.claim, swap.name, site.claim, nameOf(path))
    : fail({ is: "entry-changed", path });
}

/** A link or a mount in the file's place cannot be merged into, but whoever reads the path gets what it leads to. */
function observe(
  entry: LinesEntry,
  site: Site,
  claim: ClaimState,
  depth: Depth,
  sites: Sites,
): Outcome<LinesObservation> {
  const seen = look(entry, site, claim, depth);
  if (!seen.ok) return seen;
  const { observation, current } = seen.value;
  if (current !== null || observation.home === "absent") return ok(observation);
  const read = sites.root.readFile(entry.path, MAX_SHARED_FILE_BYTES);
  if (!read.ok) return isClosed(read.error) || codeOf(read.error) === "limit-exceeded" ? ok(observation) : read;
  const reached = read.value && { bytes: read.value, sha256: sha256(read.value) };
  return ok({ ...observation, back: countBack(entry, reached, null) > 0 });
}

function perform(work: Work, entry: LinesEntry, action: LinesAction): Outcome<LinesAction | "none"> {
  const site = work.sites.claimed(parentOf(entry.path));
  if (!site.ok) return site;
  if (action !== "cut" && action !== "delete") return new PutBack(work, site.value, entry).walk(action);
  const done =
    action === "cut" ? cutLines(work, site.value, entry) : work.root.remove(site.value.claim, nameOf(entry.path));
  return done.ok ? ok("none") : done;
}

export const LINES: ChangeKind<LinesObservation, LinesAction> = {
  survey: surveyLines,
  observe,
  decide: decideLines,
  apply: "cut",
  stages: { cut: "move", "put-back": "move", finish: "tidy", delete: "tidy" },
  perform,
  announce({ entry: { path }, observation, action }, occasion, warnings) {
    const { home, back, drifted } = observation;
    if (occasion === "verify") {
      if (back) warnings.warn({ is: "back-in-place/lines", path });
      if (drifted) warnings.warn({ is: "metadata-changed/parked", path });
      return;
    }
    if (action === "none" || action === "skip" || !holdsLines(observation)) return;
    const merges = home === "edited" || home === "linked" || home === "whole";
    if (observation.parked === "altered")
      warnings.warn({ is: merges ? "parked-altered/merged" : "parked-altered/forced", path });
    if (merges) warnings.note({ is: "lines-merged", path, added: home !== "whole", preview: occasion === "preview" });
    else if (drifted) warnings.warn({ is: "metadata-changed", path });
    if (home === "absent") warnings.warn({ is: "file-recreated", path });
    if (occasion === "preview" && home === "unfit") warnings.warn({ is: "occupant-parked/preview", path });
  },
  namesInClaim: ({ path }) => [nameOf(path)],
  onlyCopies: ({ path }) => [path],
};
