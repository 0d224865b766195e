/** The closed union of kinds of change, in the order in which they are surveyed. */

import type { Entry } from "../../../journal/manifest.js";
import type { Observation } from "../../../recovery/decision.js";
import type { ChangeKind } from "../../changes/kind.js";
import { LINES } from "../../changes/lines/kind.js";
import { MASK } from "../../changes/mask/kind.js";
import { PARK } from "../../changes/park/kind.js";

export type AnyKind = ChangeKind<Observation, string>;

export const KINDS: readonly AnyKind[] = [PARK, MASK, LINES];

const KIND_OF: Readonly<Record<Entry["kind"], AnyKind>> = {
  unit: PARK,
  script: PARK,
  symlink: PARK,
  directory: PARK,
  mask: MASK,
  lines: LINES,
};

export function kindOf(entry: Entry): AnyKind {
  return KIND_OF[entry.kind];
}
