/**
 * The table for lines in a shared file. Others may write to the file at any moment, so an undo is a walk: look, take
 * the one step that this table gives, and look again. No step deletes anything that mothball cannot account for.
 */

import type { LinesEntry, Swap } from "../journal/lines.js";
import type { Sha256 } from "../src/base/digest.js";
import { type Direction, lost, type Observation, type Obstacle, type Row, type Situation } from "./decision.js";

/** What is under the name that is exchanged with the path. */
export type Swapped =
  | "nothing"
  /** The original: just taken from the path, or about to go back. */
  | "original"
  /** What mothball built. It is not at the path, and can be built again. */
  | "draft"
  /** What mothball expected from the path: the exchange is done. */
  | "spent"
  /** Someone wrote just before the exchange, and nobody since. */
  | "overtaken"
  /** Someone wrote just before the exchange, and someone since: two versions, and neither holds the other. */
  | "forked";

/** What is at the path. */
export type SharedFileState =
  | "absent"
  /** As mothball left it. */
  | "left"
  | "edited"
  /** It has every one of the lines. */
  | "whole"
  /** It lacks lines, and has another name, which an exchange would leave behind. */
  | "linked"
  /** No text file, or one that the lines would break. */
  | "unfit";

export type LinesObservation = Observation<LinesEntry> & {
  readonly parked: "absent" | "intact" | "altered";
  readonly swapped: Swapped;
  /** The claim holds a forked version in place of the original. */
  readonly concurrent: boolean;
  readonly home: SharedFileState;
  /** What would be moved is a directory that holds another claim. */
  readonly entangled: boolean;
  /** At least one retired line or block is in the file. */
  readonly back: boolean;
  /** The parked content is intact, but its mode or owner is not as recorded. */
  readonly drifted: boolean;
};

/** `finish` is what is left of `put-back` once the moves are durable. */
export type LinesAction = "cut" | "put-back" | "finish" | "delete";

export type LinesStep =
  /** Give the original its own name in the claim. */
  | "park"
  /** Give an altered original the name that it left the path by: it is someone's version, like any that came out changed. */
  | "unpark"
  /** Exchange again, so that their version is at the path. */
  | "give-back"
  | "keep-as-concurrent"
  | "set-swap-aside"
  | "set-concurrent-aside"
  | "displace"
  | "move"
  | "exchange"
  | "merge"
  | "drop-swap"
  | "drop-original"
  | "done";

/** `held` and `home` are digests, or null for what is no regular file of a size worth reading. */
export function classifySwap(
  { ours, theirs }: Swap,
  held: Sha256 | null,
  { home, unparked }: { readonly home: Sha256 | null; readonly unparked: Sha256 | null },
): Swapped {
  if (held !== null && held === unparked) return "original";
  if (held === ours) return "draft";
  if (held === theirs) return "spent";
  return home === ours ? "overtaken" : "forked";
}

export function nextStep({ parked, swapped, concurrent, home }: LinesObservation): LinesStep {
  switch (swapped) {
    case "original":
      return "park";
    case "draft":
      return "drop-swap";
    case "spent":
      // It is the proof that the merge is done, so it goes last.
      return parked === "intact" ? "drop-original" : "drop-swap";
    case "overtaken":
      return "give-back";
    case "forked":
      return parked === "intact" || concurrent ? "set-swap-aside" : "keep-as-concurrent";
    case "nothing":
      break;
  }
  if (parked === "altered") return "unpark";
  if (parked === "absent" && !concurrent) return "done";
  switch (home) {
    case "absent":
      return "move";
    case "left":
      return parked === "intact" ? "exchange" : "merge";
    case "edited":
    case "linked":
      return "merge";
    case "whole":
      return parked === "intact" ? "drop-original" : "set-concurrent-aside";
    case "unfit":
      return "displace";
  }
}

/** Whether the lines have still to come out of the claim. */
export function holdsLines({ parked, swapped, concurrent }: LinesObservation): boolean {
  return swapped !== "spent" && (parked !== "absent" || concurrent || (swapped !== "nothing" && swapped !== "draft"));
}

export function isOccupied(observation: LinesObservation): boolean {
  return holdsLines(observation) && (observation.home === "linked" || observation.home === "unfit");
}

/** With nothing in the claim, only the lines themselves show that they are safe, or that `--force` was putting back an altered file. */
function isAccountedFor({ claim, home }: LinesObservation, { from, force }: Situation): boolean {
  if (home === "whole" || from === "firsthand") return true;
  return force === true && from === "interrupted" && claim === "present" && home === "edited";
}

/** What this process parked goes back, changed or not. */
export function takesAltered({ from, force }: Situation): boolean {
  return force === true || from === "firsthand";
}

function putBackRow(observation: LinesObservation, situation: Situation): Row<LinesAction> {
  const { claim, parked, swapped, home } = observation;
  if (claim === "unmounted") return { obstacle: "not-mounted" };
  if (claim === "foreign")
    return situation.from !== "at-rest" && home === "whole" ? { action: "none" } : lost("claim-foreign", situation);
  if (parked === "altered" && !takesAltered(situation))
    return home === "whole" ? { action: "none" } : lost("parked-altered", situation);
  if (observation.entangled) return lost("path-in-use", situation);
  if (isOccupied(observation) && !situation.replace) return { obstacle: "path-occupied" };
  if (holdsLines(observation) || swapped !== "nothing") return { action: "put-back" };
  return isAccountedFor(observation, situation) ? { action: "none" } : lost("parked-missing", situation);
}

function damageTo({ claim, parked, home }: LinesObservation): Obstacle | null {
  if (claim === "unmounted") return "not-mounted";
  if (claim === "foreign") return "claim-foreign";
  if (parked === "absent") return home === "whole" ? null : "parked-missing";
  return parked === "intact" ? null : "parked-altered";
}

export function decideLines(observation: LinesObservation, direction: Direction): Row<LinesAction> {
  if (direction.go === "undo") return putBackRow(observation, direction);
  const obstacle = damageTo(observation);
  const whole = direction.go === "inspect" || direction.whole;
  if (obstacle === "not-mounted" || (whole && obstacle !== null)) return { obstacle };
  return { action: direction.go === "discard" && observation.parked === "intact" ? "delete" : "none" };
}
