/** What `run` guards on scratch roots: what comes back, what stays, and what is refused. */
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { start, until } from "../support/concurrent.js";
import { testWith } from "../support/needs.js";
import { everything, picture, visible } from "../support/picture.js";
import { codesOf, SAMPLE, scratchRoot, sh, statesOf } from "../support/scratch.js";

const UNITS = "/etc/systemd/system";
const UNIT = `${UNITS}/acme.service`;
const SUCCESSOR = ["--successor", "acme.service=acme.service"];
const unitOf = (version) =>
  `# ${version}\n[Service]\nExecStart=/opt/acme/acmed\n[Install]\nWantedBy=multi-user.target\n`;
const writing = (path, text) => `mkdir -p "$(dirname .${path})"; printf %s '${text}' >.${path};`;

/** The installer starts in the root. */
function run(root, status, options, script, name = "acme") {
  const report = root.json(["run", name, ...options, "--", "sh", "-c", script], { cwd: root.path });
  assert.equal(report.status, status, JSON.stringify({ ...report, transactions: undefined }));
  return report;
}

const textAt = (root, path) => readFileSync(root.at(path), "utf8");
const warningOf = (report, code) => report.warnings.find((one) => one.code === code);
const allBelow = (root) => readdirSync(root.path, { recursive: true });
const keptIn = (root) =>
  allBelow(root).filter(
    (path) => /\.mothball-\w{16}/.test(path) && statSync(root.at(path), { throwIfNoEntry: false })?.isFile(),
  );
const mothballOf = (root) => root.argv(["--quiet"]).join(" ");

const TREE = {
  "/opt/old/bin/tool": { text: "#!/bin/sh\n", mode: 0o755 },
  "/opt/old/etc/config": { text: "one", mode: 0o640 },
  "/opt/old/empty": null,
  "/opt/old/current": { link: "bin" },
  "/opt/old/caf\u00e9 -x": "",
};

const INSTALLERS = {
  "overwrites a file in place, keeping its size and time":
    'time=$(stat -c %y etc/config); printf two >etc/config; touch -d "$time" etc/config',
  "deletes the tree": "rm -r ../old",
  "moves the tree away and makes another": "cd ..; mv old moved; mkdir old; rm -r moved",
  "changes every type":
    "rm -r bin etc/config current; echo x >bin; mkdir etc/config current; rmdir empty; ln -s / empty",
  "changes only metadata": "chmod -R o-rx .; chmod 755 .; touch . etc etc/config; touch -h current",
  "adds files": "mkdir -p new/deep; echo x >new/deep/file; echo x >etc/added",
  "breaks a hard link": "cp -p bin/tool bin/x; mv bin/x etc/twin",
  "deletes a directory with one of two hard links": "rm -r etc",
  "writes through a hard link": "echo x >>etc/twin",
  "removes a FIFO and fills a hole": "rm fifo; printf x | dd of=sparse bs=1 seek=5000000 conv=notrunc 2>/dev/null",
};

for (const [what, script] of Object.entries(INSTALLERS)) {
  test(`a guarded tree comes back exactly after an installer that ${what}`, (t) => {
    const root = scratchRoot(t, TREE);
    sh(
      "sh",
      "-c",
      `cd ${root.at("/opt/old")}; ln bin/tool etc/twin; mkfifo fifo; echo start >sparse; truncate -s 9M sparse; echo end >>sparse`,
    );
    const shape = () => [
      statSync(root.at("/opt/old/etc/twin")).ino === statSync(root.at("/opt/old/bin/tool")).ino,
      statSync(root.at("/opt/old/sparse")).blocks < 100,
    ];
    const before = picture(root);
    run(root, 1, ["--guard", "/opt/old"], `cd opt/old; ${script}; exit 1`);
    assert.deepEqual([visible(root), shape()], [before, [true, true]]);
    root.ok("discard", "acme", "--force");
    assert.deepEqual([picture(root), keptIn(root)], [before, []]);
  });
}

testWith(
  ["root", "setfattr", "setfacl"],
  "owners, attributes and ACLs come back, and none is inherited on the way",
  (t) => {
    const root = scratchRoot(t, TREE);
    const inTree = (script) => sh("sh", "-ec", `cd ${root.at("/opt/old")}; ${script}`);
    inTree(
      "chown -hR 7:8 bin current; chmod 4755 bin/tool; setfattr -n user.a -v 1 etc etc/config; setfacl -m u:9:r etc/config; setfacl -dm u:9:rwx bin ../../var/lib",
    );
    const before = picture(root);
    for (const script of [
      "chown -hR 1:1 .; setfacl -Rb .; setfattr -x user.a etc; setfattr -n user.b -v 2 bin bin/tool",
      "rm -r ../old",
    ]) {
      run(root, 1, ["--guard", "/opt/old"], `cd opt/old; ${script}; exit 1`);
      assert.deepEqual(visible(root), before);
    }
  },
);

test("a rollback touches only what differs, and sees a change that keeps a settled file's size and time", async (t) => {
  const root = scratchRoot(t, TREE);
  const [before, { ino }] = [picture(root), statSync(root.at("/opt/old/bin/tool"))];
  await sleep(4100);
  const report = run(root, 1, ["--guard", "/opt/old"], `cd opt/old; ${Object.values(INSTALLERS)[0]}; exit 1`);
  assert.deepEqual([visible(root), statSync(root.at("/opt/old/bin/tool")).ino], [before, ino]);
  assert.deepEqual(
    [
      warningOf(report, "put-back").paths,
      textAt(root, `${warningOf(report, "occupant-parked").path}/opt/old/etc/config`),
    ],
    [["/opt/old/etc/config"], "two"],
  );
});

for (const [what, script] of Object.entries({
  "appends to it": "echo two >>config",
  "changes its mode": "chmod 600 config",
  "puts a new file in its place": "echo two >new; mv new config",
  "appends to it, and deletes its directory": "echo two >>config; rm -r ../etc",
}))
  test(`a file with a hard link outside the guard is one file again after an installer that ${what}`, (t) => {
    const root = scratchRoot(t, TREE);
    const names = ["/opt/old/etc/config", "/opt/outside"].map((path) => root.at(path));
    sh("ln", ...names);
    const before = picture(root);
    run(root, 1, ["--guard", "/opt/old"], `cd opt/old/etc; ${script}; exit 1`);
    assert.deepEqual([visible(root), statSync(names[0]).ino], [before, statSync(names[1]).ino]);
    assert.equal(
      keptIn(root).some((path) => textAt(root, path).includes("two")),
      script.includes("two"),
    );
    root.ok("discard", "acme", "--force");
    run(root, 0, ["--guard", "/opt/old"], "true");
    assert.equal(statSync(names[0]).nlink, 2);
  });

test("a terabyte of holes is guarded in no time", (t) => {
  const root = scratchRoot(t, { "/srv/log/last": "start" });
  sh("truncate", "-s", "1T", root.at("/srv/log/last"));
  run(
    root,
    1,
    ["--guard", "/srv/log"],
    "printf x | dd of=srv/log/last bs=1 seek=500G conv=notrunc 2>/dev/null; exit 1",
  );
  assert.equal(sh("dd", `if=${root.at("/srv/log/last")}`, "bs=1", "skip=500G", "count=1"), "\0");
  root.ok("discard", "acme", "--force");
});

test("a failed first install leaves nothing at the named paths, nor the directories that it made for them", (t) => {
  const root = scratchRoot(t, { "/etc": null });
  const before = picture(root);
  const script = `${writing(UNIT, unitOf(1))} ${writing("/opt/acme/bin/acmed", "x")} ${writing("/etc/acme/config", "x")} exit 1`;
  run(root, 1, ["acme.service", "/opt/acme/bin/acmed", "--guard", "/etc/acme", ...SUCCESSOR], script);
  assert.deepEqual([visible(root), keptIn(root).length], [before, 3]);
});

test("a successor's program comes back with no option, even if the installer deleted the directory above it", (t) => {
  const root = scratchRoot(t, { [UNIT]: unitOf(1), "/opt/acme-1/acmed": "one", "/opt/acme": { link: "acme-1" } });
  const before = picture(root);
  run(root, 1, ["--successor", "old.service=acme.service"], "rm -r opt/acme-1; ln -sfn acme-2 opt/acme; exit 1");
  assert.deepEqual(visible(root), before);
});

test("a link that is guarded stands for what it leads to", (t) => {
  const root = scratchRoot(t, { "/etc/acme.conf": { link: "../srv/conf/acme" }, "/srv/conf/acme": "one" });
  run(root, 1, ["--guard", "/etc/acme.conf"], "echo two >etc/acme.conf; exit 1");
  assert.equal(textAt(root, "/srv/conf/acme"), "one");
});

const PLACES = {
  "/etc/crontab": "# mine\n",
  "/etc/cron.d/mine": "@daily root /etc/acme/job\n",
  "/etc/profile.d": null,
  "/var/spool/cron/crontabs/ann": "# ann's\n",
  "/etc/acme/config": "one",
};
const JOB = "/etc/acme/job";
const IN_PLACES = `echo ${JOB} >>etc/crontab; rm etc/cron.d/mine; ${writing("/etc/profile.d/new.sh", JOB)} ${writing("/var/spool/cron/crontabs/root", JOB)} ${writing(`${UNITS}/x.service.d/new.conf`, `ExecStart=${JOB}`)}`;

test("what names the product in the places comes back, in any user's crontab too", (t) => {
  const root = scratchRoot(t, PLACES);
  const before = picture(root);
  run(root, 1, ["--guard", "/etc/acme"], `${IN_PLACES} echo ${JOB} >var/spool/cron/crontabs/ann; exit 1`);
  assert.deepEqual(visible(root), before);
});

test("a recovery by hand puts back the product's changes, and lists what else differs in the places", (t) => {
  const root = scratchRoot(t, { ...PLACES, "/etc/cron.d/theirs": "# theirs\n" });
  root.text(
    ["run", "acme", "--guard", "/etc/acme", "--", "sh", "-c", `${IN_PLACES} echo two >etc/acme/config; kill -9 $PPID`],
    { cwd: root.path },
  );
  sh("sh", "-c", `cd ${root.path}; echo later >>etc/crontab; rm etc/cron.d/theirs; echo later >etc/profile.d/later.sh`);
  const listed = (report) =>
    report.warnings.flatMap(({ code, path }) => (code === "still-differs" ? [path] : [])).sort();
  const [preview, report] = [root.ok("recover", "--dry-run"), root.ok("recover")];
  assert.deepEqual(listed(report), ["/etc/cron.d/theirs", "/etc/profile.d/later.sh"]);
  assert.deepEqual(
    [
      listed(preview),
      textAt(root, "/etc/acme/config"),
      textAt(root, "/etc/crontab"),
      readdirSync(root.at("/etc/profile.d")),
    ],
    [listed(report), "one", "# mine\nlater\n", ["later.sh"]],
  );
  assert.ok(keptIn(root).some((path) => path.endsWith("/etc/cron.d/theirs")));
});

testWith(
  ["witness"],
  "a daemon's configuration stays if the installer changed packages, and a crontab does not",
  (t) => {
    const root = scratchRoot(t, { "/etc/crontab": "one", "/etc/pam.d/common-auth": "one", "/var/lib/dpkg/status": "" });
    const change = "printf two | tee etc/crontab >etc/pam.d/common-auth;";
    for (const [more, expected] of [
      ["", "one"],
      ["touch -d tomorrow var/lib/dpkg/status;", "two"],
    ]) {
      run(root, 1, ["--guard", "/etc/acme"], `${change} ${more} exit 1`);
      assert.deepEqual([textAt(root, "/etc/crontab"), textAt(root, "/etc/pam.d/common-auth")], ["one", expected]);
    }
  },
);

test("what another name retires or installs meanwhile is not undone", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, ...PLACES });
  const inner = `${mothballOf(root)} retire-notifier b old.timer /etc/cron.d/mine; ${mothballOf(root)} run c --guard /srv/c -- sh -c 'echo x >etc/cron.d/c'`;
  run(root, 1, ["--guard", "/etc/acme"], `${inner}; echo x >etc/cron.d/acme; exit 1`);
  assert.deepEqual(
    readdirSync(root.at("/etc/cron.d")).filter((name) => !name.startsWith(".")),
    ["c"],
  );
  root.ok("verify", "--strict");
  root.ok("restore", "b");
});

test("a lost copy blocks the rollback, and its advice gets out", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, ...PLACES });
  const report = run(
    root,
    3,
    ["old.timer", "--guard", "/etc/acme"],
    "echo two >etc/acme/config; rm -r var/lib/mothball/.mothball-*; exit 1",
  );
  assert.equal(report.error.code, "parked-missing");
  assert.deepEqual(
    [statesOf(root.follow(report.error)), existsSync(root.at(`${UNITS}/old.timer`)), root.json(["status"]).status],
    [["restored"], true, 0],
  );
});

test("a guard that could not be put back is refused, and nothing is written or run", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, "/srv/state": { link: "../var" } });
  const before = everything(root);
  const refusals = {
    "/": "protected-path",
    "/var/lib": "protected-path",
    "/srv/state": "protected-path",
    "/etc": "protected-path",
    "/proc/1": "protected-path",
    "etc/acme": "usage",
  };
  for (const [path, code] of Object.entries(refusals))
    assert.equal(run(root, 2, ["old.timer", "--guard", path], ": >ran").error.code, code, path);
  for (const option of ["--settle=-1", "--settle=5s", "--settle=3601", "--check= "])
    assert.equal(run(root, 2, ["old.timer", option], ": >ran").error.code, "usage");
  assert.deepEqual(everything(root), before);
});

test("a preview says what would be guarded, from the options and from a plan", (t) => {
  const root = scratchRoot(t, { [UNIT]: unitOf(1), "/opt/acme/acmed": "one", ...PLACES });
  const before = everything(root);
  const args = [
    "--dry-run",
    "run",
    "acme",
    "/opt/gone",
    "--guard",
    "/etc/acme",
    ...root.plan(t, { guards: ["/srv/acme"], settle: 1.5, successors: { "old.service": "acme.service" } }),
    "--",
    "true",
  ];
  const { guards } = root.ok(...args).transactions[0];
  assert.deepEqual(
    guards.filter(({ why }) => why !== "place").map(({ why, path }) => `${why} ${path}`),
    [
      "named /etc/acme",
      "named /srv/acme",
      "target /opt/gone",
      `unit ${UNIT}`,
      "program /opt/acme/acmed",
      "shared /etc/crontab",
      "shared /var/spool/cron/crontabs",
      "shared /var/spool/cron",
    ],
  );
  assert.match(root.text(args).stdout, /would guard\n {2}named +\/etc\/acme\n/);
  assert.deepEqual(everything(root), before);
});

const LINE = ["acme.service", "/opt/acme", "--guard", "/etc/acme", ...SUCCESSOR];
const version = (number) =>
  `${writing(UNIT, unitOf(number))} ${writing("/opt/acme/acmed", number)} ${writing("/etc/acme/config", number)} ${writing("/etc/cron.d/acme", `# ${number}`)}`;

test("many upgrades leave no growing pile, over an edited unit too, and the migration can still be restored", (t) => {
  const root = scratchRoot(t, { [UNIT]: unitOf("old"), "/opt/acme/acmed": "old" });
  run(root, 0, LINE, version(0));
  writeFileSync(root.at(UNIT), unitOf("mine"));
  const counts = [1, 2, 3, 4, 5, 6].map((number) => {
    run(root, 1, LINE, "exit 1");
    run(root, 0, LINE, version(number));
    return allBelow(root).length;
  });
  assert.deepEqual(
    [new Set(counts.slice(1)).size, textAt(root, UNIT), textAt(root, "/opt/acme/acmed")],
    [1, unitOf("mine"), "6"],
  );
  root.ok("restore", "acme", "--sealed", "--replace");
  assert.equal(textAt(root, "/opt/acme/acmed"), "old");
});

test("an edited or deleted cron file stays so, unless the product was removed or the installer is to win", (t) => {
  const root = scratchRoot(t);
  const cron = () => existsSync(root.at("/etc/cron.d/acme")) && textAt(root, "/etc/cron.d/acme");
  run(root, 0, LINE, version(1));
  for (const [change, options, expected] of [
    ["printf mine >etc/cron.d/acme", [], "mine"],
    [":", [], "mine"],
    [":", ["--if-modified", "retire"], "# 2"],
    ["rm etc/cron.d/acme", [], false],
    [`rm -r opt/acme .${UNIT}`, [], "# 2"],
  ]) {
    sh("sh", "-c", `cd ${root.path}; ${change}`);
    const report = run(root, 0, [...LINE, ...options], version(2));
    assert.deepEqual([cron(), codesOf(report).includes("modified-kept")], [expected, expected !== "# 2"], change);
  }
});

test("the administrator's own drop-in stays in force over the installer's, and a failed upgrade does not say so", (t) => {
  const root = scratchRoot(t);
  const dropIn = `${UNIT}.d/override.conf`;
  run(root, 0, LINE, version(1));
  root.plant({ [dropIn]: "mine" });
  const overwriting = `${version(2)} ${writing(dropIn, "theirs")}`;
  const failed = run(root, 1, LINE, `${overwriting} rm .${UNIT}`);
  assert.deepEqual([warningOf(failed, "modified-kept"), warningOf(failed, "only-copy")], [undefined, undefined]);
  for (const [options, expected] of [
    [[], "mine"],
    [[], "mine"],
    [["--if-modified", "retire"], "theirs"],
  ]) {
    const report = run(root, 0, [...LINE, ...options], overwriting);
    assert.deepEqual(
      [textAt(root, dropIn), codesOf(report).includes("modified-kept")],
      [expected, expected === "mine"],
    );
  }
});

for (const [how, deleting] of Object.entries({
  "one by one": `rm .${UNIT}.d/*`,
  "with their directory": `rm -r .${UNIT}.d`,
  "and makes their directory again": `rm -r .${UNIT}.d; mkdir -m 750 .${UNIT}.d`,
}))
  test(`when an upgrade deletes the drop-ins ${how}, the administrator's come back and its own stay away`, (t) => {
    const root = scratchRoot(t);
    const own = ["plain", "edited"].map((name) => writing(`${UNIT}.d/${name}.conf`, "theirs")).join(" ");
    run(root, 0, LINE, `${version(1)} ${own} chmod 750 .${UNIT}.d`);
    root.plant({ [`${UNIT}.d/edited.conf`]: "edited", [`${UNIT}.d/override.conf`]: "mine" });
    const report = run(root, 0, LINE, `${version(2)} ${deleting}`);
    const names = readdirSync(root.at(`${UNIT}.d`)).sort();
    assert.deepEqual(
      [names.map((name) => textAt(root, `${UNIT}.d/${name}`)), statSync(root.at(`${UNIT}.d`)).mode & 0o777],
      [["edited", "mine"], 0o750],
    );
    const reported = report.warnings.filter(({ code }) => code === "modified-kept").map(({ path }) => path);
    assert.deepEqual([reported.sort(), keptIn(root)], [names.map((name) => `${UNIT}.d/${name}`), []]);
    run(root, 0, [...LINE, "--if-modified", "retire"], `${version(3)} ${deleting}`);
    assert.deepEqual(
      [existsSync(root.at(`${UNIT}.d/override.conf`)), root.ok("cat", "acme", `${UNIT}.d/override.conf`).content],
      [false, "mine"],
    );
  });

test("a setting that an upgrade overwrites is an only copy, however many upgrades had left it alone", (t) => {
  const root = scratchRoot(t);
  run(root, 0, LINE, version(1));
  writeFileSync(root.at("/etc/acme/config"), "mine");
  run(root, 0, LINE, "touch etc/acme/config");
  assert.deepEqual(warningOf(run(root, 0, LINE, version(2)), "only-copy").paths, ["/etc/acme/config"]);
  run(root, 0, LINE, version(3));
  const [copy, ...others] = keptIn(root);
  assert.deepEqual([others, root.ok("cat", "acme", "/etc/acme/config").content], [[], "mine"]);
  assert.equal(warningOf(root.ok("gc", "--older-than", "0s", "--apply"), "only-copy").path, "/etc/acme/config");
  writeFileSync(root.at(copy), "evil");
  assert.deepEqual(
    [
      root.json(["status"]).status,
      root.exits(3, "verify").error.code,
      root.exits(3, "cat", "acme", "/etc/acme/config").error.code,
    ],
    [0, "parked-altered", "parked-altered"],
  );
  assert.equal(root.exits(2, "discard", "acme").error.code, "only-copy");
  root.ok("discard", "acme", "--force");
  assert.deepEqual([keptIn(root), root.json(["verify"]).status], [[], 0]);
});

test("an installer can read the copy of what it has overwritten", (t) => {
  const root = scratchRoot(t, PLACES);
  run(
    root,
    0,
    ["--guard", "/etc/acme"],
    `echo two >etc/acme/config; ${mothballOf(root)} cat acme /etc/acme/config >>etc/acme/config`,
  );
  assert.equal(textAt(root, "/etc/acme/config"), "two\none");
});

test("a file that the replacement ships unchanged is not back in place, but one that comes back later is", (t) => {
  const tree = { "/opt/acme/lib/same": "same", "/usr/local/bin/same": "same", "/usr/local/bin/gone": "gone" };
  const root = scratchRoot(t, tree);
  run(
    root,
    0,
    ["/opt/acme", "/usr/local/bin/same", "/usr/local/bin/gone"],
    `${writing("/opt/acme/lib/same", "same")} ${writing("/usr/local/bin/same", "same")}`,
  );
  root.ok("verify", "--strict");
  run(root, 0, [], "true");
  root.ok("verify", "--strict");
  assert.equal(root.plant(tree).exits(3, "verify", "--strict").error.path, "/usr/local/bin/gone");
});

test("a misspelt target is not final, but what was named before is not retired again", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, "/opt/third": "x" });
  const exist = () =>
    [`${UNITS}/old.timer`, "/usr/local/bin/old-notify", "/opt/third"].map((path) => existsSync(root.at(path)));
  run(root, 0, ["odl.timer", "/usr/local/bin/old-notify"], writing("/usr/local/bin/old-notify", "new"));
  run(root, 1, ["old.timer", "/usr/local/bin/old-notify"], "exit 1");
  assert.deepEqual(exist(), [true, true, true]);
  run(root, 0, ["old.timer", "/usr/local/bin/old-notify"], "true");
  assert.deepEqual(exist(), [false, true, true]);
  const retire = ["retire-notifier", "acme", "old.timer", "/usr/local/bin/old-notify", "/opt/third"];
  assert.deepEqual(
    [root.ok(...retire).changed, root.ok(...retire).changed, exist()],
    [true, false, [false, true, false]],
  );
  root.ok("restore", "acme");
  assert.deepEqual(exist(), [false, true, true]);
});

const TIMER = (name) =>
  writing(`${UNITS}/${name}.timer`, "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n") +
  writing(`${UNITS}/${name}.service`, "[Service]\nExecStart=/bin/true\n");
const succeeding = (...pairs) => pairs.flatMap((pair) => ["--successor", pair]);
const CRON = "/etc/cron.d/acme";

/** Two versions, each a line and an installer, and the timers that are on afterwards if the first one's were. */
const LATER_HANDOVERS = {
  "renames its timer": [
    [succeeding("a.timer=a.timer"), TIMER("a")],
    [succeeding("a.timer=b.timer"), TIMER("b")],
    ["b"],
  ],
  "merges two timers": [
    [succeeding("a.timer=a.timer", "b.timer=b.timer"), TIMER("a") + TIMER("b")],
    [succeeding("a.timer=a.timer", "b.timer=a.timer"), TIMER("a")],
    ["a"],
  ],
  "splits its timer": [
    [succeeding("a.timer=a.timer"), TIMER("a")],
    [succeeding("a.timer=a.timer", "a.timer=b.timer"), TIMER("a") + TIMER("b")],
    ["a", "b"],
  ],
  "turns its cron file into a timer": [
    [[CRON], writing(CRON, "@daily root /bin/true\n")],
    [[CRON, ...succeeding(`${CRON}=a.timer`)], TIMER("a")],
    ["a"],
  ],
};

for (const [name, [first, [line, installer], timers]] of Object.entries(LATER_HANDOVERS)) {
  test(`a later version that ${name} hands over, once`, (t) => {
    for (const isOn of [true, false]) {
      const root = scratchRoot(t, { "/etc/machine-id": `${"1".repeat(32)}\n` });
      const wants = root.at(`${UNITS}/timers.target.wants`);
      const inService = () => [
        existsSync(wants)
          ? readdirSync(wants)
              .filter((one) => one.endsWith(".timer"))
              .sort()
          : [],
        existsSync(root.at(CRON)),
      ];
      const switchOff = () =>
        sh("sh", "-c", 'rm -f "$0"/*; test ! -e "$1" || sed -i "s/^/#/" "$1"', wants, root.at(CRON));
      run(root, 0, ...first);
      if (!isOn) switchOff();
      const before = inService();
      run(root, 1, line, `${installer} false`);
      assert.deepEqual(inService(), before);
      run(root, 0, line, installer);
      assert.deepEqual(inService(), [isOn ? timers.map((timer) => `${timer}.timer`) : [], false]);
      switchOff();
      assert.deepEqual([run(root, 0, line, installer).changed, inService()], [false, [[], false]]);
    }
  });
}

test("a signal ends a check that hangs, and the install is undone", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const before = visible(root);
  const { error } = run(root, 1, ["old.timer", "--check", "kill $PPID; sleep 1000"], "true");
  assert.match(error.message, /cut short by a signal/);
  assert.deepEqual(visible(root), before);
});

test("a name that was sealed with no record retires nothing, then or later", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const before = picture(root);
  root.ok("seal", "acme");
  root.ok("retire-notifier", "acme", "old.timer");
  for (const _ of [1, 2]) run(root, 0, ["old.timer"], "true");
  assert.deepEqual(picture(root), before);
});

test("the check is tried again until it passes, by sh, where the caller is", (t) => {
  const root = scratchRoot(t, SAMPLE);
  run(root, 0, ["old.timer", "--check", "echo >>tries; test $(wc -l <tries) = 2"], "true");
  root.ok("retire-notifier", "other", "old.service");
  assert.equal(
    root.json(["seal", "other", "--check", 'echo "$WORD" >>tries'], { cwd: root.path, env: { WORD: "a 'b" } }).status,
    0,
  );
  assert.equal(textAt(root, "/tries"), "\n\na 'b\n");
});

test("a drop-in from a closed directory is as closed under its successor", (t) => {
  for (const [installed, expected] of [
    [{}, [0o700, 0o644]],
    [{ [`${UNITS}/new.service.d/own.conf`]: "" }, [0o755, 0o600]],
  ]) {
    const root = scratchRoot(t, {
      [UNIT]: unitOf(1),
      [`${UNIT}.d/token.conf`]: "[Service]\nEnvironment=TOKEN=1\n",
      ...installed,
    });
    sh("chmod", "700", root.at(`${UNIT}.d`));
    run(root, 0, ["--successor", "acme.service=new.service"], writing(`${UNITS}/new.service`, unitOf(2)));
    const modes = ["", "/token.conf"].map((name) => statSync(root.at(`${UNITS}/new.service.d${name}`)).mode & 0o777);
    assert.deepEqual(modes, expected);
  }
});

test("the first install over a unit says which settings have gone, and where the old file is", (t) => {
  for (const options of [LINE, ["--successor", "none.service=acme.service"]]) {
    const edited = unitOf(0).replace("[Install]", "Environment=TOKEN=secret\n[Install]");
    const root = scratchRoot(t, { [UNIT]: edited });
    const { message, keptAt, next } = warningOf(run(root, 0, options, version(1)), "not-inherited");
    assert.match(message, /other settings: Environment=\. /);
    assert.deepEqual([textAt(root, keptAt), root.follow({ next }).content], [edited, edited]);
    assert.equal(warningOf(run(root, 0, options, version(2)), "not-inherited"), undefined);
  }
});

/** Runs an installer that waits, and shell text beside it that is no child of it. */
async function withColleague(t, root, options, installer, colleague, status) {
  const script = `${installer} echo up >&2; read line; exit ${status}`;
  const running = start(t, root.argv(["--json", "run", "acme", ...options, "--", "sh", "-c", script]), {
    cwd: root.path,
  });
  await until(() => running.output.stderr);
  sh("sh", "-ec", `cd ${root.path}; ${colleague}`);
  running.child.stdin.end();
  const ended = await running.ended;
  assert.equal(ended.status, status, ended.stdout);
  return JSON.parse(ended.stdout);
}

testWith(["witness"], "what the kernel saw COMMAND do is undone whatever it names, and nothing else", async (t) => {
  const root = scratchRoot(t, PLACES);
  const installer = `${IN_PLACES} (sh -c 'echo edit >var/spool/cron/crontabs/ann');`;
  const report = await withColleague(
    t,
    root,
    ["--guard", "/etc/acme"],
    installer.replaceAll(JOB, "x"),
    "echo x >etc/cron.d/theirs",
    1,
  );
  sh("rm", root.at("/etc/cron.d/theirs"));
  assert.deepEqual(
    [Object.keys(visible(root)), textAt(root, "/var/spool/cron/crontabs/ann"), warningOf(report, "still-differs").path],
    [Object.keys(picture(scratchRoot(t, PLACES))), "# ann's\n", "/etc/cron.d/theirs"],
  );
});

testWith(
  ["witness"],
  "an edit that the kernel saw somebody else make during a good install is theirs from then on",
  async (t) => {
    const root = scratchRoot(t);
    run(root, 0, LINE, version(1));
    await withColleague(t, root, LINE, version(2), `printf mine | tee .${UNIT} >etc/acme/config`, 0);
    run(root, 0, LINE, version(3));
    assert.deepEqual([textAt(root, UNIT), root.ok("cat", "acme", "/etc/acme/config").content], ["mine", "mine"]);
  },
);
