/** The times of an `OnCalendar=`, as far as cron can say them too. systemd.time(7) has the syntax. */

import { groupBy } from "../base/group.js";
import { once } from "../base/once.js";

/** It fires when every field fits. Each is sorted, and Sunday is 0. An empty `zone` is the machine's own. */
export type Calendar = Readonly<Record<keyof typeof RANGES, readonly number[]>> & { readonly zone: string };

const RANGES = {
  weekdays: [0, 6],
  months: [1, 12],
  days: [1, 31],
  hours: [0, 23],
  minutes: [0, 59],
  seconds: [0, 59],
} as const;

export const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

export function stepsOf(from: number, to: number, step = 1): number[] {
  return Array.from({ length: Math.max(0, Math.floor((to - from) / step) + 1) }, (_, at) => from + at * step);
}

export const sortedSet = (values: readonly number[]): number[] => [...new Set(values)].sort((a, b) => a - b);
export const everyOf = (field: keyof typeof RANGES): number[] => stepsOf(RANGES[field][0], RANGES[field][1]);

function fieldText(calendar: Calendar, field: keyof typeof RANGES): string {
  const values = calendar[field];
  if (values.length === everyOf(field).length) return "*";
  const runs = groupBy(values.entries(), ([at, value]) => value - at);
  const shown = [...runs.values()].map((run) => run.map(([, value]) => String(value).padStart(2, "0")));
  return shown.map((run) => (run.length > 2 ? `${run[0]}..${run.at(-1)}` : run.join(","))).join(",");
}

export function calendarText(calendar: Calendar): string {
  const { weekdays, zone } = calendar;
  const text = (field: keyof typeof RANGES): string => fieldText(calendar, field);
  return [
    weekdays.length === WEEKDAYS.length ? "" : weekdays.map((day) => WEEKDAYS[day]).join(","),
    `*-${text("months")}-${text("days")} ${text("hours")}:${text("minutes")}:${text("seconds")}`,
    zone,
  ]
    .join(" ")
    .trim();
}

const SHORTHANDS = new Map(
  Object.entries({
    minutely: "*:*",
    hourly: "*:00",
    daily: "00:00",
    weekly: "Mon",
    monthly: "*-01",
    quarterly: "01,04,07,10-01",
    semiannually: "01,07-01",
    yearly: "01-01",
    annually: "01-01",
  }),
);

const EXPRESSION =
  /^(?:((?:mon|tue|wed|thu|fri|sat|sun)[a-z,.-]*) )?(?:(?:\*-)?([\d*,./]+)-([\d*,./]+) )?(?:([\d*,./]+):([\d*,./]+)(?::([\d*,./]+))? )?(?:([a-z][\w+/-]*) )?$/i;

function valuesOf(text: string, field: keyof typeof RANGES): number[] | null {
  if (text === "*") return everyOf(field);
  const [low, high] = RANGES[field];
  const items = text.split(",").map((item) => {
    const [, from, to, step] = /^(\d+)(?:\.\.(\d+))?(?:\/([1-9]\d*))?$/.exec(item) ?? [];
    const [first, last] = [Number(from), Number(to ?? (step === undefined ? from : high))];
    return low <= first && first <= last && last <= high ? stepsOf(first, last, Number(step ?? 1)) : null;
  });
  return items.every((item) => item !== null) ? sortedSet(items.flat()) : null;
}

function weekdaysOf(text: string): number[] | null {
  // systemd's week ends on Sunday.
  const numberOf = (name: string): number =>
    WEEKDAYS.findIndex((day) => name.toLowerCase().startsWith(day.toLowerCase())) || 7;
  const items = text.split(/,(?=.)/).map((item) => item.split(/\.\.|-/).map(numberOf));
  if (items.flat().includes(-1)) return null;
  return sortedSet(items.flatMap(([from = 0, to = from]) => stepsOf(from, to)).map((day) => day % 7));
}

/** Null for what cron could not say, such as a year or the last day of a month, and for a mistake. */
export function parseCalendar(expression: string): Calendar | null {
  const [first = "", ...rest] = expression.trim().split(/\s+/);
  const match = EXPRESSION.exec(`${[SHORTHANDS.get(first.toLowerCase()) ?? first, ...rest].join(" ")} `);
  if (match === null) return null;
  const [, week, month = "*", day = "*", hour = "0", minute = "0", second = "0", zone = ""] = match;
  const weekdays = week === undefined ? everyOf("weekdays") : weekdaysOf(week);
  const [months, days] = [valuesOf(month, "months"), valuesOf(day, "days")];
  const [hours, minutes, seconds] = [valuesOf(hour, "hours"), valuesOf(minute, "minutes"), valuesOf(second, "seconds")];
  return (
    weekdays &&
    months &&
    days &&
    hours &&
    minutes &&
    seconds && { weekdays, months, days, hours, minutes, seconds, zone }
  );
}

/** From 2001 on, each as its month, its day and its day of the week. */
function datesOf(years: number): (readonly [number, number, number])[] {
  return stepsOf(1, Math.floor(years * 365.25)).map((day) => {
    const date = new Date(Date.UTC(2001, 0, day));
    return [date.getUTCMonth() + 1, date.getUTCDate(), date.getUTCDay()];
  });
}

/** In 28 years every date falls on every day of the week. */
const everyDate = once(() => [...new Map(datesOf(28).map((date) => [date.join(), date])).values()]);

function firesOn(
  { months, days, weekdays }: Calendar,
  [month, day, weekday]: readonly [number, number, number],
): boolean {
  return months.includes(month) && days.includes(day) && weekdays.includes(weekday);
}

export function firingsInAYear(calendar: Calendar): number {
  const { hours, minutes, seconds } = calendar;
  return datesOf(1).filter((date) => firesOn(calendar, date)).length * hours.length * minutes.length * seconds.length;
}

/** A bit for each minute of the day. */
function minutesOf({ hours, minutes }: Calendar): bigint {
  return hours
    .flatMap((hour) => minutes.map((minute) => 60 * hour + minute))
    .reduce((bits, at) => bits | (1n << BigInt(at)), 0n);
}

/** However they are split into expressions. */
export function fireTogether(these: readonly Calendar[], those: readonly Calendar[]): boolean {
  const dates = everyDate();
  const clockOf = ({ zone, seconds }: Calendar): string => `${zone} ${seconds}`;
  const timesOf = (all: readonly Calendar[], clock: string): bigint[] => {
    const own = all.filter((one) => clockOf(one) === clock).map((one) => [one, minutesOf(one)] as const);
    return dates.map((date) => own.reduce((bits, [one, minutes]) => (firesOn(one, date) ? bits | minutes : bits), 0n));
  };
  return [...new Set([...these, ...those].map(clockOf))].every((clock) => {
    const theirs = timesOf(those, clock);
    return timesOf(these, clock).every((bits, at) => bits === theirs[at]);
  });
}
