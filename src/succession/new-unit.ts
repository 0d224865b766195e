/** The drop-ins that a successor is to get: copies of its OLDs', and one with their schedule. It writes nothing. */

import type { GivenFile, LinkPlace } from "../../journal/handover.js";
import type { NewUnit } from "../../recovery/successors.js";
import { sha256 } from "../base/digest.js";
import { MAX_FILE_NAME_BYTES } from "../base/limits.js";
import { stemOf, suffixOf, type UnitName } from "../base/names.js";
import { isResolvedPath, nameOf, parentOf, type RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok, tryEach, type Warnings } from "../base/result.js";
import type { OldDropIn, Schedule } from "../base/units.js";
import type { Root } from "../disk/root.js";
import type { Permissions } from "../disk/write-root.js";
import { UnitPrograms } from "../jobs/units/unit-programs.js";
import { dropInFor, isPersistent, isSameSchedule, joinSchedules, scheduleOfTimer } from "../schedules/schedule.js";
import { linkDirectoryOf, scopeFor } from "../units/directories.js";
import { dropInDirectoriesOf, type InstalledUnits } from "../units/installation.js";
import { expandInScope } from "../units/specifiers.js";
import { type Assignment, parseUnitFile } from "../units/unit-file.js";
import { reasonToLeaveBehind } from "./portable.js";

/** Without `permissions` it is its directory's owner's, and readable by all unless it `isPrivate`. */
export type Content = {
  readonly bytes: Buffer;
  readonly permissions: Permissions | null;
  readonly isPrivate?: true;
  /** Those of the directory that it comes from, which may be all that keeps a secret in it. */
  readonly folder?: Permissions;
};

export type InheritedFile = Content & Omit<GivenFile, "directories">;

/** Null if it is no longer there. */
export type ReadDropIn = (dropIn: OldDropIn) => Outcome<Content | null>;

/** It sorts before `override.conf`, so that what the administrator writes later outweighs it. */
const SCHEDULE_FILE = "50-mothball-schedule.conf";
const MAX_SAME_NAMED = 100;

export function inheritedFileOf({ audience, home }: LinkPlace, path: RootedPath, content: Content): InheritedFile {
  return { audience, home, path, sha256: sha256(content.bytes), ...content };
}

/** Those that were in force, unless none was. */
export function oldScheduleOf({ handovers, standing }: NewUnit): Schedule | null {
  return joinSchedules(handovers.flatMap((one) => (one.standing === standing ? (one.schedule ?? []) : [])));
}

/** The successors in one place. */
export class NewUnits {
  readonly inherited: InheritedFile[] = [];
  /** The units that get any, or have got it in an earlier try. */
  readonly given = new Set<UnitName>();
  readonly #programs: UnitPrograms;

  constructor(
    root: Root,
    private readonly units: InstalledUnits,
    private readonly warnings: Warnings,
  ) {
    this.#programs = new UnitPrograms(root);
  }

  /** With the drop-ins that it is about to get. */
  #settingsOf(name: UnitName): Outcome<Assignment[]> {
    const { units } = this;
    const installation = units.installationOf(name);
    if (!installation.ok || installation.value === null) return installation.ok ? ok([]) : installation;
    const texts = units.textsOf(installation.value);
    if (!texts.ok) return texts;
    const coming = this.inherited
      .filter(({ path }) => nameOf(parentOf(path)) === `${name}.d`)
      .map(({ path, bytes }) => ({ path, text: bytes.toString("utf8") }));
    const dropIns = [...texts.value.slice(1), ...coming].sort((a, b) => (nameOf(a.path) < nameOf(b.path) ? -1 : 1));
    const all = [...texts.value.slice(0, 1), ...dropIns].flatMap(({ text }) => parseUnitFile(text));
    return ok(all.map((one) => ({ ...one, value: expandInScope(one.value, name, scopeFor(units.place)) })));
  }

  /**
   * Under its own name, unless another file has that. Then it comes before one of the administrator's, which is the later choice, and
   * after a package's. A file with the same text will do for it.
   */
  #give(unit: UnitName, name: string, from: string, content: Content): Outcome<void> {
    const { units } = this;
    const all = units.dropInsFor(unit);
    if (!all.ok) return all;
    const directory = `${units.directory}/${unit}.d`;
    const holderOf = (file: string): (typeof all.value)[number] | undefined =>
      all.value.find(({ path }) => nameOf(path) === file);
    const joint = holderOf(name)?.tier === "vendor" ? ".from-" : "-from-";
    const stem = stemOf(name).slice(0, MAX_FILE_NAME_BYTES / 4) + joint + from.slice(0, 32);
    for (let count = 0; count <= MAX_SAME_NAMED; count++) {
      const file = count === 0 ? name : `${stem}${count > 1 ? `-${count}` : ""}.conf`;
      const path = `${directory}/${file}`;
      if (!isResolvedPath(path)) return fail({ is: "limit-exceeded/path", path });
      const [holder, coming] = [holderOf(file), this.inherited.find((inheritedFile) => inheritedFile.path === path)];
      const text = holder === undefined ? ok(coming?.bytes.toString("utf8")) : units.textAt(holder.path);
      if (!text.ok) return text;
      if (text.value !== undefined && text.value !== content.bytes.toString("utf8")) continue;
      if (text.value === undefined) this.inherited.push(inheritedFileOf(units.place, path, content));
      if (count > 0) this.warnings.warn({ is: "not-inherited/name", path, unit, name });
      this.given.add(unit);
      return OK;
    }
    return fail({ is: "io-error", errno: "EEXIST", action: "create", path: `${directory}/${name}` });
  }

  /** Each goes to the successor or to what that triggers, whichever is of its type. */
  carry(successor: UnitName, dropIns: readonly OldDropIn[], read: ReadDropIn): Outcome<void> {
    const work = dropIns.length === 0 ? null : this.#programs.workOf(this.units, successor);
    if (!work?.ok) return work ?? OK;
    return tryEach(dropIns, (dropIn) => {
      const { path, of } = dropIn;
      const unit = [successor, ...work.value.triggers].find((one) => suffixOf(one) === suffixOf(of));
      if (unit === undefined) return ok(this.warnings.warn({ is: "not-inherited/type", path, unit: successor }));
      const hasCrossed = linkDirectoryOf(dropIn) !== this.units.directory;
      if (!hasCrossed && dropInDirectoriesOf(unit).includes(nameOf(parentOf(path)))) return OK;
      const content = read(dropIn);
      if (!content.ok) return content;
      if (content.value === null) return ok(this.warnings.warn({ is: "not-inherited/gone", path, unit }));
      if (!hasCrossed) return this.#give(unit, nameOf(path), stemOf(of), content.value);
      // Its owner may have changed it since the survey.
      const { bytes } = content.value;
      const how = reasonToLeaveBehind(bytes.toString("utf8"), dropIn.home !== null);
      if (how !== null) return ok(this.warnings.warn({ is: "not-inherited/other-side", path, unit, how }));
      return this.#give(unit, nameOf(path), stemOf(of), { bytes, permissions: null, isPrivate: true });
    });
  }

  scheduleOf(timer: UnitName): Outcome<Schedule> {
    const settings = this.#settingsOf(timer);
    return settings.ok ? ok(scheduleOfTimer(settings.value)) : settings;
  }

  isPersistent(timer: UnitName): Outcome<boolean> {
    const settings = this.#settingsOf(timer);
    return settings.ok ? ok(isPersistent(settings.value)) : settings;
  }

  keepSchedule(successor: NewUnit): Outcome<void> {
    const old = oldScheduleOf({ ...successor, handovers: successor.handovers.filter((one) => one.keepsSchedule) });
    if (old === null) return OK;
    const now = this.scheduleOf(successor.name);
    if (!now.ok) return now;
    if (isSameSchedule(old, now.value)) return OK;
    const bytes = Buffer.from(`# The times of the job that this timer has replaced.\n${dropInFor(old)}`);
    return this.#give(successor.name, SCHEDULE_FILE, "old", { bytes, permissions: null });
  }

  /** Several timers may share the times of one OLD between them. */
  compareSchedules(timers: readonly NewUnit[]): Outcome<void> {
    return tryEach(timers, (timer) => {
      const old = timer.standing === "enabled" ? oldScheduleOf(timer) : null;
      const schedules: Schedule[] = [];
      for (const peer of old === null
        ? []
        : [timer, ...timers.filter((one) => one !== timer && one.old === timer.old)]) {
        const schedule = this.scheduleOf(peer.name);
        if (!schedule.ok) return schedule;
        schedules.push(schedule.value);
      }
      const [own] = schedules;
      if (
        old === null ||
        own === undefined ||
        [own, joinSchedules(schedules) ?? own].some((now) => isSameSchedule(old, now))
      )
        return OK;
      const { name: unit, old: from } = timer;
      const to = old.inexact === null && old.times.length > 0 ? old.times : null;
      return ok(
        this.warnings.warn({
          is: "schedule-changed",
          unit,
          old: from,
          before: old.text,
          after: own.text,
          settings: to,
        }),
      );
    });
  }
}
