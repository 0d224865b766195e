/** After a good install, and before its seal: what stays in force goes back, and what the installer left is recorded. */

import type { FoundData } from "../../journal/data.js";
import { pathsOfData } from "../../journal/data.js";
import type { Cover, InMirror, InstallRecord, OnlyCopy } from "../../journal/guard.js";
import { INSTALL } from "../../journal/layout.js";
import { isParked, type Manifest } from "../../journal/manifest.js";
import type { Intent } from "../../journal/store.js";
import { isOnlyCopy, isPlace, isVolatile, staysInForce } from "../../recovery/guard.js";
import type { Sha256 } from "../base/digest.js";
import { isEnablingDirectory, isUnitDirectory, type UnitName } from "../base/names.js";
import { ancestorsOf, coveredBy, nameOf, parentOf, type RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok, tryEach } from "../base/result.js";
import { namesOf } from "../base/units.js";
import type { Difference, Inventory } from "../changes/guard/compare.js";
import { leftAt } from "../changes/guard/left.js";
import { mirroredAt } from "../changes/guard/mirror.js";
import { GuardsPutBack } from "../changes/guard/put-back.js";
import { Sites } from "../changes/sites.js";
import type { Facts } from "../disk/fingerprint.js";
import { placeNamedBy } from "../jobs/places.js";
import type { Replaced } from "../systemd/previous-version.js";
import type { State } from "./access.js";
import { keepDataWhole, startsDuring, writtenDuring } from "./data-forward.js";
import { type ComparedTree, compareAll, judgeDifferences, lostCopies } from "./guard-steps.js";
import type { Owner } from "./owner.js";
import { workOn } from "./perform.js";
import { Remarks } from "./report.js";
import { lastInstall } from "./sealed-name.js";

type Digests = ReadonlyMap<RootedPath, Sha256>;

export type Installed = {
  /** The incumbents whose files have changed. */
  readonly changed: ReadonlySet<UnitName>;
  readonly replaced: Replaced;
  /** No guarded file has changed. */
  readonly isIdle: boolean;
  /** They are true only once the successors have taken over. */
  readonly remarks: Remarks;
};

const isOfContent = ({ now, isFixed }: Difference): boolean => (now === "absent" || now === "different") && !isFixed;
const isCronFile = (path: RootedPath): boolean => placeNamedBy(path)?.is === "a cron entry";

const isDropIn = (path: RootedPath): boolean =>
  parentOf(path).endsWith(".d") && isUnitDirectory(parentOf(parentOf(path)));

function isUnitFile({ path, guard }: Difference): boolean {
  return guard.cover === "unit" || isUnitDirectory(parentOf(path)) || isDropIn(path);
}

/** A deleted directory of drop-ins may have held both the installer's and the administrator's, so each counts by itself. */
function byDropIn(inventory: Inventory, difference: Difference): Difference[] {
  const { path, guard, was, now } = difference;
  if (guard.cover !== "unit" || now !== "absent" || was?.type !== "directory") return [difference];
  return inventory.membersOf(path).map((member) => ({ ...difference, path: member.path, was: member }));
}

/** A service depends on all that was named, but a trigger only on its own files. */
function changedBy({ guards, incumbents, entries }: Manifest, paths: ReadonlySet<RootedPath>): Set<UnitName> {
  const above = new Set([...paths].flatMap(ancestorsOf));
  const hit = guards.filter(
    ({ path, cover }) => !isPlace(cover) && (above.has(path) || coveredBy(paths, path) !== undefined),
  );
  const isGeneral = entries.length > 0 || hit.some(({ unit }) => unit === null);
  const units = new Set(hit.map(({ unit }) => unit));
  return new Set(namesOf(incumbents).filter((name) => units.has(name) || (isGeneral && name.endsWith(".service"))));
}

function replacedBy({ guards, incumbents }: Manifest, paths: ReadonlySet<RootedPath>): Replaced {
  const pathsOf = (...covers: readonly Cover[]): Set<RootedPath> =>
    new Set(guards.filter(({ cover }) => covers.includes(cover)).map(({ path }) => path));
  const [targets, product] = [pathsOf("target"), pathsOf("target", "named")];
  const running = new Set<string | null>(namesOf(incumbents.filter(({ bound, active }) => bound && active)));
  const programs = guards.filter(({ cover, unit }) => cover === "program" && running.has(unit)).map(({ path }) => path);
  return {
    files: [...paths].filter((path) => coveredBy(product, path) !== undefined),
    programs: programs.filter((path) => [targets, paths].every((some) => coveredBy(some, path) !== undefined)),
  };
}

/** All that was parked or guarded. */
function filesBefore({ entries }: Manifest, trees: readonly ComparedTree[]): Map<RootedPath, Facts> {
  const parked = entries
    .filter(isParked)
    .flatMap((entry) => [
      entry,
      ...(entry.members ?? []).map((one) => ({ ...one, path: `${entry.path}/${one.path}` as RootedPath })),
    ]);
  return new Map(
    [...trees.flatMap(({ inventory }) => inventory.tree.files), ...parked].map((file) => [file.path, file]),
  );
}

class Intake {
  readonly copies: OnlyCopy[] = [];
  readonly withheld: InMirror[] = [];
  readonly #keptUnits: ReadonlySet<string | null>;

  /**
   * With `isThere`, most of what was last installed still is. So a cron file that has gone was switched off, and not uninstalled.
   * With `followsRun`, `last` has all that the install before wrote, and not only what it put at the parked paths.
   */
  constructor(
    private readonly owner: Owner,
    private readonly sites: Sites,
    private readonly remarks: Remarks,
    private readonly last: Digests,
    private readonly editsWin: boolean,
    private readonly isThere: boolean,
    private readonly followsRun: boolean,
  ) {
    this.#keptUnits = new Set(
      sites.intent.manifest.guards.filter(({ cover }) => cover === "kept").map(({ unit }) => unit),
    );
  }

  #staysInForce(difference: Difference): boolean {
    const { path, guard, was, stat } = difference;
    const isKeptLink = isEnablingDirectory(parentOf(path)) && this.#keptUnits.has(nameOf(path));
    const isConffile =
      was === null ? this.isThere && isCronFile(path) : was.copied && (isUnitFile(difference) || isCronFile(path));
    const file = {
      cover: isKeptLink ? "kept" : guard.cover,
      isConffile,
      isDropIn: guard.cover === "unit" && isDropIn(path) && this.followsRun,
      before: was?.sha256 ?? null,
      lastInstalled: this.last.get(path) ?? null,
      change: !isOfContent(difference) ? "touched" : stat === null ? "deleted" : "written",
    } as const;
    return staysInForce(file, this.editsWin);
  }

  #withhold(tree: ComparedTree, staying: readonly Difference[]): Outcome<void> {
    const { owner, sites } = this;
    const { claim, inventory } = tree;
    const steps = judgeDifferences(sites, tree, staying, { places: true });
    if (!steps.ok) return steps;
    const [lost] = lostCopies(sites, claim, steps.value);
    const site = lost === undefined ? sites.claimed(claim) : fail(lost);
    if (!site.ok) return site;
    const paths = new Set(staying.map(({ path }) => path));
    const putBack = new GuardsPutBack(workOn(owner, sites), site.value.claim, inventory);
    const returning = steps.value.filter(({ guard, action }) => guard.cover !== "kept" && action === "move");
    const homes = new Set(returning.map(({ path }) => parentOf(path)));
    let taken = tryEach(
      tree.differences.filter(({ path, now }) => now === "absent" && homes.has(path)),
      (directory) => putBack.makeEmpty(directory),
    );
    if (taken.ok) taken = putBack.take(steps.value, (path) => coveredBy(paths, path) !== undefined);
    for (const { path } of returning) this.remarks.warn({ is: "modified-kept/deleted", path });
    for (const { path, guard } of steps.value.filter((step) => step.now === "different" && step.action !== "leave")) {
      this.withheld.push({ claim, path });
      const at = mirroredAt(sites, { claim, path });
      this.remarks.warn({ is: "modified-kept/withheld", path, at, isEdit: guard.cover !== "kept" });
    }
    return taken;
  }

  take(tree: ComparedTree): Outcome<void> {
    const { claim, inventory } = tree;
    const differences = tree.differences.flatMap((one) => byDropIn(inventory, one));
    const staying = new Set(differences.filter((one) => this.#staysInForce(one)));
    const replaced = isVolatile(claim) ? [] : differences.filter((one) => isOfContent(one) && !staying.has(one));
    for (const difference of replaced)
      for (const { path, type, copied, sha256, size } of inventory.from(difference.path))
        if (type === "file" && copied && isOnlyCopy({ before: sha256, lastInstalled: this.last.get(path) ?? null }))
          this.copies.push({ claim, path, sha256, size });
    return staying.size === 0 ? OK : this.#withhold(tree, [...staying]);
  }
}

/** Any seal records what is at the parked paths. Only that of a `run` has guards too. */
export function takeInInstall(state: State, owner: Owner, intent: Intent, editsWin: boolean): Outcome<Installed> {
  const { root } = owner.context;
  const { manifest } = intent;
  using sites = new Sites(root, intent);
  const [starts, remarks] = [startsDuring(owner.context, manifest), new Remarks()];
  const dataCopies = keepDataWhole(state, workOn(owner, sites), starts, remarks);
  if (!dataCopies.ok) return dataCopies;
  const inventory = manifest.guards.length === 0 ? ok(null) : state.store.inventory(manifest);
  if (!inventory.ok) return inventory;
  const trees = inventory.value === null ? ok([]) : compareAll(sites, manifest, inventory.value);
  if (!trees.ok) return trees;
  const earlier = lastInstall(state, manifest.name);
  if (!earlier.ok) return earlier;
  const last: Digests = new Map(earlier.value?.left.map(({ path, sha256 }) => [path, sha256]));

  const differences = trees.value.flatMap((tree) => tree.differences);
  const changes = differences.filter(isOfContent);
  // A file that was only touched may be the administrator's. But of one that could be edited, some digest has to be on record.
  const rewritten = differences.filter(
    (one) =>
      one.now === "drifted" &&
      one.was?.type === "file" &&
      !last.has(one.path) &&
      (isUnitFile(one) || isCronFile(one.path)),
  );
  const written = [...changes, ...rewritten, ...manifest.entries.filter((entry) => isParked(entry))];
  const data: FoundData[] = manifest.data
    .filter(({ why }) => why === "open" || why === "written")
    .map(({ path, why }) => ({ path, why }));
  const [known, isWritten] = [
    new Set(pathsOfData(manifest.data)),
    writtenDuring(manifest, filesBefore(manifest, trees.value), starts),
  ];
  const offered = leftAt(
    root,
    written,
    (path, stat) =>
      known.has(path) || (manifest.run && isWritten(path, stat) && data.push({ path, why: "written" }) > 0),
  );
  if (!offered.ok) return offered;

  const present = [...last.keys()].filter((path) => trees.value.some((tree) => tree.inventory.at(path) !== null));
  const intake = new Intake(
    owner,
    sites,
    remarks,
    last,
    editsWin,
    2 * present.length >= last.size,
    earlier.value?.run === true,
  );
  const taken = tryEach(trees.value, (tree) => intake.take(tree));
  if (!taken.ok) return taken;
  const paths = new Set(written.map(({ path }) => path));
  const carried = (earlier.value?.left ?? []).filter(({ path }) => coveredBy(paths, path) === undefined);
  const { copies, withheld } = intake;
  const record: InstallRecord = {
    id: manifest.id,
    left: [...carried, ...offered.value],
    copies,
    withheld,
    data,
    dataCopies: dataCopies.value,
  };
  const recorded =
    manifest.run || offered.value.length > 0
      ? owner.writer.record(manifest, INSTALL, record, "an install's record")
      : OK;
  if (!recorded.ok) return recorded;
  if (copies.length > 0)
    remarks.note({ is: "only-copy/replaced", name: manifest.name, paths: copies.map(({ path }) => path) });
  const changed = changedBy(manifest, new Set(changes.map(({ path }) => path)));
  const replaced = replacedBy(manifest, new Set(changes.filter(({ was }) => was !== null).map(({ path }) => path)));
  return ok({ changed, replaced, isIdle: changes.length === 0, remarks });
}
