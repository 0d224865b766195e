import { occupantName } from "../../journal/claim.js";
import { MIRROR } from "../../journal/guard.js";
import { type FileName, join, ROOT, type RootedPath } from "../base/path.js";
import { errnoOf, type Outcome, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Work } from "./kind.js";

/** Moves a name into the claim as an occupant, which only `discard --force` deletes. The caller says where it went. */
export function setAside(
  { root, keptAside }: Work,
  from: Directory,
  name: FileName,
  claim: Directory,
): Outcome<RootedPath> {
  for (let number = keptAside.size + 1; ; number++) {
    const moved = root.move(from, name, claim, occupantName(number));
    if (!moved.ok && errnoOf(moved.error) === "EEXIST") continue;
    if (!moved.ok) return moved;
    const aside = join(claim.path, occupantName(number));
    keptAside.set(aside, from.path !== claim.path ? join(from.path, name) : name === MIRROR ? ROOT : "claim");
    return ok(aside);
  }
}
