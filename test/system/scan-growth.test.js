/** Ten times the input takes about ten times the work. Work is counted, on the disk and in V8, and never timed. */

import assert from "node:assert/strict";
import { Session } from "node:inspector/promises";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { Owners } from "#src/packages/owners";
import { scratchRoot } from "../support/scratch.js";
import { shareOf } from "../support/share.js";

// Optimised code counts its calls differently, and when it takes over depends on timing.
for (const compiler of ["opt", "maglev"]) setFlagsFromString(`--no-${compiler}`);
// Only code that is compiled after this is counted.
const session = new Session();
session.connect();
await session.post("Profiler.enable");
await session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
const { cronLinesOfRetired } = await import("../support/cron-lines.js");
const { warnOfHarm } = await import("#src/advice/warn-of-harm");
const { listUnowned, scan } = await import("#src/advice/scan/scan");
const { countedRoot } = await import("../support/counted-root.js");

const ETC = "/etc/systemd/system";
const S = "/opt/old-notify";
const UNHEARD = { warn() {}, note() {} };
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const tree = (count, make) => Object.assign({}, ...times(count, make));

/** The blocks of the product's code that have run since the last call. */
async function blocksRun() {
  const { result } = await session.post("Profiler.takePreciseCoverage");
  const ranges = result
    .filter(({ url }) => url.includes("/build/lib/"))
    .flatMap(({ functions }) => functions.flatMap((one) => one.ranges));
  return ranges.reduce((sum, { count }) => sum + count, 0);
}

function readEverything({ root, path }, targets) {
  const named = targets.map((what) => ({ what, kind: null, digests: [], linkTargets: [] }));
  const changes = { entries: [{ path: S, kind: "script", type: "file" }], units: [], predecessors: [] };
  assert.ok(
    scan(root, path, { targets: named, jobs: [] }, () => {}, UNHEARD).ok && listUnowned(root, path, UNHEARD).ok,
  );
  assert.ok(cronLinesOfRetired(root, changes).ok);
  warnOfHarm(
    { root, owners: new Owners({ root, rootPath: path }), environment: { DPKG_FRONTEND_LOCKED: "true" }, changes },
    UNHEARD,
  )(false, UNHEARD);
}

const unit = (at) => ({
  [`${ETC}/u${at}.service`]: `[Unit]\nWants=common.service\n[Service]\nExecStart=/bin/sh /opt/u${at}\n`,
  [`${ETC}/u${at}.timer`]: "[Timer]\n",
  [`${ETC}/u${at}.service.d/a.conf`]: "[Service]\nNice=1\n",
  [`${ETC}/timers.target.wants/u${at}.timer`]: { link: `../u${at}.timer` },
  [`/opt/u${at}`]: "x",
});

/** For a size, the files of a root and what to scan in it. */
const INPUTS = {
  "units, a fifth of them named, and packages": (n) => [
    tree(n, (at) => ({
      ...unit(at),
      [`/var/lib/dpkg/info/p${at}.list`]: times(30, (file) => `/usr/share/p${at}/${file}\n`).join(""),
    })),
    times(n / 5, (at) => `u${at}.timer`),
  ],
  "instances of one template": (n) => [
    {
      [`${ETC}/t@.service`]: `[Service]\nExecStart=${S} %i\n`,
      [`${ETC}/t@.timer`]: "[Timer]\n",
      ...tree(n, (at) => ({ [`${ETC}/timers.target.wants/t@${at}.timer`]: { link: "../t@.timer" } })),
    },
    ["t@.timer"],
  ],
  "matching lines": (n) => [
    {
      "/etc/crontab": times(
        n * 5,
        (at) => `#Ansible: ${at}\n@daily root ${S} ${at}\n@daily root ${S}; other ${at}\n`,
      ).join(""),
      "/etc/rc.local": `${S}\n`.repeat(n * 5),
      "/etc/apt/apt.conf.d/old": times(n, (at) => `DPkg::Post-Invoke {"${S} ${at}";};\nold-notify::K${at} "1";\n`).join(
        "",
      ),
    },
    [S],
  ],
  "notifiers in one crontab": (n) => [
    { "/etc/crontab": times(n * 5, (at) => `@daily root /opt/j${at}\n`).join("") },
    ["/opt/j0"],
  ],
  "homes and shared user units": (n) => [
    {
      "/etc/passwd": times(n, (at) => `u${at}:x:${1000 + at}:1::/home/u${at}:/bin/sh\n`).join(""),
      ...tree(n, (at) => ({
        [`/home/u${at}/.bashrc`]: `${S}\n`,
        [`/usr/lib/systemd/user/s${at}.service`]: "[Service]\n",
      })),
    },
    [S],
  ],
};

for (const [name, input] of shareOf(Object.entries(INPUTS), 0, 3)) {
  test(`ten times the ${name} is at most twelve times the work`, async (t) => {
    const work = [];
    for (const size of [40, 400]) {
      const [files, targets] = input(size);
      const opened = countedRoot(t, { [S]: "x", ...files });
      await blocksRun();
      readEverything(opened, targets);
      work.push([opened.work.disk, await blocksRun()]);
    }
    const [small, large] = work;
    assert.ok(small[1] > 10_000, "the blocks are counted");
    assert.ok(
      large.every((count, at) => count <= 12 * small[at]),
      JSON.stringify(work),
    );
  });
}

/** V8 counts nothing inside a regular expression. At these sizes, one that went back over its text would run for many minutes. */
test("text that never closes, or never ends a line, is read in one pass", (t) => {
  const runs = [
    "/*",
    "\\\n",
    '"',
    "'a",
    "$(",
    "(",
    " ",
    "-",
    "9",
    "/",
    "A=$A$A\n",
    "sh -c ",
    "{",
    "pam_exec.so ",
    "Post-Invoke{",
  ];
  const places = ["/etc/apt/apt.conf.d/a", "/etc/cron.daily/a", "/etc/cron.d/a", "/etc/pam.d/a"];
  const files = shareOf(runs, 0, 3).flatMap((run, at) =>
    places.map((place) => [place + at, `@daily root ${S} ${run.repeat(100_000 / run.length)}x`]),
  );
  readEverything(countedRoot(t, { [S]: "x", ...Object.fromEntries(files) }), [S]);
});

test("a listing of more lines than a call takes arguments is printed whole", (t) => {
  const root = scratchRoot(t, { "/etc/crontab": times(30_000, (at) => `@daily root /opt/j${at}\n`).join("") });
  assert.match(root.text(["scan"]).stdout.slice(-100), /Found 30000 notifiers/);
});
