/** A simulated machine that runs the real commands: a disk, a clock, and perhaps a systemd. */
import assert from "node:assert/strict";
import { parseArguments } from "#src/cli/parse";
import { reportData } from "#src/cli/render-json";
import { exitCodeOf, run } from "#src/cli/run";
import { readPlan } from "#src/plan/read-plan";
import { newInode, SimulatedDisk } from "./simulated-disk.js";
import { inodeAt, NO_SYSTEMD, SimulatedSystemd } from "./simulated-systemd.js";
import { Storage } from "./storage.js";

const OK = { ok: true, value: undefined };
const CALLS = Object.getOwnPropertyNames(SimulatedDisk.prototype).filter(
  (name) => name !== "constructor" && name !== "close",
);
const CHANGING = /^(?:write|sync|make|link|rename|exchange|remove|set)/;

export const isWriting = (call, args) => CHANGING.test(call) || (call === "open" && args[2] === "create");

/** Thrown through the product by a hook, as a kill. */
export const KILLED = Symbol("killed");

/** A hook that kills the command just before its Nth rename. */
export function killAtRename(number) {
  let renames = 0;
  return (call) => {
    if (call === "rename" && ++renames === number) throw KILLED;
  };
}

const describe = (path, { type, mode, uid, gid, mtime, data, target, attributes, flags }) =>
  `${path} ${type} ${mode.toString(8)}${flags ? `+${flags}` : ""} ${uid}:${gid} ${mtime} ${JSON.stringify(attributes)} ${target ?? data ?? ""}`;

const serials = new Map();

/** A short stand-in for an inode's fields. It is cached on the inode, where every change clears it. */
function serialOf(inode) {
  if (inode.serial === undefined) {
    const text = describe("", inode);
    if (serials.size > 1e5) serials.clear();
    if (!serials.has(text)) serials.set(text, ` ${serialOf.next++}\n`);
    inode.serial = serials.get(text);
  }
  return inode.serial;
}
serialOf.next = 0;

export class Machine {
  /** `systemd` is null in an image, and after a power cut until the next boot. */
  constructor(storage, { quirks = {}, plans = {}, programs = {}, systemd = null, ids = 0, now = 1e12 } = {}) {
    this.storage = storage;
    this.quirks = quirks;
    this.plans = plans;
    this.programs = programs;
    this.systemd = systemd?.fork() ?? null;
    this.ids = ids;
    this.now = now;
  }

  /** `mounts` are directories that are file systems of their own. */
  static with(tree, { mounts = [], ...fields } = {}) {
    const machine = new Machine(new Storage([newInode("directory", 1, { mode: 0o755 })]), fields);
    for (const [at, path] of mounts.entries()) machine.plant({ [path]: { directory: true, mount: at + 2 } });
    return machine.plant(tree).settle();
  }

  fork(storage = this.storage.fork()) {
    return new Machine(storage, this);
  }

  settle() {
    this.storage.syncEverything();
    return this;
  }

  #locate(path, create) {
    const names = path.split("/").slice(1);
    const name = names.pop();
    let directory = 0;
    for (const step of names) {
      if (create && !this.storage.live[directory].names.has(step))
        this.#add(directory, step, "directory", { mode: 0o755 });
      directory = this.storage.live[directory].names.get(step);
    }
    return { directory, name, inode: this.storage.live[directory].names.get(name) };
  }

  #add(directory, name, type, fields) {
    const inode = this.storage.allocate(
      newInode(type, this.storage.live[directory].mount, {
        mtime: [1000, 5],
        uid: this.quirks.account?.uid ?? 0,
        ...fields,
      }),
    );
    this.storage.change({ kind: "name", inode, to: { directory, name } }, [directory]);
    return inode;
  }

  /** As another program would write them: nothing is synced. Values are as for the sample's `plant`. */
  plant(tree) {
    for (const [path, what] of Object.entries(tree)) {
      const { directory, name } = this.#locate(path, true);
      const {
        link,
        text,
        directory: isDirectory,
        ...fields
      } = typeof what === "string" ? { text: what } : (what ?? { directory: true });
      if (isDirectory) this.#add(directory, name, "directory", { mode: 0o755, ...fields });
      else if (link !== undefined) this.#add(directory, name, "link", { target: link, ...fields });
      else {
        const inode = this.#add(directory, name, "file", { mode: 0o644, ...fields });
        if (text !== "") this.storage.change({ kind: "data", inode, offset: 0, bytes: text }, [inode]);
      }
    }
    return this;
  }

  remove(path) {
    const { directory, name, inode } = this.#locate(path, false);
    this.storage.change({ kind: "name", inode, from: { directory, name } }, [directory]);
    return this;
  }

  move(path, newPath) {
    const [{ inode, ...from }, { inode: _, ...to }] = [this.#locate(path, false), this.#locate(newPath, false)];
    this.storage.change({ kind: "name", inode, from, to }, [from.directory, to.directory]);
    return this;
  }

  link(path, newPath) {
    const [{ inode }, { inode: _, ...to }] = [this.#locate(path, false), this.#locate(newPath, false)];
    this.storage.change({ kind: "name", inode, to }, [to.directory]);
    return this;
  }

  alter(path, fields) {
    const { inode } = this.#locate(path, false);
    this.storage.change({ kind: "fields", inode, fields }, [inode]);
    return this;
  }

  find(pattern) {
    return this.storage.walk().filter(([path]) => pattern.test(path));
  }

  /** A line for each path but the state directory, the directories made to hold it, and what a boot would empty. */
  picture() {
    return this.storage
      .walk()
      .filter(
        ([path]) =>
          !/^(?:\/var(?:\/lib(?:\/mothball(?:\/.*)?)?)?|.*\/\.local(?:\/state.*)?|\/run(?:\/.*)?)$/.test(path),
      )
      .map(([path, inode]) => describe(path.replace(/\.mothball-[0-9a-f]{16}/g, ".mothball-ID"), inode));
  }

  /** Equal for two machines exactly when their disks are. */
  key() {
    return this.storage
      .walk()
      .map(([path, inode]) => path + serialOf(inode))
      .join("");
  }

  afterPowerCut(storage) {
    const machine = this.fork(storage);
    machine.systemd = null;
    return machine;
  }

  /** A command is one of `programs`, a function of the machine that gives an exit status. `alive` is for one that outlives mothball. */
  #launcher() {
    const hold = ([name]) => ({
      id: { boot: "b007", pid: 2, started: 3 },
      finish: (go) => ({ status: go ? this.programs[name](this) : 125, signal: null }),
      endSteps: () => OK,
    });
    return {
      needsOf: (name) => (name in this.programs ? [] : null),
      witness: () => null,
      hold: (words) => ({ ok: true, value: hold(words) }),
      check: (line) => (this.programs[line](this) === 0 ? OK : { ok: false, error: "exited with status 1" }),
      isAlive: () => this.alive === true,
      endDaemons: () => OK,
      endSteps: () => OK,
    };
  }

  /** The `crontab` program, which syncs nothing. A hook sees its calls as `crontab` and `writeCrontab`. */
  #crontab(hook) {
    const path = `${this.quirks.account?.spool}/${this.quirks.account?.user}`;
    const read = () => inodeAt(this.storage, path)?.data;
    const write = (bytes) => {
      const data = bytes?.toString("latin1");
      if (data === undefined) this.remove(path);
      else if (read() === undefined) this.plant({ [path]: data });
      else this.alter(path, { data, mtime: [3000, data.length] });
      return OK;
    };
    return {
      read: () =>
        hook?.("crontab", []) ?? { ok: true, value: read() === undefined ? null : Buffer.from(read(), "latin1") },
      write: (bytes) => hook?.("writeCrontab", []) ?? write(bytes),
    };
  }

  /** A file's `heldBy` is the unit that has it open while it runs, or "another" for a process that always has. */
  #writers() {
    const holders = () => ["another", ...Object.keys(this.systemd?.running() ?? {})];
    return {
      openFiles: () =>
        this.storage.live.flatMap(({ heldBy, mount }, number) =>
          heldBy && holders().includes(heldBy)
            ? [{ pid: 100 + holders().indexOf(heldBy), id: `${mount}:${number}`, path: "", onlyWrites: false }]
            : [],
        ),
      unitOf: (pid) => (pid > 100 ? holders()[pid - 100] : null),
      inUnits: (names) => holders().flatMap((name, at) => (names.includes(name) ? [100 + at] : [])),
      pause: (pids) => {
        this.paused = pids.length > 0;
        return { [Symbol.dispose]: () => Object.assign(this, { paused: false }) };
      },
    };
  }

  /** Starts a systemd, and what is enabled. With `recovering`, the boot unit runs first. */
  boot(recovering = false) {
    this.systemd = new SimulatedSystemd({
      stage: "early-boot",
      id: this.quirks.account?.uid,
      home: this.quirks.account?.home,
    });
    this.manager.reload();
    if (recovering) this.must("recover");
    this.systemd.stage = "up";
    this.manager.replanBoot();
    return this;
  }

  /** What the watcher of a killed `run` does, if there is one. */
  watch() {
    for (const name of Object.keys(this.systemd.running()).filter((one) => one.startsWith("mothball-watch-"))) {
      this.must(`recover --watch ${/(\w+)\.service/.exec(name)[1]}`);
      this.manager.stop([name]);
    }
    return this;
  }

  /** For another program's calls. */
  get manager() {
    return this.systemd.on(this.storage).own;
  }

  /**
   * Runs a command line. `hook(call, args, disk)` sees each call first, and may answer in the disk's
   * place, or throw KILLED. So may `this.onManager(call, names)` for systemd. Gives the JSON report with `status` added, which is null after a kill.
   */
  run(line, hook = null, environment = {}) {
    const real = new SimulatedDisk(this.storage, this.quirks);
    const { account = null } = this.quirks;
    const disk = hook === null && account === null ? real : { uid: real.uid, close: (fd) => real.close(fd) };
    if (disk !== real)
      for (const call of CALLS) disk[call] = (...args) => hook?.(call, args, real) ?? real[call](...args);
    let slept = 0;
    const host = {
      now: () => this.now,
      randomId: () => String(++this.ids).padStart(16, "a"),
      elapsed: () => slept,
      sleep(milliseconds) {
        slept += milliseconds;
      },
      holdSignals() {},
      signalled: () => this.signalled === true,
      progress() {},
      lockHolder: () => null,
      writers: this.#writers(),
    };
    const world = {
      environment,
      sendToLog() {},
      account: () => ({ ok: true, value: account }),
      program: () => "mothball",
      absolute: (path) => ({ ok: true, value: path }),
      loadPlan: (file) => readPlan(Buffer.from(JSON.stringify({ schemaVersion: 1, ...this.plans[file] })), file),
      machine: () => ({ ok: true, value: { disk, host, launcher: this.#launcher(), crontab: this.#crontab(hook) } }),
      liveSystem: () => this.systemd?.on(this.storage, this.onManager, this.quirks.executable) ?? NO_SYSTEMD,
    };
    try {
      const finished = run(parseArguments(typeof line === "string" ? line.split(" ") : line), world);
      assert.equal(real.descriptors.size, 0, `${line} left descriptors open`);
      return { ...reportData(finished), status: exitCodeOf(finished) };
    } catch (thrown) {
      if (thrown === KILLED) return { status: null };
      throw thrown;
    }
  }

  killedAtRename(line, number) {
    assert.equal(this.run(line, killAtRename(number)).status, null, `${line} has no rename ${number}`);
    return this;
  }

  must(...lines) {
    for (const line of lines) {
      const { status, error } = this.run(line);
      assert.equal(status, 0, `${line}: ${error?.message}`);
    }
    return this;
  }
}
