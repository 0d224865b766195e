/** All that a seal would write for the successors besides their links: drop-ins, stamps and a preset. It writes nothing. */

import type { GivenStamp, LinkChange, LinkPlace } from "../../journal/handover.js";
import type { Manifest } from "../../journal/manifest.js";
import { type LastRun, timeToGive } from "../../recovery/stamps.js";
import { type NewUnit, successorsOf } from "../../recovery/successors.js";
import { groupBy } from "../base/group.js";
import { MAX_CONFIG_BYTES } from "../base/limits.js";
import type { UnitName } from "../base/names.js";
import { isResolvedPath, type RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok, tryEach, tryMap, type Warnings } from "../base/result.js";
import type { Handover, OldDropIn } from "../base/units.js";
import type { Root } from "../disk/root.js";
import { isReliedOn } from "../systemd/managers.js";
import { homesIn, linkDirectoryOf } from "../units/directories.js";
import { InstalledUnits } from "../units/installation.js";
import { type Content, type InheritedFile, NewUnits } from "./new-unit.js";
import { awaitsFirstBoot, presetFor } from "./presets.js";

export type InheritancePlan = {
  readonly files: InheritedFile[];
  readonly stamps: GivenStamp[];
  /** A run of theirs that began before they inherited has to end. */
  readonly units: Set<UnitName>;
};

export type Giving = {
  readonly root: Root;
  readonly warnings: Warnings;
  readonly manifest: Manifest;
  /** As the seal has them. */
  readonly handovers: readonly Handover[];
  readonly changes: readonly LinkChange[];
  /** Those of earlier tries. */
  readonly stamps: readonly GivenStamp[];
  /** Where a `run` has its copy of a file. */
  readonly copiesOf: (path: RootedPath) => readonly RootedPath[];
};

export function lastRunAt(root: Root, path: RootedPath): Outcome<LastRun> {
  const stat = root.withParent(path, (parent, name) => parent.stat(name));
  return stat.ok ? ok(stat.value?.type === "file" ? stat.value.mtime : null) : stat;
}

/** In a home it must be its user's own, or a link there could have root copy a secret for that user. */
function contentAt(root: Root, given: RootedPath, { audience, home }: LinkPlace): Outcome<Content | null> {
  const followed = root.follow(given);
  if (!followed.ok) return followed;
  const [path = given, isMask] = [followed.value.hops.at(-1), followed.value.hops.at(-1) === "/dev/null"];
  if (isMask || followed.value.end?.type !== "file")
    return ok(isMask ? { bytes: Buffer.alloc(0), permissions: null } : null);
  return root.withParent(path, (parent, name): Outcome<Content> => {
    const opened = parent.open(name, "read");
    if (!opened.ok) return opened;
    using file = opened.value;
    const stat = file.describe();
    if (!stat.ok) return stat;
    const { type, uid, gid, mode, size } = stat.value;
    if (type !== "file" || (home !== null && audience !== 0 && uid !== audience))
      return fail({ is: "io-error", errno: "EACCES", action: "copy", path: given });
    if (size > MAX_CONFIG_BYTES) return fail({ is: "limit-exceeded/file", path, limit: MAX_CONFIG_BYTES });
    const [bytes, around] = [file.readUpTo(size), parent.describe()];
    if (!bytes.ok || !around.ok) return (bytes.ok ? around : bytes) as Outcome<never>;
    const folder = { uid: around.value.uid, gid: around.value.gid, mode: around.value.mode & 0o777 };
    return ok({ bytes: bytes.value, permissions: { uid, gid, mode: mode & 0o777 }, folder });
  });
}

/** An installer may have tidied it away. */
function readDropIn({ root, copiesOf }: Giving, dropIn: OldDropIn): Outcome<Content | null> {
  for (const path of [dropIn.path, ...copiesOf(dropIn.path)]) {
    const content = contentAt(root, path, dropIn);
    if (!content.ok || content.value !== null) return content;
  }
  return ok(null);
}

function planStamp(
  { root, stamps }: Giving,
  place: LinkPlace,
  timer: NewUnit,
  olds: readonly string[],
): Outcome<GivenStamp[]> {
  const directory = place.home === null ? "/var/lib/systemd/timers" : `${place.home}/.local/share/systemd/timers`;
  const [path, ...from] = [timer.name, ...olds].map((name) => `${directory}/stamp-${name}`).filter(isResolvedPath);
  if (path === undefined || from.length !== olds.length) return ok([]);
  const times = tryMap([path, ...from], (one) => lastRunAt(root, one));
  if (!times.ok) return times;
  const [before = null, ...theirs] = times.value;
  const earlier = stamps.findLast((one) => one.path === path);
  const mtime = timeToGive(
    theirs.filter((time) => time !== null),
    before,
    timer.earlier === "enabled",
    earlier,
  );
  return ok(mtime === null ? [] : [{ audience: place.audience, home: place.home, path, from, mtime, before }]);
}

/** A timer that all users share has a stamp in each home. */
function planStamps(giving: Giving, units: NewUnits, timer: NewUnit, plan: InheritancePlan): Outcome<void> {
  const olds = timer.handovers.filter(({ persistent, old }) => persistent && old !== timer.name).map(({ old }) => old);
  const remembers = olds.length === 0 ? ok(false) : units.isPersistent(timer.name);
  if (!remembers.ok || !remembers.value) return remembers.ok ? OK : remembers;
  const homes = timer.audience === "users" ? homesIn(giving.root) : null;
  if (homes?.ok === false) return homes;
  const places: LinkPlace[] = homes?.value.map(({ uid, path }) => ({ audience: uid, home: path })) ?? [timer];
  return tryEach(places, (place) => {
    const stamps = planStamp(giving, place, timer, olds);
    for (const stamp of stamps.ok ? stamps.value : []) {
      if (!plan.stamps.some(({ path }) => path === stamp.path)) plan.stamps.push(stamp);
      plan.units.add(timer.name);
    }
    return homes === null ? stamps : OK;
  });
}

/** `place` is where its copy goes. */
type Carried = { readonly successor: UnitName; readonly dropIn: OldDropIn; readonly place: LinkPlace };

function planPlace(
  giving: Giving,
  place: LinkPlace,
  own: readonly NewUnit[],
  carried: readonly Carried[],
  plan: InheritancePlan,
): Outcome<void> {
  const { root, warnings, manifest, changes } = giving;
  const installed = InstalledUnits.read(root, place);
  if (!installed.ok) return installed;
  const units = new NewUnits(root, installed.value, warnings);
  const timers = own.filter(({ name, standing }) => name.endsWith(".timer") && standing !== "kept");
  let step = tryEach(
    groupBy(carried, ({ successor }) => successor),
    ([successor, all]) =>
      units.carry(
        successor,
        all.map(({ dropIn }) => dropIn),
        (dropIn) => readDropIn(giving, dropIn),
      ),
  );
  if (step.ok) step = tryEach(timers, (timer) => units.keepSchedule(timer));
  if (step.ok) step = units.compareSchedules(timers);
  if (step.ok) step = tryEach(timers, (timer) => planStamps(giving, units, timer, plan));
  const isFirstBoot = !step.ok ? step : place.home === null ? awaitsFirstBoot(root) : ok(false);
  if (!isFirstBoot.ok) return isFirstBoot;
  const change = changes.find((one) => linkDirectoryOf(one) === linkDirectoryOf(place));
  const preset = isFirstBoot.value ? presetFor(root, manifest.name, installed.value, own, change) : ok(null);
  if (!preset.ok) return preset;
  plan.files.push(...units.inherited, ...(preset.value === null ? [] : [preset.value]));
  for (const name of units.given) plan.units.add(name);
  return OK;
}

export function planInheritance(giving: Giving): Outcome<InheritancePlan> {
  const { manifest, handovers, warnings } = giving;
  const plan: InheritancePlan = { files: [], stamps: [], units: new Set() };
  const successors = successorsOf({ ...manifest, handovers }).filter(({ standing }) => standing !== "absent");
  const carried = successors
    .filter(({ standing }) => standing !== "kept")
    .flatMap(({ name, handovers: own }) =>
      own.flatMap((one) =>
        one.dropIns.map((dropIn): Carried => ({ successor: name, dropIn, place: one.from === null ? dropIn : one })),
      ),
    );
  const [own, theirs] = [groupBy(successors, linkDirectoryOf), groupBy(carried, ({ place }) => linkDirectoryOf(place))];
  const places = new Map(
    [...successors, ...carried.map(({ place }) => place)].map((one) => [linkDirectoryOf(one), one]),
  );
  for (const [directory, place] of places) {
    const planned = planPlace(giving, place, own.get(directory) ?? [], theirs.get(directory) ?? [], plan);
    if (!planned.ok && isReliedOn(manifest, place.audience)) return planned;
    if (!planned.ok) warnings.warn({ is: "home-skipped", path: directory, cause: planned.error });
  }
  return ok(plan);
}
