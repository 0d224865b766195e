/** The addon's own edge: whatever it is handed, it throws or returns, and touches nothing it should not. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { openAddon } from "#src/disk/addon/load";
import { spawnAndWait } from "#src/os/spawn";
import { at } from "../../scripts/project.js";
import { digest, scratchDirectory } from "../support/scratch.js";

const addon = openAddon(process.env.MOTHBALL_ADDON ?? at("build", "addon.node"));
const openDescriptors = () => readdirSync("/proc/self/fd").length;

const WRONG = [undefined, {}, [], true, 1n, Symbol("s"), () => {}, new Int16Array(16), new ArrayBuffer(8)];
const BAD = {
  fd: [...WRONG, null, "3", -1, -100, 1.5, Number.NaN, Infinity, 2 ** 31],
  name: [...WRONG, 3, "", ".", "..", "a/b", "/", "/etc", "a\0b", "\u0100", "x".repeat(256), "x".repeat(100_000)],
  text: [...WRONG, null, 3, "", "a\0b", "\u0100", "x".repeat(4096)],
  number: [...WRONG, null, "1", 0.5, Number.NaN, 2 ** 60],
  bytes: [...WRONG, null, "text", 3],
  settings: [...WRONG, null, new Int32Array(3), Int32Array.of(0, 1, 2, 0), Int32Array.of(5, 1, 2, 0)],
  ends: [...WRONG, null, new Int32Array(1)],
  fields: [...WRONG, null, new Float64Array(14), Buffer.alloc(200)],
};

const SIGNATURES = {
  openRoot: "text",
  open: "fd name number",
  close: "fd",
  stat: "fd name fields",
  list: "fd name",
  readLink: "fd name",
  read: "fd bytes",
  write: "fd bytes",
  seek: "fd number number",
  setSize: "fd number",
  clone: "fd fd",
  sync: "fd",
  makeDirectory: "fd name number",
  makeSymlink: "fd name text",
  link: "fd name fd name",
  rename: "fd name fd name",
  renameOver: "fd name fd name",
  exchange: "fd name fd name",
  remove: "fd name number",
  setOwner: "fd name number number",
  setMode: "fd number",
  setModeAt: "fd name number",
  setFlags: "fd number",
  setMtime: "fd name number number",
  listAttributes: "fd",
  getAttribute: "fd text",
  setAttribute: "fd text bytes",
  removeAttribute: "fd text",
  hasWriters: "fd",
  fileSystemType: "fd",
  isProcessRoot: "fd",
  lock: "fd number",
  checkWritable: "fd",
  freeBytes: "fd",
  sha256: "bytes number",
  random: "bytes",
  catchSignal: "number",
  caughtSignal: "",
  holdCommand: "bytes number number number",
  finishCommand: "number",
  askChild: "number",
  sendToLog: "bytes",
  syncFileSystem: "fd",
  isTerminal: "fd",
  exit: "number",
  memoryFile: "",
  spawn: "bytes settings number number",
  awaitChild: "number number",
  openProcess: "number",
  openFiles: "",
  watchForks: "",
  watchFiles: "",
  watchDirectory: "fd fd",
  pauseProcess: "number ends",
  pipe: "ends",
  signalProcess: "fd number",
};

test("a wrong type, a NUL byte or a slash in any argument of any function is a TypeError, and nothing is done", (t) => {
  assert.deepEqual(
    Object.keys(addon)
      .filter((name) => typeof addon[name] === "function")
      .sort(),
    Object.keys(SIGNATURES).sort(),
  );
  const directory = scratchDirectory(t);
  const good = {
    fd: addon.openRoot(directory),
    name: "name",
    text: "text",
    number: 0,
    bytes: Buffer.alloc(4),
    settings: Int32Array.of(1, 1, 2, 0),
    fields: new Float64Array(15),
    ends: new Int32Array(2),
  };
  const before = openDescriptors();
  for (const [name, signature] of Object.entries(SIGNATURES)) {
    const kinds = signature.split(" ").filter(Boolean);
    for (const [position, kind] of kinds.entries()) {
      for (const bad of BAD[kind])
        assert.throws(
          () => addon[name](...kinds.map((one, index) => (index === position ? bad : good[one]))),
          TypeError,
          `${name} ${position}`,
        );
    }
    if (kinds.length > 0) assert.throws(() => addon[name](), TypeError);
  }
  assert.deepEqual([readdirSync(directory), openDescriptors()], [[], before]);
});

test("the longest name and the longest link target fit", (t) => {
  const fd = addon.openRoot(scratchDirectory(t));
  const [name, target] = ["\xff".repeat(255), "\xfe".repeat(1023)];
  assert.equal(addon.makeSymlink(fd, name, target), 0);
  assert.deepEqual([addon.list(fd, null), addon.readLink(fd, name)], [`${name}/`, target]);
  assert.equal(typeof addon.makeSymlink(fd, "longest", "x".repeat(4095)), "number");
});

test("its SHA-256 is Node's, at every length around a block", () => {
  const bytes = Buffer.alloc(200);
  assert.equal(addon.random(bytes), 200);
  for (let length = 0; length < 199; length++)
    assert.equal(addon.sha256(bytes.subarray(1), length), digest(bytes.subarray(1, 1 + length)));
  assert.throws(() => addon.sha256(bytes, 201), TypeError);
});

test("listing leaks no descriptor, whether it succeeds or fails", (t) => {
  const fd = addon.openRoot(scratchDirectory(t));
  const before = openDescriptors();
  for (let round = 0; round < 100; round++)
    assert.deepEqual([addon.list(fd, null), addon.list(fd, "absent")], ["", -2]);
  assert.equal(openDescriptors(), before);
});

test("no descriptor reaches a child", (t) => {
  const directory = scratchDirectory(t);
  const top = addon.openRoot(directory);
  for (const fd of [top, addon.open(top, null, 0), addon.open(top, "new", 0o101)]) {
    assert.ok(
      Number.parseInt(/flags:\s+(\d+)/.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "utf8"))[1], 8) & 0o2000000,
    );
  }
  const inherited = spawnSync("ls", ["-l", "/proc/self/fd/"], { encoding: "utf8" }).stdout;
  assert.ok(inherited.includes("/fd") && !inherited.includes(directory), inherited);
});

const beside = (script, deadlineMs = 60_000) => spawnAndWait(addon, ["/bin/sh", "-c", script], { deadlineMs });

test("a child has a clean environment, and gives its status and both outputs", () => {
  const { status, stdout, stderr } = beside('echo "$LC_ALL.$HOME.$PWD"; echo complaint >&2; exit 7').value;
  assert.deepEqual([status, String(stdout), stderr], [7, "C../\n", "complaint"]);
});

test("a child that hangs, prints without end or cannot be run is an error, and leaks no descriptor", () => {
  const before = openDescriptors();
  assert.match(beside("exec sleep 1000", 20).error, /did not finish/);
  assert.match(beside("exec cat /dev/zero").error, /printed more than/);
  assert.match(spawnAndWait(addon, ["/nowhere"], { deadlineMs: 60_000 }).error, /could not be run/);
  assert.equal(openDescriptors(), before);
});
