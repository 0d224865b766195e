/** The part of a restore that only a failed `run` has. It comes before what is parked, and finds that as the retirement left it. */

import { ANCHORS, MIRROR } from "../../../journal/guard.js";
import type { Manifest } from "../../../journal/manifest.js";
import { guardedClaims } from "../../../journal/manifest.js";
import { DISTURBED_NOTE } from "../../../journal/notes.js";
import type { Transaction } from "../../../journal/store.js";
import { isPlace } from "../../../recovery/guard.js";
import { isUnitName, type UnitName } from "../../base/names.js";
import { coveredBy, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, type Problem, tryEach, tryMap } from "../../base/result.js";
import { namesOf } from "../../base/units.js";
import type { OpenFiles } from "../../changes/data/listing.js";
import { NOTHING_OPEN } from "../../changes/guard/compare.js";
import { likenessAt } from "../../changes/guard/evidence.js";
import { type IsSpare, sweep } from "../../changes/guard/mirror.js";
import { GuardsPutBack } from "../../changes/guard/put-back.js";
import type { Work } from "../../changes/kind.js";
import { rebuildClaim } from "../../changes/rebuild.js";
import { setAside } from "../../changes/set-aside.js";
import type { Sites } from "../../changes/sites.js";
import type { Root } from "../../disk/root.js";
import { isCommonTool } from "../../jobs/effects.js";
import { OtherUnits } from "../../jobs/units/other-units.js";
import { isInterpreter } from "../../os/processes/interpreters.js";
import { stateOfPackages } from "../../packages/packaged.js";
import {
  type ComparedTree,
  compareAll,
  type JudgedStep,
  judgeDifferences,
  lostCopies,
} from "../install/compare-guards.js";
import { lastInstall } from "../install/sealed-name.js";
import { authorshipOf, isCommandsAlone, isConfiguration } from "../install/whose-changes.js";
import type { State } from "../state/access.js";
import type { Owner } from "../state/owner.js";
import { holdingOf } from "./guard-holders.js";

export type TreeBack = ComparedTree & { readonly steps: readonly JudgedStep[] };

const changesContent = ({ action, now }: JudgedStep): boolean =>
  now !== "drifted" && (action === "move" || action === "exchange" || action === "set-aside");

/** It does not become what its copy is. */
const isLeft = ({ action }: JudgedStep): boolean => action === "leave" || action === "merge";

/** Whether COMMAND may have run, and no seal has made its work final. */
export function isUnsealedInstall(
  { store }: State,
  { name, sequence, marker }: Transaction,
  manifest: Manifest,
): Outcome<boolean> {
  if (manifest.guards.length === 0 || (marker.phase !== "retired" && marker.phase !== "restoring")) return ok(false);
  const seal = store.sealCovering(name, sequence);
  return seal.ok ? ok(seal.value === null) : seal;
}

function hasMirror(sites: Sites, manifest: Manifest): Outcome<boolean> {
  const found = tryMap(guardedClaims(manifest), (directory) => {
    const site = sites.at(directory);
    return site.ok ? (site.value.claim?.stat(MIRROR) ?? ok(null)) : site;
  });
  return found.ok ? ok(found.value.some(Boolean)) : found;
}

/**
 * Null if the guards need nothing. Once they have been put back, whatever differs is left. `open` is for the look that is acted
 * on, when the product has stopped.
 */
export function stepsForGuards(
  state: State,
  transaction: Transaction,
  manifest: Manifest,
  sites: Sites,
  open: OpenFiles | null,
): Outcome<readonly TreeBack[] | null> {
  const { store } = state;
  const areBack = transaction.marker.outstanding.guardsBack === true;
  let due = isUnsealedInstall(state, transaction, manifest);
  if (due.ok && due.value && areBack) due = hasMirror(sites, manifest);
  if (!due.ok || !due.value) return due.ok ? ok(null) : due;
  const inventory = store.inventory(transaction);
  if (!inventory.ok) return inventory;
  const trees = compareAll(
    sites,
    manifest,
    inventory.value,
    open === null ? NOTHING_OPEN : (stat) => open.of(stat).length > 0,
  );
  if (!trees.ok) return trees;
  if (areBack)
    return ok(
      trees.value.map((tree) => ({
        ...tree,
        steps: tree.differences.map((one) => ({ ...one, action: "leave", obstacle: null, heldBy: null })),
      })),
    );
  const holding = holdingOf(
    state,
    manifest,
    trees.value.flatMap(({ differences }) => differences),
  );
  if (!holding.ok) return holding;
  const last = lastInstall(state, manifest.name);
  if (!last.ok) return last;
  const { root, testimony } = state.context;
  const isCommands = (path: RootedPath): boolean =>
    isCommandsAlone(testimony, path) && !(isConfiguration(path) && stateOfPackages(root) !== inventory.value.packages);
  const authorOf = authorshipOf(sites, trees.value, new Set(last.value?.left.map(({ path }) => path)), isCommands);
  return tryMap(trees.value, (tree) => {
    const steps = judgeDifferences(sites, tree, tree.differences, holding.value, authorOf);
    return steps.ok ? ok({ ...tree, steps: steps.value }) : steps;
  });
}

const isPackages = ({ heldBy, was }: JudgedStep): boolean => heldBy === "package" || was?.copied === false;

/**
 * What a package manager has replaced of the version that was in service: its units, its targets, and the programs that are its
 * own. With any of that, the previous version is not back.
 */
export function replacedByPackages({ currentUnits }: Manifest, trees: readonly TreeBack[] | null): Problem[] {
  const current = new Set<UnitName | null>(namesOf(currentUnits.filter(({ managed }) => managed)));
  const isOwn = ({ path, guard: { reason, unit } }: JudgedStep): boolean =>
    !isPlace(reason) &&
    (unit === null || current.has(unit)) &&
    !(reason === "program" && (isCommonTool(path) || isInterpreter(path)));
  const paths = (trees ?? [])
    .flatMap(({ steps }) => steps)
    .filter(
      (step) =>
        step.action === "leave" &&
        step.was?.type === "file" &&
        step.now !== "drifted" &&
        isPackages(step) &&
        isOwn(step),
    )
    .map(({ path }) => path);
  return paths.length === 0 ? [] : [{ is: "still-differs/product", paths }];
}

export function lostAmong(sites: Sites, trees: readonly TreeBack[] | null): Problem[] {
  return (trees ?? []).flatMap(({ claim, steps }) => lostCopies(sites, claim, steps));
}

/** The paths whose content a rollback changes. */
export function goingIn(trees: readonly TreeBack[] | null): RootedPath[] {
  return (trees ?? []).flatMap(({ steps }) => steps.filter(changesContent).map(({ path }) => path));
}

/** The units whose files, drop-ins or links change, and the version in service if any file of the product does. */
function ownersOfFiles(manifest: Manifest, trees: readonly TreeBack[]): UnitName[] {
  return trees.flatMap(({ steps, inventory }) =>
    steps.filter(changesContent).flatMap(({ path, guard }) => {
      const paths = [path, ...[...inventory.from(path)].map((one) => one.path)].filter((one) =>
        one.includes("/systemd/"),
      );
      const own = paths
        .flatMap((one) =>
          one
            .split("/")
            .slice(-2)
            .map((name) => name.replace(/\.d$/, "")),
        )
        .filter(isUnitName);
      return isPlace(guard.reason) ? own : [...own, ...namesOf(manifest.currentUnits)];
    }),
  );
}

/** The daemons whose program changes, what had to make way for the installer's units, and what may have gone down with any of them. */
function otherUnitsOf(
  root: Root,
  manifest: Manifest,
  trees: readonly TreeBack[],
  own: readonly UnitName[],
): UnitName[] {
  const ran = new Set(
    manifest.activeBefore.flatMap(({ manager, active }) => (manager === manifest.ownManager ? active : [])),
  );
  if (ran.size === 0) return [];
  const otherUnits = new OtherUnits(root);
  const starting = [...own, ...manifest.handovers.map(({ successor }) => successor)];
  const reached = [
    ...otherUnits.daemonsRunning(goingIn(trees)),
    ...otherUnits.conflictsOf(starting).filter((name) => ran.has(name)),
  ];
  const ours = namesOf([...manifest.running, ...manifest.currentUnits]);
  return [...reached, ...otherUnits.dependentsOf([...starting, ...ours, ...reached], ran)];
}

/** The units that a rollback has to bring back to how they were before the install. */
export function disturbedBy(
  { context, store, writer }: Owner,
  manifest: Manifest,
  trees: readonly TreeBack[] | null,
  stopsForData: boolean,
): ReadonlySet<UnitName> {
  const noted = manifest.guards.length === 0 ? [] : store.disturbedNote(manifest);
  const own = ownersOfFiles(manifest, trees ?? []);
  const found = trees === null ? [] : [...own, ...otherUnitsOf(context.root, manifest, trees, own)];
  // On a full disk it cannot be written, and only a crash in this very restore would miss it.
  if (noted.length === 0 && found.length > 0) writer.note(manifest, DISTURBED_NOTE, [...new Set(found)]);

  const writing = stopsForData ? namesOf(manifest.currentUnits.filter(({ managed }) => managed)) : [];
  return new Set([...noted, ...found, ...writing]);
}

export function announceGuards({ context: { report } }: State, trees: readonly TreeBack[], preview: boolean): void {
  const left = trees.flatMap(({ steps }) =>
    steps.filter(({ action, obstacle }) => action === "leave" && obstacle === null),
  );

  const packaged = left.filter(isPackages).map(({ path }) => path);
  const all = trees.flatMap(({ steps }) => steps);
  // What is outside the product's own paths comes first, since a long list is cut short.
  const undone = all
    .filter(changesContent)
    .sort((a, b) => Number(isPlace(b.guard.reason)) - Number(isPlace(a.guard.reason)));
  if (undone.length > 0) report.warn({ is: "put-back", paths: undone.map(({ path }) => path), preview });
  for (const { path } of all.filter(({ action }) => action === "merge"))
    report.warn({ is: "put-back/lines", path, preview });
  if (packaged.length > 0) report.note({ is: "still-differs/packaged", paths: packaged });
  for (const { path, heldBy } of left.filter((one) => !isPackages(one)))
    report.warn({ is: "still-differs", path, heldBy });
}

/** A copy goes only if its path has that content now, and an installer's version only if it has that content too. */
function spareIn({ inventory, steps, reread }: TreeBack): IsSpare {
  const pathsOf = (some: readonly JudgedStep[]): Set<RootedPath> => new Set(some.map(({ path }) => path));
  const [left, differing] = [
    pathsOf(steps.filter(isLeft)),
    pathsOf(steps.filter(({ was, now }) => was?.type !== "directory" || now !== "drifted")),
  ];
  return (path, directory, name) => {
    if (path.startsWith(`/${ANCHORS}`)) return ok(true);
    const was = inventory.at(path);
    if (was === null || (was.type === "file" && coveredBy(left, path) !== undefined)) return ok(false);
    if (was.type === "file" && was.copied && !reread.has(path) && coveredBy(differing, path) === undefined)
      return ok(true);
    const stat = directory.stat(name);
    if (!stat.ok || stat.value === null) return stat.ok ? ok(false) : stat;
    if (was.type === "directory" || !was.copied) return ok(was.type === "directory" && stat.value.type === "directory");
    const likeness = likenessAt(was, directory, name, stat.value);
    return likeness.ok ? ok(likeness.value !== "different") : likeness;
  };
}

/** What is left of the mirror becomes an occupant, which only `discard --force` deletes. */
function tidy(work: Work, tree: TreeBack): Outcome<unknown> {
  const { root, sites, warnings } = work;
  const site = sites.at(tree.claim);
  const claim = site.ok ? site.value.claim : null;
  if (claim === null) return site;
  const gone = sweep(root, claim, spareIn(tree));
  const aside = gone.ok && !gone.value ? setAside(work, claim, MIRROR, claim) : gone;
  if (!aside.ok) return aside;
  const hasEarlier = tree.steps.some((step) => isLeft(step) && step.was?.copied);
  if (typeof aside.value === "string")
    warnings.warn({ is: "occupant-parked/installer", id: sites.intent.manifest.id, path: aside.value, hasEarlier });
  return root.sync("a mirror that is given up", claim);
}

function takeSteps(work: Work, { claim, inventory, steps, reread }: TreeBack, isFirsthand: boolean): Outcome<void> {
  const site = rebuildClaim(work, claim);
  if (!site.ok) return site;
  const putBack = new GuardsPutBack(work, site.value.claim, inventory);
  const left = new Set(steps.filter(isLeft).map(({ path }) => path));
  let step = isFirsthand ? OK : putBack.sync("a killed owner's moves of guarded files", steps);
  if (step.ok) step = putBack.take(steps, (path) => coveredBy(left, path) === undefined);
  return step.ok ? putBack.sync("the guarded paths, put back", steps, [...reread]) : step;
}

/** Gives the transaction with a marker that says so. Nothing is deleted before that is durable. */
export function putGuardsBack(
  state: State,
  owner: Owner,
  work: Work,
  transaction: Transaction,
  trees: readonly TreeBack[],
): Outcome<Transaction> {
  const { phase, permits, outstanding } = transaction.marker;
  const taken = outstanding.guardsBack
    ? OK
    : tryEach(trees, (tree) => takeSteps(work, tree, state.context.ownRun === transaction.id));
  if (!taken.ok) return taken;
  if (!outstanding.guardsBack) announceGuards(state, trees, false);
  for (const path of work.keptAside.keys())
    work.warnings.warn({ is: "occupant-parked", id: transaction.id, path, from: null });
  const marked = outstanding.guardsBack
    ? ok(transaction)
    : owner.writer.advance(transaction, phase, permits, { guardsBack: true });
  const tidied = marked.ok ? tryEach(trees, (tree) => tidy(work, tree)) : marked;
  return tidied.ok ? marked : tidied;
}
