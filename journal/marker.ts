/** The marker is an empty file. Its name is the record, so a change of phase is one rename and cannot tear. */
import { isTransactionId, type TransactionId } from "../src/base/names.js";
import { type FileName, fileName } from "../src/base/path.js";

const WORKING = ["preparing", "retiring", "restoring", "discarding"] as const;
const RESTING = ["retired", "rolled-back", "restored", "discarded", "abandoned"] as const;
const PERMITS = ["replace", "partial", "force"] as const;

export type RestingPhase = (typeof RESTING)[number];
export type Phase = (typeof WORKING)[number] | RestingPhase;

/** A flag that the user gave. It is kept in the marker so that recovery finishes what was asked for. */
export type Permit = (typeof PERMITS)[number];

export type Marker = {
  readonly id: TransactionId;
  readonly phase: Phase;
  readonly permits: readonly Permit[];
  /** When the phase began, in milliseconds since 1970. Never used for order. */
  readonly time: number;
  /** Whether it is in `pending/` rather than beside the manifest. */
  readonly pending: boolean;
};

export const ID_LENGTH = 16;

const markerIn = (phases: readonly Phase[]): RegExp =>
  new RegExp(`^([0-9a-f]{16})\\.(${phases.join("|")})((?:\\+(?:${PERMITS.join("|")}))*)\\.(0|[1-9]\\d{0,14})$`);
const MARKER = markerIn([...WORKING, ...RESTING]);
const RESTING_MARKER = markerIn(RESTING);

export function isResting(phase: Phase): phase is RestingPhase {
  return RESTING.includes(phase as RestingPhase);
}

export function isRestingMarker(name: FileName): boolean {
  return RESTING_MARKER.test(name);
}

export function markerName({ id, phase, permits, time }: Marker): FileName {
  return fileName(`${id}.${[phase, ...permits].join("+")}.${time}`);
}

export function parseMarker(name: FileName, pending: boolean): Marker | null {
  const match = MARKER.exec(name);
  if (match === null) return null;
  const permits = (match[3] ?? "").split("+").slice(1) as Permit[];
  return { id: match[1] as TransactionId, phase: match[2] as Phase, permits, time: Number(match[4]), pending };
}

/** The ID that a file in `pending/` is about, even if the rest of its name makes no sense. */
export function idOfMarkerFile(name: FileName): TransactionId | null {
  const id = name.slice(0, ID_LENGTH);
  return isTransactionId(id) ? id : null;
}

/** What a transaction that is over leaves behind: a claim that stays, or an entry that did not come back. */
export type Remains = {
  readonly claims: boolean;
  readonly lost: boolean;
  /** Its originals were put back, so a discard of it deleted only what was left over. */
  readonly wasBack?: boolean;
};

/** A resting marker keeps them as the flags `replace`, `partial` and `force`, which every release accepts there. */
export function permitsFor({ claims, lost, wasBack }: Remains): Permit[] {
  return [
    ...(wasBack ? ["force" as const] : []),
    ...(lost ? ["partial" as const] : []),
    ...(claims ? ["replace" as const] : []),
  ];
}

export function remainsOf({ phase, permits }: Marker): Remains {
  return {
    claims: permits.includes("replace"),
    lost: phase === "abandoned" || permits.includes("partial"),
    wasBack: phase === "restored" || phase === "rolled-back" || permits.includes("force"),
  };
}
