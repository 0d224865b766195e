/** The headline: five entries on a booted Debian, with this machine's package database. It needs root. */
import { appendFileSync, copyFileSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { plant, SAMPLE, SAMPLE_TARGETS } from "../sample.js";
import { ratio, takeTurns, timeOf } from "./measure.js";
import { CONFFILE_PATHS, executables, IN_PREINST, OLD_PACKAGE, shellPeer } from "./peers.js";
import { IDLE, RETIRE } from "./roots.js";

/** @typedef {{ root: { path: string }, init: string, boot(): Promise<unknown>, sh(script: string): string }} Container */

const CONTAINERS = new URL("../../test/support/container.js", import.meta.url);
const DPKG = "/var/lib/dpkg";

/** An upgrade has nothing to do only if the installed version made the same call. */
const REPLACEMENT = {
  [`${DPKG}/info/new.list`]: "/usr/bin/new-notify\n",
  [`${DPKG}/info/new.preinst`]: `#!/bin/sh\nmothball maintscript sealed ${SAMPLE_TARGETS.join(" ")} -- "$@"\n`,
};
const IN_ANOTHER_PREINST = { ...IN_PREINST, DPKG_MAINTSCRIPT_PACKAGE: "new" };

/** @param {string} root */
function addPackageRecords(root) {
  copyFileSync(`${DPKG}/status`, `${root}${DPKG}/status`);
  appendFileSync(`${root}${DPKG}/status`, `\n${OLD_PACKAGE.status}`);
  rmSync(`${root}${DPKG}/info`, { recursive: true });
  plant(root, { [`${DPKG}/info/old.list`]: OLD_PACKAGE.list, ...REPLACEMENT });
  const names = readdirSync(`${DPKG}/info`);
  for (const name of names) copyFileSync(`${DPKG}/info/${name}`, `${root}${DPKG}/info/${name}`);
  return names.filter((name) => name.endsWith(".list")).length;
}

/**
 * Boots the tests' container for as long as `measure` runs.
 * @param {(container: Container, enter: string[]) => void} measure
 */
export async function onBootedSystem(measure) {
  if (process.getuid?.() !== 0 || !existsSync(`${DPKG}/status`)) {
    console.log("The booted system is left out: it needs root on Debian.");
    return;
  }
  /** @type {(() => unknown)[]} */
  const cleanups = [];
  try {
    const { Container } = await import(CONTAINERS.href);
    /** @type {Container} */
    const container = new Container({ after: (/** @type {() => unknown} */ cleanup) => cleanups.push(cleanup) });
    const packages = addPackageRecords(container.root.path);
    plant(container.root.path, SAMPLE);
    await container.boot();
    console.log(`${container.sh("systemctl --version").split(" (")[0]}, with ${packages} packages' records`);
    const namespaces = ["--mount", "--uts", "--ipc", "--net", "--pid", "--root", "--wd"];
    measure(container, ["nsenter", "--target", container.init, ...namespaces]);
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

/**
 * @param {Container} container
 * @param {string[]} enter
 */
function measure(container, enter) {
  const root = container.root.path;
  copyFileSync(executables().empty, join(root, "usr/bin/empty"));
  container.sh("mothball seal sealed");
  // Every turn starts from the same state, since the shell cannot undo its own.
  const reinstall = () => {
    container.sh(`rm -f ${[...Object.keys(SAMPLE), ...CONFFILE_PATHS.map((path) => `${path}.dpkg-*`)].join(" ")}`);
    plant(root, SAMPLE);
    container.sh("systemctl daemon-reload && systemctl start old.timer");
  };
  /** @param {string} disable */
  const shell = (disable) => () => {
    reinstall();
    return { enter, argv: shellPeer(disable, "systemctl daemon-reload"), env: IN_PREINST };
  };
  const runs = takeTurns(31, {
    // `disable` reloads as well, unless it is told not to.
    usual: shell("systemctl disable --now old.timer"),
    frugal: shell("systemctl disable --now --no-reload old.timer"),
    retire: () => {
      reinstall();
      return { enter, argv: ["mothball", ...RETIRE] };
    },
    restore: () => ({ enter, argv: ["mothball", "restore", "old"] }),
    reload: () => ({ enter, argv: ["systemctl", "daemon-reload"] }),
    query: () => ({ enter, argv: ["systemctl", "show", "old.timer", "old.service"] }),
    idle: () => ({ enter, argv: ["mothball", ...IDLE], env: IN_ANOTHER_PREINST }),
    empty: () => ({ enter, argv: ["empty"] }),
  });
  ratio("retire five entries on a booted system / the shell", runs.retire, runs.usual, 0.9);
  ratio("restore them / the shell", runs.restore, runs.usual, 0.9);
  ratio("retire them / the shell with one reload", runs.retire, runs.frugal, 0.9);
  ratio("restore them / the shell with one reload", runs.restore, runs.frugal, 0.9);
  ratio("maintscript with nothing to do / an empty Node executable", runs.idle, runs.empty, 1.2);
  const [reload, query] = [runs.reload, runs.query].map((one) => timeOf(one).toFixed(1));
  console.log(`  by themselves, a daemon-reload takes ${reload} ms and a systemctl show ${query} ms`);
}

export const booted = () => onBootedSystem(measure);
