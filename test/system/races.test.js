/** While mothball runs as root, an unprivileged process keeps changing its own files in the scratch root. */
import assert from "node:assert/strict";
import { existsSync, lstatSync, readFileSync, renameSync } from "node:fs";
import { compiler } from "../../scripts/addon.js";
import { at } from "../../scripts/project.js";
import { start, until } from "../support/concurrent.js";
import { testWith } from "../support/needs.js";
import { everything, without } from "../support/picture.js";
import { NOBODY, scratchDirectory, scratchRoot, sh } from "../support/scratch.js";

const TARGET = "/home/u/bin/notify";
const ROUNDS = 25;

function buildMeddler(t) {
  const meddler = `${scratchDirectory(t)}/meddler`;
  sh(compiler, "-o", meddler, at("test/system/meddler.c"));
  return meddler;
}

/** Gives how often each exit code came. `check` runs after each round, once the meddler is gone. */
async function race(t, mode, check) {
  const meddler = buildMeddler(t);
  const exits = {};
  for (let round = 0; round < ROUNDS; round++) {
    const root = scratchRoot(t, {
      "/etc/notify": "original",
      "/etc/cron.d/old": "first",
      [TARGET]: "original",
      "/home/u/decoy": { link: "../../etc" },
    });
    sh("chown", "-hR", `${NOBODY}:${NOBODY}`, root.at("/home/u"));
    const outside = () => without(everything(root), (path) => path !== "/etc" && path !== "/etc/notify");
    const before = outside();
    const other = start(t, [meddler, mode], { cwd: root.at("/home/u"), uid: NOBODY, gid: NOBODY });
    await until(() => other.output.stdout);
    const report = root.json(["retire-notifier", "old", TARGET, "/etc/cron.d/old"]);
    other.child.kill("SIGKILL");
    assert.equal((await other.ended).signal, "SIGKILL");
    assert.deepEqual(outside(), before);
    if (report.status === 1 || report.status === 2)
      assert.deepEqual([existsSync(root.at("/etc/cron.d/old")), report.changed], [true, false]);
    check(root, report);
    exits[report.status] = (exits[report.status] ?? 0) + 1;
  }
  t.diagnostic(JSON.stringify(exits));
  return exits;
}

const hasClaims = (root) => Object.keys(everything(root)).some((path) => path.includes(".mothball-"));

testWith(["root"], "a parent that keeps turning into a link to /etc never gets anything in /etc moved", async (t) => {
  const exits = await race(t, "swap", (root, report) => {
    if (lstatSync(root.at("/home/u/bin")).isSymbolicLink()) renameSync(root.at("/home/u/bin"), root.at("/home/u/link"));
    if (!existsSync(root.at("/home/u/bin"))) renameSync(root.at("/home/u/decoy"), root.at("/home/u/bin"));
    if (report.status === 0 || report.status === 3) root.ok("restore", "old");
    assert.deepEqual([readFileSync(root.at(TARGET), "utf8"), hasClaims(root)], ["original", false]);
  });
  assert.ok(exits[1] > 0 || exits[2] > 0, "the swap was noticed at least once");
});

for (const mode of ["rewrite", "replace"]) {
  testWith(["root"], `a file that changes by ${mode} between survey and claim is put back, with exit 1`, async (t) => {
    const exits = await race(t, mode, (root, report) => {
      if (report.status !== 0)
        assert.deepEqual(
          [report.status, report.error.code, existsSync(root.at(TARGET)), hasClaims(root)],
          [1, "entry-changed", true, false],
        );
      else if (mode === "replace") root.ok("verify");
    });
    assert.ok(exits[1] > 0);
  });
}

testWith(
  ["root"],
  "a path that keeps being refilled is never overwritten, and the command named gets out",
  async (t) => {
    await race(t, "refill", (root, report) => {
      if (report.status === 0) root.ok("restore", "old", "--replace");
      if (report.status === 3) root.follow(report.error);
      root.ok("status");
      assert.ok(existsSync(root.at(TARGET)) && existsSync(root.at("/etc/cron.d/old")));
    });
  },
);

testWith(["root"], "no line that someone keeps appending is lost or doubled by retirements and restores", async (t) => {
  const root = scratchRoot(t, { "/home/u/shared": "above\nold\nbelow\n" });
  sh("chown", "-hR", `${NOBODY}:${NOBODY}`, root.at("/home/u"));
  const plan = root.plan(t, { lines: [{ path: "/home/u/shared", equals: "old" }] });
  const linesOf = (path) => readFileSync(root.at(path), "utf8").split("\n").slice(0, -1);
  const other = start(t, [buildMeddler(t), "append"], { cwd: root.at("/home/u"), uid: NOBODY, gid: NOBODY });
  await until(() => other.output.stdout);
  const exits = { 0: 0, 1: 0 };
  while (exits[0] < ROUNDS || exits[1] === 0) {
    const { status, error } = root.json(["retire-notifier", "old", ...plan]);
    assert.ok(status === 0 || (status === 1 && error.code === "entry-changed"), error?.message);
    assert.equal(linesOf("/home/u/shared").includes("old"), status === 1);
    assert.ok(exits[status]++ < 40 * ROUNDS, JSON.stringify(exits));
    root.ok("restore", "old");
  }
  other.child.kill("SIGKILL");
  assert.equal((await other.ended).signal, "SIGKILL", "the file was there at every moment");

  const live = linesOf("/home/u/shared");
  const setAside = Object.keys(everything(root)).filter((path) => path.includes("/.mothball-replaced-"));
  const kept = new Set([...live, ...setAside.flatMap(linesOf)]);
  const written = other.output.stdout.split("\n").slice(0, -1);
  assert.deepEqual([live.slice(0, 3), live.length], [["above", "old", "below"], new Set(live).size]);
  assert.deepEqual(
    written.filter((line) => !kept.has(line)),
    [],
  );
  t.diagnostic(`${JSON.stringify(exits)}; ${written.length} lines appended, ${setAside.length} versions set aside`);
});
