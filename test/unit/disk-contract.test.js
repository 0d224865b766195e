/** One suite for both disks: what the simulation does, the kernel does. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { openAddon } from "#src/disk/addon/load";
import { nativeDisk } from "#src/disk/native-disk";
import { at } from "../../scripts/project.js";
import { Machine } from "../simulation/machine.js";
import { SimulatedDisk } from "../simulation/simulated-disk.js";
import { seeded } from "../support/random.js";
import { scratchDirectory } from "../support/scratch.js";

process.umask(0o022);
const addon = openAddon(process.env.MOTHBALL_ADDON ?? at("build", "addon.node"));

const DISKS = {
  addon: (t) => [nativeDisk(addon), scratchDirectory(t)],
  simulation: () => [new SimulatedDisk(Machine.with({}).storage), "/"],
};

function value(result) {
  assert.ok(result.ok, result.error);
  return result.value;
}

function setUp(t, name) {
  const [disk, path] = DISKS[name](t);
  const top = value(disk.openRoot(path));
  const file = value(disk.open(top, "file", "create"));
  value(disk.write(file, Buffer.from("hello")));
  value(disk.sync(file));
  value(disk.close(file));
  value(disk.makeDirectory(top, "dir", 0o750));
  value(disk.makeSymlink(top, "link", "dir"));
  return { disk, top, dir: value(disk.open(top, "dir", "directory")) };
}

const CONTRACT = {
  "a file reads back in pieces, then ends"({ disk, top }) {
    const file = value(disk.open(top, "file", "read"));
    const into = Buffer.alloc(3);
    assert.deepEqual(
      [1, 2, 3].map(() => into.toString("utf8", 0, value(disk.read(file, into)))),
      ["hel", "lo", ""],
    );
    const { type, mode, size } = value(disk.stat(file, null));
    assert.deepEqual([type, mode, size], ["file", 0o600, 5]);
  },
  "no call follows a link"({ disk, top }) {
    assert.deepEqual(
      [
        disk.open(top, "link", "directory"),
        disk.open(top, "link", "read"),
        disk.open(top, "link", "create"),
        disk.list(top, "link"),
      ].map(({ error }) => error),
      ["ENOTDIR", "ELOOP", "EEXIST", "ENOTDIR"],
    );
    assert.equal(value(disk.stat(top, "link")).type, "link");
    assert.equal(value(disk.readLink(value(disk.open(top, "link", "link")), null)), "dir");
  },
  "rename never overwrites, and keeps the inode"({ disk, top, dir }) {
    const { inode } = value(disk.stat(top, "file"));
    assert.equal(disk.rename(top, "file", top, "link").error, "EEXIST");
    value(disk.rename(top, "file", dir, "moved"));
    assert.deepEqual([disk.stat(top, "file").error, value(disk.stat(dir, "moved")).inode], ["ENOENT", inode]);
    assert.equal(disk.remove(top, "dir", true).error, "ENOTEMPTY");
  },
  "a descriptor follows its directory when that is renamed"({ disk, top, dir }) {
    value(disk.rename(top, "dir", top, "elsewhere"));
    value(disk.makeDirectory(dir, "inside", 0o700));
    assert.deepEqual(value(disk.list(top, "elsewhere")), ["inside"]);
  },
  "names and link targets are bytes"({ disk, dir }) {
    for (const name of ["caf\udce9", "é", "😀\udcff", "new\nline", "x".repeat(255)]) {
      value(disk.makeSymlink(dir, name, name));
      assert.deepEqual([value(disk.list(dir, null)), value(disk.readLink(dir, name))], [[name], name]);
      value(disk.remove(dir, name, false));
    }
  },
  "a large directory is listed whole"({ disk, dir }) {
    const names = Array.from({ length: 600 }, (_, number) => String(number).padStart(100, "0"));
    for (const name of names) value(disk.makeSymlink(dir, name, "x"));
    assert.deepEqual(value(disk.list(dir, null)).sort(), names);
  },
  "mode, time and attributes are set, on a link itself"({ disk, top, dir }) {
    value(disk.setMode(dir, 0o1777));
    value(disk.setMtime(top, "link", [12345, 678]));
    value(disk.setOwner(top, "link", value(disk.stat(top, "link")).uid, value(disk.stat(top, "link")).gid));
    assert.deepEqual([value(disk.stat(top, "dir")).mode, value(disk.stat(top, "link")).mtime], [0o1777, [12345, 678]]);
    // Older kernels have no user attributes on tmpfs.
    if (disk.setAttribute(dir, "user.a", Buffer.of(0, 255)).error === "ENOTSUP") return;
    assert.ok(value(disk.listAttributes(dir)).includes("user.a"));
    assert.deepEqual(
      [[...value(disk.getAttribute(dir, "user.a"))], disk.getAttribute(dir, "user.b").error],
      [[0, 255], "ENODATA"],
    );
  },
  "readers share the lock, an owner does not, and closing frees it"({ disk, top }) {
    const [a, b, c] = [1, 2, 3].map(() => value(disk.open(top, "file", "read")));
    assert.deepEqual(
      [disk.lock(a, false).ok, disk.lock(b, false).ok, disk.lock(c, true).error],
      [true, true, "EAGAIN"],
    );
    value(disk.close(a));
    value(disk.close(b));
    value(disk.lock(c, true));
    assert.equal(disk.lock(value(disk.open(top, "file", "update")), false).error, "EAGAIN");
    assert.ok(disk.checkWritable(top).ok && value(disk.freeBytes(top)) > 0);
  },
};

for (const name of Object.keys(DISKS)) {
  for (const [sentence, check] of Object.entries(CONTRACT)) test(`${name}: ${sentence}`, (t) => check(setUp(t, name)));
}

test("both disks give the same answers to the same random calls", (t) => {
  const transcripts = Object.keys(DISKS).map((name) => {
    const { disk, top, dir } = setUp(t, name);
    value(disk.makeDirectory(top, "other", 0o700));
    const places = [dir, value(disk.open(top, "other", "directory"))];
    const random = seeded(11);
    const place = () => [random.pick(places), random.pick(["a", "b", "c"])];
    const opened = (result) => (result.ok ? disk.close(result.value) : result);
    const calls = [
      () => disk.makeDirectory(...place(), 0o700),
      () => disk.makeSymlink(...place(), "target"),
      () => opened(disk.open(...place(), random.pick(["create", "read", "directory", "link", "update"]))),
      () => disk.rename(...place(), ...place()),
      () => disk.renameOver(places[0], "a", places[1], random.pick(["a", "b"])),
      () => disk.exchange(places[0], random.pick(["a", "b"]), places[1], "a"),
      () => disk.link(places[0], "c", places[1], "c"),
      () => disk.remove(...place(), random.chance(0.5)),
      () => disk.remove(...place(), random.chance(0.5)),
      () => disk.readLink(...place()),
      () => disk.stat(...place()).value?.type,
      () => disk.list(random.pick(places), null).value.sort(),
    ];
    return Array.from({ length: 3000 }, () => {
      const call = random.pick(calls);
      return `${call} ${JSON.stringify(call())}`;
    });
  });
  const differs = transcripts[0].findIndex((line, index) => line !== transcripts[1][index]);
  assert.equal(transcripts[1][differs], transcripts[0][differs], `call ${differs}`);
});
