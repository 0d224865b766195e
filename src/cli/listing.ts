/** A transaction's facts, as both renderings show them. */

import type { Entry } from "../../journal/manifest.js";
import { keepsOriginal, parkedAt } from "../engine/parked-at.js";
import type { Listed, Shown } from "../engine/report.js";

const HOLDING: readonly Shown[] = ["retired", "sealed", "abandoned", "damaged"];

export const isoTime = (time: number): string => new Date(time).toISOString();

export function isOver({ state }: Listed): boolean {
  return state === "restored" || state === "rolled-back" || state === "discarded";
}

/** A manifest of the first release does not say when. While it is retired, its marker does. */
export function retiredAt({ manifest, times, state }: Listed): number | null {
  return manifest?.retiredAt ?? (state === "retired" || state === "sealed" ? times?.phase : null) ?? null;
}

export function parkedAtOf({ manifest, state }: Listed, entry: Entry): string | null {
  return manifest !== null && HOLDING.includes(state) && keepsOriginal(entry) ? parkedAt(manifest.id, entry) : null;
}
