/** npm run bench [-- small|many|large|history|profile]: each target of docs/performance.md, measured against its yardstick in one run. */

import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { compiler } from "./addon.js";
import { median, peakMemory, race, ratio, row, run, takeTurns } from "./bench/measure.js";
import { buildExecutable, defaultNode } from "./compile.js";
import { makeExecutable } from "./executable.js";
import { at, executable, fail, temporaryDirectory, tool } from "./project.js";
import { plant, SAMPLE, SAMPLE_TARGETS } from "./sample.js";

await buildExecutable();
const work = temporaryDirectory("bench");

let roots = 0;
function newRoot(tree) {
  const root = join(work, `root${roots++}`);
  plant(root, { "/var/lib": null, ...tree });
  return root;
}

const mothball = (root, ...args) => ({ argv: [executable, "--root", root, ...args] });
const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];

function emptyExecutable() {
  writeFileSync(at("build", "empty.js"), "");
  writeFileSync(
    at("build", "empty.json"),
    JSON.stringify({ main: "build/empty.js", output: "build/empty.blob", disableExperimentalSEAWarning: true }),
  );
  makeExecutable(defaultNode, "build/empty.json", join(work, "empty"), () => null);
  return join(work, "empty");
}

/** What a maintainer script does today: disable the timer, then the preinst step of rm_conffile for each file. */
function shellPeer() {
  const files = Object.keys(SAMPLE).filter((path) => !path.includes(".wants"));
  const root = newRoot(SAMPLE);
  const conffiles = files.map((path) => ` ${path} ${tool("md5sum", [join(root, path)]).slice(0, 32)}\n`).join("");
  const status = `Package: old\nStatus: install ok installed\nArchitecture: all\nVersion: 1\nMaintainer: none\nDescription: old\nConffiles:\n${conffiles}`;
  plant(root, {
    "/var/lib/dpkg/status": status,
    "/var/lib/dpkg/info/old.list": `${files.join("\n")}\n`,
    "/var/lib/dpkg/updates": null,
  });
  const script = `set -e; systemctl --root "$DPKG_ROOT" disable old.timer; for file; do dpkg-maintscript-helper rm_conffile "$file" -- upgrade 1 2; done; test -e "$DPKG_ROOT$1.dpkg-remove"`;
  const env = {
    DPKG_ROOT: root,
    DPKG_ADMINDIR: `${root}/var/lib/dpkg`,
    DPKG_MAINTSCRIPT_NAME: "preinst",
    DPKG_MAINTSCRIPT_PACKAGE: "old",
    DPKG_MAINTSCRIPT_ARCH: "all",
  };
  return { argv: ["sh", "-c", script, "sh", ...files.toReversed().slice(1), files.at(-1)], env };
}

function fiveEntries(env = {}) {
  // Copies made alike sit in the page cache alike.
  const [empty, ours] = [emptyExecutable(), executable].map((file, number) => {
    copyFileSync(file, join(work, `copy${number}`));
    return join(work, `copy${number}`);
  });
  let root;
  return {
    empty: () => ({ argv: [empty], env }),
    retire: () => {
      root = newRoot(SAMPLE);
      return { argv: [ours, "--root", root, ...RETIRE], env };
    },
    restore: () => ({ argv: [ours, "--root", root, "restore", "old"], env }),
  };
}

function small() {
  const times = race(151, work, { ...fiveEntries(), peer: shellPeer });
  for (const name of ["retire", "restore"]) {
    ratio(`${name} five entries / an empty Node executable`, times[name], times.empty, 1.4);
    ratio(`${name} five entries / systemctl and rm_conffile`, times[name], times.peer, 0.7);
  }
}

function rootWithFiles(count) {
  const root = newRoot({});
  const scripts = [];
  const content = Buffer.alloc(4096);
  for (let number = 0; number < count; number++) {
    const [directory, file] = [Math.floor(number / (count / 20)), number % (count / 20)];
    if (file === 0) mkdirSync(`${root}/opt/d${directory}`, { recursive: true });
    content.writeUInt32LE(number);
    scripts.push(`/opt/d${directory}/f${file}`);
    writeFileSync(root + scripts.at(-1), content);
  }
  writeFileSync(`${root}.json`, JSON.stringify({ schemaVersion: 1, scripts }));
  return root;
}

const retireByPlan = (root) => mothball(root, "retire-notifier", "old", "--plan", `${root}.json`);

function many() {
  const floor = join(work, "floor");
  tool(compiler, ["-O2", "-o", floor, at("scripts/bench/floor.c"), "-lcrypto"]);
  const limited = (root) => ({ argv: ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh", ...retireByPlan(root).argv] });
  const times = race(15, work, {
    floor: () => ({ argv: [floor, rootWithFiles(1e4), "20", "500"] }),
    ours: () => retireByPlan(rootWithFiles(1e4)),
  });
  ratio("retire 10,000 files / the same calls in C", times.ours, times.floor, 2);
  row("retire 10,000 files, MB", peakMemory(retireByPlan(rootWithFiles(1e4)).argv, work), 150);
  const log = join(work, "syncs");
  run(["strace", "-o", log, "-e", "trace=fsync,fdatasync,sync,syncfs", ...retireByPlan(rootWithFiles(1e4)).argv]);
  row("syncs in that retire (20 directories)", readFileSync(log, "utf8").match(/sync/g).length, 3 * 20 + 14);

  const root = rootWithFiles(1e5);
  row("retire 100,000 files, MB", peakMemory(limited(root).argv, work), 400);
  row("restore 100,000 files, MB", peakMemory(mothball(root, "restore", "old").argv, work), 400);
  const scaled = race(5, work, {
    fewer: () => retireByPlan(rootWithFiles(1e4)),
    more: () => limited(root),
    undo: () => mothball(root, "restore", "old"),
  });
  ratio("retire 100,000 under ulimit -n 256 / 10,000", scaled.more, scaled.fewer, 12);
}

function large() {
  const root = newRoot({ "/opt/large": "" });
  tool("dd", ["if=/dev/urandom", `of=${root}/opt/large`, "bs=1M", "count=1024", "status=none"]);
  const [retire, restore] = [mothball(root, "retire-notifier", "old", "/opt/large"), mothball(root, "restore", "old")];
  const times = race(3, work, {
    openssl: () => ({ argv: ["openssl", "dgst", "-sha256", `${root}/opt/large`] }),
    retire: () => retire,
    restore: () => restore,
  });
  ratio("retire 1 GiB, for each of two passes / openssl dgst", times.retire / 2, times.openssl, 1.2);
  ratio("restore 1 GiB, one pass / openssl dgst", times.restore, times.openssl, 1.2);
  row("retire 1 GiB, MB", peakMemory(retire.argv, work), 100);
}

function history() {
  const [fresh, used] = [newRoot(SAMPLE), newRoot(SAMPLE)];
  for (let number = 0; number < 1000; number++) {
    plant(used, { [`/opt/earlier/${number}`]: "x" });
    run(mothball(used, "retire-notifier", `earlier${number}`, `/opt/earlier/${number}`).argv);
    if (number % 2 === 0) run(mothball(used, "seal", `earlier${number}`).argv);
  }
  const times = race(101, work, {
    retireFresh: () => mothball(newRoot(SAMPLE), ...RETIRE),
    retireUsed: () => mothball(used, ...RETIRE),
    undo: () => mothball(used, "restore", "old"),
    recoverFresh: () => mothball(fresh, "recover"),
    recoverUsed: () => mothball(used, "recover"),
  });
  ratio("retire after 1,000 transactions / on an empty root", times.retireUsed, times.retireFresh, 1.5);
  ratio("idle recover after 1,000 transactions / on an empty root", times.recoverUsed, times.recoverFresh, 1.5);
}

/** Where the time goes. */
function profile() {
  const clock = join(work, "clock.so");
  tool(compiler, ["-O2", "-shared", "-fPIC", "-o", clock, at("scripts/bench/clock.c"), "-ldl"]);
  const env = { LD_PRELOAD: clock };
  const runs = {
    ...takeTurns(151, work, fiveEntries(env)),
    ...takeTurns(5, work, { many: () => ({ ...retireByPlan(rootWithFiles(1e4)), env }) }),
  };
  const empty = median(runs.empty.map(([elapsed]) => elapsed));
  const parts = {
    "an empty Node executable": () => empty,
    "code cache, modules and exit": ([all, ...timed]) => timed.reduce((a, b) => a - b, all - empty),
    "loading the addon": (figures) => figures[1],
    syncs: (figures) => figures[2],
    "other system calls": (figures) => figures[3],
    "JavaScript and hashing": (figures) => figures[4],
    "in all": (figures) => figures[0],
  };
  console.log(`${"milliseconds".padEnd(58)} retire  restore   10,000`);
  for (const [part, figureOf] of Object.entries(parts)) {
    const cells = [runs.retire, runs.restore, runs.many].map((all) => median(all.map(figureOf)).toFixed(1).padStart(7));
    console.log(`  ${part.padEnd(56)}${cells.join("  ")}`);
  }
}

const PARTS = { small, many, large, history, profile };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (!chosen.every((name) => Object.hasOwn(PARTS, name)))
  fail(`the parts of the benchmark are ${Object.keys(PARTS).join(", ")}.`);
console.log(
  `${cpus().length} × ${cpus()[0].model}, Node ${process.versions.node}, ${tool("findmnt", ["-no", "FSTYPE", "-T", work]).trim()}`,
);
for (const name of chosen) PARTS[name]();
