/** When a job runs, in a timer's terms, and whether another runs at the same times. */

import type { Schedule } from "../base/units.js";
import { type Calendar, calendarText, fireTogether, firingsInAYear, parseCalendar } from "./calendar.js";

type TimerSetting = { readonly section: string; readonly key: string; readonly value: string };

const FIRES = /^On(?:Calendar|(?:Active|Boot|Startup|UnitActive|UnitInactive)Sec)$/;
/** How far from its time a timer may fire, with the value that means no further than cron. */
const LEEWAY = { RandomizedDelaySec: "0", AccuracySec: "1min" };
const PUNCTUAL = Object.entries(LEEWAY).map(([key, value]) => `${key}=${value}`);

/** How often each period comes in 2001, give or take the 53rd week. */
const PERIODS = new Map(Object.entries({ hourly: 8760, daily: 365, weekly: 52, monthly: 12, yearly: 1 }));

/** To compare more expressions than this takes too long, and they count as different unless they are spelt alike. */
const MAX_COMPARED = 200;

export function scheduleOfCalendars(text: string, calendars: readonly Calendar[]): Schedule {
  const times = calendars.map((one) => `OnCalendar=${calendarText(one)}`);
  return { text, times, leeway: PUNCTUAL, period: null, inexact: null };
}

export function inexactSchedule(text: string, inexact: string): Schedule {
  return { text, times: [], leeway: [], period: null, inexact };
}

/** Once in each period at no set time, as anacron runs a job. It makes up for a run that was missed. */
export function scheduleOfPeriod(period: string): Schedule {
  if (!PERIODS.has(period)) return inexactSchedule(period, "has a period that no calendar has");
  return { text: period, times: [`OnCalendar=${period}`], leeway: ["Persistent=true"], period, inexact: null };
}

/** `settings` are those of a timer's file, and then of its drop-ins. An empty time clears those of every kind. */
export function scheduleOfTimer(settings: readonly TimerSetting[]): Schedule {
  const own = settings.filter(({ section }) => section === "Timer");
  const all = own.filter(({ key }) => FIRES.test(key));
  const times = all
    .slice(all.findLastIndex(({ value }) => value === "") + 1)
    .map(({ key, value }) => `${key}=${value}`);
  const leeway = Object.entries(LEEWAY).map(
    ([wanted, otherwise]) => `${wanted}=${own.findLast(({ key }) => key === wanted)?.value || otherwise}`,
  );
  return { text: times.join(", "), times, leeway, period: null, inexact: null };
}

export function isPersistent(settings: readonly TimerSetting[]): boolean {
  const last = settings.findLast(({ section, key }) => section === "Timer" && key === "Persistent");
  return /^(?:1|y|yes|t|true|on)$/i.test(last?.value ?? "");
}

/** One that fires whenever any of them does. Null for none. */
export function joinSchedules(all: readonly Schedule[]): Schedule | null {
  const distinct = [...new Map(all.map((one) => [one.text, one])).values()];
  const [first, second] = distinct;
  if (first === undefined || second === undefined) return first ?? null;
  const text = distinct.map((one) => one.text).join(", and ");
  const inexact = distinct.find((one) => one.inexact !== null)?.inexact ?? null;
  if (inexact !== null) return inexactSchedule(text, inexact);
  return { ...first, text, times: [...new Set(distinct.flatMap(({ times }) => times))], period: null };
}

function calendarOf(time: string): Calendar | null {
  return time.startsWith("OnCalendar=") ? parseCalendar(time.slice("OnCalendar=".length)) : null;
}

/** Leeway does not count. */
export function isSameSchedule(old: Schedule, now: Schedule): boolean {
  if (old.inexact !== null) return false;
  const [before, after] = [old, now].map(({ times }) => [...new Set(times)].sort()) as [string[], string[]];
  if (before.join() === after.join()) return true;
  if (before.length + after.length > MAX_COMPARED) return false;
  const calendarsIn = (times: readonly string[]): Calendar[] => times.flatMap((time) => calendarOf(time) ?? []);
  const othersIn = (times: readonly string[]): string => times.filter((time) => calendarOf(time) === null).join();
  if (othersIn(before) !== othersIn(after)) return false;
  const usual = PERIODS.get(old.period ?? "");
  if (usual === undefined) return fireTogether(calendarsIn(before), calendarsIn(after));
  const firings = calendarsIn(after).reduce((sum, one) => sum + firingsInAYear(one), 0);
  return firings === usual || (old.period === "weekly" && firings === usual + 1);
}

/** The text of a drop-in that makes a timer fire at these times and no others. A `%` in one stays a `%`. */
export function dropInFor({ times, leeway }: Schedule): string {
  const settings = ["OnCalendar=", ...times, ...leeway].map((line) => line.replaceAll("%", "%%"));
  return ["[Timer]", ...settings, ""].join("\n");
}
