/** Targets under ~/, and what a user can and cannot do to a retirement from inside a home. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { testWith } from "../support/needs.js";
import { picture } from "../support/picture.js";
import { attempt, codesOf, defer, digest, mount, pathsOf, scratchRoot, sh } from "../support/scratch.js";
import { beforeMove, injected } from "../support/strace.js";

const [ANN, EVE] = [1001, 2_000_000_002];
const UNITS = ".config/systemd/user";
const SCRIPT = "/usr/local/bin/old";
const account = (user, uid, home) => `${user}:x:${uid}:${uid}::${home}:/bin/sh\n`;
const warned = (report, code) => report.warnings.filter((one) => one.code === code).map(({ path }) => path);

/** Two users who own their homes, and a script of root's. `prepare` is shell, run in Eve's home. */
function twoUsers(t, tree, prepare = ":") {
  const root = scratchRoot(t, {
    "/etc/passwd": account("eve", EVE, "/home/eve") + account("ann", ANN, "/home/ann"),
    "/home/ann": null,
    "/home/eve": null,
    [SCRIPT]: "script",
    ...tree,
  });
  sh("sh", "-ec", `cd "$0"; ${prepare}`, root.at("/home/eve"));
  sh("chown", "-hR", `${ANN}`, root.at("/home/ann"));
  sh("chown", "-hR", `${EVE}`, root.at("/home/eve"));
  return root;
}

testWith(["root"], "~/ is every home that its user owns, and no system directory that serves as one", (t) => {
  const unit = (home) => ({
    [`${home}/${UNITS}/old.timer`]: "[Timer]",
    [`${home}/${UNITS}/timers.target.wants/old.timer`]: { link: "../old.timer" },
    [`${home}/old`]: "script",
  });
  const mine = { ...unit("/home/ann"), ...unit("/home/eve"), ...unit("/root") };
  const shared = ["/", "/usr/sbin", "/dev", "/var/www"];
  const passwd = [
    account("root", 0, "/root"),
    account("operator", 11, "/root"),
    account("ann", ANN, "/home/ann"),
    account("eve", EVE, "/home/eve/"),
    account("jailed", 1003, "/home/jailed"),
    account("gone", 1004, "/nonexistent"),
    ...shared.map((home, at) => account(`daemon${at}`, 0, home)),
  ];
  const root = twoUsers(t, {
    ...mine,
    ...Object.fromEntries([...shared, "/home/jailed"].map((home) => [`${home}/old`, "not a user's"])),
    "/etc/passwd": `\ufeff${passwd.join("").replaceAll("\n", "\r\n")}`,
  });
  const before = picture(root);
  const report = root.ok("retire-notifier", "old", `~/${UNITS}/old.timer`, "~/old");
  assert.deepEqual(pathsOf(report), Object.keys(mine).sort());
  assert.deepEqual(warned(report, "home-skipped"), ["/home/jailed/old"]);
  root.ok("restore", "old");
  assert.deepEqual(picture(root), before);
  assert.deepEqual(pathsOf(root.ok("retire-notifier", "one", "~ann/old", "~daemon1/old", "~who/old")), [
    "/home/ann/old",
  ]);
});

testWith(["root"], "a repeat recognises ~/ targets by any spelling, and refuses one that is new", (t) => {
  const root = twoUsers(t, { "/home/ann/old": "a", "/home/ann/other": "b", "/home/ann/third": "c" });
  root.ok("retire-notifier", "old", "~/old", "/home/ann/third");
  for (const same of ["~/old", "~ann/old", "~eve/old", "/home/ann/old", "~ann/third", "~/third"])
    assert.deepEqual(codesOf(root.ok("retire-notifier", "old", same)), ["already-retired"], same);
  assert.equal(root.exits(2, "retire-notifier", "old", "~/other").error.code, "already-open");
});

test("what is in no home is absent once, and a path with a star is called a pattern", (t) => {
  const root = scratchRoot(t, { "/etc/passwd": account("me", process.getuid(), "/home/me"), "/home/me/old": "x" });
  const { warnings } = root.ok("retire-notifier", "old", "~/none", "/home/*/old");
  const absent = warnings.filter(({ code }) => code === "target-absent").map(({ message }) => message);
  assert.equal(absent.length, 2);
  assert.match(absent.join("\n"), /^\/home\/\*\/old .*pattern.*~\//m);
  assert.match(absent.join("\n"), /^~\/none is in no home/m);
});

const PLAN = { scripts: [SCRIPT, { path: "~/bin/old", sha256: digest("script") }], directories: ["~/.old"] };
const ANNS = { "/home/ann/bin/old": "script", "/home/ann/.old/data": "data", "/etc/old": "script" };
const THE_REST = ["/home/ann/.old", "/home/ann/bin/old", SCRIPT];

function retiresTheRest(t, root, says, ...flags) {
  const args = ["retire-notifier", "old", ...root.plan(t, PLAN), ...flags];
  const [preview, report] = [root.ok(...args, "--dry-run"), root.ok(...args)];
  assert.deepEqual([pathsOf(preview), pathsOf(report)], [THE_REST, THE_REST]);
  assert.match(report.warnings.find(({ code }) => code === "home-skipped").message, says);
  assert.equal(readFileSync(root.at("/etc/old"), "utf8"), "script");
  root.ok("verify", "old");
  root.ok("restore", "old");
}

for (const [what, prepare, says] of [
  ["a link to /etc", "ln -s /etc bin", /not followed/],
  ["a link to another home", "ln -s ../ann/bin bin", /not followed/],
  ["a loop of links", "ln -s bin bin", /40 links/],
  ["a FIFO", "mkdir bin; mkfifo bin/old", /FIFO/],
  ["a modified file", "mkdir bin; echo mine >bin/old", /none of its pins/],
  ["a directory for a script", "mkdir -p bin/old", /is a directory/],
  ["a sparse terabyte", "mkdir .old; truncate -s 1T .old/hole", /limit of 1\.0 GiB/],
  ["too many files", "mkdir .old; cd .old; seq 10001 | xargs touch", /limit of 10000 files/],
  ["too deep a tree", `mkdir -p .old${"/d".repeat(257)}`, /256 levels/],
  ["a planted claim", "mkdir -p .old/.mothball-0123456789abcdef", /claim/],
]) {
  testWith(["root"], `${what} in one home is a warning, and the rest is retired`, (t) =>
    retiresTheRest(t, twoUsers(t, ANNS, prepare), says),
  );
}

testWith(["root"], "a link of root's that a user has renamed steers nothing out of the home", (t) => {
  const root = twoUsers(t, ANNS).plant({ "/home/eve/bin": { link: "/etc" } });
  retiresTheRest(t, root, /leads out of the home/);
});

testWith(["mount"], "a read-only home is a warning", (t) => {
  const root = twoUsers(t, { ...ANNS, "/home/eve/bin/old": "script" });
  mount(t, root.at("/home/eve"), "--bind", "-o", "ro", root.at("/home/eve"));
  retiresTheRest(t, root, /read-only/i);
});

testWith(["mount"], "a time that no record could hold is a warning", (t) => {
  const root = twoUsers(t, { ...ANNS, "/home/eve/.old": null, "/home/eve/bin": null });
  mount(t, root.at("/home/eve/bin"), "-t", "tmpfs", "none");
  sh("sh", "-ec", 'printf script >"$0"; touch -d @9100000000000000 "$0"', root.at("/home/eve/bin/old"));
  sh("rmdir", root.at("/home/eve/.old"));
  retiresTheRest(t, root, /time/);
});

testWith(["root", "chattr"], "an immutable file in a home is a warning", (t) => {
  const root = twoUsers(t, { ...ANNS, "/home/eve/bin/old": "script" });
  sh("chattr", "+i", root.at("/home/eve/bin/old"));
  defer(t, () => attempt(["chattr", "-i", root.at("/home/eve/bin/old")]));
  retiresTheRest(t, root, /immutable/);
});

testWith(["root", "setpriv"], "a home that cannot be read is a warning", (t) => {
  const root = twoUsers(t, { ...ANNS, "/home/eve/bin/old": "script" }, "chmod 700 .");
  sh("chmod", "-R", "a+rwX", root.at("/home/ann"));
  root.wrapper = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"];
  retiresTheRest(t, root, /permission/i);
});

testWith(["root", "strace"], "a file that vanishes from a home as it is moved costs that home alone", (t) => {
  const root = twoUsers(t, { ...ANNS, "/home/eve/bin/old": "script" });
  const args = ["retire-notifier", "old", ...root.plan(t, PLAN), "--json"];
  const { status, stdout } = injected(root, args, beforeMove(2), "error=ENOENT");
  const report = JSON.parse(stdout);
  assert.deepEqual([status, pathsOf(report), warned(report, "home-skipped")], [0, THE_REST, ["/home/eve/bin/old"]]);
  assert.equal(readFileSync(root.at("/home/eve/bin/old"), "utf8"), "script");
  root.ok("verify");
});

testWith(["root"], "--if-modified keep leaves only the home with the edit alone, and retire takes it", (t) => {
  const root = twoUsers(t, { ...ANNS, "/home/eve/bin/old": "mine", "/home/eve/.old/data": "data" });
  const retired = (how) => root.ok("retire-notifier", "old", ...root.plan(t, PLAN), "--if-modified", how, "--dry-run");
  assert.deepEqual(
    [pathsOf(retired("keep")), warned(retired("keep"), "modified-kept")],
    [THE_REST, ["/home/eve/bin/old"]],
  );
  assert.deepEqual(pathsOf(retired("retire")), [...THE_REST, "/home/eve/.old", "/home/eve/bin/old"].sort());
});

testWith(["root"], "a home that is named, as ~USER/ or in full, is refused like any other path", (t) => {
  const root = twoUsers(t, {}, "mkfifo old");
  for (const targets of [["~eve/old"], ["~/old", "/home/eve/old"]])
    assert.equal(root.exits(2, "retire-notifier", "old", ...targets).error.code, "unsupported-type");
});

testWith(["root"], "a user's link to a directory of their own elsewhere is followed", (t) => {
  const root = twoUsers(t, { "/srv/eve/old": "script" }, "ln -s /srv/eve bin");
  sh("chown", `${EVE}`, root.at("/srv/eve"));
  assert.deepEqual(pathsOf(root.ok("retire-notifier", "old", "~/bin/old")), ["/srv/eve/old"]);
});

testWith(["root"], "no home can block a shared user unit, or have links outside it taken", (t) => {
  const [unit, link] = ["/etc/systemd/user/old.timer", `/home/ann/${UNITS}/timers.target.wants/old.timer`];
  const tree = { [unit]: "[Timer]", [link]: { link: unit }, "/srv/systemd/user/old.timer": { link: unit } };
  const flood = `mkdir -p ${UNITS}; cd ${UNITS}; seq -f a%g.timer 10001 | xargs touch`;
  for (const root of [twoUsers(t, tree, flood), twoUsers(t, tree).plant({ "/home/eve/.config": { link: "/srv" } })]) {
    const report = root.ok("retire-notifier", "old", unit);
    assert.deepEqual([pathsOf(report), warned(report, "links-not-searched")], [[unit, link], ["/home/eve"]]);
    assert.equal(existsSync(root.at(link)), false);
  }
});
