/** Giving each NEW the state that its OLD had: first its files and links, which are journaled, and then what runs. */

import type { HandoverRecord, InheritedRecord, LinkChange, LinkPlace } from "../../../journal/handover.js";
import type { Manifest } from "../../../journal/manifest.js";
import { guardedClaims, isRun } from "../../../journal/manifest.js";
import { isUnreadable, type Store } from "../../../journal/store.js";
import type { Relinking } from "../../../recovery/links.js";
import { type Family, toHandOver } from "../../../recovery/links.js";
import { type NewUnit, successorsOf } from "../../../recovery/successors.js";
import { groupBy } from "../../base/group.js";
import { isTrigger, isUnitName, type UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { lastPart } from "../../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, tryEach, tryMap, unfinished } from "../../base/result.js";
import type { Recorded } from "../../base/units.js";
import { type Handover, hostsOf, type LinkListing, type Predecessor, type UnitLink } from "../../base/units.js";
import { mirroredAt } from "../../changes/guard/mirror.js";
import { claimAt } from "../../changes/quadlet-names.js";
import type { Root } from "../../disk/root.js";
import { UnitPrograms } from "../../jobs/units/unit-programs.js";
import { hasVendorFile } from "../../packages/helper-records.js";
import { Owners } from "../../packages/owners.js";
import { packagedAmong } from "../../packages/packaged.js";
import { type InheritancePlan, planInheritance } from "../../succession/inherited-files.js";
import { isReliedOn } from "../../systemd/managers.js";
import type { Handing, HandOverAttempt } from "../../systemd/services.js";
import { accountsIn } from "../../units/accounts.js";
import { lingers } from "../../units/boot-unit.js";
import { linkDirectoryOf } from "../../units/directories.js";
import { InstalledUnits } from "../../units/installation.js";
import { wasUnlinked } from "../install/sealed-name.js";
import type { State } from "../state/access.js";
import type { Context } from "../state/context.js";
import type { Owner } from "../state/owner.js";
import { recordedIn } from "../state/recorded.js";

import { missingAbove, relink, removeDirectoriesOf, syncLinks } from "./relink.js";
import { give, recordOfInheritance, takeInheritanceBack } from "./write-inherited.js";

export const FOR_ALL_USERS: LinkPlace = { audience: "users", home: null };

export function byPlace<T extends LinkPlace>(all: readonly T[]): [T, ...T[]][] {
  return [...groupBy(all, linkDirectoryOf).values()] as [T, ...T[]][];
}

export function linksBeforeIn({ linksBefore }: Manifest, place: LinkPlace): readonly UnitLink[] | null {
  return linksBefore.find(({ directory }) => directory === linkDirectoryOf(place))?.links ?? null;
}

/** The manifest alone says how the successors' links were, so a damaged record holds nothing up. */
export function readableHandovers(store: Store, manifest: Manifest): Outcome<HandoverRecord[]> {
  const records = store.handovers(manifest);
  if (!records.ok) return records;
  return tryMap(
    records.value.filter((record) => record.ok || !isUnreadable(record.error)),
    (record) => record,
  );
}

export type SuccessorsBefore = {
  readonly handovers: Omit<Handover, "activity">[];
  readonly linksBefore: LinkListing[];
};

/** How the successors stand before a retirement. A home that cannot be read is left unlisted; anywhere else that fails. */
export function surveySuccessors(root: Root, predecessors: readonly Predecessor[]): Outcome<SuccessorsBefore> {
  const found: SuccessorsBefore = { handovers: [], linksBefore: [] };
  const groups: [LinkPlace, readonly Predecessor[]][] = byPlace(predecessors).map((group) => [group[0], group]);
  // An installer enables a user unit for all users, whoever had the old one.
  if (
    predecessors.some(({ home }) => home !== root.domain.home) &&
    !predecessors.some(({ audience }) => audience === "users")
  )
    groups.push([FOR_ALL_USERS, []]);
  for (const [place, group] of groups) {
    const units = InstalledUnits.read(root, place);
    const stands = tryMap(group, (predecessor): Outcome<SuccessorsBefore["handovers"][number]> => {
      const unit = units.ok ? units.value.installationOf(predecessor.successor) : units;
      if (!units.ok || !unit.ok)
        return place.home === root.domain.home && !unit.ok ? unit : ok({ ...predecessor, earlier: "enabled" });
      if (unit.value === null) return ok({ ...predecessor, earlier: "absent" });
      const isOn =
        units.value.isEnabled(unit.value.name) ||
        (place.home !== null && units.value.isEnabled(unit.value.name, linkDirectoryOf(FOR_ALL_USERS)));
      return ok({ ...predecessor, earlier: isOn ? "enabled" : "disabled" });
    });
    if (!stands.ok) return stands;
    if (!units.ok && place.home === root.domain.home) return units;
    found.handovers.push(...stands.value);
    if (units.ok) found.linksBefore.push({ directory: linkDirectoryOf(place), links: units.value.links });
  }
  return ok(found);
}

/** `handovers` have each NEW by its own name. One that is left alone counts as having had no OLD. */
type LinkPlan = { readonly changes: readonly LinkChange[]; readonly handovers: readonly Handover[] };

export type HandOverPlan = LinkPlan & {
  readonly inherited: InheritancePlan;
  readonly earlier: readonly HandoverRecord[];
  /** A successor takes OLD's name over from a package, which rpm is about to erase whatever happens here. */
  readonly replacesPackage: boolean;
};

const leftAlone = ({ handovers }: NewUnit): Handover[] => handovers.map((one) => ({ ...one, standing: "absent" }));

/** Null for a successor that is left alone. */
function familyToHandTo(
  units: InstalledUnits,
  { name: unit, old, standing, home }: NewUnit,
  remarks: Problem[],
): Outcome<Family | null> {
  const family = units.familyOf(unit);
  if (!family.ok) return fail({ is: "successor-failed", unit, cause: family.error });
  const [own] = family.value;
  if (own === undefined) return fail({ is: "successor-failed/missing", unit });
  const starter = own.is === "static" ? units.starterOf(own) : ok(null);
  if (!starter.ok) return starter;
  if (starter.value?.is === "trigger") {
    remarks.push({ is: "successor-static", unit, old, trigger: starter.value.by });
    return ok(null);
  }
  if (standing === "enabled" && own.is === "masked")
    return fail({ is: "successor-failed/unit", unit, trouble: "is masked" });
  if (standing === "enabled" && own.is === "static" && starter.value === null)
    return fail({
      is: "successor-failed/unit",
      unit,
      trouble: "has no [Install] section and nothing starts it, so it cannot be enabled",
    });
  if (standing === "kept") remarks.push({ is: "successor-held", unit, old });
  if (standing !== "enabled" && home !== null && units.isEnabled(own.name, linkDirectoryOf(FOR_ALL_USERS)))
    remarks.push({
      is: "successor-failed/unit",
      unit,
      trouble: `is enabled for all users, and so stays on in ${home}`,
    });
  return family;
}

/** A timer starts well enough without a program, and fails only when it is due. */
function checkTriggered(root: Root, units: InstalledUnits, { name }: NewUnit): Outcome<void> {
  if (!isTrigger(name)) return OK;
  const programs = new UnitPrograms(root);
  const own = programs.workOf(units, name);
  if (!own.ok) return own;
  return tryEach(own.value.triggers, (job) => {
    const work = programs.workOf(units, job);
    const missing = work.ok ? programs.missingIn(work.value) : undefined;
    if (missing === undefined) return work;
    return fail({
      is: "successor-failed/unit",
      unit: name,
      trouble: `starts ${job}, whose program ${missing} is missing or cannot be executed`,
    });
  });
}

/**
 * rpm erases a package after the scriptlets of the one that replaces it. Its `%preun` disables OLD by name, and through an alias of
 * that name it would disable the successor. So there is no such alias while a package still has OLD's file.
 */
function withoutEarlyAliases(
  root: Root,
  { by }: Manifest,
  units: InstalledUnits,
  olds: readonly UnitName[],
  { add, remove }: Relinking,
  remarks: Problem[],
): Relinking {
  const names = by?.package ? olds.filter((old) => hasVendorFile(root, old, units.place.audience)) : [];
  const isEarly = ({ path, target }: UnitLink): boolean =>
    names.some(
      (old) => path === `${units.directory}/${old}` && isUnitName(lastPart(target)) && lastPart(target) !== old,
    );
  const made = units.links.filter((link) => isEarly(link) && !remove.includes(link));
  for (const { path, target } of [...add.filter(isEarly), ...made])
    remarks.push({ is: "not-inherited/alias", path, unit: lastPart(target) });
  return { add: add.filter((link) => !isEarly(link)), remove: [...remove, ...made] };
}

function planPlace(
  { root, services }: Context,
  manifest: Manifest,
  group: readonly [NewUnit, ...NewUnit[]],
  remarks: Problem[],
): Outcome<LinkPlan> {
  const read = InstalledUnits.read(root, group[0]);
  if (!read.ok) return fail({ is: "successor-failed", unit: group[0].name, cause: read.error });
  const units = read.value;
  const [on, off, handovers]: [Family[], Family[], Handover[]] = [[], [], []];
  const successors = new Set<UnitName>(manifest.handovers.map(({ successor }) => successor));
  for (const successor of group) {
    const family = familyToHandTo(units, successor, remarks);
    if (!family.ok) return family;
    const isLive = successor.standing === "enabled" && services.live.whyNoSystemd() === null;
    const works = isLive ? checkTriggered(root, units, successor) : OK;
    if (!works.ok) return works;
    const name = family.value?.[0]?.name;
    if (family.value !== null) (successor.standing === "enabled" ? on : off).push(family.value);
    if (name !== undefined) successors.add(name);
    handovers.push(
      ...(name === undefined ? leftAlone(successor) : successor.handovers.map((one) => ({ ...one, successor: name }))),
    );
  }
  // An OLD whose package stays may have been enabled again by the install, and would start beside NEW at the next boot.
  const olds = group
    .flatMap((one) => one.handovers)
    .filter(({ standing, from }) => standing !== "kept" && from === null)
    .map(({ old }) => old);
  const families = tryMap(olds.filter(isUnitName), (old) => units.familyOf(old));
  if (!families.ok) return families;
  off.push(...families.value.filter(([old]) => old !== undefined && !successors.has(old.name)));
  const state = { directory: units.directory, links: units.links, before: linksBeforeIn(manifest, units.place) };
  const relinking = toHandOver(state, new Set(units.paths), on, off);
  if (!relinking.ok)
    return fail({
      is: "successor-failed/unit",
      unit: relinking.error.unit,
      trouble: `cannot be enabled, since its alias ${relinking.error.path} is taken`,
    });
  const links = withoutEarlyAliases(root, manifest, units, olds.filter(isUnitName), relinking.value, remarks);
  const directories = missingAbove(root, links.add);
  return directories.ok
    ? ok({ changes: [{ ...units.place, ...links, directories: directories.value }], handovers })
    : directories;
}

/** An OLD whose successor is another manager's may have been enabled again by the install too. */
function planLeftBehind(root: Root, manifest: Manifest): Outcome<LinkChange[]> {
  const olds = manifest.handovers.flatMap(({ old, from, standing }) =>
    from !== null && isUnitName(old) && standing !== "kept" && standing !== "absent" ? [{ ...from, old }] : [],
  );
  return tryMap(byPlace(olds), (group) => {
    const units = InstalledUnits.read(root, group[0]);
    const families = units.ok ? tryMap(group, ({ old }) => units.value.familyOf(old)) : units;
    if (!units.ok || !families.ok) return families as Outcome<never>;
    const { directory, links, paths, place } = units.value;
    const off = toHandOver({ directory, links, before: null }, new Set(paths), [], families.value);
    return ok({ ...place, add: [], remove: off.ok ? off.value.remove : [], directories: [] });
  });
}

/** What was handed to an account runs only while that is logged in, unless it lingers. */
function warnOfLogouts({ root, report }: Context, { handovers }: Manifest): void {
  const handedTo = new Set(
    handovers.filter(({ from, home }) => from !== null && home !== null).map(({ audience }) => audience),
  );
  const accounts = handedTo.size === 0 ? ok([]) : accountsIn(root);
  for (const { name: user, uid } of accounts.ok ? accounts.value : [])
    if (handedTo.has(uid) && !lingers(root, user))
      report.warn({ is: "no-boot-recovery", cause: { is: "check/linger", user, lingers: false } });
}

/** With no OLD, a successor that the install has brought is switched on, unless a package is there to decide that. */
function adoptIfBrought(state: State, manifest: Manifest, successor: NewUnit): Outcome<NewUnit> {
  const { root, rootPath, report } = state.context;
  if (successor.standing !== "absent" || successor.earlier !== "absent") return ok(successor);
  const units = InstalledUnits.read(root, successor);
  const found = units.ok ? units.value.installationOf(successor.name) : units;
  if (!found.ok) return found;
  if (found.value === null) report.note({ is: "target-absent/successor", unit: successor.name });
  const file = found.value?.is === "installable" ? found.value.file : null;
  if (file === null || packagedAmong(new Owners({ root, rootPath }), [file]).size > 0) return ok(successor);
  const wasOff = wasUnlinked(state, manifest, `${linkDirectoryOf(successor)}/${successor.name}`, file);
  if (!wasOff.ok) return wasOff;
  if (!wasOff.value) report.brought.add(successor.name);
  const standing = wasOff.value ? "disabled" : "enabled";
  const handovers = successor.handovers.map((one): Handover => ({ ...one, standing, activity: [] }));
  return ok({ ...successor, standing, handovers });
}

/** Only dpkg tells a script its architecture. */
const isByRpm = ({ instance }: Manifest): boolean => instance?.includes(":") === false;

/** Changes nothing. It fails if a successor that counts cannot take over. */
export function planHandOver(state: State, manifest: Manifest): Outcome<HandOverPlan> {
  const { context, store } = state;
  const { root, report } = context;
  const adopted = tryMap(successorsOf(manifest), (one) =>
    isRun(manifest) ? adoptIfBrought(state, manifest, one) : ok(one),
  );
  if (!adopted.ok) return adopted;
  const successors = adopted.value;
  const changes: LinkChange[] = [];
  const handovers = successors.filter(({ standing }) => standing === "absent").flatMap(leftAlone);
  const remarks: Problem[] = [];
  for (const group of byPlace(successors.filter(({ standing }) => standing !== "absent"))) {
    const planned = planPlace(context, manifest, group, remarks);
    if (!planned.ok && isReliedOn(manifest, group[0].audience)) return planned;
    if (!planned.ok) remarks.push(planned.error);
    changes.push(...(planned.ok ? planned.value.changes : []));
    handovers.push(...(planned.ok ? planned.value.handovers : group.flatMap(leftAlone)));
  }
  // Links for all users that this very handover removes keep nothing on.
  const freed = changes.flatMap(({ audience, remove }) => (audience === "users" ? remove : []));
  for (const remark of remarks)
    if (remark.is !== "successor-failed/unit" || !freed.some(({ path }) => path.endsWith(`/${remark.unit}`)))
      report.warn(remark);
  const leftBehind = planLeftBehind(root, manifest);
  if (!leftBehind.ok) return leftBehind;
  changes.push(...leftBehind.value);
  warnOfLogouts(context, manifest);
  const earlier = readableHandovers(store, manifest);
  if (!earlier.ok) return earlier;
  const claimPath = (directory: RootedPath): RootedPath => claimAt(root, manifest.id, directory);
  const inherited = planInheritance({
    root,
    warnings: report,
    manifest,
    handovers,
    changes,
    stamps: earlier.value.flatMap(({ stamps }) => stamps),
    copiesOf: (path) => guardedClaims(manifest).map((claim) => mirroredAt({ claimPath }, { claim, path })),
  });
  const replacesPackage = isByRpm(manifest) && remarks.some(({ is }) => is === "not-inherited/alias");
  if (inherited.ok)
    return ok({ changes, handovers, inherited: inherited.value, earlier: earlier.value, replacesPackage });
  return fail({ is: "successor-failed", unit: successors[0]?.name ?? "", cause: inherited.error });
}

export function changesNothing(plan: HandOverPlan): boolean {
  return plan.inherited.files.length + plan.inherited.stamps.length + changesIn(plan).length === 0;
}

function undoChange(owner: Owner, { id }: Manifest, change: LinkChange): Outcome<void> {
  let step = relink(owner, id, { ...change, add: change.remove, remove: change.add });
  if (step.ok) step = removeDirectoriesOf(owner, change);
  return step.ok ? syncLinks(owner, "a failed handover's links", change) : step;
}

/** A handover that has been made, or has failed on the way: `attempt` says which. */
export type HandedOver = Pick<Handing, "isCalledOff"> & {
  readonly plan: HandOverPlan;
  readonly recorded: Recorded;
  readonly inherited: InheritedRecord;
  readonly attempt: HandOverAttempt;
};

const changesIn = ({ changes }: HandOverPlan): LinkChange[] =>
  changes.filter(({ add, remove }) => add.length + remove.length > 0);

/** The hosts of ended processes whose program the replacement has put back. */
function providedFor(root: Root, { processesToEnd }: Manifest): UnitName[] {
  return hostsOf(
    processesToEnd.filter(({ host, path }) => {
      const followed = host === null ? null : root.follow(path);
      return followed?.ok && followed.value.end !== null;
    }),
  );
}

/** It fails only before anything has changed. */
export function handOver(
  owner: Owner,
  manifest: Manifest,
  plan: HandOverPlan,
  { changed, ...handing }: Handing,
): Outcome<HandedOver> {
  const { root, services, report } = owner.context;
  const { id } = manifest;
  const changes = changesIn(plan);
  const inherited = recordOfInheritance(owner, plan.inherited);
  if (!inherited.ok) return inherited;
  const journaled = changesNothing(plan)
    ? OK
    : owner.writer.recordHandover(manifest, { id, changes, ...inherited.value });
  if (!journaled.ok) return journaled;
  // No power cut may leave a successor enabled, and without its settings.
  const given = give(owner, manifest, plan.inherited, inherited.value, plan.earlier);
  const linked = tryEach(given.ok ? changes : [], (change) => {
    const done = relink(owner, id, change);
    return done.ok || isReliedOn(manifest, change.audience) ? done : ok(report.warn(done.error));
  });
  let synced = given.ok ? linked : given;
  if (synced.ok) synced = tryEach(plan.changes, (change) => syncLinks(owner, "a successor's links", change));
  const recorded = { ...recordedIn(manifest), handovers: plan.handovers };
  const disturbed = new Set([...changed, ...plan.inherited.units, ...providedFor(root, manifest)]);
  const attempt = synced.ok
    ? services.handOver(recorded, { ...handing, changed: disturbed })
    : { done: synced, found: new Map(), confirm: () => OK };
  return ok({ plan, recorded, inherited: inherited.value, attempt, isCalledOff: handing.isCalledOff });
}

/** Leaves every NEW as it was, or else the failure is `unfinished`. A `run` has no need of it: its restore does more. */
export function revertHandOver(
  owner: Owner,
  manifest: Manifest,
  { plan, recorded, inherited, attempt }: HandedOver,
  cause: Problem,
): Outcome<never> {
  const { services, report } = owner.context;
  const unlinked = tryEach(changesIn(plan), (change) => undoChange(owner, manifest, change));
  const ungiven = takeInheritanceBack(owner, manifest, [inherited]);
  const reverted = services.revertHandOver(recorded, attempt);
  // After a failed sync no later one is believed.
  if (unlinked.ok && ungiven.ok && reverted.ok && cause.is !== "io-error/sync") return fail(cause);
  for (const step of [unlinked, ungiven, reverted]) if (!step.ok) report.warn(step.error);
  report.noteChange();
  return fail(unfinished(cause, ["seal", manifest.name]));
}
