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
  /** @param {string[]} argv */
  const afresh = (argv) => () => {
    reinstall();
    return { enter, argv, env: IN_PREINST };
  };
  // The installer of a swap, and the way back from it.
  const swapping = (/** @type {string[]} */ argv) => () => {
    container.sh("systemctl -q disable --now new.timer; rm -f /etc/systemd/system/new.*");
    return { ...afresh(argv)(), env: {} };
  };
  plant(root, {
    "/srv/new.timer": SAMPLE["/etc/systemd/system/old.timer"],
    "/srv/new.service": "[Service]\nType=oneshot\nExecStart=/bin/true\n",
  });
  const installer = ["cp", "/srv/new.timer", "/srv/new.service", "/etc/systemd/system"];
  /** @param {string} option Without one, `disable` and `enable` each reload too. */
  const byHand = (option) => [
    "sh",
    "-ec",
    `systemctl ${option} disable --now old.timer; rm ${CONFFILE_PATHS.join(" ")}; ${installer.join(" ")}
    systemctl daemon-reload; systemctl ${option} enable --now new.timer`,
  ];
  let swaps = 0;
  const runs = takeTurns(31, {
    shell: afresh(shellPeer("systemctl disable --now --no-reload old.timer", "systemctl daemon-reload")),
    retire: () => ({ ...afresh(["mothball", ...RETIRE])(), env: {} }),
    restore: () => ({ enter, argv: ["mothball", "restore", "old"] }),
    preview: () => ({ enter, argv: ["mothball", ...RETIRE, "--dry-run"] }),
    swapByHand: swapping(byHand("--no-reload")),
    swapAsUsual: swapping(byHand("")),
    swap: () =>
      swapping([
        "mothball",
        "run",
        `swap${swaps++}`,
        ...SAMPLE_TARGETS,
        "--successor",
        "old.timer=new.timer",
        "--",
        ...installer,
      ])(),
    reload: () => ({ enter, argv: ["systemctl", "daemon-reload"] }),
    query: () => ({ enter, argv: ["systemctl", "show", "old.timer", "old.service"] }),
    idle: () => ({ enter, argv: ["mothball", ...IDLE], env: IN_ANOTHER_PREINST }),
    empty: () => ({ enter, argv: ["empty"] }),
  });
  ratio("swap a timer with run, on a booted system / the usual shell", runs.swap, runs.swapAsUsual, 1);
  ratio("the same / the shell that reloads once", runs.swap, runs.swapByHand, 1);
  ratio("retire five entries there / the shell", runs.retire, runs.shell, 0.9);
  ratio("restore them / the shell", runs.restore, runs.shell, 0.9);
  ratio("maintscript with nothing to do / an empty Node executable", runs.idle, runs.empty, 1.2);
  const [reload, query, preview] = [runs.reload, runs.query, runs.preview].map((one) => timeOf(one).toFixed(1));
  console.log(
    `  by themselves, a daemon-reload takes ${reload} ms, a systemctl show ${query} ms and a preview ${preview} ms`,
  );
}

export const booted = () => onBootedSystem(measure);
