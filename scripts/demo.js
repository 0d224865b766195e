/** npm run demo: one line takes a product through a migration and its upgrades, in a scratch root. It needs no privileges. */

import { spawnSync } from "node:child_process";
import { appendFileSync, lstatSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { buildExecutable } from "./compile.js";
import { executable, fail, pathsBelow, temporaryDirectory } from "./project.js";
import { plant } from "./sample.js";

await buildExecutable();
const [root, installers] = [temporaryDirectory("demo"), temporaryDirectory("installers")];

const UNIT = "/etc/systemd/system/acme.service";
const LINE = "run acme acme.service /opt/acme --guard /etc/acme --successor acme.service=acme.service".split(" ");

// The executable has no switch for crashing, so its child does what a power cut would.
const INSTALL = `#!/bin/sh
cd "$DPKG_ROOT" && mkdir -p opt/acme etc/acme
echo "version $1" >opt/acme/acmed
echo "format = $1" >etc/acme/config
printf '# %s\\n[Service]\\nExecStart=/opt/acme/acmed\\n[Install]\\nWantedBy=multi-user.target\\n' "$1" >.${UNIT}
case "$2" in
fails) echo "@daily root /opt/acme/acmed" >>etc/crontab; echo "install: no space left" >&2; exit 1 ;;
crashes) kill -KILL "$PPID" ;;
esac
`;
plant(installers, { "/install": { text: INSTALL, mode: 0o755 } });
plant(root, {
  [UNIT]: "[Service]\nExecStart=/opt/acme/acmed\n[Install]\nWantedBy=multi-user.target\n",
  "/etc/systemd/system/multi-user.target.wants/acme.service": { link: UNIT },
  "/opt/acme/acmed": "version 1\n",
  "/etc/acme/config": "format = 1\n",
  "/etc/crontab": "17 * * * * root /usr/local/bin/backup\n",
});

/**
 * @param {string} title
 * @param {string[]} args
 * @param {number | "SIGKILL"} expected
 */
function step(title, args, expected) {
  console.log(`\n# ${title}\n$ mothball ${args.join(" ")}`);
  const env = { ...process.env, DPKG_ROOT: root };
  const { status, signal } = spawnSync(executable, args, { cwd: installers, env, stdio: ["ignore", 1, 1] });
  if ((signal ?? status) !== expected) fail(`the demo expected ${expected}, not ${signal ?? status}.`);
  if (signal !== null) console.log("Killed.");
}

/** @param {string[]} args */
const installing = (...args) => [...LINE, "--", "./install", ...args];

/** All but the hidden directories and the records. */
function picture() {
  /** @param {string} path */
  const describe = (path) => {
    const stat = lstatSync(path);
    if (stat.isDirectory()) return "directory";
    return [stat.mode, stat.mtimeMs, stat.isFile() ? readFileSync(path) : readlinkSync(path)];
  };
  const paths = pathsBelow(root).filter((path) => !path.startsWith("var") && !path.includes(".mothball-"));
  return JSON.stringify(paths.sort().map((path) => [path, describe(join(root, path))]));
}

/** @param {() => void} steps */
function undone(steps) {
  const before = picture();
  steps();
  if (picture() !== before) fail("the root is not as it was.");
  console.log("The root is exactly as it was.");
}

console.log(`A scratch root with version 1 of acme, set up by hand: ${root}`);
undone(() => step("The migration fails, so version 1 comes back", installing("2", "fails"), 1));
step("The migration works", installing("2"), 0);

console.log(`\n# The administrator edits ${UNIT}`);
appendFileSync(join(root, UNIT), "[Service]\nNice=5\n");
step("The same line upgrades, and the edit stays in force", installing("3"), 0);

undone(() => {
  step("An upgrade is killed half-way", installing("4", "crashes"), "SIGKILL");
  step("Recover, as a watcher would at once on a running system", ["recover"], 0);
});
if (readFileSync(join(root, "opt/acme/acmed"), "utf8") !== "version 3\n") fail("version 3 is not installed.");
step("What was retired, by whom and when", ["status", "acme"], 0);
