/** Who retired what, when, and whether it has held. */
import assert from "node:assert/strict";
import { readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { everything } from "../support/picture.js";
import { attempt, codesOf, digest, SAMPLE, SAMPLE_TARGETS, scratchRoot } from "../support/scratch.js";

const SCRIPT = "/usr/local/bin/old-notify";
const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];

test("status says who retired, when, what the units were, and where each file is", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const began = Date.now();
  root.json(RETIRE, { env: { SUDO_USER: "ann\x1b", DPKG_MAINTSCRIPT_PACKAGE: "new-updates" } });
  const [{ retiredAt, by, units, entries }] = root.ok("status").transactions;
  assert.ok(/^[\d-]+T[\d:.]+Z$/.test(retiredAt) && Date.parse(retiredAt) >= began, retiredAt);
  assert.deepEqual(by, { uid: process.getuid(), sudoUser: "ann\x1b", package: "new-updates" });
  assert.deepEqual(units[0], { name: "old.timer", manager: "system", enabled: true, active: false, successor: null });
  const { parkedAt } = entries.find(({ path }) => path === SCRIPT);
  assert.equal(readFileSync(root.at(parkedAt), "utf8"), SAMPLE[SCRIPT].text);
  const { stdout } = root.text(["status"]);
  assert.match(stdout, /retired \d{4}-.* UTC by user \d+ \(sudo by ann\\x1b\), for the package new-updates\n/);
  assert.ok(stdout.includes(`parked at ${parkedAt}`));
});

test("status leaves out what is over, and --all shows the whole history", (t) => {
  const root = scratchRoot(t, SAMPLE);
  for (const args of [RETIRE, ["restore", "old"], RETIRE, ["seal", "old"]]) root.ok(...args);
  const heads = (...flags) => root.text(["status", ...flags]).stdout.match(/^\w+(?= +old)/gm);
  assert.deepEqual([heads(), heads("--all")], [["sealed"], ["restored", "sealed"]]);
  assert.match(root.text(["status", "--all"]).stdout, /restored \d{4}-[\s\S]*sealed \d{4}-/);
  const [first, second] = root.ok("status").transactions;
  assert.deepEqual([first.entries[0].parkedAt, first.endedAt !== null, second.sealedAt !== null], [null, true, true]);
});

for (const discards of [false, true]) {
  test(`verify --strict fails when an original is back${discards ? " after a discard" : ""}, and its advice retires it again`, (t) => {
    const root = scratchRoot(t, SAMPLE);
    root.ok(...RETIRE);
    root.ok(...(discards ? ["discard", "old", "--force"] : ["seal", "old"]));
    root.ok("verify", "--strict");
    root.plant({ [SCRIPT]: { ...SAMPLE[SCRIPT], mode: 0o700 } }).ok("verify");
    const { error } = root.exits(3, "verify", "--strict");
    assert.deepEqual([error.code, error.path, root.follow(error).status], ["back-in-place", SCRIPT, 0]);
    root.ok("verify", "--strict");
  });
}

test("verify --strict passes a replacement at the same paths, and originals that were restored", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok(...RETIRE);
  root.ok("seal", "old");
  root.plant({
    ...SAMPLE,
    [SCRIPT]: "new",
    "/etc/systemd/system/old.timer": "new",
    "/etc/systemd/system/old.service": "new",
  });
  assert.ok(codesOf(root.ok("verify", "--strict")).includes("replacement-present"));
  for (const line of ["restore old --sealed --replace", "discard old --force", "verify --strict"])
    root.ok(...line.split(" "));
});

test("cat prints a parked file by its path, another route, its unit's name, or inside a directory, and writes nothing", (t) => {
  const bytes = Buffer.of(0, 0xff, 0x1b, 10);
  const root = scratchRoot(t, { ...SAMPLE, "/opt/old/etc/conf": { text: bytes }, "/local": { link: "usr/local" } });
  root.ok(...RETIRE, "/opt/old");
  const before = everything(root);
  const cat = (path) => root.text(["cat", "old", path], { encoding: "buffer" }).stdout;
  assert.deepEqual([SCRIPT, "/local/bin/old-notify", "old.timer"].map(cat).map(String), [
    SAMPLE[SCRIPT].text,
    SAMPLE[SCRIPT].text,
    SAMPLE["/etc/systemd/system/old.timer"],
  ]);
  assert.deepEqual(
    [cat("/opt/old/etc/conf"), root.ok("cat", "old", "/opt/old/etc/conf").content],
    [bytes, "\0\udcff\x1b\n"],
  );
  assert.deepEqual(
    ["/opt/old", "/usr/bin/old-notify", "/etc/passwd", "relative"].map(
      (path) => root.exits(2, "cat", "old", path).error.code,
    ),
    ["unsupported-type", "unsupported-type", "target-absent", "usage"],
  );
  assert.deepEqual(everything(root), before);
});

test("cat prints nothing of a file that was altered, however large", (t) => {
  const root = scratchRoot(t, { "/opt/large": "" });
  truncateSync(root.at("/opt/large"), 2 ** 25 + 1);
  root.ok("retire-notifier", "old", "/opt/large");
  const piped = () =>
    attempt(["sh", "-c", '"$@" | sha256sum', "sh", ...root.argv(["cat", "old", "/opt/large"])]).stdout.slice(0, 64);
  assert.equal(piped(), digest(Buffer.alloc(2 ** 25 + 1)));
  writeFileSync(root.parked("/opt/large"), "x", { flag: "r+" });
  assert.deepEqual([piped(), root.text(["cat", "old", "/opt/large"]).status], [digest(""), 3]);
});

test("restoring a sealed retirement warns if the file's package has since been upgraded or purged", (t) => {
  const status = (version) => ({
    "/var/lib/dpkg/status": `Package: old\nStatus: install ok installed\nVersion: ${version}\n`,
  });
  for (const [later, says] of [
    [{}, undefined],
    [status(2), /from old 1, but the path now belongs to old 2/],
    [{ "/var/lib/dpkg/status": "", "/var/lib/dpkg/info/old.list": "" }, /from old 1, but no installed package/],
  ]) {
    const root = scratchRoot(t, { ...SAMPLE, ...status(1), "/var/lib/dpkg/info/old.list": `${SCRIPT}\n` });
    root.ok(...RETIRE);
    root.ok("seal", "old");
    const warning = root
      .plant(later)
      .ok("restore", "old", "--sealed")
      .warnings.find(({ code }) => code === "package-changed");
    if (says === undefined) assert.equal(warning, undefined);
    else assert.match(warning.message, says);
  }
});

test("a retirement that was restored does not get a later one's seal", (t) => {
  const root = scratchRoot(t, SAMPLE);
  for (const args of [RETIRE, ["restore", "old"], RETIRE, ["seal", "old"]]) root.ok(...args);
  const sealed = () => root.ok("status").transactions.map(({ sealedAt }) => sealedAt !== null);
  assert.deepEqual(sealed(), [false, true]);
  root.ok("restore", "old", "--sealed");
  assert.deepEqual(sealed(), [false, true]);
});

test("the advice of verify --strict works however often an original comes back", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok("retire-notifier", "old", SCRIPT);
  for (let round = 0; round < 3; round++) {
    writeFileSync(root.at(SCRIPT), SAMPLE[SCRIPT].text, { mode: SAMPLE[SCRIPT].mode });
    const { next } = root.exits(3, "verify", "--strict").error;
    root.ok(.../retire-notifier \S+ --again \S+/.exec(next)[0].split(" "));
    root.ok("verify", "--strict");
  }
});

test("cat never passes an older file off for one that has gone missing", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok("retire-notifier", "old", SCRIPT);
  root.ok("seal", "old");
  writeFileSync(root.at(SCRIPT), "newer");
  const [{ entries }] = root.ok("retire-notifier", "old", SCRIPT, "--again").transactions;
  rmSync(root.at(entries[0].parkedAt));
  assert.equal(root.exits(3, "cat", "old", SCRIPT).error.code, "parked-missing");
});

test("a repeat says that a mask or a line has been undone, and a discard that the mask stays", (t) => {
  const job = `1 * * * * root ${SCRIPT}\n`;
  const root = scratchRoot(t, { ...SAMPLE, "/usr/lib/systemd/system/p.timer": "[Timer]\n", "/etc/crontab": job });
  const retire = [...RETIRE, "--mask", "p.timer", "--cron-lines"];
  const undone = () => codesOf(root.ok(...retire)).filter((code) => code === "back-in-place").length;
  assert.deepEqual([undone(), undone()], [0, 0]);
  assert.ok(codesOf(root.ok("discard", "old", "--force", "--dry-run")).includes("mask-stays"));
  rmSync(root.at("/etc/systemd/system/p.timer"));
  writeFileSync(root.at("/etc/crontab"), `# mine\n${job}`);
  assert.equal(undone(), 2);
});

test("a run whose COMMAND deletes a claim says so", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const report = root.ok("run", "old", SCRIPT, "--", "rm", "-r", root.at("/usr/local/bin"));
  assert.ok(codesOf(report).includes("parked-missing"));
});

test("an altered file that a partial restore left is not called a stranger's, nor lost once it is back", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const [{ id, entries }] = root.ok(...RETIRE).transactions;
  writeFileSync(root.at(entries.find(({ path }) => path === SCRIPT).parkedAt), "altered");
  const { warnings } = root.exits(3, "restore", "old", "--partial");
  assert.match(warnings.find(({ code }) => code === "left-in-claim").message, /may be an only copy/);
  assert.ok(!codesOf(root.ok("restore", `uid:${id}`, "--force")).includes("parked-missing"));
  assert.deepEqual([codesOf(root.ok("status")), readFileSync(root.at(SCRIPT), "utf8")], [[], "altered"]);
});

test("an OLD that is only an alias or an init script's unit gets a warning that names the real one", (t) => {
  const root = scratchRoot(t, {
    ...SAMPLE,
    "/etc/systemd/system/alias.service": { link: "old.service" },
    "/etc/init.d/sysv": { text: "#!/bin/sh\n", mode: 0o755 },
  });
  const advice = (...pairs) =>
    root
      .ok("retire-notifier", "old", "--dry-run", ...pairs.map((pair) => `--successor=${pair}`))
      .warnings.find(({ code }) => code === "wrong-kind")?.next;
  assert.match(advice("alias.service=new.service"), /^Name old\.service /);
  assert.match(advice("sysv.service=new.service"), /^Name \/etc\/init\.d\/sysv /);
  assert.equal(advice("sysv.service=new.service", "/etc/init.d/sysv=new.service"), undefined);
  assert.equal(advice("alias.service=old.service"), undefined);
});
