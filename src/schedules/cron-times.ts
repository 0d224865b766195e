/** The times of a crontab's line, as Debian's cron and cronie read them. */

import { type Calendar, everyOf, sortedSet, stepsOf, WEEKDAYS } from "./calendar.js";

/** cronie wants each field whole, and knows `~` and a leading `-`. Debian's cron passes over what follows a field's list. */
export type CronDialect = "debian" | "cronie";

/** No calendar at all is a job that never runs. An `inexact` reason completes the sentence "It …". */
export type CronTimes = readonly Calendar[] | { readonly inexact: string } | "invalid";

const WORDS = new Map(
  Object.entries({
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
  }),
);

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");

type CronField = readonly [low: number, high: number, names: readonly string[]];

const FIELDS: readonly CronField[] = [
  [0, 59, []],
  [0, 23, []],
  [1, 31, []],
  [1, 12, MONTHS],
  [0, 7, WEEKDAYS.map((day) => day.toLowerCase())],
];

const ITEM = /^(?:\*|([a-z\d]+)(?:-([a-z\d]*))?)(?:\/([a-z\d]*))?(.*)$/is;
const RANDOM = { inexact: "runs at a time that cron picks at random" };
/** Some releases of cronie read `sat-sun` as two days, and others as none. */
const ENDS_ON_ZERO = { inexact: "has a range that ends at 0, which releases of cronie read differently" };

function numberIn([low, high, names]: CronField, text: string): number {
  const named = names.indexOf(text.toLowerCase());
  const value = named >= 0 ? low + named : /^\d+$/.test(text) ? Number(text) : Number.NaN;
  return value >= low && value <= high ? value : Number.NaN;
}

function readField(text: string, field: CronField, dialect: CronDialect): number[] | { inexact: string } | "invalid" {
  const values = new Set<number>();
  for (const item of text.split(",")) {
    if (dialect === "cronie" && /^[a-z\d]*~[a-z\d]*$/i.test(item)) return RANDOM;
    const [whole, from, to, step, rest] = ITEM.exec(item) ?? [];
    const [first, last] = from === undefined ? field : [numberIn(field, from), numberIn(field, to ?? from)];
    const isBadStep = step !== undefined && (!/^\d*[1-9]\d*$/.test(step) || (from !== undefined && to === undefined));
    if (whole === undefined || Number.isNaN(first + last) || isBadStep || (rest && dialect === "cronie"))
      return "invalid";
    if (dialect === "cronie" && last === 0 && first > 0) return ENDS_ON_ZERO;
    for (const value of stepsOf(first, last, Math.min(Number(step ?? 1), 60))) values.add(value);
    if (rest) break;
  }
  return sortedSet([...values]);
}

/** `when` is the five fields, or a word. */
export function cronTimesOf(when: string, dialect: CronDialect, zone = ""): CronTimes {
  const given = dialect === "cronie" ? when.replace(/^-/, "") : when;
  if (given === "@reboot")
    return { inexact: "runs at each boot, and a timer for that would also fire when it is started" };
  const texts = (WORDS.get(given) ?? given).split(/[ \t]+/);
  const read = FIELDS.map((field, at) => readField(texts[at] ?? "", field, dialect));
  if (read.includes("invalid")) return "invalid";
  const inexact = read.find((one) => typeof one === "object" && "inexact" in one);
  if (inexact !== undefined) return inexact;
  const [minutes = [], hours = [], days = [], months = [], week = []] = read.filter((one) => Array.isArray(one));
  const both = { weekdays: sortedSet(week.map((day) => day % 7)), months, days, hours, minutes, seconds: [0], zone };
  // With a day of the month and a day of the week, either will do, unless one of them starts with a star.
  const calendars =
    texts[2]?.startsWith("*") || texts[4]?.startsWith("*")
      ? [both]
      : [
          { ...both, weekdays: everyOf("weekdays") },
          { ...both, days: everyOf("days") },
        ];
  const isDate = (month: number, day: number): boolean => new Date(Date.UTC(2000, month - 1, day)).getUTCDate() === day;
  return calendars.filter(
    (one) =>
      one.weekdays.length * hours.length * minutes.length > 0 &&
      months.some((month) => one.days.some((day) => isDate(month, day))),
  );
}
