/** What each successor inherits and why, as a report shows it. */

import { type NewUnit, ranIn, successorsOf } from "../../recovery/successors.js";
import { isTrigger, isUnitName, suffixOf, type UnitName } from "../base/names.js";
import type { Handover, OldDropIn, Why } from "../base/units.js";
import type { Listed, Report } from "../engine/state/report.js";
import { oldScheduleOf } from "../succession/new-unit.js";
import { printable } from "./quote.js";

/** Each completes a sentence that begins with OLD. */
const BECAUSE: Readonly<Record<Why, string>> = {
  masked: "was masked",
  "service-masked": "had its service masked",
  "file-gone": "before its file was removed",
  deleted: "had been deleted",
  renamed: "had been renamed to switch it off",
  commented: "was commented out",
  stopped: "ended before it did its work",
  "not-executable": "was not executable",
  disarmed: "ran only a program that was not executable",
  "never-due": "had times that never come",
  "would-not-run": "would not have run",
  yields: "does nothing where systemd runs",
  "other-work": "stays, since a job of it does other work",
  "wrong-name": "had a name that is passed over there",
  "wrong-owner": "was ignored by cron, for its file's owner",
  "wrong-mode": "was ignored by cron, for its file's mode",
  linked: "was ignored by cron, since its file is a link or has several names",
  "no-final-newline": "was ignored by cron, for want of a final newline",
  "bad-line": "was ignored by cron, for a bad line",
  "unknown-user": "was ignored by cron, for an unknown user",
  "too-long": "was ignored by cron, for its file's length",
};

function reasonOf({ old, standing, why, activity }: Handover): string {
  const isUnit = isUnitName(old);
  const plain = {
    absent: "was not there",
    kept: "stays",
    enabled: isUnit ? "was enabled" : "was in force",
    disabled: isUnit ? "was disabled" : "would not have run",
  }[standing];
  if (why !== null) return `${old} ${why === "file-gone" ? `${plain} ` : ""}${BECAUSE[why]}`;
  const isRunning = activity.some((one) => one.old);
  if (!isUnit || activity.length === 0 || isRunning === (standing === "enabled")) return `${old} ${plain}`;
  return `${old} ${plain}, ${isRunning ? "but running" : activity.some(({ failed }) => failed) ? "and had failed" : "but stopped"}`;
}

export type Inheritance = {
  readonly name: string;
  readonly manager: NewUnit["audience"];
  readonly from: readonly string[];
  /** Null where there was no OLD to say. */
  readonly enabled: boolean | null;
  readonly active: boolean | null;
  readonly why: string;
  readonly dropIns: readonly string[];
  readonly schedule: string | null;
  readonly keepsSchedule: boolean;
  readonly lastRun: boolean;
};

/** A drop-in goes to the successor or to its service. */
const hasPlaceFor = (successor: UnitName, { of }: OldDropIn): boolean =>
  suffixOf(of) === suffixOf(successor) || (isTrigger(successor) && suffixOf(of) === ".service");

/** In an upgrade each successor follows itself, which is no news. */
export function inheritancesOf({ id, manifest }: Listed, report: Report): Inheritance[] {
  const recorded =
    id === null ? report.plannedHandovers : manifest && { ...manifest, forPackage: manifest.oldVersion !== null };
  if (recorded === null || manifest?.kind === "upgrade") return [];
  return successorsOf(recorded).map((successor) => {
    const { name, audience, standing, handovers } = successor;
    const going = standing === "kept" ? [] : handovers;
    const runs = going.some((one) => ranIn(one, () => true, recorded.forPackage));
    const why = handovers
      .filter((one) => one.standing === standing)
      .map(reasonOf)
      .join("; ");
    const withoutOld = report.brought.has(name) || null;
    const mayBeBrought = id === null && report.plannedGuards.length > 0 && successor.earlier === "absent";
    const sequel = withoutOld
      ? ", and this install has brought it"
      : mayBeBrought
        ? ", and it is switched on unless a package brings it"
        : "";
    return {
      name,
      manager: audience,
      from: handovers.map(({ old }) => old),
      enabled: standing === "absent" ? withoutOld : standing === "enabled",
      active: standing === "absent" ? withoutOld : runs,
      why: standing === "absent" ? why + sequel : why,
      dropIns: going.flatMap(({ dropIns }) => dropIns.filter((one) => hasPlaceFor(name, one)).map(({ path }) => path)),
      schedule: oldScheduleOf(successor)?.text ?? null,
      keepsSchedule: going.some(({ keepsSchedule }) => keepsSchedule),
      lastRun: name.endsWith(".timer") && going.some(({ persistent }) => persistent),
    };
  });
}

export function inheritanceLines(one: Inheritance): string[] {
  const { name, manager, enabled, active, why, dropIns, schedule, keepsSchedule, lastRun } = one;
  const state =
    enabled === null
      ? "as it is installed"
      : enabled === active
        ? enabled
          ? "on"
          : "off"
        : enabled
          ? "enabled, but not started"
          : "started, but not enabled";
  const whose = typeof manager === "number" ? ` of user ${manager}` : "";
  const inherited = [
    ...dropIns.map((path) => `the drop-in ${path}`),
    ...(keepsSchedule ? [`the schedule "${schedule}"`] : []),
    ...(lastRun ? ["the time of the last run"] : []),
  ];
  return [`  successor ${name}${whose} is ${state}: ${why}`, ...inherited.map((what) => `    inherits ${what}`)].map(
    printable,
  );
}
