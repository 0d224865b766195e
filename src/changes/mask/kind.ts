/** Masking: a link to /dev/null hides a unit whose package stays, from this version of it and every later one. */
import { MASK_TARGET, type MaskEntry, outgoingName } from "../../../journal/mask.js";
import type { ClaimState } from "../../../recovery/decision.js";
import { type AtMaskPath, decideMask, type MaskAction, type MaskObservation } from "../../../recovery/mask.js";
import { type FileName, nameOf, parentOf } from "../../base/path.js";
import { errnoOf, fail, OK, type Outcome, ok } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { ChangeKind, Depth, Left, Work } from "../kind.js";
import { setAside } from "../set-aside.js";
import type { ClaimedSite, Site, Sites } from "../sites.js";
import { surveyMasks } from "./survey.js";

function holderOf(directory: Directory | null, name: FileName): Outcome<AtMaskPath> {
  if (directory === null) return ok("nothing");
  const stat = directory.stat(name);
  if (!stat.ok) return stat;
  if (stat.value === null) return ok("nothing");
  const target = directory.linkTarget(name);
  return target.ok ? ok(target.value === MASK_TARGET ? "mask" : "other") : target;
}

function observe(entry: MaskEntry, site: Site, claim: ClaimState, _: Depth, { held }: Sites): Outcome<MaskObservation> {
  const home = holderOf(site.parent, nameOf(entry.path));
  if (!home.ok) return home;
  const outgoing = holderOf(site.claim, outgoingName(entry));
  if (!outgoing.ok) return outgoing;
  const sharedWith = held.get(entry.path)?.name ?? null;
  const vacates = home.value === "mask" && sharedWith === null;
  return ok({ entry, claim, home: home.value, outgoing: outgoing.value, sharedWith, vacates });
}

function mask({ root, sites }: Work, { path, joins }: MaskEntry): Outcome<void> {
  const site = sites.claimed(parentOf(path));
  if (!site.ok) return site;
  const made = root.makeSymlink(site.value.parent, nameOf(path), MASK_TARGET);
  if (made.ok || errnoOf(made.error) !== "EEXIST") return made;
  const found = joins === undefined ? ok("other") : holderOf(site.value.parent, nameOf(path));
  return !found.ok ? found : found.value === "mask" ? OK : fail({ is: "entry-changed", path });
}

/** Deletes the name if it holds a mask. Gives what it held. */
function removeIfMask({ root }: Work, directory: Directory, name: FileName): Outcome<AtMaskPath> {
  const holder = holderOf(directory, name);
  const removed = holder.ok && holder.value === "mask" ? root.remove(directory, name) : OK;
  return removed.ok ? holder : removed;
}

/** It is checked again inside the claim, where nobody can swap it, so a file that has just taken its place is never deleted. */
function unmaskThroughClaim(work: Work, { parent, claim }: ClaimedSite, entry: MaskEntry): Outcome<unknown> {
  const [name, outgoing] = [nameOf(entry.path), outgoingName(entry)];
  const earlier = removeIfMask(work, claim, outgoing);
  const cleared = earlier.ok && earlier.value === "other" ? setAside(work, claim, outgoing, claim) : earlier;
  const home = cleared.ok ? holderOf(parent, name) : cleared;
  if (!home.ok || home.value !== "mask") return home;
  const moved = work.root.move(parent, name, claim, outgoing);
  if (!moved.ok) return errnoOf(moved.error) === "ENOENT" ? OK : moved;
  const taken = removeIfMask(work, claim, outgoing);
  if (!taken.ok || taken.value !== "other") return taken;
  const back = work.root.move(claim, outgoing, parent, name);
  // With a third file at the path it stays in the claim, where it is reported.
  return !back.ok && errnoOf(back.error) === "EEXIST" ? OK : back;
}

function unmask(work: Work, entry: MaskEntry): Outcome<unknown> {
  const site = work.sites.at(parentOf(entry.path));
  if (!site.ok) return site;
  const { parent, claim } = site.value;
  if (parent === null) return OK;
  // A lost claim is no reason to leave a unit masked, and making another could fail on a full disk.
  return claim === null
    ? removeIfMask(work, parent, nameOf(entry.path))
    : unmaskThroughClaim(work, { parent, claim }, entry);
}

function replace(work: Work, { path }: MaskEntry): Outcome<unknown> {
  const { root, sites, warnings } = work;
  const site = sites.makeClaim(root, "a rebuilt claim", parentOf(path));
  const aside = site.ok ? setAside(work, site.value.parent, nameOf(path), site.value.claim) : site;
  if (aside.ok) warnings.warn({ is: "occupant-parked", id: sites.intent.manifest.id, path: aside.value, from: path });
  return aside;
}

const STEPS = { mask, unmask, replace };

function perform(work: Work, entry: MaskEntry, action: MaskAction): Left<MaskAction> {
  const done = STEPS[action](work, entry);
  return done.ok ? ok("none") : done;
}

export const MASK: ChangeKind<MaskObservation, MaskAction> = {
  survey: surveyMasks,
  observe,
  decide: decideMask,
  apply: "mask",
  // A file with the same path moves in the stage between, so it and the mask are never in flight together.
  stages: { unmask: "prepare", replace: "prepare", mask: "tidy" },
  perform,
  announce({ entry: { path, displaces }, observation: { home, sharedWith }, action }, occasion, warnings) {
    if (occasion === "verify") {
      if (home !== "mask") warnings.warn({ is: "back-in-place/unmasked", path });
    } else if (sharedWith !== null) warnings.note({ is: "mask-stays/shared", path, name: sharedWith });
    else if (action === "replace") {
      if (occasion === "preview") warnings.warn({ is: "occupant-parked/preview", path });
    } else if (home === "other" && !displaces) warnings.warn({ is: "occupant-kept/mask", path });
  },
  namesInClaim: (entry) => [outgoingName(entry)],
  onlyCopies: () => [],
};
