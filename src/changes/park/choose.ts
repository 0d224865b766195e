/** Which candidates are taken, given their pins and what the caller wants done with one that was modified. */

import type { RootedPath } from "../../base/path.js";
import { fail, type Outcome, ok } from "../../base/result.js";
import type { Candidate, Candidates } from "../../survey/candidates.js";
import type { Home } from "../../survey/homes.js";
import { judge } from "../../survey/pins.js";
import type { Surveying } from "../survey.js";

/** `keep` leaves alone all of the notifier that the candidate is part of. */
type Fate = "take" | "take-pinned" | "pass-over" | "keep";

export type Chosen = {
  readonly taken: ReadonlyMap<RootedPath, Candidate>;
  readonly pinned: ReadonlySet<Candidate>;
  /** Homes that are left alone. */
  readonly keptHomes: ReadonlySet<Home | null>;
};

function fateOf({ root, warnings, ifModified, recognised }: Surveying, candidate: Candidate): Outcome<Fate> {
  const { path, found, route } = candidate;
  const judged = judge(root, candidate);
  if (!judged.ok) return judged;
  const verdict = judged.value;
  const known = recognised?.has(found.sha256);
  if ("problem" in verdict && known !== true) {
    if (ifModified === "keep") {
      warnings.warn({ is: route.optional ? "modified-kept/home" : "modified-kept", path, cause: verdict.problem });
      return ok("keep");
    }
    if (ifModified === "refuse" || verdict.is === "wrong-kind") return fail(verdict.problem);
  }
  if (verdict.is !== "matched" && known === false) {
    warnings.note({ is: "unrecognised-kept", path });
    return ok("pass-over");
  }
  if (verdict.is === "modified") warnings.warn({ is: "modified-retired", path, cause: verdict.problem });
  return ok(verdict.is === "matched" ? "take-pinned" : "take");
}

/** Null if the whole notifier is to be left alone. */
export function choose(request: Surveying, { found }: Candidates): Outcome<Chosen | null> {
  const pinned = new Set<Candidate>();
  const staying = new Set<Candidate>();
  const keptHomes = new Set<Home | null>(request.keeping.has(null) ? [null] : []);
  for (const candidate of found.values()) {
    const { route } = candidate;
    if (route.optional && route.home !== null && request.keeping.has(route.home.path)) keptHomes.add(route.home);
    const fate = request.homes.excuse(route, fateOf(request, candidate));
    if (!fate.ok) return fate;
    if (fate.value === "take-pinned") pinned.add(candidate);
    else if (fate.value === "keep") keptHomes.add(route.optional ? route.home : null);
    else if (fate.value !== "take") staying.add(candidate);
  }
  if (keptHomes.has(null)) return ok(null);
  const goes = (candidate: Candidate): boolean =>
    !staying.has(candidate) && !(candidate.route.optional && keptHomes.has(candidate.route.home));
  const taken =
    staying.size + keptHomes.size === 0 ? found : new Map([...found].filter(([, candidate]) => goes(candidate)));
  for (const { path, frozen } of taken.values()) if (frozen) return fail({ is: "io-error/frozen", path });
  return ok({ taken, pinned, keptHomes });
}
