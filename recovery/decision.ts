import type { Entry } from "../journal/manifest.js";
import type { Sighting } from "./evidence.js";

/** Why an entry cannot be dealt with. Each is also the code that reports it. */
export type Obstacle = "not-mounted" | "claim-foreign" | "parked-missing" | "parked-altered" | "path-occupied";

export type Row<Action> = { readonly action: Action } | { readonly obstacle: Obstacle };

export type Step<Action> = Sighting & { readonly action: Action };
export type Blocked = { readonly entry: Entry; readonly obstacle: Obstacle };

/** All or nothing: with any obstacle there are no steps. */
export type Decision<Action> =
  | { readonly go: true; readonly steps: readonly Step<Action>[] }
  | { readonly go: false; readonly blocked: readonly Blocked[] };

export function decideEach<Action>(
  sightings: readonly Sighting[],
  rowFor: (sighting: Sighting) => Row<Action>,
): Decision<Action> {
  const steps: Step<Action>[] = [];
  const blocked: Blocked[] = [];
  for (const sighting of sightings) {
    const row = rowFor(sighting);
    const { entry, claim, parked, home, drifted } = sighting;
    if ("action" in row) steps.push({ entry, claim, parked, home, drifted, action: row.action });
    else blocked.push({ entry, obstacle: row.obstacle });
  }
  return blocked.length === 0 ? { go: true, steps } : { go: false, blocked };
}
