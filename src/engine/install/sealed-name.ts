/** What a sealed NAME has on record: the targets that it was asked for, and what its last install left. */

import type { InstallRecord } from "../../../journal/install.js";
import type { Manifest } from "../../../journal/manifest.js";
import { isRun } from "../../../journal/manifest.js";
import { isUnreadable } from "../../../journal/store.js";
import type { NotifierName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { lastPart } from "../../base/path.js";
import { type Outcome, ok, tryMap } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { EMPTY_PLAN, type Plan, type Successor } from "../../plan/plan.js";
import { Homes } from "../../survey/homes.js";
import { cronTargetsOf, succeedingLines, targetsOf } from "../../survey/targets.js";
import { isCovered, keysIn, requestsIn } from "../retire/repeat.js";
import type { State } from "../state/access.js";
import { sealedOnes } from "../state/in-service.js";
import { Remarks } from "../state/report.js";
import { ownSealOf } from "../state/selection.js";

/** Null if there is none, or it cannot be read. Then nothing counts as an installer's. */
export function lastInstall(
  state: State,
  name: NotifierName,
): Outcome<(InstallRecord & { readonly isOfRun: boolean; readonly sealedAt: number }) | null> {
  const sealed = sealedOnes(state, name);
  if (!sealed.ok) return sealed;
  for (const identity of sealed.value.reverse()) {
    const record = state.store.install(identity);
    if (!record.ok) return isUnreadable(record.error) ? ok(null) : record;
    if (record.value === null) continue;
    const manifest = state.store.manifest(identity);
    if (!manifest.ok && !isUnreadable(manifest.error)) return manifest;
    const seal = ownSealOf(state, identity);
    return seal.ok
      ? ok({ ...record.value, isOfRun: manifest.ok && isRun(manifest.value), sealedAt: seal.value?.time ?? 0 })
      : seal;
  }
  return ok(null);
}

/** Whether the last install had linked this unit file in, and it was still there before this one: `disable` removes that link too. */
export function wasUnlinked(state: State, manifest: Manifest, link: string, file: RootedPath): Outcome<boolean> {
  const last = link === file ? ok(null) : lastInstall(state, manifest.name);
  if (!last.ok || !last.value?.left.some(({ path }) => path === link)) return last.ok ? ok(false) : last;
  const inventory = state.store.inventory(manifest);
  if (!inventory.ok) return inventory;
  return ok(inventory.value.trees.some(({ files }) => files.some(({ path }) => path === file)));
}

export type OnRecord = {
  /** The part of the plan that no sealed retirement was asked for. */
  readonly further: Plan;
  /** Those of the earlier retirements, and of the rest of the plan. */
  readonly targets: readonly string[];
  /** What the last of them kept in service. */
  readonly kept: ReadonlySet<RootedPath>;
};

export function isEmptyPlan({ targets, lines, jobs, masks, successors }: Plan): boolean {
  return targets.length + lines.length + jobs.length + masks.length + successors.length === 0;
}

/** The OLDs that NAME itself has installed, and that this version replaces, as when a unit is renamed or a cron file becomes a timer. */
export function supersededIn({ successors }: Plan, manifests: readonly Manifest[]): Set<string> {
  // A rollback may have brought an OLD back, so what came before it does not count.
  const since = Math.max(
    0,
    manifests.findLastIndex(({ run }) => run?.rollsBack),
  );
  const earlier = manifests.slice(since).flatMap(({ handovers }) => handovers);
  const [olds, news] = [new Set<string>(earlier.map(({ old }) => old)), new Set(earlier.map((one) => one.successor))];
  const lastRun = manifests.findLast(isRun);
  const inService = new Set<string>(lastRun?.handovers.map((one) => one.successor));
  const staying = new Set<string>(successors.map((one) => one.new));
  const isNewPair = (one: Successor): boolean => inService.has(one.old) || !(olds.has(one.old) || news.has(one.new));
  // A unit that goes to the other side may keep its name. It is superseded for as long as it is in service where it was.
  const isInHome = (what: string): boolean => what.includes("/systemd/user/");
  const isLeaving = ({ old, at }: Successor): boolean =>
    at !== undefined &&
    isInHome(at) !== isInHome(old) &&
    lastRun?.ownManager === "system" &&
    lastRun.handovers.some(({ successor, home }) => successor === lastPart(old) && (home !== null) === isInHome(old));
  return new Set(
    successors.filter((one) => isLeaving(one) || (!staying.has(one.old) && isNewPair(one))).map(({ old }) => old),
  );
}

function furtherIn(root: Root, plan: Plan, keys: ReadonlySet<string>, superseded: ReadonlySet<string>): Outcome<Plan> {
  const known = { root, homes: new Homes(root, new Remarks()), keys };
  const all = targetsOf(plan);
  const covered = tryMap(all, ({ what }) => isCovered(known, what));
  if (!covered.ok) return covered;
  const targets = all.filter(({ what }, at) => !covered.value[at] || superseded.has(what));
  const isNew = (part: Partial<Plan>): boolean =>
    requestsIn({ ...EMPTY_PLAN, ...part }).some(({ key }) => !keys.has(key));
  const lines = plan.lines.filter((line) => isNew({ lines: [line] }) || superseded.has(line.path));
  const cronLines = plan.cronLines && targets.length > 0;
  const jobs = cronTargetsOf(plan).filter((job) => !keys.has(job) || superseded.has(job));
  const [olds, inLines] = [
    new Set<string>([...targets.map(({ what }) => what), ...lines.map(({ path }) => path), ...jobs]),
    new Set<Successor>(succeedingLines(plan)),
  ];
  const successors = plan.successors.filter((one) => olds.has(one.old) || (cronLines && inLines.has(one)));
  return ok({
    ...plan,
    targets,
    lines,
    cronLines,
    jobs,
    successors,
    masks: plan.masks.filter((unit) => isNew({ masks: [unit] })),
  });
}

/** With no record, nobody can tell what is new, and so nothing is. What is `superseded` is retired although it is on record. */
export function onRecord(
  root: Root,
  manifests: readonly Manifest[],
  plan: Plan,
  superseded: ReadonlySet<string>,
): Outcome<OnRecord> {
  const keys = new Set(manifests.flatMap(keysIn));
  const further = manifests.length === 0 ? ok(EMPTY_PLAN) : furtherIn(root, plan, keys, superseded);
  if (!further.ok) return further;
  const fresh = new Set(further.value.targets.map(({ what }) => what));
  const rest = [
    ...targetsOf(plan)
      .map(({ what }) => what)
      .filter((what) => !fresh.has(what)),
    ...requestsIn(plan).map(({ key }) => key),
  ];
  const kept = manifests.findLast(isRun)?.guards.filter(({ reason }) => reason === "kept") ?? [];
  return ok({
    further: further.value,
    targets: [...new Set([...keys, ...rest])],
    kept: new Set(kept.map(({ path }) => path)),
  });
}
