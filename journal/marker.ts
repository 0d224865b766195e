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

/** What a transaction leaves behind, each with its flag. */
const OUTSTANDING = {
  claims: "claims-stay",
  /** An entry did not come back. */
  lost: "entries-lost",
  /** Its originals were put back, so a discard of it deletes only what was left over. */
  wasBack: "was-back",
  /** Its files are back, but a unit that ran before is not running. It stays in `pending/` for that. */
  unitsDown: "units-down",
  /** What its `run` guarded is back, so any difference from now on is not the installer's. */
  guardsBack: "guards-back",
} as const;

export type Outstanding = Readonly<Partial<Record<keyof typeof OUTSTANDING, boolean>>>;

export type Marker = {
  readonly file: FileName;
  readonly id: TransactionId;
  readonly phase: Phase;
  readonly permits: readonly Permit[];
  readonly outstanding: Outstanding;
  /** When the phase began, in milliseconds since 1970. Never used for order. */
  readonly time: number;
  /** Whether it is in `pending/` rather than beside the manifest. */
  readonly pending: boolean;
};

export const ID_LENGTH = 16;

const markerIn = (phases: readonly Phase[]): RegExp =>
  new RegExp(
    `^([0-9a-f]{16})\\.(${phases.join("|")})((?:\\+(?:${[...PERMITS, ...Object.values(OUTSTANDING)].join("|")}))*)\\.(0|[1-9]\\d{0,14})$`,
  );
const MARKER = markerIn([...WORKING, ...RESTING]);
const RESTING_MARKER = markerIn(RESTING);

export function isResting(phase: Phase): phase is RestingPhase {
  return RESTING.includes(phase as RestingPhase);
}

export function isRestingMarker(name: FileName): boolean {
  return RESTING_MARKER.test(name);
}

const REMAINING = Object.keys(OUTSTANDING) as (keyof Outstanding)[];

export function flagsOf({ permits, outstanding }: Pick<Marker, "permits" | "outstanding">): string[] {
  return [...permits, ...REMAINING.filter((key) => outstanding[key]).map((key) => OUTSTANDING[key])];
}

/** A new one, in `pending/`. */
export function newMarker(
  id: TransactionId,
  phase: Phase,
  time: number,
  permits: readonly Permit[] = [],
  outstanding: Outstanding = {},
): Marker {
  const file = fileName(`${id}.${[phase, ...flagsOf({ permits, outstanding })].join("+")}.${time}`);
  return { file, id, phase, permits, outstanding, time, pending: true };
}

/** Formats 1 and 2 spelt what remains with the permits' words, in the phases that have no use for those. */
function meaningOf(flag: string, phase: Phase): string {
  const earlier: Readonly<Record<string, string>> = isResting(phase)
    ? { replace: OUTSTANDING.claims, partial: OUTSTANDING.lost, force: OUTSTANDING.wasBack }
    : phase === "discarding"
      ? { replace: OUTSTANDING.wasBack, partial: OUTSTANDING.lost }
      : {};
  return earlier[flag] ?? flag;
}

export function parseMarker(file: FileName, pending: boolean): Marker | null {
  const match = MARKER.exec(file);
  if (match === null) return null;
  const phase = match[2] as Phase;
  const flags = (match[3] ?? "").split("+").map((flag) => meaningOf(flag, phase));
  const permits = PERMITS.filter((permit) => flags.includes(permit));
  const outstanding = Object.fromEntries(REMAINING.map((key) => [key, flags.includes(OUTSTANDING[key])]));
  return { file, id: match[1] as TransactionId, phase, permits, outstanding, time: Number(match[4]), pending };
}

/** The ID that a file in `pending/` is about, even if the rest of its name makes no sense. */
export function idOfMarkerFile(name: FileName): TransactionId | null {
  const id = name.slice(0, ID_LENGTH);
  return isTransactionId(id) ? id : null;
}

/** With what its phase implies. */
export function outstandingOf({ phase, outstanding }: Marker): Required<Omit<Outstanding, "unitsDown" | "guardsBack">> {
  return {
    claims: outstanding.claims === true,
    lost: outstanding.lost === true || phase === "abandoned",
    wasBack: outstanding.wasBack === true || phase === "restored" || phase === "rolled-back",
  };
}
