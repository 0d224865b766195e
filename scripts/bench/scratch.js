/** Work in scratch roots, from five entries to 100,000. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compiler } from "../addon.js";
import { at, tool } from "../project.js";
import { plant, SAMPLE } from "../sample.js";
import { peakMemory, ratio, row, run, takeTurns, work } from "./measure.js";
import { executables, IN_PREINST, OLD_PACKAGE, shellPeer } from "./peers.js";
import { mothball, newRoot, RETIRE, rootWithFiles, rootWithHistory } from "./roots.js";

function shellWithoutManager() {
  const root = newRoot({
    ...SAMPLE,
    "/var/lib/dpkg/status": OLD_PACKAGE.status,
    "/var/lib/dpkg/info/old.list": OLD_PACKAGE.list,
    "/var/lib/dpkg/updates": null,
  });
  return {
    argv: shellPeer('systemctl --root "$DPKG_ROOT" disable old.timer', ":"),
    env: { ...IN_PREINST, DPKG_ROOT: root, DPKG_ADMINDIR: `${root}/var/lib/dpkg` },
  };
}

/** @param {Record<string, string>} env */
export function fiveEntries(env = {}) {
  const { empty, ours } = executables();
  let root = "";
  return {
    empty: () => ({ argv: [empty], env }),
    retire: () => {
      root = newRoot(SAMPLE);
      return { argv: [ours, "--root", root, ...RETIRE], env };
    },
    restore: () => ({ argv: [ours, "--root", root, "restore", "old"], env }),
  };
}

export function small() {
  const { retire, restore } = fiveEntries();
  const runs = takeTurns(101, { retire, restore, shell: shellWithoutManager });
  ratio("retire five entries in a scratch root / the shell", runs.retire, runs.shell, 1);
  ratio("restore them / the shell", runs.restore, runs.shell, 1);
}

/** @param {string} root */
export const retireByPlan = (root) => mothball(root, "retire-notifier", "old", "--plan", `${root}.json`);

export function many() {
  const floor = join(work, "floor");
  tool(compiler, ["-O2", "-o", floor, at("scripts/bench/floor.c"), "-lcrypto"]);
  const runs = takeTurns(11, {
    floor: () => ({ argv: [floor, rootWithFiles(1e4), "20", "500"] }),
    ours: () => retireByPlan(rootWithFiles(1e4)),
  });
  ratio("retire 10,000 files / the same calls in C", runs.ours, runs.floor, 2);
  row("retire 10,000 files, MB", peakMemory(retireByPlan(rootWithFiles(1e4))), 150);
  const log = join(work, "syncs");
  const traced = retireByPlan(rootWithFiles(1e4)).argv;
  run({ argv: ["strace", "-o", log, "-e", "trace=fsync,fdatasync,sync,syncfs", ...traced] });
  row("syncs in that retire (20 directories)", readFileSync(log, "utf8").split("sync").length - 1, 3 * 20 + 14);

  const root = rootWithFiles(1e5);
  const limited = { argv: ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh", ...retireByPlan(root).argv] };
  row("retire 100,000 files, MB", peakMemory(limited), 400);
  row("restore 100,000 files, MB", peakMemory(mothball(root, "restore", "old")), 400);
  const scaled = takeTurns(3, {
    fewer: () => retireByPlan(rootWithFiles(1e4)),
    more: () => limited,
    undo: () => mothball(root, "restore", "old"),
  });
  ratio("retire 100,000 under ulimit -n 256 / 10,000", scaled.more, scaled.fewer, 12);
}

export function large() {
  const root = newRoot({ "/opt/large": "" });
  tool("dd", ["if=/dev/urandom", `of=${root}/opt/large`, "bs=1M", "count=1024", "status=none"]);
  const retire = mothball(root, "retire-notifier", "old", "/opt/large");
  const runs = takeTurns(3, {
    openssl: () => ({ argv: ["openssl", "dgst", "-sha256", `${root}/opt/large`] }),
    retire: () => retire,
    restore: () => mothball(root, "restore", "old"),
  });
  ratio("retire 1 GiB, for each of two passes / openssl dgst", runs.retire, runs.openssl, 1.2, 2);
  ratio("restore 1 GiB, one pass / openssl dgst", runs.restore, runs.openssl, 1.2);
  row("retire 1 GiB, MB", peakMemory(retire), 100);
}

export function history() {
  const [fresh, used] = [newRoot(SAMPLE), rootWithHistory(1000)];
  plant(used, SAMPLE);
  const runs = takeTurns(51, {
    retireFresh: () => mothball(newRoot(SAMPLE), ...RETIRE),
    retireUsed: () => mothball(used, ...RETIRE),
    undo: () => mothball(used, "restore", "old"),
    recoverFresh: () => mothball(fresh, "recover"),
    recoverUsed: () => mothball(used, "recover"),
  });
  ratio("retire after 1,000 transactions / on an empty root", runs.retireUsed, runs.retireFresh, 1.5);
  ratio("idle recover after 1,000 transactions / on an empty root", runs.recoverUsed, runs.recoverFresh, 1.5);
}
