/** Inputs on which a careless reader is quadratic. Ten times each may take twelve times as long. */
import { linkSync, writeFileSync } from "node:fs";
import { pathsBelow } from "../project.js";
import { plant } from "../sample.js";
import { ratio, takeTurns } from "./measure.js";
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
  // Hard links, a thousand to a file, so that half a million units do not take gigabytes.
  for (const number of upTo(49_500 * scale)) {
    const [path, first] = [number, number - (number % 1000)].map((one) => `${root}${UNITS}/other${one}.service`);
    if (path === first) writeFileSync(String(path), `[Service]\nExecStart=/usr/bin/other${number}\n`);
    else linkSync(String(first), String(path));
  }
  return scanOfUnits(root, 500 * scale);
}

/**
 * @param {string[]} command
 * @param {string} path
 * @param {string} text
 */
function readingHook(command, path, text) {
  return mothball(newRoot({ [SCRIPT]: PROGRAM, [path]: { text, mode: 0o755 } }), ...command, SCRIPT);
}

const PREVIEW = ["retire-notifier", "old", "--dry-run"];

/** @type {Record<string, (scale: number) => import("./measure.js").Command>} */
const INPUTS = {
  "scan 50 units among 3,000 packages": amongPackages,
  "scan 500 units among 50,000": amongUnits,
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
