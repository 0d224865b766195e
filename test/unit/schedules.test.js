/** Cron's times as calendars, and whether a job gets to its work under systemd. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { WouldRun } from "#src/jobs/hooks/would-run";
import { underSystemd } from "#src/jobs/shell/under-systemd";
import { calendarText, parseCalendar } from "#src/schedules/calendar";
import { cronTimesOf } from "#src/schedules/cron-times";
import { isSameSchedule, scheduleOfCalendars, scheduleOfPeriod, scheduleOfTimer } from "#src/schedules/schedule";
import { countedRoot } from "../support/counted-root.js";
import { testWith } from "../support/needs.js";
import { seeded } from "../support/random.js";
import { attempt } from "../support/scratch.js";

const translated = (...args) => {
  const times = cronTimesOf(...args);
  return Array.isArray(times) ? times.map(calendarText).join(" | ") : (times.inexact && "inexact") || times;
};

test("each form of cron's times has its calendar, or is refused", () => {
  for (const [when, debian, cronie = debian] of [
    ["30 6 * * 0", "Sun *-*-* 06:30:00"],
    ["*/20 9-17 * JAN-mar mon-fri", "Mon,Tue,Wed,Thu,Fri *-01..03-* 09..17:00,20,40:00"],
    ["0 0 1,15 * 7", "*-*-01,15 00:00:00 | Sun *-*-* 00:00:00"],
    ["0 0 */10 * 1", "Mon *-*-01,11,21,31 00:00:00"],
    ["0 0 1-31 * 1", "*-*-* 00:00:00 | Mon *-*-* 00:00:00"],
    ["@weekly", "Sun *-*-* 00:00:00"],
    ["@annually", "*-01-01 00:00:00"],
    ["0 0 30 2 *", ""],
    ["9-1 * * * *", ""],
    ["0 0 * * sat-sun", "", "inexact"],
    ["1~5 0 * * *", "*-*-* 00:01:00", "inexact"],
    ["-0 0 * * *", "invalid", "*-*-* 00:00:00"],
    ["@reboot", "inexact"],
    ...["60 * * * *", "1/2 * * * *", "*/0 * * * *", "1, * * * *", "* * 0 * *", "* * * * monday", "@Daily"].map(
      (bad) => [bad, "invalid"],
    ),
  ])
    assert.deepEqual([translated(when, "debian"), translated(when, "cronie")], [debian, cronie], when);
});

test("two schedules are the same if they fire at the same times, however they are written", () => {
  const timer = (...values) => scheduleOfTimer(values.map((value) => ({ section: "Timer", key: "OnCalendar", value })));
  const cron = (when) => scheduleOfCalendars(when, cronTimesOf(when, "debian"));
  for (const [old, now, isSame] of [
    [cron("@daily"), timer("daily"), true],
    [cron("0 0,12 * * *"), timer("00:00", "*-*-* 12:00:00"), true],
    [cron("*/15 * * * 1-5"), timer("monday..Friday *:0/15"), true],
    [cron("0 0 1-31 * 1"), timer("weekly", "", "daily"), true],
    [cron("@weekly"), timer("weekly"), false],
    [cron("0 0 1 * 1"), timer("Mon *-*-01"), false],
    [cron("@daily"), timer("daily UTC"), false],
    [scheduleOfPeriod("weekly"), timer("Sat 03:10"), true],
    [scheduleOfPeriod("weekly"), timer("daily"), false],
  ])
    assert.equal(isSameSchedule(old, now), isSame, `${old.text} and ${now.text}`);
});

test("CRON_TZ counts where cron knows it, and a periodic directory has the times of the line that runs it", (t) => {
  const job = "CRON_TZ=Asia/Tokyo\n0 9 * * * root x\n";
  const daily = { "/etc/cron.daily/x": { mode: 0o755, text: "work\n" } };
  const crontab = {
    "/etc/crontab": "25 6 * * * root test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }\n",
  };
  for (const [tree, expected] of [
    [{ "/etc/cron.d/x": job, "/usr/sbin/crond": "" }, "OnCalendar=*-*-* 09:00:00 Asia/Tokyo"],
    [{ "/etc/cron.d/x": job, "/usr/sbin/cron": "" }, "OnCalendar=*-*-* 09:00:00"],
    [{ "/etc/cron.d/x": job.replace("Tokyo", "Tokyo %h\\"), "/usr/sbin/crond": "" }, ""],
    [{ "/etc/cron.d/x": job, "/usr/sbin/crond": "", "/usr/share/zoneinfo/UTC": "" }, ""],
    [{ ...daily, ...crontab }, "OnCalendar=*-*-* 06:25:00"],
    [
      {
        ...daily,
        ...crontab,
        "/usr/sbin/anacron": "",
        "/etc/anacrontab": "1 5 cron.daily run-parts --report /etc/cron.daily\n",
      },
      "OnCalendar=daily",
    ],
    [daily, "OnCalendar=daily"],
  ]) {
    const { standing, schedule } = new WouldRun(countedRoot(t, tree).root).file(Object.keys(tree)[0]).value;
    assert.deepEqual([standing, schedule.times.join()], ["enabled", expected]);
  }
});

test("a job yields to systemd only if it can do no work there", () => {
  const scripts = {
    "/usr/lib/sa1": '#!/bin/sh\nset -e\n[ ! -d /run/systemd/system ] || [ "$1" = --boot ] || exit 0\nexec collect\n',
  };
  const verdicts = {
    yields: [
      "[ -d /run/systemd/system ] && exit 0\nwork",
      "test -e /run/systemd/system || SERVICE_MODE=1 work",
      "test -x /usr/bin/x -a \\! -d /run/systemd/system && perl -e 'sleep int(rand(43200))' && work",
      "[ -x /x ] && if [ ! -d /run/systemd/system ]; then work; fi",
      "if [ -x /x ] && [ ! -d /run/systemd/system ] && [ $(date +%d) -le 7 ]; then work; fi",
      '. /etc/default/x\nif [ -d /run/systemd/system ] && [ "$1" != "systemd-timer" ]; then\n  exit 0\nfi\nwork',
      "systemd-notify --booted && exit\nwork",
      "command -v sa1 >/dev/null && /usr/lib/sa1 1 1",
    ],
    works: [
      "work\n[ -d /run/systemd/system ] && exit 0",
      "[ -d /run/systemd/system ] && work",
      "[ -d /run/systemd/system ] && [ -e /etc/x ] && exit 0\nwork",
      "if [ -d /run/systemd/system ]; then systemctl start x; else work; fi",
      "[ -d /run/systemd/system ] && (exit 0)\nwork",
      "/usr/lib/sa1 --boot",
      "#!/usr/bin/perl\nexit 0;\nwork",
      "exit 0",
    ],
    stopped: ["exit 0\nwork", "#!/bin/sh\n# /usr/bin/work --daily\n"],
  };
  for (const [verdict, texts] of Object.entries(verdicts))
    for (const text of texts)
      assert.equal(
        underSystemd(text, (path) => scripts[path] ?? null),
        verdict,
        text,
      );
});

const NAMES = [
  [],
  [],
  [],
  ",jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec".split(","),
  "sun,mon,tue,wed,thu,fri,sat".split(","),
];
const BOUNDS = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12],
  [0, 7],
];

/** A field's text, and the values that it was made from. */
function randomField({ below, chance }, at) {
  const [low, high] = BOUNDS[at];
  const word = (value) => (chance(0.4) && NAMES[at][value]?.toUpperCase()) || String(value).padStart(below(3), "0");
  const items = Array.from({ length: chance(0.7) ? 1 : 2 + below(2) }, () => {
    const [isStar, step] = [chance(0.35), chance(0.3) ? 2 + below(9) : 1];
    const from = isStar ? low : low + below(high - low + 1);
    const to = isStar ? high : chance(0.5) ? from : from + below(high - from + 1);
    const range = isStar ? "*" : from === to && step === 1 ? word(from) : `${word(from)}-${word(to)}`;
    return {
      text: step === 1 ? range : `${range}/${step}`,
      has: (value) => value >= from && value <= to && (value - from) % step === 0,
    };
  });
  return { text: items.map(({ text }) => text).join(), has: (value) => items.some(({ has }) => has(value)) };
}

const [BASE, COMPARED] = [Date.UTC(2027, 11, 30, 22, 58), 8];

/** As crontab(5) says it, for a zone that is `offset` minutes ahead of UTC all year. */
function firingsOf([minute, hour, day, month, weekday], offset) {
  const firings = [];
  for (let start = Date.UTC(2027, 11, 30); firings.length < COMPARED && start < Date.UTC(2120, 0); start += 864e5) {
    const date = new Date(start);
    const fits = [day.has(date.getUTCDate()), weekday.has(date.getUTCDay()) || weekday.has(date.getUTCDay() || 7)];
    const isDue = day.text[0] === "*" || weekday.text[0] === "*" ? fits.every(Boolean) : fits.some(Boolean);
    for (let at = 0; isDue && month.has(date.getUTCMonth() + 1) && at < 1440; at++) {
      const time = start + 6e4 * (at - offset);
      if (hour.has(Math.floor(at / 60)) && minute.has(at % 60) && time > BASE) firings.push(time);
    }
  }
  return firings.slice(0, COMPARED);
}

function elapsesOf(expressions) {
  const options = [`--iterations=${COMPARED}`, `--base-time=@${BASE / 1000}`];
  const { status, stdout, output } = attempt(["systemd-analyze", "calendar", ...options, ...expressions], {
    env: { TZ: "UTC" },
  });
  assert.equal(status, 0, output);
  const times = [...stdout.matchAll(/(?:Next elapse|Iter[a-z.]* #\d+): \w+ (\S+) (\S+)/g)].map(([, date, time]) =>
    Date.parse(`${date}T${time}Z`),
  );
  return [...new Set(times)]
    .filter((time) => time < Date.UTC(2120, 0))
    .sort((a, b) => a - b)
    .slice(0, COMPARED);
}

testWith(["systemd-analyze"], "random cron times fire when systemd-analyze says that their calendars do", (t) => {
  let compared = 0;
  for (let seed = 1; seed <= 400; seed++) {
    const random = seeded(seed);
    const fields = BOUNDS.map((_, at) => randomField(random, at));
    const [zone, offset] = random.pick([
      ["", 0],
      ["UTC", 0],
      ["Asia/Kolkata", 330],
    ]);
    const when = fields.map(({ text }) => text).join(" ");
    const calendars = cronTimesOf(when, random.pick(["debian", "cronie"]), zone);
    const expressions = calendars.map(calendarText);
    const expected = firingsOf(fields, offset);
    assert.deepEqual(
      expressions.length === 0 ? [] : elapsesOf(expressions),
      expected,
      `seed ${seed}: ${when} as ${expressions}`,
    );
    assert.deepEqual(expressions.map(parseCalendar), calendars);
    compared += expected.length;
  }
  t.diagnostic(`${compared} firings`);
});

testWith(["systemd-analyze"], "a calendar is read as systemd reads it", () => {
  const words = "minutely hourly daily weekly monthly quarterly semiannually yearly".split(" ");
  for (const text of [
    ...words,
    "Sat,Sun 6:5",
    "Fri..Sun *-1,7-1..7 1/6:0/25:30",
    "Mon-Wed",
    "*-*-2/10 8..18/4:00",
    "3-5",
    "daily UTC",
  ])
    assert.deepEqual(elapsesOf([calendarText(parseCalendar(text))]), elapsesOf([text]), text);
});
