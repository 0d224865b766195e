/** After COMMAND: observes each guarded path, and asks the table. It writes nothing, and serves a rollback and a seal alike. */

import type { InventoryRecord } from "../../../journal/guard.js";
import type { Manifest } from "../../../journal/manifest.js";
import type { Obstacle } from "../../../recovery/decision.js";
import { decideGuard, type GuardObservation, isPlace, isVolatile } from "../../../recovery/guard.js";
import { groupByParent } from "../../base/group.js";
import type { RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, tryEach, tryMap } from "../../base/result.js";
import { claimInside } from "../../changes/claim-search.js";
import {
  type Comparison,
  compareGuarded,
  type Difference,
  Inventory,
  NOTHING_OPEN,
} from "../../changes/guard/compare.js";
import { mirroredAt, openMirrored, stateOfCopy } from "../../changes/guard/mirror.js";
import type { GuardStep } from "../../changes/guard/put-back.js";
import { GuardedReach } from "../../changes/guard/reach.js";
import type { EditVerdict } from "../../changes/guard/shared-edits.js";
import { exemptIn } from "../../changes/guard/survey.js";
import type { Sites } from "../../changes/sites.js";
import type { Stat } from "../../disk/disk.js";
import { claimStates } from "../state/observe.js";

export type ComparedTree = Comparison & { readonly claim: RootedPath; readonly inventory: Inventory };

/** A file system that is not mounted is passed over if it has only places, and so is one that a boot has emptied. */
export function compareAll(
  sites: Sites,
  manifest: Manifest,
  { trees }: InventoryRecord,
  isOpen: (stat: Stat) => boolean = NOTHING_OPEN,
): Outcome<ComparedTree[]> {
  const states = claimStates(sites);
  if (!states.ok) return states;
  const away = manifest.data.find(
    ({ claim }) => claim !== null && !isVolatile(claim) && states.value.get(claim) === "unmounted",
  );
  if (away?.claim)
    return fail({ is: "not-mounted", path: away.path, mountPoint: sites.recordOf(away.claim).mountPoint });
  const compared = tryMap(trees, (tree): Outcome<ComparedTree[]> => {
    const { claim } = tree;
    const guards = manifest.guards.filter((guard) => guard.claim === claim);
    const site = sites.at(claim);
    if (!site.ok) return site;
    if (isVolatile(claim) && site.value.claim === null) return ok([]);
    if (states.value.get(claim) === "unmounted" || site.value.parent === null) {
      const needed = guards.find(({ reason, optional }) => !isPlace(reason) && !optional);
      return needed === undefined
        ? ok([])
        : fail({ is: "not-mounted", path: needed.path, mountPoint: sites.recordOf(claim).mountPoint });
    }
    const home = site.value.parent.describe();
    const [reach, inventory] = [
      new GuardedReach(guards, new Set([...exemptIn(manifest), ...tree.skipped])),
      new Inventory(tree),
    ];
    const comparison = home.ok ? compareGuarded(sites.root, reach, inventory, home.value, isOpen) : home;
    return comparison.ok ? ok([{ ...comparison.value, claim, inventory }]) : comparison;
  });
  return compared.ok ? ok(compared.value.flat()) : compared;
}

export type JudgedStep = GuardStep & Pick<GuardObservation, "heldBy"> & { readonly obstacle: Obstacle | null };

export type Authorship = (difference: Difference) => EditVerdict;

export type Holding = (difference: Difference) => "package" | "other-name" | null;

function holderOf({ root }: Sites, difference: Difference, holding: Holding): Outcome<GuardObservation["heldBy"]> {
  const { path, now, stat, isFixed, isOpen } = difference;
  const holder = isFixed ? "mount" : isOpen ? "writer" : holding(difference);
  if (holder !== null || now !== "different" || stat?.type !== "directory") return ok(holder);
  const claim = root.withParent(path, claimInside);
  return claim.ok ? ok(claim.value === null ? null : "claim") : claim;
}

/** `differences` are some of the tree's, and the steps are in their order. One with an `obstacle` is left, if anything goes on at all. */
export function judgeDifferences(
  sites: Sites,
  { claim, inventory }: ComparedTree,
  differences: readonly Difference[],
  holding: Holding = () => null,
  authorOf: Authorship = () => ({ is: "product's" }),
): Outcome<JudgedStep[]> {
  const site = sites.at(claim);
  if (!site.ok) return site;
  const steps = new Map<Difference, JudgedStep>();
  const judged = tryEach(groupByParent(differences), ([directory, inside]) => {
    const opened = openMirrored(site.value.claim, directory);
    if (!opened.ok) return opened;
    using mirrored = opened.value;
    return tryEach(inside, (difference) => {
      const { guard, was, now } = difference;
      const needsCopy = was?.copied === true && !(now === "drifted" && was.type === "directory");
      const copy = needsCopy ? stateOfCopy(inventory, mirrored, was) : ok("absent" as const);
      if (!copy.ok) return copy;
      const holder = holderOf(sites, difference, holding);
      if (!holder.ok) return holder;
      const author = authorOf(difference);
      const heldBy = holder.value ?? (author.is === "others'" ? "others" : null);
      const before =
        was === null ? "nothing" : !was.copied ? "uncopied" : was.type === "directory" ? "directory" : "other";
      const observation = {
        reason: guard.reason,
        optional: guard.optional,
        was: before,
        now,
        copy: copy.value,
        heldBy,
        isMixed: author.is === "mixed",
      } as const;
      const row = decideGuard(observation);
      const step = "action" in row ? { ...row, obstacle: null } : { ...row, action: "leave" as const };
      steps.set(difference, { ...difference, ...step, heldBy, ...(author.is === "mixed" && { merged: author.text }) });
      return OK;
    });
  });
  return judged.ok ? ok(differences.flatMap((one) => steps.get(one) ?? [])) : judged;
}

/** The copies that are needed, and lost or altered. */
export function lostCopies(sites: Sites, claim: RootedPath, steps: readonly JudgedStep[]): Problem[] {
  return steps.flatMap(({ path, obstacle }) =>
    obstacle === "parked-missing" || obstacle === "parked-altered"
      ? [{ is: obstacle, path, parked: mirroredAt(sites, { claim, path }) }]
      : [],
  );
}
