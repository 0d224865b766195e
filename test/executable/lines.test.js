/** Lines in shared files, through the built product on scratch roots. */
import assert from "node:assert/strict";
import {
  appendFileSync,
  chmodSync,
  closeSync,
  existsSync,
  linkSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { test } from "node:test";
import { testWith } from "../support/needs.js";
import { everything, picture } from "../support/picture.js";
import { codesOf, digest, mount, mountOverlay, NOBODY, scratchRoot, sh, statesOf } from "../support/scratch.js";

const CRONTAB = "/etc/crontab";
const RC = "/etc/rc.local";
const SCRIPT = "/usr/local/bin/old-notify";
const JOB = `0 * * * * root ${SCRIPT}\n`;
const [ABOVE, BELOW] = ["SHELL=/bin/sh\n1 * * * * root backup\n", "2 * * * * root rotate\n"];
const TREE = {
  [CRONTAB]: ABOVE + JOB + BELOW,
  [RC]: { text: "#!/bin/sh\nmount -a\n/opt/old/loop &\nexit 0\n", mode: 0o755 },
  [SCRIPT]: "#!/bin/sh\n",
};
const THE_JOB = { path: CRONTAB, contains: SCRIPT };
const THE_LOOP = { path: RC, equals: "/opt/old/loop &" };

const read = (root, path) => readFileSync(root.at(path), "latin1");
const retiring = (t, root, lines, name = "old") => ["retire-notifier", name, ...root.plan(t, { lines })];

function retired(t, lines = [THE_JOB], tree = TREE) {
  const root = scratchRoot(t, tree);
  const before = picture(root);
  return { root, before, report: root.ok(...retiring(t, root, lines)) };
}

/** The preview and the run both refuse, and write nothing. */
function refused(t, root, lines, code, status = 2) {
  const before = everything(root);
  const reports = [["--dry-run"], []].map((flags) => root.exits(status, ...retiring(t, root, lines), SCRIPT, ...flags));
  for (const { error } of reports) assert.deepEqual([error.code, typeof error.next], [code, "string"]);
  assert.deepEqual(everything(root), before);
  return reports[0].error;
}

test("lines go with the files, the whole original is parked, and a restore is exact", (t) => {
  const root = scratchRoot(t, TREE);
  const [before, inode] = [picture(root), statSync(root.at(CRONTAB)).ino];
  const report = root.ok(...retiring(t, root, [THE_JOB, THE_LOOP]), SCRIPT);
  assert.deepEqual(
    report.transactions[0].entries.map(({ path, kind, sha256 }) => [path, kind, sha256]),
    [
      [CRONTAB, "lines", digest(TREE[CRONTAB])],
      [RC, "lines", digest(TREE[RC].text)],
      [SCRIPT, "script", digest(TREE[SCRIPT])],
    ],
  );
  assert.deepEqual(codesOf(report), []);
  assert.deepEqual([read(root, CRONTAB), read(root, RC)], [ABOVE + BELOW, "#!/bin/sh\nmount -a\nexit 0\n"]);
  assert.equal(statSync(root.at(RC)).mode & 0o7777, 0o755);
  assert.equal(readFileSync(root.parked(CRONTAB), "utf8"), TREE[CRONTAB]);
  assert.equal(root.text(["cat", "old", CRONTAB]).stdout, TREE[CRONTAB]);
  assert.deepEqual(codesOf(root.ok("verify")), []);
  assert.deepEqual(codesOf(root.ok("restore", "old")), []);
  assert.deepEqual([picture(root), statSync(root.at(CRONTAB)).ino], [before, inode]);
});

test("the records hold no text of the file or the plan", (t) => {
  const tree = { "/etc/env": "PASSWORD=swordfish\nTOKEN=hunter2\n" };
  const { root } = retired(t, [{ path: "/etc/env", equals: "TOKEN=hunter2" }], tree);
  const manifest = readFileSync(root.record("manifest.json"), "utf8");
  assert.match(manifest, /^\{"schemaVersion":4,/);
  assert.doesNotMatch(manifest, /swordfish|hunter2/);
});

test("every version has an mtime of its own, a whole second from the last, even if that is in the future", (t) => {
  for (const start of [Date.now() / 1000, 4e9 + 0.999]) {
    const root = scratchRoot(t, TREE);
    utimesSync(root.at(CRONTAB), start, start);
    const times = [];
    const other = retiring(t, root, [{ path: CRONTAB, contains: "rotate" }], "other");
    for (const args of [["status"], retiring(t, root, [THE_JOB]), other, ["restore", "old"]]) {
      root.ok(...args);
      times.push(statSync(root.at(CRONTAB), { bigint: true }).mtimeNs);
    }
    assert.ok(
      times.slice(1).every((time, at) => time - times[at] >= 1_000_000_000n),
      String(times),
    );
  }
});

test("a preview shows the lines that would go, escaped, and writes nothing", (t) => {
  const root = scratchRoot(t, TREE);
  writeFileSync(root.at("/etc/env"), Buffer.from("stays\nold \x1b[2J\xe9\r\n", "latin1"));
  const before = everything(root);
  const args = [...retiring(t, root, [{ path: "/etc/env", contains: "old" }]), "--dry-run"];
  const { stdout } = root.text(args);
  assert.match(stdout, /2: old \\x1b\[2J\\xe9\n/);
  assert.doesNotMatch(stdout, /stays/);
  assert.deepEqual(root.ok(...args).transactions[0].entries[0].lines, [{ line: 2, text: "old \x1b[2J\udce9" }]);
  assert.deepEqual(everything(root), before);
});

test("a selector that matches nothing, or names no file, is an absent target", (t) => {
  const { root, before, report } = retired(t, [
    { path: CRONTAB, equals: "no such line" },
    { path: "/etc/none/file", from: "a", to: "b" },
  ]);
  assert.deepEqual([codesOf(report), report.changed], [["target-absent", "target-absent", "nothing-to-do"], false]);
  assert.deepEqual(picture(root), before);
});

test("two routes to one file make one entry, and a file that is parked whole loses no lines first", (t) => {
  const root = scratchRoot(t, { ...TREE, "/config": { link: "etc" } });
  const lines = [THE_JOB, { path: "/config/crontab", contains: "rotate" }, THE_LOOP];
  const { entries } = root.ok(...retiring(t, root, lines), RC).transactions[0];
  assert.deepEqual(
    entries.map(({ kind, path }) => `${kind} ${path}`),
    [`lines ${CRONTAB}`, `script ${RC}`],
  );
  assert.equal(read(root, CRONTAB), ABOVE);
});

test("a repeat changes nothing, and one that asks for other lines is refused", (t) => {
  const { root } = retired(t);
  assert.deepEqual(codesOf(root.ok(...retiring(t, root, [THE_JOB]))), ["already-retired"]);
  assert.equal(root.exits(2, ...retiring(t, root, [{ path: CRONTAB, contains: "rotate" }])).error.code, "already-open");
});

test("lines stay with the rest of a notifier that --if-modified keep leaves alone", (t) => {
  const root = scratchRoot(t, TREE);
  const plan = root.plan(t, { lines: [THE_JOB], scripts: [{ path: SCRIPT, sha256: digest("another") }] });
  assert.equal(root.ok("retire-notifier", "old", ...plan, "--if-modified", "keep").changed, false);
  assert.equal(read(root, CRONTAB), TREE[CRONTAB]);
});

test("--cron-lines takes the jobs that only run what is retired, with Ansible's name for them", (t) => {
  const [spool, mixed] = ["/var/spool/cron/crontabs/root", `3 * * * * backup; ${SCRIPT}\n`];
  const root = scratchRoot(t, { ...TREE, [spool]: `# caf\xe9\n#Ansible: old\n@daily ${SCRIPT} >/dev/null\n${mixed}` });
  const before = picture(root);
  const report = root.ok("retire-notifier", "old", SCRIPT, "--cron-lines");
  assert.deepEqual([read(root, CRONTAB), readFileSync(root.at(spool), "utf8")], [ABOVE + BELOW, `# caf\xe9\n${mixed}`]);
  assert.deepEqual(codesOf(report), ["still-needed"]);
  root.ok("restore", "old");
  assert.deepEqual(picture(root), before);
});

test("--cron-lines takes a job that restarts a unit which is retired, masked or succeeded", (t) => {
  const units = ["old", "masked", "succeeded", "stays"];
  const jobFor = (unit) => `@daily root systemctl restart ${unit}\n`;
  const root = scratchRoot(t, {
    [CRONTAB]: units.map(jobFor).join(""),
    "/etc/systemd/system/old.service": "[Service]\n",
    ...Object.fromEntries(units.slice(1).map((unit) => [`/usr/lib/systemd/system/${unit}.service`, "[Service]\n"])),
  });
  const flags = ["--cron-lines", "--mask", "masked.service", "--successor", "succeeded.service=new.service"];
  root.ok("retire-notifier", "old", "old.service", "succeeded.service", ...flags);
  assert.equal(read(root, CRONTAB), jobFor("stays"));
});

test("a link, a hard link, a directory, a binary file, a vital one and one over 64 MiB are refused", (t) => {
  const root = scratchRoot(t, {
    ...TREE,
    "/etc/link": { link: "crontab" },
    "/etc/binary": "old\0",
    "/etc/passwd": "old\n",
    "/etc/twice": "old\n",
  });
  linkSync(root.at("/etc/twice"), root.at("/etc/again"));
  const from = (path) => [{ path, contains: "old" }];
  assert.match(refused(t, root, from("/etc/link"), "unsupported-type").next, /\/etc\/crontab/);
  for (const path of ["/etc/twice", "/usr/local", "/etc/binary"]) refused(t, root, from(path), "unsupported-type");
  refused(t, root, from("/etc/passwd"), "protected-path");
  truncateSync(root.at("/etc/binary"), 64 * 2 ** 20 + 1);
  refused(t, root, from("/etc/binary"), "limit-exceeded");
});

test("--cron-lines takes the jobs of a target that is gone already, and of no other missing program", (t) => {
  const stays = "3 * * * * root /opt/other\n";
  const root = scratchRoot(t, { [CRONTAB]: `1 * * * * root /opt/gone\n2 * * * * root /opt/tree/run\n${stays}` });
  root.ok("retire-notifier", "old", "/opt/gone", "/opt/tree", "--cron-lines");
  assert.equal(read(root, CRONTAB), stays);
});

test("a user's crontab that is refused holds up no other, unless it is root's or the plan names it", (t) => {
  const [ann, own] = ["ann", "root"].map((user) => `/var/spool/cron/crontabs/${user}`);
  const binary = `# \0\n@daily ${SCRIPT}\n`;
  const root = scratchRoot(t, { ...TREE, [ann]: binary });
  root.exits(2, ...retiring(t, root, [{ path: ann, contains: SCRIPT }]), SCRIPT, "--cron-lines");
  assert.deepEqual(codesOf(root.ok("retire-notifier", "old", SCRIPT, "--cron-lines")), [
    "home-skipped",
    "still-needed",
  ]);
  assert.deepEqual([read(root, CRONTAB), read(root, ann)], [ABOVE + BELOW, binary]);
  scratchRoot(t, { ...TREE, [own]: binary }).exits(2, "retire-notifier", "old", SCRIPT, "--cron-lines");
});

test("a path that looks like a pattern is pointed to ~/", (t) => {
  const { report } = retired(
    t,
    ["a", "b"].map((equals) => ({ path: "/home/*/.bashrc", equals })),
  );
  assert.deepEqual(codesOf(report), ["target-absent", "nothing-to-do"]);
  assert.match(report.warnings[0].message, /looks like a pattern/);
});

test("only the start or the end of a shell command is never taken, but all of it or an argument is", (t) => {
  const from = (...parts) => parts.map((contains) => ({ path: RC, contains }));
  for (const text of ["foo \\\n --old\nbar\n", "/opt/old \\\n --flag\n", "check &&\n old\nbar\n"])
    refused(t, scratchRoot(t, { ...TREE, [RC]: text }), from("old"), "syntax-broken");
  for (const [text, left] of [
    ["foo \\\n --old \\\n --new\n", "foo \\\n --new\n"],
    ["a\n/opt/old \\\n --flag\nb\n", "a\nb\n"],
    ["# C:\\\nold\necho \\\\\nold\n", "# C:\\\necho \\\\\n"],
  ])
    assert.equal(read(retired(t, from("old", "flag"), { [RC]: text }).root, RC), left);
});

test("a line is back too if the path has become a link to a file that has it", (t) => {
  const { root } = retired(t);
  rmSync(root.at(CRONTAB));
  root.plant({ [CRONTAB]: { link: "/srv/crontab" }, "/srv/crontab": ABOVE }).ok("verify", "--strict");
  root.plant({ "/srv/crontab": ABOVE + JOB }).exits(3, "verify", "--strict");
});

testWith(["root"], "a home that --if-modified keep leaves alone keeps its lines, and its user's crontab", (t) => {
  const [users, line] = [["ann", "bob", "cy"], "~/.x/run\n"];
  const spool = (user) => `/var/spool/cron/crontabs/${user}`;
  const root = scratchRoot(t, {
    "/etc/passwd": users.map((user, at) => `${user}:x:${1000 + at}:100::/home/${user}:/bin/sh\n`).join(""),
    "/home/ann/.x/run": "as shipped",
    "/home/bob/.x/run": "edited",
    [SCRIPT]: "",
  });
  for (const [at, user] of users.entries()) {
    root.plant({ [`/home/${user}/.bashrc`]: line, [spool(user)]: `@daily /home/${user}/.x/run\n@daily ${SCRIPT}\n` });
    sh("chown", "-R", String(1000 + at), root.at(`/home/${user}`));
  }
  const scripts = [{ path: "~/.x/run", sha256: digest("as shipped") }, SCRIPT];
  const plan = root.plan(t, { scripts, lines: [{ path: "~/.bashrc", equals: line.trim() }], cronLines: true });
  root.ok("retire-notifier", "old", ...plan, "--if-modified", "keep");
  assert.deepEqual(
    users.map((user) => [read(root, `/home/${user}/.bashrc`), read(root, spool(user))]),
    [
      ["", ""],
      [line, `@daily /home/bob/.x/run\n@daily ${SCRIPT}\n`],
      ["", ""],
    ],
  );
});

test("a block with no end is refused, by its line", (t) => {
  const error = refused(t, scratchRoot(t, TREE), [{ path: RC, from: "mount -a", to: "# end" }], "block-unclosed");
  assert.match(error.message, /line 2 of \/etc\/rc.local/);
});

testWith(["sh", "bash"], "a shell file that parsed must still parse, and no other file need", (t) => {
  const guarded = "if true; then\n  old\nfi\n";
  const root = scratchRoot(t, {
    ...TREE,
    "/opt/run": `#!/bin/sh\n${guarded}`,
    "/root/.bashrc": `a=(1 2)\ncase x in @(x|y)) ;; esac\n${guarded}`,
    "/etc/profile.d/here.sh": "cat <<old\ntext\nold\n",
    "/etc/profile.d/broken.sh": `${guarded}fi\n`,
    "/etc/notes": guarded,
  });
  const from = (path) => ({ path, equals: "old" });
  for (const path of ["/opt/run", "/root/.bashrc", "/etc/profile.d/here.sh"])
    refused(t, root, [from(path)], "syntax-broken");
  const { transactions } = root.ok(...retiring(t, root, ["/etc/profile.d/broken.sh", "/etc/notes"].map(from)));
  assert.equal(transactions[0].entries.length, 2);
});

testWith(["sh"], "a merge goes to the end rather than break a shell file, and is refused if that would too", (t) => {
  const tree = { [RC]: "#!/bin/sh\ncase $1 in\nold) run ;;\nesac\n", "/etc/profile": "a\nold &\nb\n" };
  const { root } = retired(
    t,
    [RC, "/etc/profile"].map((path) => ({ path, contains: "old" })),
    tree,
  );
  root.plant({ "/etc/profile": "for x in \\\na\ndo\nc\ndone\n" });
  root.plant({ [RC]: "#!/bin/sh\necho new\n" });
  const blocked = root.exits(2, "restore", "old");
  assert.deepEqual([blocked.error.code, blocked.error.path, blocked.changed], ["path-occupied", RC, false]);
  root.ok("restore", "old", "--replace");
  assert.deepEqual([read(root, RC), read(root, "/etc/profile")], [tree[RC], "for x in \\\na\ndo\nc\ndone\nold &\n"]);
  assert.equal(readFileSync(root.parked("/etc/.mothball-replaced-1"), "utf8"), "#!/bin/sh\necho new\n");
});

test("a restore keeps later edits, with or without --replace, and says that it merged", (t) => {
  for (const flags of [[], ["--replace"]]) {
    const { root } = retired(t, [THE_JOB, THE_LOOP]);
    appendFileSync(root.at(CRONTAB), "3 * * * * root new\n");
    root.plant({ [RC]: "#!/bin/bash\nswapon -a\nexit 0\n" });
    const before = everything(root);
    assert.deepEqual(codesOf(root.ok("restore", "old", "--dry-run", ...flags)), ["lines-merged", "lines-merged"]);
    assert.deepEqual([codesOf(root.ok("verify")), everything(root)], [[], before]);
    assert.deepEqual(codesOf(root.ok("restore", "old", ...flags)), ["lines-merged", "lines-merged"]);
    assert.equal(read(root, CRONTAB), `${TREE[CRONTAB]}3 * * * * root new\n`);
    assert.equal(read(root, RC), "#!/bin/bash\nswapon -a\n/opt/old/loop &\nexit 0\n");
    assert.doesNotMatch(String(Object.keys(picture(root))), /\.mothball-/);
  }
});

test("a new mode is an edit too", (t) => {
  const { root } = retired(t, [THE_LOOP]);
  chmodSync(root.at(RC), 0o600);
  root.ok("restore", "old");
  assert.deepEqual([read(root, RC), statSync(root.at(RC)).mode & 0o7777], [TREE[RC].text, 0o600]);
});

test("a line that is back is reported, fails verify --strict, and is not doubled", (t) => {
  const { root } = retired(t);
  appendFileSync(root.at(CRONTAB), "3 * * * * root new\n");
  root.ok("verify", "--strict");
  appendFileSync(root.at(CRONTAB), JOB);
  assert.deepEqual(codesOf(root.ok("verify")), ["back-in-place"]);
  root.exits(3, "verify", "--strict");
  const edited = read(root, CRONTAB);
  root.ok("restore", "old");
  assert.equal(read(root, CRONTAB), edited);
});

test("two names that took adjacent lines restore in either order", (t) => {
  for (const order of [
    ["old", "above", "below"],
    ["below", "above", "old"],
    ["above", "old", "below"],
    ["old", "below", "above"],
  ]) {
    const { root, before } = retired(t);
    root.ok(...retiring(t, root, [{ path: CRONTAB, contains: "backup" }], "above"));
    root.ok(...retiring(t, root, [{ path: CRONTAB, contains: "rotate" }], "below"));
    for (const name of order) root.ok("restore", name);
    assert.deepEqual([read(root, CRONTAB), Object.keys(picture(root))], [TREE[CRONTAB], Object.keys(before)]);
  }
});

test("a file that was deleted comes back whole, and one that became a link needs --replace", (t) => {
  const { root, before } = retired(t, [THE_JOB, THE_LOOP]);
  rmSync(root.at(CRONTAB));
  rmSync(root.at(RC));
  symlinkSync("elsewhere", root.at(RC));
  assert.equal(root.exits(2, "restore", "old").error.code, "path-occupied");
  assert.deepEqual(codesOf(root.ok("restore", "old", "--replace")).sort(), ["file-recreated", "occupant-parked"]);
  assert.deepEqual(
    [CRONTAB, RC].map((path) => picture(root)[path]),
    [before[CRONTAB], before[RC]],
  );
});

test("a file that has gained a hard link is merged only with --replace, and its other name stays as it is", (t) => {
  const { root } = retired(t);
  linkSync(root.at(CRONTAB), root.at("/etc/backup"));
  assert.match(root.exits(2, "restore", "old").error.message, /hard-linked/);
  root.ok("restore", "old", "--replace");
  assert.deepEqual([read(root, CRONTAB), read(root, "/etc/backup")], [TREE[CRONTAB], ABOVE + BELOW]);
});

test("an altered or lost original is reported, and never merged or deleted", (t) => {
  const { root } = retired(t);
  const parked = root.parked(CRONTAB);
  appendFileSync(parked, "4 * * * * root intruder\n");
  for (const args of [["verify"], ["restore", "old"], ["discard", "old", "--force"]])
    assert.equal(root.exits(3, ...args).error.code, "parked-altered");
  rmSync(parked);
  assert.equal(root.exits(3, "restore", "old").error.code, "parked-missing");
  assert.equal(read(root, CRONTAB), ABOVE + BELOW);
});

test("--force puts an altered original back, or merges its lines and keeps it", (t) => {
  const { root } = retired(t, [THE_JOB, THE_LOOP]);
  for (const path of [root.parked(CRONTAB), root.parked(RC)]) appendFileSync(path, "# late\n");
  appendFileSync(root.at(RC), "# edited\n");
  const { warnings } = root.ok("restore", "old", "--force");
  const said = (path) => warnings.find((one) => one.code === "parked-altered" && one.path === path).message;
  assert.match(said(CRONTAB), /goes back as it is/);
  assert.match(said(RC), /Only its retired lines go back/);
  assert.doesNotMatch(JSON.stringify([warnings, root.ok("status").warnings]), /was writing|--replace/);
  const kept = warnings.find(({ code }) => code === "occupant-parked");
  assert.deepEqual(
    [CRONTAB, RC, kept.path].map((path) => read(root, path)),
    [`${TREE[CRONTAB]}# late\n`, `${TREE[RC].text}# edited\n`, `${TREE[RC].text}# late\n`],
  );
});

test("--replace never moves a directory that has taken the file's place and holds another name's claim", (t) => {
  const { root } = retired(t);
  rmSync(root.at(CRONTAB));
  root.plant({ [`${CRONTAB}/job`]: "theirs" }).ok("retire-notifier", "other", `${CRONTAB}/job`);
  assert.equal(root.json(["restore", "old", "--replace"]).error.code, "path-in-use");
  root.ok("restore", "other");
  root.ok("restore", "old", "--replace");
});

test("the parked original is an only copy, and a discard leaves the file as it is", (t) => {
  const { root } = retired(t);
  const parked = root.parked(CRONTAB);
  appendFileSync(root.at(CRONTAB), "# later\n");
  root.ok("seal", "old");
  assert.equal(root.exits(2, "discard", "old").error.code, "only-copy");
  root.ok("gc", "--older-than", "0s", "--apply");
  assert.ok(existsSync(parked));
  assert.deepEqual(statesOf(root.ok("discard", "old", "--force")), ["discarded"]);
  assert.deepEqual([existsSync(parked), read(root, CRONTAB)], [false, `${ABOVE + BELOW}# later\n`]);
});

test("a preinst takes the lines, and an aborted upgrade merges them back", (t) => {
  const root = scratchRoot(t, TREE);
  const plan = root.plan(t, { lines: [THE_JOB] });
  const call = (script, ...args) =>
    root.json(["maintscript", "old", ...plan, "--", ...args], { env: { DPKG_MAINTSCRIPT_NAME: script } }).status;
  assert.deepEqual([call("preinst", "upgrade", "1", "2"), read(root, CRONTAB)], [0, ABOVE + BELOW]);
  appendFileSync(root.at(CRONTAB), "# later\n");
  assert.deepEqual([call("postrm", "abort-upgrade", "1", "2"), read(root, CRONTAB)], [0, `${TREE[CRONTAB]}# later\n`]);
});

test("after an installer that fails under run, the file has lost its lines and regained the retired ones", (t) => {
  const root = scratchRoot(t, TREE);
  const install = ["sh", "-c", `echo "@daily root ${SCRIPT} --new" >>"$0"; exit 1`, root.at(CRONTAB)];
  root.exits(1, "run", "old", SCRIPT, "--cron-lines", "--", ...install);
  assert.equal(read(root, CRONTAB), TREE[CRONTAB]);
});

test("a file that someone has open for writing is not retired from under them", (t) => {
  const root = scratchRoot(t, TREE);
  const writer = openSync(root.at(CRONTAB), "a");
  t.after(() => closeSync(writer));
  refused(t, root, [THE_JOB], "entry-changed", 1);
});

test("a restore keeps the version that someone still has open, with what they write later", (t) => {
  const { root } = retired(t);
  const writer = openSync(root.at(CRONTAB), "a");
  t.after(() => closeSync(writer));
  const [warning] = root.ok("restore", "old").warnings;
  writeSync(writer, "# late\n");
  assert.deepEqual([read(root, CRONTAB), read(root, warning.path)], [TREE[CRONTAB], `${ABOVE + BELOW}# late\n`]);
  assert.deepEqual(codesOf(root.ok("status")), ["occupant-parked"]);
});

test("a file of 64 MiB loses its lines and gets them back by a merge", (t) => {
  const root = scratchRoot(t, { "/etc/big": "" });
  const bytes = Buffer.alloc(64 * 2 ** 20, `${"stays".padEnd(511)}\n${"old".padEnd(511)}\n`);
  writeFileSync(root.at("/etc/big"), bytes);
  root.ok(...retiring(t, root, [{ path: "/etc/big", equals: "old" }]));
  assert.equal(statSync(root.at("/etc/big")).size, bytes.length / 2);
  appendFileSync(root.at("/etc/big"), "new\n");
  root.ok("restore", "old");
  assert.ok(readFileSync(root.at("/etc/big")).equals(Buffer.concat([bytes, Buffer.from("new\n")])));
});

testWith(["root"], "every home loses its line and keeps its owner, and a home that is refused blocks nothing", (t) => {
  const root = scratchRoot(t, {
    "/etc/passwd": ["a", "b", "c", "d"]
      .map((user, at) => `${user}:x:${1000 + at}:100::/home/${user}:/bin/sh\n`)
      .join(""),
    "/etc/secret": "old\n",
    "/home/a/.bashrc": "one\nold\n",
    "/home/b/.bashrc": { link: "../../etc/secret" },
    "/home/c/.bashrc": "if true; then\nold\nfi\n",
    "/home/d/.bashrc": "nothing\n",
  });
  for (const [at, user] of ["a", "b", "c", "d"].entries())
    sh("chown", "-hR", `${1000 + at}:100`, root.at(`/home/${user}`));
  const report = root.ok(...retiring(t, root, [{ path: "~/.bashrc", equals: "old" }]));
  assert.deepEqual(
    report.transactions[0].entries.map(({ path }) => path),
    ["/home/a/.bashrc"],
  );
  assert.deepEqual(
    [report.warnings.length, read(root, "/etc/secret"), read(root, "/home/a/.bashrc")],
    [2, "old\n", "one\n"],
  );
  assert.equal(statSync(root.at("/home/a/.bashrc")).uid, 1000);
});

testWith(["root", "setfacl", "setfattr"], "owner, mode, ACLs and attributes stay, and none is inherited", (t) => {
  const root = scratchRoot(t, TREE);
  sh("chown", `${NOBODY}:7`, root.at(RC));
  sh("setfacl", "-m", "u:1234:r", root.at(RC));
  sh("chmod", "6750", root.at(RC));
  sh("setfattr", "-n", "user.note", "-v", "kept", root.at(RC));
  sh("setfacl", "-d", "-m", "u:4321:rwx", root.at("/etc"));
  const metadata = () =>
    [RC, CRONTAB].map((path) => sh("getfacl", "-p", root.at(path)) + sh("getfattr", "-d", "-m", "-", root.at(path)));
  const before = metadata();
  sh("setfattr", "-n", "security.ima", "-v", "0x0401", root.at(RC));
  root.ok(...retiring(t, root, [THE_JOB, THE_LOOP]));
  assert.deepEqual(metadata(), before);
  for (const path of [RC, CRONTAB]) appendFileSync(root.at(path), "# later\n");
  root.ok("restore", "old");
  assert.deepEqual(metadata(), before);
});

testWith(["root"], "lines of a private file are not merged into one that another user has put in its place", (t) => {
  const path = "/home/u/secrets";
  const { root } = retired(t, [{ path, equals: "secret" }], { [path]: { text: "secret\n", mode: 0o600 } });
  rmSync(root.at(path));
  sh("chown", String(NOBODY), root.at("/home/u"), root.plant({ [path]: "mine\n" }).at(path));
  assert.equal(root.exits(2, "restore", "old").error.code, "path-occupied");
  root.ok("restore", "old", "--replace");
  assert.deepEqual([read(root, path), statSync(root.at(path)).uid], ["secret\n", 0]);
});

testWith(["mount"], "a file that is a bind mount is refused", (t) => {
  const root = scratchRoot(t, { ...TREE, "/srv/crontab": JOB });
  mount(t, root.at(CRONTAB), "--bind", root.at("/srv/crontab"));
  refused(t, root, [THE_JOB], "unsupported-type");
});

testWith(["mount", "fs:overlay"], "lines are retired in one image layer and restored in the next", (t) => {
  const base = scratchRoot(t, TREE);
  const first = mountOverlay(t, [base.path]);
  first.ok(...retiring(t, first, [THE_JOB, THE_LOOP]));
  assert.equal(read(first, CRONTAB), ABOVE + BELOW);
  sh("umount", first.path);
  const second = mountOverlay(t, [first.upper, base.path]);
  appendFileSync(second.at(RC), "# later\n");
  assert.deepEqual(codesOf(second.ok("restore", "old")), ["lines-merged"]);
  assert.deepEqual([read(second, CRONTAB), read(second, RC)], [TREE[CRONTAB], `${TREE[RC].text}# later\n`]);
});
