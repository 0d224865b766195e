/** The one table of a transaction's phases. Every command asks it where it may go. */

import type { Phase, RestingPhase } from "../journal/marker.js";
import { expect } from "../src/base/result.js";

/** What recovery does with a marker in `pending/`. An uncommitted retire goes back; everything else goes forward. */
export type Course = "erase" | "roll-back" | "finish-retire" | "finish-restore" | "finish-discard" | "settle";

/** A `run` stays `retired` in `pending/` until its seal, which is its commit. */
export type RunCourse = "leave-alone" | "finish-retire" | "undo-run";

export function courseOfRun({ alive, sealed }: { readonly alive: boolean; readonly sealed: boolean }): RunCourse {
  return alive ? "leave-alone" : sealed ? "finish-retire" : "undo-run";
}

/** The phase that each event leads to. Null where it cannot happen. */
type Transitions = {
  readonly course: Course;
  readonly commit: "retired" | null;
  readonly restore: "retiring" | "restoring" | null;
  readonly discard: "discarding" | null;
  readonly abandon: "abandoned" | null;
  /** Getting out what is still parked, once it is over. */
  readonly salvage: RestingPhase | null;
  /** Where it comes to rest once the work of this phase is done. */
  readonly finish: RestingPhase | null;
};

// biome-ignore format: it is a table
export const PHASES: Readonly<Record<Phase, Transitions>> = {
  preparing:     { course: "erase",          commit: null,      restore: null,        discard: null,         abandon: null,        salvage: null,          finish: null },
  retiring:      { course: "roll-back",      commit: "retired", restore: "retiring",  discard: null,         abandon: "abandoned", salvage: null,          finish: "rolled-back" },
  retired:       { course: "finish-retire",  commit: null,      restore: "restoring", discard: "discarding", abandon: "abandoned", salvage: null,          finish: "retired" },
  restoring:     { course: "finish-restore", commit: null,      restore: "restoring", discard: null,         abandon: "abandoned", salvage: null,          finish: "restored" },
  discarding:    { course: "finish-discard", commit: null,      restore: null,        discard: "discarding", abandon: "abandoned", salvage: null,          finish: "discarded" },
  "rolled-back": { course: "settle",         commit: null,      restore: null,        discard: "discarding", abandon: null,        salvage: "rolled-back", finish: "rolled-back" },
  restored:      { course: "settle",         commit: null,      restore: null,        discard: "discarding", abandon: null,        salvage: "restored",    finish: "restored" },
  discarded:     { course: "settle",         commit: null,      restore: null,        discard: "discarding", abandon: null,        salvage: "discarded",   finish: "discarded" },
  abandoned:     { course: "settle",         commit: null,      restore: null,        discard: null,         abandon: "abandoned", salvage: "restored",    finish: "abandoned" },
};

/** For an event that the caller has established can happen. */
export function after<Event extends keyof Transitions>(phase: Phase, event: Event): NonNullable<Transitions[Event]> {
  return expect(PHASES[phase][event], `${phase} allows ${event}`) as NonNullable<Transitions[Event]>;
}
