/** What belongs to others stays: a shared file's other lines, another name's mask, and a live run's paths. */
import assert from "node:assert/strict";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { test } from "node:test";
import { start, until } from "../support/concurrent.js";
import { testWith } from "../support/needs.js";
import { everything, picture } from "../support/picture.js";
import { codesOf, pathsOf, scratchRoot, statesOf } from "../support/scratch.js";

const N = "/usr/local/bin/old-notify";
const ETC = "/etc/systemd/system";
const CRONTAB = "/etc/crontab";
const [THEIRS, JOB] = ["1 * * * * root backup\n", `30 6 * * * root ${N}\n`];
const TREE = {
  [N]: "old\n",
  [ETC]: null,
  "/usr/lib/systemd/system/new.timer": "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n",
  "/usr/lib/systemd/system/x.timer": "[Timer]\n",
  [CRONTAB]: THEIRS + JOB,
};
const read = (root, path) => readFileSync(root.at(path), "utf8");

test("a shared file is refused as the OLD of a successor, by any route, and even if it is absent or a target", (t) => {
  const root = scratchRoot(t, { ...TREE, "/var/spool/cron/crontabs/ann": JOB, "/jobs": { link: "etc" } });
  const before = everything(root);
  for (const [old, ...targets] of [
    [CRONTAB],
    [CRONTAB, CRONTAB],
    ["/jobs/crontab"],
    ["/var/spool/cron/crontabs/ann"],
    ["/etc/rc.local"],
    ["~/.bashrc"],
  ]) {
    const { error } = root.exits(2, "retire-notifier", "old", N, ...targets, "--successor", `${old}=new.timer`);
    assert.deepEqual([error.code, /--cron-lines/.test(error.next)], ["protected-path", true], old);
  }
  assert.deepEqual(everything(root), before);
});

testWith(["systemctl"], "with a selector, OLD is those lines, and its successor gets their state", (t) => {
  for (const [path, job, byCronLines, enabled] of [
    [CRONTAB, JOB, false, true],
    [CRONTAB, JOB, true, true],
    [CRONTAB, `#${JOB}`, false, false],
    [CRONTAB, "", false, false],
    ["/etc/cron.d/mixed", JOB, false, true],
    ["/var/spool/cron/crontabs/root", `@daily ${N}\n`, false, true],
  ]) {
    const root = scratchRoot(t, { ...TREE, [path]: THEIRS + job });
    const before = picture(root);
    const selecting = byCronLines ? ["--cron-lines"] : root.plan(t, { lines: [{ path, contains: N }] });
    const retire = ["retire-notifier", "old", N, ...selecting, "--successor", `${path}=new.timer`];
    root.ok(...retire);
    assert.equal(root.ok(...retire).changed, false);
    root.ok("seal", "old");
    assert.deepEqual([read(root, path), existsSync(root.at(`${ETC}/timers.target.wants`))], [THEIRS, enabled], job);
    root.ok("restore", "old", "--sealed");
    assert.equal(picture(root)[path], before[path]);
  }
});

test("a job that is back at another time is not doubled, and its old line is kept until a discard", (t) => {
  const root = scratchRoot(t, TREE);
  root.ok("retire-notifier", "old", N, "--cron-lines");
  const edited = `${THEIRS}0\t9 * * *\troot\t${N}\n`;
  root.plant({ [CRONTAB]: edited });
  assert.equal(root.exits(3, "verify", "--strict").error.code, "back-in-place");
  const kept = root.ok("restore", "old").warnings.find(({ code }) => code === "occupant-parked");
  assert.deepEqual([read(root, CRONTAB), read(root, kept.path)], [edited, THEIRS + JOB]);
  assert.equal(root.follow(kept).status, 0);
  assert.equal(existsSync(root.at(kept.path)), false);
});

test("a job with no place under its old assignments blocks the restore, and both ways out work", (t) => {
  for (const byHand of [true, false]) {
    const root = scratchRoot(t, { ...TREE, [CRONTAB]: `MAILTO=root\n${JOB}` });
    root.ok("retire-notifier", "old", N, "--cron-lines");
    root.plant({ [CRONTAB]: "MAILTO=ops\n" });
    const { error, changed } = root.exits(2, "restore", "old");
    assert.deepEqual([error.code, changed], ["path-occupied", false]);
    if (byHand) root.plant({ [CRONTAB]: `MAILTO=ops\n${JOB}` });
    assert.equal((byHand ? root.json(["restore", "old"]) : root.follow(error)).status, 0);
    assert.equal(read(root, CRONTAB), `MAILTO=${byHand ? "ops" : "root"}\n${JOB}`);
  }
});

test("a crontab of its own is planned whole only if each job certainly does nothing else", (t) => {
  const root = scratchRoot(t, { [N]: "x", "/etc/cron.d/old": `${JOB}@daily root ${N}; rm -rf /srv/cache\n` });
  const { plan } = root.ok("scan", N);
  assert.deepEqual(
    [plan.scripts.map(({ path }) => path), plan.lines],
    [[N], [{ path: "/etc/cron.d/old", equals: JOB.trim() }]],
  );
  const [{ next }] = root.ok("retire-notifier", "old", ...root.plan(t, plan)).warnings;
  assert.match(next, /by hand, since it also runs rm/);
});

const MASK = `${ETC}/x.timer`;
const masking = (name) => ["retire-notifier", name, "--mask", "x.timer"];
const isMasked = (root) => existsSync(root.at(MASK)) && readlinkSync(root.at(MASK)) === "/dev/null";

test("a mask that several names want stays until the last is restored, in any order", (t) => {
  for (const order of ["abc", "bca", "cab"]) {
    const root = scratchRoot(t, TREE);
    const before = picture(root);
    for (const name of "abc") root.ok(...masking(name));
    root.ok("seal", "b");
    for (const name of order) {
      assert.ok(isMasked(root), `before ${name} of ${order}`);
      root.ok("restore", name, "--sealed");
    }
    assert.deepEqual(picture(root), before);
  }
});

test("a mask that one name has discarded stays for good, and a failed run leaves another's", (t) => {
  for (const [gone, restored] of ["ab", "ba"]) {
    const root = scratchRoot(t, TREE);
    for (const name of "ab") root.ok(...masking(name));
    root.exits(1, "run", "c", "--mask", "x.timer", "--", "false");
    root.ok("discard", gone);
    assert.deepEqual([codesOf(root.ok("restore", restored)).includes("mask-stays"), isMasked(root)], [true, true]);
  }
});

test("a file does not go back over another name's mask, even with --replace", (t) => {
  for (const first of [masking("a"), ["retire-notifier", "a", "x.timer"]]) {
    const root = scratchRoot(t, { ...TREE, [MASK]: "[Timer]\nmine\n" });
    const before = picture(root);
    root.ok(...first);
    root.ok(...masking("b"));
    const { error } = root.exits(2, "restore", "a", "--replace");
    assert.deepEqual([error.code, /Restore b first/.test(error.next), isMasked(root)], ["path-in-use", true, true]);
    for (const name of "ba") root.ok("restore", name);
    assert.deepEqual(picture(root), before);
  }
});

test("a path that a live run holds is not another name's, whether or not anything is there", async (t) => {
  const root = scratchRoot(t, {
    ...TREE,
    "/opt/app/run": "app\n",
    [`${ETC}/old.timer`]: "[Timer]\n",
    "/opt/earlier": "x",
  });
  root.ok("retire-notifier", "earlier", "/opt/earlier");
  const installer = ["sh", "-c", 'echo new >"$0"; echo up; read line; exit 1', root.at(N)];
  const run = start(
    t,
    root.argv(["run", "a", N, "/opt/app", "old.timer", "/opt/earlier", "--cron-lines", "--", ...installer]),
  );
  await until(() => run.output.stdout);
  const during = everything(root);
  for (const target of [N, "/opt/app", "/opt/app/run", `${ETC}/old.timer`, "old.timer", CRONTAB])
    assert.equal(root.exits(2, "run", "b", target, "--", "true").error.code, "path-in-use", target);
  assert.equal(root.exits(2, "restore", "earlier").error.code, "path-in-use");
  assert.deepEqual(everything(root), during);
  assert.deepEqual(
    pathsOf(root.ok("retire-notifier", "c", ...root.plan(t, { lines: [{ path: CRONTAB, contains: "backup" }] }))),
    [CRONTAB],
  );
  run.child.stdin.end();
  assert.equal((await run.ended).status, 1);
  assert.deepEqual(
    [read(root, N), read(root, CRONTAB), statesOf(root.ok("status", "a"))],
    ["old\n", JOB, ["restored"]],
  );
});
