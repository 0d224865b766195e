/** The decisions of maintscript, call by call. test/packaging/dpkg-steps.js has real dpkg make the calls. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { fresh, SCRIPT, SCRIPT_TEXT } from "./scenarios.js";

const TIMER = "/etc/systemd/system/old.timer";

/** A line is SCRIPT[:PACKAGE:ARCHITECTURE[:INSTANCES]], then dpkg's arguments. */
function call(machine, line, targets = `old.timer ${SCRIPT}`) {
  const [caller, ...args] = line.split(" ");
  const [script, name, architecture, count] = caller.split(":");
  return machine.run(["maintscript", "old", ...targets.split(" "), "--", ...args], null, {
    DPKG_MAINTSCRIPT_NAME: script,
    DPKG_MAINTSCRIPT_PACKAGE: name,
    DPKG_MAINTSCRIPT_ARCH: architecture,
    DPKG_MAINTSCRIPT_PACKAGE_REFCOUNT: count,
  });
}

function after(machine, lines, targets) {
  for (const line of lines) assert.equal(call(machine, line, targets).status, 0, line);
  return machine;
}

const inPlace = (machine) => [TIMER, SCRIPT].filter((path) => machine.find(new RegExp(`^${path}$`)).length > 0);

for (const [name, lines, back] of [
  ["a failing first install restores", ["preinst install", "postrm abort-install"], true],
  ["a failing upgrade restores", ["preinst upgrade 1 2", "postrm abort-upgrade 1 2"], true],
  [
    "a killed upgrade's failing retry restores",
    ["preinst upgrade 1 2", "preinst upgrade 1 2", "postrm abort-upgrade 1 2"],
    true,
  ],
  [
    "a failing upgrade after a seal does not",
    ["preinst upgrade 1 2", "postinst configure 1", "preinst upgrade 2 3", "postrm abort-upgrade 2 3"],
    false,
  ],
  [
    "a failing upgrade after a failed postinst does not",
    ["preinst upgrade 1 2", "preinst upgrade 2 3", "postrm abort-upgrade 2 3"],
    false,
  ],
  ["nor if that preinst failed before it reached mothball", ["preinst upgrade 1 2", "postrm abort-upgrade 2 3"], false],
  ["the old package's postinst abort-upgrade does not", ["preinst upgrade 1 2", "postinst abort-upgrade 3"], false],
  [
    "remove and purge do not",
    ["preinst install", "postinst configure ", "prerm remove", "postrm remove", "postrm purge"],
    false,
  ],
  ["removing a package that was never configured restores", ["preinst:a:all install", "postrm:a:all remove"], true],
  ["removing the package that it replaces does not", ["preinst:a:all install", "postrm:b:all remove"], false],
  [
    "nor if that one had retired, and was never configured",
    ["preinst:a:all install", "preinst:b:all install", "postrm:a:all remove"],
    false,
  ],
  [
    "a package that failed to unpack holds nothing",
    ["preinst:a:all install", "preinst:b:all install", "postrm:b:all abort-install", "postrm:a:all remove"],
    true,
  ],
  ["nor does removing one of two instances", ["preinst:a:i386 install", "postrm:a:i386:2 remove"], false],
  [
    "nor the failing install of a second instance",
    ["preinst:a:i386 install", "preinst:a:amd64 install", "postrm:a:amd64 abort-install"],
    false,
  ],
]) {
  test(name, () => assert.deepEqual(inPlace(after(fresh(), lines)), back ? [TIMER, SCRIPT] : []));
}

test("other calls write nothing", () => {
  const machine = fresh();
  const before = machine.key();
  after(machine, [
    "prerm upgrade 2",
    "postrm upgrade 2",
    "preinst abort-upgrade 2",
    "postinst triggered /x",
    "postrm disappear a 1",
    "postinst some-future-action",
  ]);
  assert.equal(machine.key(), before);
});

test("--restore-on-remove hands the notifier back, and the next install takes only what it recognises", () => {
  const machine = after(
    fresh(),
    ["preinst install", "postinst configure ", "postrm remove"],
    `old.timer ${SCRIPT} --restore-on-remove`,
  );
  assert.deepEqual(machine.picture(), fresh().picture());
  assert.deepEqual(inPlace(after(machine.fork(), ["preinst upgrade 1 2"])), [TIMER, SCRIPT]);
  assert.deepEqual(inPlace(after(machine.fork(), ["preinst install 1 2"])), []);
  assert.deepEqual(inPlace(after(machine.fork(), ["preinst install", "postrm abort-install"])), [TIMER, SCRIPT]);
  after(machine.alter(TIMER, { data: "the administrator's own" }), ["preinst install"]);
  assert.deepEqual([inPlace(machine), machine.find(/wants\/old\.timer$/).length], [[TIMER], 1]);
});

test("a second upgrade from the version that was retired from takes what came back, and other upgrades do not", () => {
  const machine = after(fresh(), ["preinst upgrade 1 2", "postinst configure 1"]).must("restore old --sealed");
  assert.deepEqual(inPlace(after(machine, ["preinst upgrade 2 3"])), [TIMER, SCRIPT]);
  assert.deepEqual(inPlace(after(machine, ["preinst upgrade 1 2"])), []);
});

test("a purge says where the files are, and --discard-on-purge deletes them unless the retirement is open", () => {
  const discarding = `old.timer ${SCRIPT} --discard-on-purge`;
  const parked = (machine) => machine.find(/\/\.mothball-\w+\/./).length;
  const machine = after(fresh(), ["preinst install"]);
  const before = parked(machine);
  const open = call(machine, "postrm purge", discarding);
  assert.deepEqual([open.status, open.warnings[0].code, parked(machine)], [0, "unsealed", before]);
  after(machine, ["postinst configure ", "postrm remove", "postrm:a:i386:2 purge"], discarding);
  const [{ message, next }] = call(machine, "postrm purge").warnings;
  assert.match(message, /\/etc\/systemd\/system\/\.mothball-/);
  assert.match(next, /mothball discard old --force$/);
  assert.deepEqual([parked(machine), parked(after(machine, ["postrm purge"], discarding))], [before, 0]);
});

test("a purge that cannot discard warns and exits 0", () => {
  const machine = after(fresh(), ["preinst install", "postinst configure "]);
  machine.alter(machine.find(/manifest\.json$/)[0][0], { data: "damaged" });
  const { status, warnings } = call(machine, "postrm purge", "--discard-on-purge");
  assert.deepEqual([status, warnings.at(-1).code], [0, "left-in-claim"]);
});

test("an install of a sealed name takes a file that matches a pin, though it was never retired", () => {
  const machine = fresh().must("seal old");
  assert.deepEqual(inPlace(after(machine.fork(), ["preinst install"])), [TIMER, SCRIPT]);
  assert.deepEqual(inPlace(after(machine, ["preinst install"], "--plan small")), []);
});

test("a second install is not refused over a directory that overlayfs left emptied", () => {
  const machine = after(
    fresh().alter("/opt/old", { lower: true }),
    ["preinst install", "postinst configure "],
    "/opt/old",
  );
  const parked = machine.key();
  assert.equal(after(machine, ["preinst install"], "/opt/old").key(), parked);
});

test("an edited file keeps the whole notifier by default", () => {
  const machine = fresh().alter(SCRIPT, { data: `${SCRIPT_TEXT}# mine` });
  assert.deepEqual(inPlace(after(machine, ["preinst install"], "--plan small")), [TIMER, SCRIPT]);
  assert.equal(call(machine, "preinst install", "--plan small --if-modified refuse").status, 2);
});

test("an abort that cannot restore warns, names the command, and exits 0", () => {
  const machine = after(fresh(), ["preinst install"]).plant({ [SCRIPT]: "in the way" });
  const { status, warnings } = call(machine, "postrm abort-install");
  assert.deepEqual(
    [status, warnings.at(-1).code, warnings.at(-1).next],
    [0, "restore-skipped", "mothball restore old --replace"],
  );
});

test("bad arguments get exit 2 and change nothing", () => {
  const machine = fresh();
  const before = machine.key();
  for (const line of [
    "preinst",
    "preinst upgrade",
    "postrm abort-upgrade",
    "configure install",
    "preinst --help",
    "preinst $@",
    " install",
  ])
    assert.equal(call(machine, line).status, 2, line);
  assert.equal(call(machine, "postinst configure", "relative/path").status, 2);
  assert.equal(machine.run("maintscript old old.timer", null, { DPKG_MAINTSCRIPT_NAME: "preinst" }).status, 2);
  assert.equal(machine.key(), before);
});

test("of two packages that hold a name, only the last to go restores or discards, whichever that is", () => {
  const leaving = (name) => [`postrm:${name}:all remove`, `postrm:${name}:all purge`];
  for (const [first, last] of ["ab", "ba"]) {
    for (const [option, back] of [
      ["--restore-on-remove", [TIMER, SCRIPT]],
      ["--discard-on-purge", []],
    ]) {
      const machine = after(fresh(), ["preinst:a:all install", "postinst:a:all configure ", "preinst:b:all install"]);
      const before = machine.picture();
      assert.deepEqual(after(machine, leaving(first), option).picture(), before);
      assert.deepEqual([inPlace(after(machine, leaving(last), option)), machine.find(/\.mothball-/)], [back, []]);
    }
  }
});
