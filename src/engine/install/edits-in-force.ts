/** After a good install: which of the administrator's edits stay in force, and which copies are the only ones. */

import type { InMirror, OnlyCopy } from "../../../journal/install.js";
import { isOnlyCopy, isVolatile, staysInForce } from "../../../recovery/guard.js";
import type { Sha256 } from "../../base/digest.js";
import { isEnablingDirectory, isUnitDirectory } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { coveredBy, nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK, tryEach } from "../../base/result.js";
import type { Difference, Inventory } from "../../changes/guard/compare.js";
import { mirroredAt } from "../../changes/guard/mirror.js";
import { GuardsPutBack } from "../../changes/guard/put-back.js";
import type { Sites } from "../../changes/sites.js";
import { placeNamedBy } from "../../jobs/hooks/places.js";
import type { Testimony } from "../../os/witness.js";
import { linesOf } from "../../units/unit-file.js";
import type { Owner } from "../state/owner.js";
import { workOn } from "../state/perform.js";
import type { Remarks } from "../state/report.js";
import type { ComparedTree } from "./compare-guards.js";
import { judgeDifferences, lostCopies } from "./compare-guards.js";
import { versionsOf } from "./whose-changes.js";

type Digests = ReadonlyMap<RootedPath, Sha256>;

export const isOfContent = ({ now, isFixed }: Difference): boolean =>
  (now === "absent" || now === "different") && !isFixed;
export const isCronFile = (path: RootedPath): boolean => placeNamedBy(path)?.is === "a cron entry";

const isDropIn = (path: RootedPath): boolean =>
  parentOf(path).endsWith(".d") && isUnitDirectory(parentOf(parentOf(path)));

export function isUnitFile({ path, guard }: Difference): boolean {
  return guard.reason === "unit" || isUnitDirectory(parentOf(path)) || isDropIn(path);
}

/** A deleted directory of drop-ins may have held both the installer's and the administrator's, so each counts by itself. */
function byDropIn(inventory: Inventory, difference: Difference): Difference[] {
  const { path, guard, was, now } = difference;
  if (guard.reason !== "unit" || now !== "absent" || was?.type !== "directory") return [difference];
  return inventory.membersOf(path).map((member) => ({ ...difference, path: member.path, was: member }));
}

/** What a file sets: each line up to its last `=`, or whole. */
function settingsIn(text: string | null): Set<string> {
  const lines = linesOf(text ?? "").map((line) => line.trim().replace(/=[^=]*$/, ""));
  return new Set(lines.filter((line) => line !== "" && !/^[#;[]/.test(line)));
}

/** How the last install stands, and what is known of this one. */
export type Installs = {
  readonly last: Digests;
  /** Most of what was last installed is still there. So a cron file that has gone was switched off, and not uninstalled. */
  readonly isThere: boolean;
  /** `last` has all that the install before wrote, and not only what it put at the parked paths. */
  readonly followsRun: boolean;
  readonly editsWin: boolean;
  readonly isOthers: (difference: Difference) => boolean;
  readonly writerOf: Testimony;
};

export class Intake {
  readonly copies: OnlyCopy[] = [];
  readonly notApplied: InMirror[] = [];
  /** What the administrator may have edited during the install. It is not on record as the installer's. */
  readonly edited = new Set<RootedPath>();
  readonly #keptUnits: ReadonlySet<string | null>;

  constructor(
    private readonly owner: Owner,
    private readonly sites: Sites,
    private readonly remarks: Remarks,
    private readonly installs: Installs,
  ) {
    this.#keptUnits = new Set(
      sites.intent.manifest.guards.filter(({ reason }) => reason === "kept").map(({ unit }) => unit),
    );
  }

  /**
   * Where nobody was seen to write it, its text decides. An edit keeps some setting of a file that no install wrote, and every
   * line of one that an install did. An installer writes its own text, whatever was there.
   */
  #isEdit(claim: RootedPath, { path, was }: Difference): boolean {
    if (this.installs.writerOf(path) !== null || was?.type !== "file") return false;
    const { before, now } = versionsOf(this.sites, claim, path);
    const [had, has] = [settingsIn(before), settingsIn(now)];
    if (!this.installs.last.has(path)) return [...had].some((one) => has.has(one));
    const lines = new Set(linesOf(now ?? ""));
    return had.size > 0 && linesOf(before ?? "").every((line) => lines.has(line));
  }

  #staysInForce(claim: RootedPath, difference: Difference): boolean {
    const { path, guard, was, stat } = difference;
    const { last, isThere, followsRun, editsWin, isOthers } = this.installs;
    const isKeptLink = isEnablingDirectory(parentOf(path)) && this.#keptUnits.has(nameOf(path));
    const isConffile =
      was === null ? isThere && isCronFile(path) : was.copied && (isUnitFile(difference) || isCronFile(path));
    const file = {
      reason: isKeptLink ? "kept" : guard.reason,
      isConffile,
      isDropIn: guard.reason === "unit" && isDropIn(path) && followsRun,
      before: was?.sha256 ?? null,
      lastInstalled: last.get(path) ?? null,
      change: !isOfContent(difference) ? "touched" : stat === null ? "deleted" : "written",
    } as const;
    if (!staysInForce(file, editsWin) || file.reason === "kept") return file.reason === "kept";
    if (
      isOthers(difference) ||
      this.installs.writerOf(path)?.last === "others" ||
      (stat !== null && this.#isEdit(claim, difference))
    ) {
      this.edited.add(path);
      if (was !== null && stat !== null)
        this.remarks.warn({ is: "modified-kept/edited", path, name: this.sites.intent.manifest.name });
    }
    return !this.edited.has(path);
  }

  #setVersionAside(tree: ComparedTree, staying: readonly Difference[]): Outcome<void> {
    const { owner, sites } = this;
    const { claim, inventory } = tree;
    const steps = judgeDifferences(sites, tree, staying);
    if (!steps.ok) return steps;
    const [lost] = lostCopies(sites, claim, steps.value);
    const site = lost === undefined ? sites.claimed(claim) : fail(lost);
    if (!site.ok) return site;
    const paths = new Set(staying.map(({ path }) => path));
    const putBack = new GuardsPutBack(workOn(owner, sites), site.value.claim, inventory);
    const returning = steps.value.filter(({ guard, action }) => guard.reason !== "kept" && action === "move");
    const homes = new Set(returning.map(({ path }) => parentOf(path)));
    let taken = tryEach(
      tree.differences.filter(({ path, now }) => now === "absent" && homes.has(path)),
      (directory) => putBack.makeEmpty(directory),
    );
    if (taken.ok) taken = putBack.take(steps.value, (path) => coveredBy(paths, path) !== undefined);
    for (const { path } of returning) this.remarks.warn({ is: "modified-kept/deleted", path });
    for (const { path, guard } of steps.value.filter((step) => step.now === "different" && step.action !== "leave")) {
      this.notApplied.push({ claim, path });
      const at = mirroredAt(sites, { claim, path });
      this.remarks.warn({ is: "modified-kept/not-applied", path, at, isEdit: guard.reason !== "kept" });
    }
    return taken;
  }

  take(tree: ComparedTree): Outcome<void> {
    const { claim, inventory } = tree;
    const differences = tree.differences.flatMap((one) => byDropIn(inventory, one));
    const staying = new Set(differences.filter((one) => this.#staysInForce(claim, one)));
    const replaced = isVolatile(claim) ? [] : differences.filter((one) => isOfContent(one) && !staying.has(one));
    for (const difference of replaced)
      for (const { path, type, copied, sha256, size } of inventory.from(difference.path))
        if (
          type === "file" &&
          copied &&
          isOnlyCopy({ before: sha256, lastInstalled: this.installs.last.get(path) ?? null })
        )
          this.copies.push({ claim, path, sha256, size });
    return staying.size === 0 ? OK : this.#setVersionAside(tree, [...staying]);
  }
}
