/** From a kept version to the `run` that puts it back: what its installer is to write, and its plan. It writes nothing. */

import type { KeptVersion } from "../../../journal/version.js";
import { isPlace, sparesPackages } from "../../../recovery/guard.js";
import { textOf } from "../../base/bytes.js";
import type { Domain } from "../../base/domain.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import type { UnitName } from "../../base/names.js";
import { isTemplate } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { ancestorsOf, coveredBy, nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail, ok, tryMap } from "../../base/result.js";
import { ProductNames } from "../../changes/guard/product-names.js";
import { judgeChanges } from "../../changes/guard/shared-edits.js";
import { KeptContent } from "../../changes/versions/content.js";
import type { FileChange, VersionFiles } from "../../changes/versions/files.js";
import { changesBetween, filesInService, filesOf } from "../../changes/versions/files.js";
import type { Replacement } from "../../changes/versions/put-in-place.js";
import { isSharedPlace } from "../../jobs/hooks/places.js";
import { Owners } from "../../packages/owners.js";
import { packagedAmong } from "../../packages/packaged.js";
import type { Plan, Successor } from "../../plan/plan.js";
import { EMPTY_PLAN, joinPlans, newUnitAt } from "../../plan/plan.js";
import { readPlan } from "../../plan/read-plan.js";
import type { Target } from "../../plan/target.js";
import { unpinned } from "../../plan/target.js";
import { ownScope } from "../../units/directories.js";
import { servicesOf } from "../install/keep-data.js";
import { grainOf } from "../install/whose-changes.js";
import type { Context } from "../state/context.js";
import type { Kept } from "./kept.js";
import type { ProductVersions } from "./product.js";
import { changedSince, enabledAmong, isUnitFileAt } from "./product.js";

export type Rollback = {
  readonly kept: KeptVersion;
  readonly files: VersionFiles;
  readonly changes: readonly Replacement[];
  readonly plan: Plan;
  /** The units that only later versions have. They are retired, and so stopped. */
  readonly leaving: readonly Target["what"][];
};

/** Only the product's lines go back. */
function ofSharedFile(
  content: KeptContent,
  version: number,
  names: ProductNames,
  change: FileChange,
): Outcome<Replacement[]> {
  const { path, from, to } = change;
  if (from === null || [from, to].some((one) => one !== null && (one.type !== "file" || one.size > MAX_CONFIG_BYTES)))
    return ok([]);
  const texts = tryMap([to, from], (file) => (file === null ? ok(Buffer.alloc(0)) : content.bytesOf(file, version)));
  if (!texts.ok) return texts;
  const [before = "", now = ""] = texts.value.map(textOf);
  const verdict = judgeChanges(before, now, grainOf(path), (text) => names.isNamedIn(text));
  if (verdict.is === "mixed") return ok([{ path, is: "changed", from, to: to ?? from, text: verdict.text }]);
  return ok(verdict.is === "product's" ? [change] : []);
}

/** A file that no install wrote is never removed, and nothing that a package owns is touched. */
function replacementsFor(
  context: Context,
  versions: ProductVersions,
  kept: KeptVersion,
  all: readonly FileChange[],
): Outcome<Replacement[]> {
  const { name, install, manifest } = versions;
  const installed = new Set(install.left.map(({ path }) => path));
  const own = new Set(
    [...kept.guards, ...manifest.guards].filter(({ reason }) => !sparesPackages(reason)).map(({ path }) => path),
  );
  const packaged = packagedAmong(
    new Owners(context),
    all.map(({ path }) => path).filter((path) => coveredBy(own, path) === undefined && !isSharedPlace(path)),
  );
  const lost = all.filter(
    ({ path, is, to }) => is !== "rights" && to?.type === "file" && !to.copied && isUnitFileAt(path),
  );
  if (lost.length > 0) return fail({ is: "version-not-kept/packaged", name, paths: lost.map(({ path }) => path) });
  const changes = all.filter(
    ({ path, is, from, to }) =>
      !packaged.has(path) &&
      to?.copied !== false &&
      (is !== "removed" || from?.type === "directory" || installed.has(path)),
  );
  const units = [...manifest.guards.flatMap(({ unit }) => unit ?? []), ...servicesOf(manifest)];
  const names = new ProductNames(context.root, name, own, units);
  using content = new KeptContent(context, name);
  const replacements = tryMap(changes, (one) =>
    isSharedPlace(one.path) && one.is !== "rights" ? ofSharedFile(content, kept.version, names, one) : ok([one]),
  );
  return replacements.ok ? ok(replacements.value.flat()) : replacements;
}

/** The own manager's units are known by name, and any other by its file. */
const targetFor = (path: RootedPath, domain: Domain): Target["what"] =>
  ownScope({ domain }).admin.includes(parentOf(path)) ? (nameOf(path) as UnitName) : path;

/** A unit that returns takes over from a successor that leaves, which is what a rename is. Any other is on if it was then. */
function successorsFor(
  domain: Domain,
  { manifest }: ProductVersions,
  own: Plan,
  files: VersionFiles,
  changes: readonly FileChange[],
): Successor[] {
  const unitsThatAre = (is: FileChange["is"]): RootedPath[] =>
    changes
      .filter((one) => one.is === is && isUnitFileAt(one.path) && (one.from ?? one.to)?.type === "file")
      .map(({ path }) => path);
  const [enabled, present] = [
    enabledAmong(files.keys()),
    new Set<string>(manifest.handovers.map(({ successor }) => successor)),
  ];
  const olds = unitsThatAre("removed").filter((path) => present.has(nameOf(path)));
  const returning = unitsThatAre("added").flatMap((path): Successor[] => {
    const unit = nameOf(path) as UnitName;
    const isSuccessor = own.successors.some((one) => one.new === unit);
    const old = isSuccessor ? olds.find((one) => one.endsWith(unit.slice(unit.lastIndexOf(".")))) : undefined;
    // It may return to the other side.
    const placed = newUnitAt(path);
    return old !== undefined || (!isSuccessor && enabled.has(unit) && !isTemplate(unit))
      ? [
          {
            old: targetFor(old ?? path, domain),
            new: unit,
            ...(placed.ok && !own.successors.some((one) => one.new === unit && one.at) && placed.value),
          },
        ]
      : [];
  });
  return [...own.successors, ...returning];
}

/** `given` is what the command line says. */
export function planRollback(
  context: Context,
  versions: ProductVersions,
  held: Kept,
  given: Plan,
  withData: boolean,
): Outcome<Rollback> {
  const { root, host } = context;
  const { name, manifest } = versions;
  const { kept } = held;
  const plans = tryMap([kept.plan, manifest.run?.plan ?? kept.plan], (text) => readPlan(Buffer.from(text), name));
  if (!plans.ok) return plans;
  if (withData && kept.data.length === 0) return fail({ is: "version-not-kept/data", name, version: kept.version });
  const [own = EMPTY_PLAN, present = EMPTY_PLAN] = plans.value;
  const [extent, files] = [changedSince(versions, [held]), filesOf(kept.trees)];
  const live = filesInService(root, extent, host.progress);
  const all = live.ok ? replacementsFor(context, versions, kept, changesBetween(live.value, files, extent)) : live;
  if (!all.ok) return all;
  using content = new KeptContent(context, name);
  const needed = all.value.flatMap(({ is, to, text }) =>
    to !== null && is !== "rights" && text === undefined ? [to] : [],
  );
  const intact = content.verify([...needed, ...(withData ? filesOf(kept.data).values() : [])], kept.version);
  if (!intact.ok) return intact;
  // The places are always guarded. So are the files of the plan's units, but perhaps not the programs that only that version ran.
  const places = new Set(kept.guards.filter(({ reason }) => isPlace(reason)).map(({ path }) => path));
  const touched = new Set(all.value.flatMap(({ path }) => [path, ...ancestorsOf(path)]));
  const guards = kept.guards.filter(
    ({ path }) => touched.has(path) && coveredBy(places, path) === undefined && !isSharedPlace(path),
  );
  const leaving = all.value
    .filter(({ path, is, from }) => is === "removed" && from?.type === "file" && isUnitFileAt(path))
    .map(({ path }) => targetFor(path, root.domain));
  const plan = joinPlans(given, {
    ...own,
    targets: [...own.targets, ...present.targets, ...leaving.map(unpinned)],
    successors: successorsFor(root.domain, versions, own, files, all.value),
    guards: [...own.guards, ...present.guards, ...guards.map(({ path }) => path)],
    data: [...own.data, ...present.data, ...(withData ? kept.data.map(({ path }) => path) : [])],
    keep: present.keep,
    stopFirst: withData || own.stopFirst,
  });
  return plan.ok ? ok({ kept, files, changes: all.value, plan: plan.value, leaving }) : plan;
}
