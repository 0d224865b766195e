/** The words that every kind of change decides in. No I/O happens in this folder. */

import type { Entry } from "../journal/manifest.js";
import type { Permit } from "../journal/marker.js";

/** `foreign`: something else has the claim's name. `unmounted`: missing, but so is its file system. */
export type ClaimState = "present" | "missing" | "foreign" | "unmounted";

/** Where a change stands on the disk. Each kind adds its own findings. */
export type Observation<E extends Entry = Entry> = {
  readonly entry: E;
  readonly claim: ClaimState;
  /** Its directory is gone, and something is in the way of making it again. */
  readonly unreachable?: boolean;
  /** Undoing it would undo another transaction that is still retired. */
  readonly held?: boolean;
  /** Undoing it leaves its path empty. */
  readonly vacates?: boolean;
};

export type Situation = {
  /**
   * `at-rest`: the retirement is complete, so every entry should be parked.
   * `interrupted`: some may have been moved, by a process that is gone.
   * `firsthand`: this process is undoing its own moves. What it parked goes back, changed or not.
   */
  readonly from: "at-rest" | "interrupted" | "firsthand";
  readonly replace: boolean;
  readonly partial: boolean;
  /** What was altered while it was parked goes back too. */
  readonly force?: boolean;
};

export type Direction =
  | ({ readonly go: "undo" } & Situation)
  /** `whole` is whether every entry should still be parked: not so after a restore, or once deletion has begun. */
  | { readonly go: "discard"; readonly whole: boolean }
  /** Only whether what should be parked is. */
  | { readonly go: "inspect" };

/** Why an entry cannot be dealt with. */
export type Obstacle =
  | "not-mounted"
  | "claim-foreign"
  | "parked-missing"
  | "parked-altered"
  | "path-occupied"
  | "path-in-use"
  | "path-blocked";

/** Every kind has the actions `none`, and `skip`: lost or altered, and `--partial` says to go on without it. */
export type Row<Action> = { readonly action: Action | "none" | "skip" } | { readonly obstacle: Obstacle };

export type Step<S extends Observation = Observation> = {
  readonly entry: S["entry"];
  readonly observation: S;
  readonly action: string;
};
export type Blocked = { readonly entry: Entry; readonly obstacle: Obstacle };

/** All or nothing: with any obstacle there are no steps. */
export type Decision =
  { readonly go: true; readonly steps: readonly Step[] } | { readonly go: false; readonly blocked: readonly Blocked[] };

/** `observations` are in manifest order. An undo takes them in reverse, so a trigger returns after what it runs. */
export function decideAll<S extends Observation>(
  observations: readonly S[],
  direction: Direction,
  decide: (observation: S, direction: Direction) => Row<string>,
): Decision {
  const steps: Step[] = [];
  const blocked: Blocked[] = [];
  for (const observation of direction.go === "undo" ? observations.toReversed() : observations) {
    const row = decide(observation, direction);
    if ("action" in row) steps.push({ entry: observation.entry, observation, action: row.action });
    else blocked.push({ entry: observation.entry, obstacle: row.obstacle });
  }
  return blocked.length === 0 ? { go: true, steps } : { go: false, blocked };
}

export function lost(obstacle: Obstacle, { partial }: Situation): Row<never> {
  return partial ? { action: "skip" } : { obstacle };
}

export function situationOf(from: Situation["from"], permits: readonly Permit[]): Situation {
  return {
    from,
    replace: permits.includes("replace"),
    partial: permits.includes("partial"),
    force: permits.includes("force"),
  };
}
