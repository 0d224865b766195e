/** Whether a candidate is what the plan said it would be. */

import { type Sha256, sha256 } from "../base/digest.js";
import { MAX_CONFIG_BYTES } from "../base/limits.js";
import { type Outcome, ok, type Problem } from "../base/result.js";
import type { Root } from "../disk/root.js";
import type { Target } from "../plan/target.js";
import type { Candidate } from "./candidates.js";

export type PinVerdict =
  | { readonly is: "unpinned" | "matched" }
  /** `wrong-kind` is never parked: a directory where a file was meant may hold anything. */
  | { readonly is: "modified" | "wrong-kind"; readonly problem: Problem };

const TYPES = { unit: ["file", "link"], script: ["file"], symlink: ["link"], directory: ["directory"] };

const tidy = (linkTarget: string): string => linkTarget.replace(/\/+/g, "/").replace(/(.)\/$/, "$1");
const hasPins = ({ digests, linkTargets }: Target): boolean => digests.length + linkTargets.length > 0;

function matches(target: Target, digest: Sha256, linkTarget?: string): boolean {
  return (
    target.digests.includes(digest) ||
    (linkTarget !== undefined && target.linkTargets.some((pin) => tidy(pin) === tidy(linkTarget)))
  );
}

const UNPINNED: Outcome<PinVerdict> = ok({ is: "unpinned" });
const MATCHED: Outcome<PinVerdict> = ok({ is: "matched" });

export function judge(root: Root, { path, found, targets, linkedFile }: Candidate): Outcome<PinVerdict> {
  const pinned = targets.some(hasPins);
  if (pinned && targets.some((target) => matches(target, found.sha256, found.target))) return MATCHED;
  if (pinned && linkedFile !== null) {
    // The pin of a unit is of its text, which for a linked unit is at the link's end.
    const text = root.readFile(linkedFile, MAX_CONFIG_BYTES);
    if (!text.ok) return text;
    const digest = text.value === null ? null : sha256(text.value);
    if (digest !== null && targets.some((target) => matches(target, digest))) return MATCHED;
  }
  const misnamed = targets.find(({ kind }) => kind !== null && !TYPES[kind].includes(found.type));
  if (misnamed !== undefined && (!pinned || found.type === "directory" || misnamed.kind === "directory")) {
    return ok({ is: "wrong-kind", problem: { is: "wrong-kind", path, named: misnamed.kind ?? "", found: found.type } });
  }
  if (!pinned) return UNPINNED;
  return ok({ is: "modified", problem: { is: "digest-mismatch", path, sha256: found.sha256, target: found.target } });
}
