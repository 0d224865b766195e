/** Reads the file, and what its claim holds of it, and reduces that to the words of recovery/lines.ts. */

import { isOccupantName } from "../../../../journal/claim.js";
import { concurrentName, type LinesEntry, piecesOf, type Swap, swapAmong } from "../../../../journal/lines.js";
import type { ClaimState } from "../../../../recovery/decision.js";
import { classifySwap, type LinesObservation, type SharedFileState } from "../../../../recovery/lines.js";
import { type FileName, nameOf } from "../../../base/path.js";
import { type Outcome, ok, tryMap } from "../../../base/result.js";
import type { Directory } from "../../../disk/directory.js";
import type { Stat } from "../../../disk/disk.js";
import { isOtherMount } from "../../../disk/fingerprint.js";
import { shellBrokenBy } from "../../../os/shell-syntax.js";
import { claimInside } from "../../claim-search.js";
import type { Depth } from "../../kind.js";
import type { Site } from "../../sites.js";
import { dialectOf, SHELL } from "../merge/dialects.js";
import { merges } from "../merge/merge.js";
import { endsOf, marksOf, recognise } from "../select/select.js";
import { shellsFor } from "../select/shell.js";
import { encode, readLines } from "../text.js";
import { type FoundVersion, readVersion, sameAttributes, samePermissions, type Version, versionOf } from "./version.js";

/** An observation, with what a step needs in order to act on it. */
export type Look = {
  readonly observation: LinesObservation;
  readonly swap: Swap | null;
  readonly current: Version | null;
  readonly original: Version | null;
  /** The file with the lines back, if it has been edited and lacks some. */
  readonly merged: Buffer | null;
};

type Merge = { readonly bytes: Buffer; readonly respelled: boolean };

/** The bytes of `current` with the lines of `source` back, or null if they cannot go in. */
function mergeInto(entry: LinesEntry, source: Version, current: Version): Merge | null {
  const lines = readLines(source.bytes);
  const edited = readLines(current.bytes, lines?.encoding);
  // An original that was altered past reading has no lines to give. One that is intact has, though they cannot be merged.
  const givesNothing = lines === null && (source.sha256 !== entry.sha256 || source.sha256 === current.sha256);
  if (givesNothing) return { bytes: current.bytes, respelled: false };
  if (lines === null || edited === null) return null;
  const from =
    source.sha256 === entry.sha256
      ? { lines, pieces: piecesOf(entry), absentees: entry.absentees }
      : { lines, pieces: recognise(lines, entry.marks), absentees: [] };
  const shells = shellsFor(entry.path, edited);
  const dialect = dialectOf(entry.path, lines, from.pieces);
  for (const { plain, respelled, isWhole } of merges(from, edited, dialect)) {
    const bytes = encode(plain, edited.encoding);
    const isSound = (isWhole && dialect === SHELL) || bytes.equals(current.bytes);
    if (isSound || shellBrokenBy(shells, current.bytes, bytes) === null) return { bytes, respelled };
  }
  return null;
}

/** A restore looks at a file several times, and mostly finds it the same. */
const lastMerges = new WeakMap<LinesEntry, { readonly of: string; readonly merge: Merge | null }>();

function mergedInto(entry: LinesEntry, source: Version, current: Version): Merge | null {
  const of = source.sha256 + current.sha256;
  if (lastMerges.get(entry)?.of !== of) lastMerges.set(entry, { of, merge: mergeInto(entry, source, current) });
  return lastMerges.get(entry)?.merge ?? null;
}

/** How many of the different retired lines and blocks are in the file. */
export function countBack(
  entry: LinesEntry,
  current: Pick<Version, "bytes" | "sha256"> | null,
  original: Version | null,
): number {
  if (current === null || current.sha256 === entry.left) return 0;
  if (current.sha256 === entry.sha256) return entry.marks.length;
  const lines = readLines(current.bytes);
  if (lines === null) return 0;
  const source = original?.sha256 === entry.sha256 ? readLines(original.bytes) : null;
  const ends = source === null ? undefined : endsOf(source, piecesOf(entry));
  return marksOf(lines, recognise(lines, entry.marks, ends)).length;
}

/** A new mode, owner or attribute is an edit too. So is the original's mtime, which would hide an exchange from cron. */
function isAsLeft(entry: LinesEntry, current: Version, source: Version): boolean {
  return (
    current.sha256 === entry.left &&
    source.sha256 === entry.sha256 &&
    (samePermissions(current.stat, entry) || samePermissions(current.stat, source.stat)) &&
    sameAttributes(current, source) &&
    current.stat.mtime[0] !== source.stat.mtime[0]
  );
}

type AtHome = { readonly home: SharedFileState; readonly merged: Buffer | null; readonly respelled?: boolean };

function homeBeside(entry: LinesEntry, current: Version, source: Version | "opaque"): AtHome {
  // A concurrent version that is no file has no lines to give.
  if (source === "opaque") return { home: "whole", merged: null };
  const linked = current.stat.links > 1;
  if (!linked && isAsLeft(entry, current, source)) return { home: "left", merged: null };
  const merge = mergedInto(entry, source, current);
  if (merge === null) return { home: "unfit", merged: null };
  const { bytes, respelled } = merge;
  if (bytes.equals(current.bytes)) return { home: "whole", merged: null, respelled };
  return { home: linked ? "linked" : "edited", merged: bytes, respelled };
}

/** An original is set aside only once the file has all its jobs, so that is the proof that it had. */
function isSetAside(entry: LinesEntry, claim: Directory | null, names: readonly FileName[]): Outcome<boolean> {
  for (const name of names.filter(isOccupantName)) {
    const stat = claim?.stat(name) ?? ok(null);
    const found = stat.ok && stat.value?.size === entry.size ? readVersion(claim, name) : stat.ok ? ok(null) : stat;
    if (!found.ok || versionOf(found.value)?.sha256 === entry.sha256) return found.ok ? ok(true) : found;
  }
  return ok(false);
}

function homeAlone(entry: LinesEntry, found: FoundVersion, back: number): SharedFileState {
  if (found === null || found === "opaque") return found === null ? "absent" : "unfit";
  return found.sha256 === entry.left ? "left" : back >= entry.marks.length ? "whole" : "edited";
}

/** Whoever can write to a directory can put a file of their own in the place of one that they may not read. */
function wouldDisclose(original: Stat, current: Stat, directory: Stat): boolean {
  const isPrivate = (original.mode & 0o004) === 0;
  const isOpenToOthers = directory.uid === current.uid || (directory.mode & 0o022) !== 0;
  return isPrivate && isOpenToOthers && current.uid !== 0 && current.uid !== original.uid;
}

/** A file that something is mounted on, or whose owner is not to see the lines, is as good as no text file. */
function readHome({ parent }: Site, entry: LinesEntry, original: Version | null): Outcome<FoundVersion> {
  const found = readVersion(parent, nameOf(entry.path));
  if (!found.ok || parent === null || found.value === null || found.value === "opaque") return found;
  const above = parent.describe();
  if (!above.ok) return above;
  const { stat } = found.value;
  const isStranger = original !== null && wouldDisclose(original.stat, stat, above.value);
  return isStranger || isOtherMount(stat, above.value.mount) ? ok("opaque") : found;
}

/** A `glance` does not try the merge. A `step` does, but has no use for knowing which lines are back, which is slow to tell. */
export function look(entry: LinesEntry, site: Site, claim: ClaimState, depth: Depth | "step"): Outcome<Look> {
  const names = site.claim?.list() ?? ok([]);
  if (!names.ok) return names;
  const swap = swapAmong(entry, names.value);
  const inSwap = swap === null ? ok(null) : readVersion(site.claim, swap.name);
  if (!inSwap.ok) return inSwap;
  const inClaim = readVersion(site.claim, nameOf(entry.path));
  if (!inClaim.ok) return inClaim;
  const concurrent = names.value.includes(concurrentName(entry));
  const asConcurrent = concurrent ? readVersion(site.claim, concurrentName(entry)) : ok(null);
  if (!asConcurrent.ok) return asConcurrent;
  const atHome = readHome(site, entry, versionOf(inClaim.value));
  if (!atHome.ok) return atHome;

  const opaque = [atHome.value === "opaque" ? site.parent : null, inClaim.value === "opaque" ? site.claim : null];
  const claims = tryMap(depth === "glance" ? [] : opaque, (directory) =>
    directory === null ? ok(null) : claimInside(directory, nameOf(entry.path)),
  );
  if (!claims.ok) return claims;

  const [held, original, current] = [versionOf(inSwap.value), versionOf(inClaim.value), versionOf(atHome.value)];
  const parked = inClaim.value === null ? "absent" : original?.sha256 === entry.sha256 ? "intact" : "altered";
  const digests = { home: current?.sha256 ?? null, unparked: parked === "absent" ? entry.sha256 : null };
  const swapped = swap === null ? "nothing" : classifySwap(swap, held?.sha256 ?? null, digests);
  const source = parked === "intact" ? original : swapped === "original" ? held : asConcurrent.value;
  const back = depth === "step" ? 0 : countBack(entry, current, original);
  const setAside = parked === "absent" && current !== null ? isSetAside(entry, site.claim, names.value) : ok(false);
  if (!setAside.ok) return setAside;
  const {
    home,
    merged,
    respelled = false,
  }: AtHome = current === null || source === null || swapped === "spent" || depth === "glance"
    ? { home: setAside.value ? "whole" : homeAlone(entry, atHome.value, back), merged: null }
    : homeBeside(entry, current, source);
  const drifted = parked === "intact" && original !== null && !samePermissions(original.stat, entry);
  return ok({
    observation: {
      entry,
      claim,
      parked,
      swapped,
      concurrent,
      home,
      entangled: claims.value.some(Boolean),
      back: back > 0 || respelled,
      drifted,
    },
    swap,
    current,
    original,
    merged,
  });
}
