/** Inputs on which a careless reader is quadratic. Ten times each may take twelve times as long. */
import { linkSync, writeFileSync } from "node:fs";
import { pathsBelow } from "../project.js";
import { plant } from "../sample.js";
import { peakMemory, ratio, row, takeTurns } from "./measure.js";
import { mothball, newRoot, rootWithHistory } from "./roots.js";

const UNITS = "/etc/systemd/system";
const SCRIPT = "/opt/n";
const PROGRAM = { text: "#!/bin/sh\n", mode: 0o755 };

/** @param {number} count */
const upTo = (count) => Array.from({ length: count }, (_, number) => number);

/**
 * Plants units that each run a script of their own, and gives the command that scans them.
 * @param {string} root
 * @param {number} count
 */
function scanOfUnits(root, count) {
  for (const number of upTo(count)) {
    plant(root, {
      [`${UNITS}/old${number}.service`]: `[Service]\nExecStart=/opt/old${number}\n`,
      [`/opt/old${number}`]: PROGRAM,
    });
  }
  return mothball(root, "scan", ...upTo(count).map((number) => `old${number}.service`));
}

/** @param {number} scale */
function amongPackages(scale) {
  const root = newRoot();
  const names = upTo(3000 * scale).map((number) => `package${number}`);
  for (const name of names) {
    const files = upTo(50).map((number) => `/usr/share/${name}/file${number}\n`);
    plant(root, { [`/var/lib/dpkg/info/${name}.list`]: files.join("") });
  }
  const status = names.map((name) => `Package: ${name}\nStatus: install ok installed\nVersion: 1\n`).join("\n");
  plant(root, { "/var/lib/dpkg/status": status });
  return scanOfUnits(root, 50 * scale);
}

/** @param {number} scale */
function amongUnits(scale) {
  const root = newRoot({ [UNITS]: null });
  // Hard links, a thousand to a file, so that they take no room.
  for (const number of upTo(4950 * scale)) {
    const [path, first] = [number, number - (number % 1000)].map((one) => `${root}${UNITS}/other${one}.service`);
    if (path === first) writeFileSync(String(path), `[Service]\nExecStart=/usr/bin/other${number}\n`);
    else linkSync(String(first), String(path));
  }
  return scanOfUnits(root, 50 * scale);
}

/**
 * @param {string[]} command
 * @param {string} path
 * @param {string} text
 */
function readingHook(command, path, text) {
  return mothball(newRoot({ [SCRIPT]: PROGRAM, [path]: { text, mode: 0o755 } }), ...command, SCRIPT);
}

/** @param {number} count */
function inHomes(count) {
  const root = newRoot({
    "/etc/passwd": upTo(count)
      .map((number) => `u${number}:x:${process.getuid?.()}:0::/home/u${number}:/bin/sh\n`)
      .join(""),
  });
  for (const number of upTo(count))
    plant(root, { [`/home/u${number}/.config/autostart/old.desktop`]: "[Desktop Entry]\nExec=old\n" });
  return mothball(root, "retire-notifier", "old", "~/.config/autostart/old.desktop", "--dry-run");
}

/**
 * A preview of as many handovers.
 * @param {number} count
 * @param {(number: number) => string} oldOf
 * @param {import("../sample.js").Tree} tree
 */
function handingOver(count, oldOf, tree) {
  const root = newRoot(tree);
  const successors = Object.fromEntries(upTo(count).map((number) => [oldOf(number), `new${number}.timer`]));
  writeFileSync(`${root}.json`, JSON.stringify({ schemaVersion: 1, successors, keepSchedule: true }));
  return mothball(root, "retire-notifier", "old", "--plan", `${root}.json`, "--dry-run");
}

/** @param {number} count */
function ofTimers(count) {
  const files = upTo(count).flatMap((number) => [
    [`${UNITS}/old${number}.timer`, "[Timer]\nOnCalendar=daily\n"],
    [`${UNITS}/old${number}.service`, `[Service]\nExecStart=/opt/old${number}\n`],
    [`${UNITS}/old${number}.service.d/own.conf`, "[Service]\nNice=5\n"],
    [`${UNITS}/timers.target.wants/old${number}.timer`, { link: `../old${number}.timer` }],
  ]);
  return handingOver(count, (number) => `old${number}.timer`, Object.fromEntries(files));
}

/** @param {number} count */
function ofJobs(count) {
  const lines = upTo(count).map((number) => `${number % 60} 3 * * * root ${SCRIPT} task${number}\n`);
  return handingOver(count, (number) => `cron:${SCRIPT} task${number}`, {
    [SCRIPT]: PROGRAM,
    "/etc/crontab": lines.join(""),
  });
}

const PREVIEW = ["retire-notifier", "old", "--dry-run"];

/** @type {Record<string, (scale: number) => import("./measure.js").Command>} */
const INPUTS = {
  "scan 50 units among 3,000 packages": amongPackages,
  "scan 50 units among 5,000": amongUnits,
  "preview in 300 homes": (scale) => inHomes(300 * scale),
  "preview 300 timers with successors": (scale) => ofTimers(300 * scale),
  "preview 900 cron:COMMAND with successors": (scale) => ofJobs(900 * scale),
  "scan 11,000 matching crontab lines": (scale) =>
    readingHook(["scan"], "/etc/crontab", `0 3 * * * root ${SCRIPT}\n`.repeat(11_000 * scale)),
  "preview beside a hook of 20,000 continued lines": (scale) =>
    readingHook(PREVIEW, "/etc/cron.daily/long", `#!/bin/sh\n${SCRIPT} \\\n${"word \\\n".repeat(20_000 * scale)}end\n`),
  "preview beside 300 KB of unclosed apt comments": (scale) =>
    readingHook(PREVIEW, "/etc/apt/apt.conf.d/50long", `"${SCRIPT}";\n${"/* ".repeat(100_000 * scale)}`),
};

export function growth() {
  for (const [what, commandFor] of Object.entries(INPUTS)) {
    const [once, tenfold] = [commandFor(1), commandFor(10)];
    const runs = takeTurns(3, { once: () => once, tenfold: () => tenfold });
    ratio(`${what}: ten times / once`, runs.tenfold, runs.once, 12);
    const [less, more] = [peakMemory(once), peakMemory(tenfold)];
    row("  its memory", more / less, 12, `${more.toFixed(0)} MB / ${less.toFixed(0)} MB`);
  }
}

export function gc() {
  /** @type {string[]} */
  const roots = [];
  /** @param {number} count */
  const collecting = (count) => () => {
    const root = rootWithHistory(count);
    roots.push(root);
    return mothball(root, "gc", "--older-than", "0s", "--apply");
  };
  // Each run uses its root up, and the larger is long, so it runs once between two of the smaller.
  const runs = takeTurns(1, { before: collecting(1000), more: collecting(10_000), after: collecting(1000) });
  if (roots.some((root) => pathsBelow(`${root}/opt`).some((path) => path.includes(".mothball-"))))
    throw new Error("gc left a claim");
  const mean = [...runs.before, ...runs.after].reduce((sum, { elapsed }) => sum + elapsed / 2, 0);
  ratio("gc of 10,000 transactions / of 1,000", runs.more, [{ elapsed: mean, clocked: [] }], 12);
}
