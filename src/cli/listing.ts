/** A transaction's facts, as both renderings show them. */

import { claimName } from "../../journal/claim.js";
import type { Entry } from "../../journal/manifest.js";
import { join } from "../base/path.js";
import { keepsOriginal, parkedAt } from "../engine/state/parked-at.js";
import type { Listed, Shown } from "../engine/state/report.js";

const HOLDING: readonly Shown[] = ["retired", "sealed", "abandoned", "damaged"];

export const isoTime = (time: number): string => new Date(time).toISOString();

export const plainTime = (time: number): string => isoTime(time).replace(/T(.{8}).*/, " $1 UTC");

export function isOver({ state }: Listed): boolean {
  return state === "restored" || state === "rolled-back" || state === "discarded";
}

/** A manifest of the first release does not say when. While it is retired, its marker does. */
export function retiredAt({ manifest, times, state }: Listed): number | null {
  return manifest?.retiredAt ?? (state === "retired" || state === "sealed" ? times?.phase : null) ?? null;
}

export function parkedAtOf({ manifest, state, claims }: Listed, entry: Entry): string | null {
  if (manifest === null || !HOLDING.includes(state) || !keepsOriginal(entry)) return null;
  return parkedAt({ claimPath: (at) => claims?.get(at) ?? join(at, claimName(manifest.id)) }, entry);
}
