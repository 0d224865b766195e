/** Retiring, with the built executable on scratch roots. */
import assert from "node:assert/strict";
import { existsSync, linkSync, lstatSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { testWith } from "../support/needs.js";
import { everything, minus, picture, visible } from "../support/picture.js";
import {
  attempt,
  codesOf,
  digest,
  MOTHBALL,
  NOBODY,
  pathsOf,
  SAMPLE,
  SAMPLE_TARGETS,
  scratchDirectory,
  scratchRoot,
  sh,
  statesOf,
} from "../support/scratch.js";

const ETC = "/etc/systemd/system";
const VENDOR = "/usr/lib/systemd/system";
const WANTS = `${ETC}/multi-user.target.wants`;
const SCRIPT = "/usr/local/bin/old-notify";

/** Retires, checks that exactly `gone` went, restores, and checks that all is exactly as before. */
function roundTrip(root, args, gone) {
  const before = picture(root);
  const report = root.ok("retire-notifier", "old", ...args);
  assert.deepEqual(pathsOf(report), gone.toSorted());
  assert.deepEqual(
    visible(root),
    minus(
      before,
      gone.map((path) => Buffer.from(path).toString("latin1")),
    ),
  );
  assert.deepEqual(statesOf(root.ok("restore", "old")), ["restored"]);
  assert.deepEqual(picture(root), before);
  return report;
}

function refuses(root, code, ...args) {
  const before = everything(root);
  const report = root.exits(2, "retire-notifier", "old", ...args);
  assert.deepEqual([report.error.code, report.changed], [code, false], args.join(" "));
  assert.deepEqual(everything(root), before);
  return report;
}

test("a notifier is parked and comes back exactly, triggers first and scripts last", (t) => {
  const root = scratchRoot(t, {
    ...SAMPLE,
    "/opt/old/lib/data": "data",
    "/opt/old/empty": null,
    "/opt/old/link": { link: "/etc" },
  });
  sh("mkfifo", root.at("/opt/old/fifo"));
  linkSync(root.at(SCRIPT), root.at("/usr/local/bin/twin"));
  const inode = lstatSync(root.at(SCRIPT)).ino;
  const { transactions } = roundTrip(root, [...SAMPLE_TARGETS, "/opt/old"], [...Object.keys(SAMPLE), "/opt/old"]);
  assert.deepEqual(
    transactions[0].entries.map(({ kind }) => kind),
    ["symlink", "symlink", "unit", "unit", "script", "directory"],
  );
  const parkedAt = `/usr/local/bin/.mothball-${transactions[0].id}/old-notify`;
  assert.deepEqual(transactions[0].entries[4], {
    path: SCRIPT,
    kind: "script",
    sha256: digest(SAMPLE[SCRIPT].text),
    parkedAt,
  });
  assert.equal(transactions[0].entries[1].sha256, digest("../local/bin/old-notify"));
  const tree = [
    ["directory", "", "empty"],
    ["special", "", "fifo"],
    ["directory", "", "lib"],
    ["file", "data", "lib/data"],
    ["link", "/etc", "link"],
  ];
  assert.equal(
    transactions[0].entries[5].sha256,
    digest(tree.map(([type, text, path]) => `${type} ${digest(text)} ${path}\0`).join("")),
  );
  assert.deepEqual([lstatSync(root.at(SCRIPT)).ino, lstatSync(root.at(SCRIPT)).nlink], [inode, 2]);
});

testWith(["root", "setfacl", "setfattr"], "owner, setuid, ACLs and xattrs survive, under a setgid parent too", (t) => {
  const root = scratchRoot(t, SAMPLE);
  sh("chown", "12:34", root.at(SCRIPT));
  sh("chmod", "4751", root.at(SCRIPT));
  sh("chmod", "2775", root.at("/usr/local/bin"));
  sh("setfacl", "-d", "-m", "u:99:rwx", root.at("/usr/local/bin"));
  sh("setfacl", "-m", "u:77:rx", root.at(SCRIPT));
  sh("setfattr", "-n", "user.origin", "-v", "vendor", root.at(SCRIPT));
  assert.match(picture(root)[SCRIPT], /system\.posix_acl_access=.*user\.origin=vendor/s);
  roundTrip(root, SAMPLE_TARGETS, Object.keys(SAMPLE));
});

test("a hand-installed unit goes and the packaged one that it hid stays, on a second run too", (t) => {
  const root = scratchRoot(t, { [`${ETC}/app.service`]: "old", [`${VENDOR}/app.service`]: "packaged" });
  const first = root.ok("retire-notifier", "old", "app.service");
  assert.deepEqual(pathsOf(first), [`${ETC}/app.service`]);
  assert.match(first.warnings.find(({ code }) => code === "vendor-unit-stays").message, /naming it by path/);
  const after = everything(root);
  assert.equal(root.ok("retire-notifier", "old", "app.service").changed, false);
  assert.deepEqual(everything(root), after);
});

test("on a machine that never had the old unit, the packaged one and its link stay and nothing is written", (t) => {
  const root = scratchRoot(t, {
    [`${VENDOR}/app.service`]: "packaged",
    [`${WANTS}/app.service`]: { link: `${VENDOR}/app.service` },
  });
  const before = everything(root);
  const report = root.ok("retire-notifier", "old", "app.service", "/opt/absent/file");
  assert.deepEqual([report.changed, report.transactions], [false, []]);
  assert.equal(codesOf(report).filter((code) => code === "target-absent").length, 2);
  assert.deepEqual(everything(root), before);
});

test("the package's own link is left by a repeat and does not block a restore; once sealed, the administrator's unit stays", (t) => {
  const root = scratchRoot(t, {
    [`${ETC}/app.service`]: "old",
    [`${WANTS}/app.service`]: { link: `${ETC}/app.service` },
  });
  root.ok("retire-notifier", "old", "app.service");
  root.plant({ [`${VENDOR}/app.service`]: "packaged", [`${WANTS}/app.service`]: { link: `${VENDOR}/app.service` } });
  const link = picture(root)[`${WANTS}/app.service`];
  assert.ok(codesOf(root.ok("retire-notifier", "old", "app.service")).includes("replacement-present"));
  root.ok("restore", "old");
  assert.equal(picture(root)[`${WANTS}/app.service`], link);
  assert.deepEqual(picture(root), visible(root));

  root.ok("retire-notifier", "old", "app.service");
  root.ok("seal", "old");
  const before = everything(root.plant({ [`${ETC}/app.service`]: "the administrator's" }));
  assert.deepEqual(codesOf(root.ok("retire-notifier", "old", "app.service")), ["sealed"]);
  assert.deepEqual(everything(root), before);
  assert.deepEqual(pathsOf(root.ok("retire-notifier", "old", "app.service", "--again")), [`${ETC}/app.service`]);
});

test("a repeat that names further targets is refused, but another route to the same ones is not", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, "/bin": { link: "usr/bin" }, "/etc/cron.d/old": "x" });
  root.ok("retire-notifier", "old", ...SAMPLE_TARGETS, "/etc/absent");
  refuses(root, "already-open", ...SAMPLE_TARGETS, "/etc/cron.d/old");
  assert.equal(root.ok("retire-notifier", "old", "/bin/old-notify", `${ETC}/old.timer`, "/etc/absent").changed, false);
});

test("a unit that is a link goes with the links to its file, which stays", (t) => {
  const link = { link: "/opt/app/app.service" };
  const root = scratchRoot(t, {
    "/opt/app/app.service": "text",
    [`${VENDOR}/app.service`]: "packaged",
    [`${ETC}/app.service`]: link,
    [`${WANTS}/app.service`]: link,
    [`${ETC}/alias.service`]: link,
  });
  const pinned = root.plan(t, { units: [{ name: "app.service", sha256: digest("text") }] });
  const report = roundTrip(root, pinned, [`${ETC}/app.service`, `${WANTS}/app.service`, `${ETC}/alias.service`]);
  assert.ok(codesOf(report).includes("linked-file-stays"));
});

test("a plain file in .wants goes with its unit, and is kept if the package's link has taken its place", (t) => {
  const root = scratchRoot(t, { [`${ETC}/app.service`]: "old", [`${WANTS}/app.service`]: "a copy" });
  roundTrip(root, ["app.service"], [`${ETC}/app.service`, `${WANTS}/app.service`]);
  root.ok("retire-notifier", "old", "app.service");
  root.plant({ [`${WANTS}/app.service`]: { link: `${VENDOR}/app.service` } });
  assert.ok(codesOf(root.ok("restore", "old")).includes("left-in-claim"));
  assert.equal(readFileSync(root.parked(`${WANTS}/app.service`), "utf8"), "a copy");
});

test("dangling links go when the unit file is already gone", (t) => {
  const link = { link: `${ETC}/app.service` };
  const root = scratchRoot(t, {
    [`${WANTS}/app.service`]: link,
    [`${ETC}/alias.service`]: link,
    [`${WANTS}/other.service`]: { link: "/gone/other.service" },
  });
  roundTrip(root, ["app.service"], [`${WANTS}/app.service`, `${ETC}/alias.service`]);
});

test("links through /lib, relative links, aliases of aliases and instances all go, and one file by two routes moves once", (t) => {
  const links = {
    [`${WANTS}/app@one.service`]: { link: "/lib/systemd/system/app@.service" },
    [`${ETC}/a.target.requires/app@two.service`]: { link: "../../../../usr/lib/systemd/system/app@.service" },
    [`${ETC}/b.target.upholds/app@three.service`]: { link: "/gone/app@.service" },
    [`${ETC}/alias@.service`]: { link: "/lib/systemd/system/app@.service" },
    [`${WANTS}/alias@four.service`]: { link: "../alias@.service" },
    [`${VENDOR}/c.target.wants/app@five.service`]: { link: "../app@.service" },
  };
  const root = scratchRoot(t, {
    "/lib": { link: "usr/lib" },
    [`${VENDOR}/app@.service`]: "x",
    [`${ETC}/app@own.service`]: "own",
    [`${WANTS}/app@own.service`]: { link: "../app@own.service" },
    ...links,
  });
  roundTrip(
    root,
    ["/lib/systemd/system/app@.service", `${VENDOR}//app@.service`],
    [`${VENDOR}/app@.service`, ...Object.keys(links)],
  );
});

test("drop-ins and masks are reported and stay, unless named by path", (t) => {
  const [mask, dropIn] = [`${ETC}/old.timer`, `${ETC}/old.service.d/local.conf`];
  const root = scratchRoot(t, { [`${ETC}/old.service`]: "x", [mask]: { link: "/dev/null" }, [dropIn]: "y" });
  const { warnings } = roundTrip(root, ["old.service", "old.timer"], [`${ETC}/old.service`]);
  assert.deepEqual(
    warnings
      .filter(({ code }) => code.endsWith("-stays"))
      .map(({ path }) => path)
      .sort(),
    [dropIn, mask],
  );
  roundTrip(root, ["old.service", mask, dropIn], [`${ETC}/old.service`, mask, dropIn]);
});

test("any of three pinned versions is retired, and each --if-modified choice holds for an edited one", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const plan = root.plan(t, {
    units: ["old.timer"],
    scripts: [{ path: SCRIPT, sha256: ["v1", "v2", "v3"].map(digest) }],
  });
  const gone = [SCRIPT, `${ETC}/old.timer`, `${ETC}/timers.target.wants/old.timer`];
  writeFileSync(root.at(SCRIPT), "edited");
  assert.equal(refuses(root, "digest-mismatch", ...plan).error.path, SCRIPT);
  const before = everything(root);
  assert.ok(codesOf(root.ok("retire-notifier", "old", ...plan, "--if-modified", "keep")).includes("modified-kept"));
  assert.deepEqual(everything(root), before);
  assert.ok(codesOf(roundTrip(root, [...plan, "--if-modified=retire"], gone)).includes("modified-retired"));
  for (const version of ["v1", "v2", "v3"]) {
    writeFileSync(root.at(SCRIPT), version);
    roundTrip(root, plan, gone);
  }
});

test("a link that points elsewhere, and a directory where a script was meant, are refused", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, "/opt/old/x": "x" });
  refuses(
    root,
    "digest-mismatch",
    ...root.plan(t, { symlinks: [{ path: "/usr/bin/old-notify", target: "/elsewhere" }] }),
  );
  refuses(root, "wrong-kind", ...root.plan(t, { scripts: ["/opt/old"] }), "--if-modified", "retire");
  roundTrip(root, root.plan(t, { symlinks: [{ path: "/usr/bin/old-notify", target: "..//local/bin/old-notify" }] }), [
    "/usr/bin/old-notify",
  ]);
});

test("with no target, the plan is the administrator's, else the vendor's; standard input works too", (t) => {
  const plan = (path) => JSON.stringify({ schemaVersion: 1, scripts: [path] });
  const root = scratchRoot(t, { "/opt/a": "a", "/opt/b": "b" });
  refuses(root, "plan-not-found");
  roundTrip(root.plant({ "/usr/share/mothball/notifiers.d/old.json": plan("/opt/a") }), [], ["/opt/a"]);
  roundTrip(root.plant({ "/etc/mothball/notifiers.d/old.json": plan("/opt/b") }), [], ["/opt/b"]);
  assert.deepEqual(pathsOf(root.json(["retire-notifier", "old", "--plan", "-"], { input: plan("/opt/a") })), [
    "/opt/a",
  ]);
});

test("a user unit is retired through the user's own .config link", (t) => {
  const units = "/home/u/dotfiles/systemd/user";
  const root = scratchRoot(t, {
    "/home/u/.config": { link: "dotfiles" },
    [`${units}/old.timer`]: "x",
    [`${units}/timers.target.wants/old.timer`]: { link: "/home/u/.config/systemd/user/old.timer" },
  });
  if (process.getuid() === 0) sh("chown", "-hR", "1000:1000", root.at("/home/u"));
  const report = roundTrip(
    root,
    ["/home/u/.config/systemd/user/old.timer"],
    [`${units}/old.timer`, `${units}/timers.target.wants/old.timer`],
  );
  assert.deepEqual(
    report.transactions[0].entries.map(({ kind }) => kind),
    ["symlink", "unit"],
  );
});

test("a shared user unit takes the links that users made at home, but not their own units", (t) => {
  const [unit, enabled, own] = [
    "/etc/systemd/user/old.timer",
    "/home/a/.config/systemd/user/timers.target.wants/old.timer",
    "/home/b/.config/systemd/user",
  ];
  const passwd = "a:x:1000:1000::/home/a:/bin/sh\nb:x:1001:1001::/home/b:/bin/sh\n";
  const root = scratchRoot(t, {
    "/etc/passwd": passwd,
    [unit]: "x",
    [enabled]: { link: unit },
    [`${own}/old.timer`]: "b's",
    [`${own}/timers.target.wants/old.timer`]: { link: "../old.timer" },
  });
  roundTrip(root, [unit], [unit, enabled]);
});

testWith(["root"], "another user's link to /etc in the middle of a path is refused", (t) => {
  const root = scratchRoot(t, {
    "/etc/secret": "x",
    "/home/u/.config": { link: "/etc" },
    "/home/u/via": { link: "own/../../../etc" },
    "/home/u/own": null,
  });
  sh("chown", "-hR", "1000:1000", root.at("/home/u"));
  assert.equal(refuses(root, "unsafe-path", "/home/u/.config/secret").error.path, "/home/u/.config");
  refuses(root, "unsafe-path", "/home/u/via/secret");
});

test("neither an absolute link nor .. leaves the root, and a loop of links is refused", (t) => {
  const outside = scratchRoot(t, { "/victim": "outside" });
  const inside = `${outside.path}/victim`;
  const root = scratchRoot(t, {
    "/abs": { link: outside.path },
    "/up": { link: `../../../../..${outside.path}` },
    "/loop": { link: "loop" },
    [inside]: "inside",
  });
  const untouched = everything(outside);
  for (const route of ["/abs/victim", "/up/victim", `/../../..${inside}`]) roundTrip(root, [route], [inside]);
  assert.deepEqual(everything(outside), untouched);
  refuses(root, "unsafe-path", "/loop/x");
});

test("names with spaces, newlines, a leading dash, escapes or 255 bytes stay text", (t) => {
  const paths = [
    "a b",
    "new\nline",
    "-rf",
    "\x1b[31mred\x9b",
    "x".repeat(255),
    "é".repeat(127),
    "$(reboot)'\"",
    "\u202egnp.exe",
  ].map((name) => `/opt/${name}`);
  const root = scratchRoot(t, Object.fromEntries(paths.map((path) => [path, "x"])));
  roundTrip(root, paths, paths);
  for (const flags of [[], ["--json"]]) {
    const { stdout } = root.text(["retire-notifier", "old", "--dry-run", ...flags, ...paths]);
    for (const raw of ["\x1b", "\x9b", "\u202e", "new\nline"]) assert.ok(!stdout.includes(raw), stdout);
  }
});

test("a name that is not UTF-8 works from a plan and from the command line, and is written \\udcXX", (t) => {
  const root = scratchRoot(t, { "/opt": null });
  const file = Buffer.concat([Buffer.from(root.at("/opt/caf")), Buffer.of(0xe9, 0xff)]);
  writeFileSync(file, "x");
  const before = picture(root);
  const fromShell = ["sh", "-c", `"$@" "$(printf '/opt/caf\\351\\377')"`, "sh"];
  for (const argv of [
    root.argv(["--json", "retire-notifier", "old", ...root.plan(t, { scripts: ["/opt/caf\udce9\udcff"] })]),
    [...fromShell, ...root.argv(["--json", "retire-notifier", "old"])],
  ]) {
    assert.match(attempt(argv).stdout, /"path":"\/opt\/caf\\udce9\\udcff"/);
    assert.equal(existsSync(file), false);
    assert.match(root.text(["restore", "old"]).stdout, /\/opt\/caf\\xe9\\xff/);
    assert.deepEqual(picture(root), before);
  }
});

test("a target that would be a disaster is refused", (t) => {
  const root = scratchRoot(t, {
    ...SAMPLE,
    "/opt/app/x": "x",
    "/data/y": "y",
    "/lib": { link: "usr/lib" },
    "/usr/lib/z": "z",
    "/home/u/f": "f",
    "/etc/passwd": "",
  });
  refuses(root, "protected-path", "/var/lib/mothball");
  const { id } = root.ok("retire-notifier", "other", "/opt/app/x").transactions[0];
  const claim = `/opt/app/.mothball-${id}`;
  const disasters = [
    "/",
    "//",
    "/usr",
    "/data",
    "/lib",
    "/usr/bin/",
    "/usr/local/bin",
    ETC,
    `${ETC}/timers.target.wants`,
    "/home/u",
    "/etc/passwd",
    "/opt/../usr/bin",
  ];
  for (const target of [
    ...disasters,
    "/var/lib",
    "/var/lib/mothball",
    "/var/lib/mothball/lock",
    claim,
    `${claim}/x`,
    "/opt/app",
  ])
    refuses(root, "protected-path", target);
});

test("the state directory is protected where it really is", (t) => {
  const root = scratchRoot(t, { "/srv/data/state/lib": null });
  rmSync(root.at("/var"), { recursive: true });
  symlinkSync("srv/data/state", root.at("/var"));
  refuses(root, "protected-path", "/srv/data");
});

test("a FIFO is refused without being opened", (t) => {
  const root = scratchRoot(t, { "/opt": null });
  sh("mkfifo", root.at("/opt/fifo"));
  refuses(root, "unsupported-type", "/opt/fifo");
});

test("a directory of 256 levels is retired with few descriptors, and one of 257 is refused", (t) => {
  const root = scratchRoot(t, { [`/opt/old${"/d".repeat(256)}/file`]: "deep" });
  root.wrapper = ["sh", "-c", 'ulimit -n 64; exec "$@"', "sh"];
  roundTrip(root, ["/opt/old"], ["/opt/old"]);
  refuses(root.plant({ [`/opt/old${"/d".repeat(257)}`]: null }), "limit-exceeded", "/opt/old");
});

test("a target inside a retired directory moves with it", (t) => {
  roundTrip(scratchRoot(t, { "/opt/old/sub/a": "a" }), ["/opt/old/sub/a", "/opt/old", "/opt/old/sub"], ["/opt/old"]);
});

test("a preview writes nothing, and says what the real run then does", (t) => {
  const root = scratchRoot(t, SAMPLE);
  for (const args of [
    ["retire-notifier", "old", ...SAMPLE_TARGETS],
    ["restore", "old"],
    ["retire-notifier", "old", ...SAMPLE_TARGETS],
    ["seal", "old"],
    ["discard", "old", "--force"],
  ]) {
    const before = everything(root);
    const preview = root.ok(...args, "--dry-run");
    for (const reader of [["status"], ["verify"], ["gc", "--older-than", "0s"], ["recover", "--dry-run"]])
      root.ok(...reader);
    assert.deepEqual(everything(root), before);
    assert.deepEqual([preview.changed, statesOf(preview)], [true, ["planned"]]);
    const entriesOf = (report) => report.transactions[0].entries.map(({ parkedAt: _, ...entry }) => entry);
    assert.deepEqual(entriesOf(root.ok(...args)), entriesOf(preview));
    const after = everything(root);
    assert.equal(root.ok(...args).changed, false);
    assert.deepEqual(everything(root), after);
  }
});

testWith(
  ["root", "executable"],
  "an ordinary user works on a root that they own, and is told to be root elsewhere",
  (t) => {
    const copy = `${scratchDirectory(t)}/mothball`;
    sh("cp", MOTHBALL[0], copy);
    const root = scratchRoot(t, SAMPLE);
    const asNobody = (...args) => attempt([copy, "--root", root.path, ...args], { uid: NOBODY, gid: NOBODY, cwd: "/" });
    const denied = asNobody("retire-notifier", "old", ...SAMPLE_TARGETS);
    assert.equal(denied.status, 1);
    assert.match(denied.stderr, /permission denied[\s\S]*Nothing was changed[\s\S]*Run as root/);
    sh("chown", "-hR", `${NOBODY}:${NOBODY}`, root.path);
    const before = picture(root);
    assert.equal(asNobody("retire-notifier", "old", ...SAMPLE_TARGETS).status, 0);
    assert.equal(asNobody("restore", "old").status, 0);
    assert.deepEqual(picture(root), before);
  },
);

test("a unit's name finds it in system.control and system.attached too, with its links", (t) => {
  for (const directory of [`${ETC}.control`, `${ETC}.attached`]) {
    const [unit, link] = [`${directory}/old.service`, `${directory}/multi-user.target.wants/old.service`];
    const root = scratchRoot(t, { [unit]: "x", [link]: { link: unit }, [`${WANTS}/old.service`]: { link: unit } });
    for (const target of ["old.service", unit]) roundTrip(root, [target], [unit, link, `${WANTS}/old.service`]);
    refuses(root, "protected-path", directory);
  }
});

test("a file that is too large to read is reported, and not taken for absent", (t) => {
  const root = scratchRoot(t, {
    [`${ETC}/old.service`]: { link: "/opt/old.service" },
    "/opt/old.service": "",
    "/etc/passwd": "",
  });
  sh("truncate", "-s", "65M", root.at("/opt/old.service"), root.at("/etc/passwd"));
  const plan = root.plan(t, { units: [{ name: "old.service", sha256: digest("x") }] });
  assert.equal(refuses(root, "limit-exceeded", ...plan).error.path, "/opt/old.service");
  assert.equal(refuses(root, "limit-exceeded", "~/old").error.path, "/etc/passwd");
});
