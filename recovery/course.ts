import type { Phase } from "../journal/marker.js";

export type Course = "erase" | "roll-back" | "finish-retire" | "finish-restore" | "finish-discard" | "settle";

/** What a marker found in `pending/` calls for. An uncommitted retire goes back; everything else goes forward. */
export function courseFor(phase: Phase): Course {
  switch (phase) {
    case "preparing":
      return "erase";
    case "retiring":
      return "roll-back";
    case "retired":
      return "finish-retire";
    case "restoring":
      return "finish-restore";
    case "discarding":
      return "finish-discard";
    case "rolled-back":
    case "restored":
    case "discarded":
    case "abandoned":
      return "settle";
  }
}
