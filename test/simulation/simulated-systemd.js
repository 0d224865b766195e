/**
 * A manager, the system's or a user's, that reads its units from the simulated disk. test/system/manager-contract.test.js holds it to the real ones.
 *
 * A unit behaves as its file says. `/bin/false` dies just after its start, `/absent` cannot be executed, and an `ExecStop=` that sleeps
 * runs into the timeout. Four keys are its own: `X-Immortal=` for a process that is stuck in the kernel, `X-Endless=` for a job that is
 * still at work, and `X-DiesAfter=` and `X-StartsIn=`, both in milliseconds. A generated unit is a file in its directory, which goes at
 * the first reload after its `SourcePath=` has. A process with a `unit` is that unit's main one.
 */
import { RELATIONS } from "#recovery/unit-snapshot";

const ADMIN = "/etc/systemd/system";
export const GENERATED = "/run/systemd/generator.late";

/** Where a manager's units are enabled, and where it looks for them. */
function directoriesOf({ home }) {
  const admin = home === null ? ADMIN : `${home}/.config/systemd/user`;
  const shared =
    home === null
      ? ["/usr/local/lib/systemd/system", "/usr/lib/systemd/system", GENERATED]
      : ["/etc/systemd/user", "/usr/lib/systemd/user"];
  return { admin, searched: [`${admin}.control`, admin, ...shared] };
}

/** A later line wins, but those of a relation add up. */
function keysOf(text) {
  const keys = {};
  for (const [, key, value] of text.matchAll(/^([\w-]+)=(.*)$/gm))
    keys[key] = (key in REVERSED || key === "Conflicts") && key in keys ? `${keys[key]} ${value}` : value;
  return keys;
}

/** In the order of their names. Of two with one name, that in the earlier directory counts. */
function dropInsOf(storage, searched, name) {
  const found = new Map();
  for (const directory of searched.toReversed())
    for (const [file, inode] of inodeAt(storage, `${directory}/${name}.d`)?.names ?? [])
      if (/^[^.].*\.conf$/.test(file)) found.set(file, storage.live[inode].data ?? "");
  return [...found.keys()].sort().map((file) => found.get(file));
}

const REVERSED = {
  BindsTo: "BoundBy",
  Requires: "RequiredBy",
  Wants: "WantedBy",
  Upholds: "UpheldBy",
  PartOf: "ConsistsOf",
};
const IDLE = { state: "inactive", result: "success", invocation: "" };
const OK = { ok: true, value: undefined };

const lastPart = (path) => path.slice(path.lastIndexOf("/") + 1);
const isUp = ({ state }) => state !== "inactive" && state !== "failed";

export function inodeAt({ live }, path) {
  return live[
    path
      .split("/")
      .slice(1)
      .reduce((inode, name) => live[inode]?.names?.get(name), 0)
  ];
}

function definitionOf(storage, searched, given) {
  const places = [given, given.replace(/@.+(\.\w+)$/, "@$1")].flatMap((name) =>
    searched.map((directory) => `${directory}/${name}`),
  );
  const path = places.find((place) => inodeAt(storage, place));
  const inode = path && inodeAt(storage, path);
  const none = { name: given, path: "", text: "", keys: {} };
  if (inode?.target === "/dev/null" || (inode?.type === "file" && inode.data === ""))
    return { ...none, path, load: "masked" };
  if (inode?.target && lastPart(inode.target) !== given) return definitionOf(storage, searched, lastPart(inode.target));
  const text = inode?.target ? inodeAt(storage, inode.target)?.data : inode?.data;
  const source = /^SourcePath=(.*)/m.exec(text ?? "")?.[1];
  if (text === undefined || (source !== undefined && !inodeAt(storage, source))) return { ...none, load: "not-found" };
  return { name: given, path, text, keys: keysOf(text + dropInsOf(storage, searched, given).join("")), load: "loaded" };
}

const listed = ({ keys }, key) => keys[key]?.split(" ") ?? [];

function triggersOf({ name, keys }) {
  const triggers =
    Object.keys(keys).some((key) => /^(?:On\w+Sec|OnCalendar|ListenStream)$/.test(key)) && keys.Accept !== "yes";
  return triggers ? [keys.Unit ?? name.replace(/\.\w+$/, ".service")] : [];
}

export class SimulatedSystemd {
  /** `units` are those that are loaded, and each is replaced rather than changed. `runs` names each job that has run. The system's has the `users` managers. */
  constructor({
    units = [],
    wanted = [],
    processes = [],
    runs = [],
    clock = 0,
    serial = 0,
    stage = "up",
    id = "system",
    home = null,
    users = [],
  } = {}) {
    Object.assign(this, { units: new Map(units), wanted, processes, runs, clock, serial, stage, id, home });
    this.users = users.map((user) => user.fork());
  }

  fork() {
    return new SimulatedSystemd(this);
  }

  /** Starts a user's manager, and what is enabled in it. */
  logIn(storage, id, home) {
    const user = new SimulatedSystemd({ id, home, clock: this.clock });
    const { own: system } = user.on(storage);
    system.reload();
    system.replanBoot();
    this.users.push(user);
    return user;
  }

  /** What runs, each with the text of the file that it was started from. */
  running() {
    return Object.fromEntries(
      [...this.units].filter(([, unit]) => isUp(unit)).map(([name, { ranFrom }]) => [name, ranFrom]),
    );
  }

  key() {
    return [...this.units].map(([name, { state, definition }]) => `${name} ${state} ${definition.load}`).join();
  }

  /** `hook(call, names)` sees each call first, and may answer in its place, or throw. */
  on(storage, hook = null, executable = null) {
    const session = new Session(this, storage);
    const users = this.users.map((user) => user.on(storage, hook));
    const system = { id: this.id, patienceMs: Number.POSITIVE_INFINITY };
    for (const call of "version stage show listActive reload stop resetFailed start pullIn launch replanBoot".split(
      " ",
    ))
      system[call] = (...args) =>
        call === "show" && args[0].length === 0
          ? { ok: true, value: [] }
          : (hook?.(call, args[0]) ?? session.call(call, args));
    const find = ({ parked }) => ({
      found: this.processes
        .filter(({ path }) => parked.some((one) => one.path === path))
        .map((one) => ({ ...one, certain: true, isCaller: false })),
      unsearched: 0,
    });
    const end = (sought) => {
      const ended = find(sought).found.filter(({ immortal }) => !immortal);
      this.processes = this.processes.filter(({ pid }) => !ended.some((one) => one.pid === pid));
      for (const { unit } of ended) if (unit) session.spreadStop(unit);
      return { ...find(sought), ended };
    };
    return {
      session,
      own: system,
      whyNoSystemd: () => null,
      whyForbidden: () => null,
      userManagers: () => ({ ok: true, value: users.map((user) => user.own) }),
      processes: {
        find,
        end,
        replacing: () => end({ parked: [] }),
        isAlive: ({ pid }) => this.processes.some((one) => one.pid === pid),
        isInGroup: (pid, group) => this.processes.some((one) => one.pid === pid && group.endsWith(`/${one.unit}`)),
      },
      self: { argv: ["mothball"], executable },
      lifeline: () => ({
        ok: true,
        value: { path: "/pipe", release: () => system.stop(session.launched.splice(0, 1)) },
      }),
      mayExecute: () => true,
      leaveUnit: () => false,
      timeOf: (sinceBoot) => sinceBoot / 1000,
      sleep(milliseconds) {
        for (const one of [session, ...users.map((user) => user.session)]) one.pass(milliseconds);
      },
      elapsed: () => this.clock,
    };
  }
}

export const NO_SYSTEMD = {
  whyNoSystemd: () => "systemd is not running in this root",
  own: { id: "system" },
  processes: null,
};

/** A manager together with the disk that it reads. */
class Session {
  constructor(systemd, storage) {
    Object.assign(this, { systemd, storage, units: systemd.units, launched: [] }, directoriesOf(systemd));
  }

  call(name, args) {
    this.pass(5);
    const answer = this[name](...args);
    this.#settle();
    return answer;
  }

  #load(given) {
    if (this.units.has(given)) return this.units.get(given);
    const definition = definitionOf(this.storage, this.searched, given);
    if (!this.units.has(definition.name)) this.units.set(definition.name, { ...IDLE, definition });
    for (const other of this.#referredBy(this.units.get(definition.name)))
      if (!this.units.has(other)) this.#load(other);
    return this.units.get(definition.name);
  }

  #referredBy({ definition, socket }) {
    return [
      ...[...Object.keys(REVERSED), "Conflicts"].flatMap((key) => listed(definition, key)),
      ...triggersOf(definition),
      ...(socket ? [socket] : []),
    ];
  }

  #set(name, fields) {
    const unit = this.#load(name);
    this.units.set(unit.definition.name, { ...unit, ...fields });
  }

  #having(test) {
    return [...this.units].filter(([, unit]) => test(unit)).map(([name]) => name);
  }

  pass(milliseconds) {
    this.systemd.clock += milliseconds;
    for (const name of this.#having((unit) => unit.state === "active" && unit.diesAt <= this.systemd.clock))
      this.#set(name, {
        state: this.#load(name).definition.keys.Restart === "always" ? "activating" : "failed",
        result: "exit-code",
      });
  }

  /** What systemd does by itself: it stops what is bound, starts what is upheld, and forgets what nothing refers to. */
  #settle() {
    for (let before = ""; before !== this.systemd.key(); ) {
      before = this.systemd.key();
      for (const name of this.#having(
        (unit) => isUp(unit) && listed(unit.definition, "BindsTo").some((one) => !isUp(this.#load(one))),
      ))
        this.spreadStop(name);
      for (const name of this.#having(isUp).flatMap((one) => listed(this.#load(one).definition, "Upholds")))
        if (this.#load(name).state === "inactive") this.#activate(name);
    }
    const kept = new Set([...this.#having(({ state }) => state !== "inactive"), ...this.systemd.wanted]);
    for (const name of kept) for (const other of this.#referredBy(this.#load(name))) kept.add(other);
    for (const name of this.units.keys()) if (!kept.has(name)) this.units.delete(name);
  }

  /** An ordinary stop, as an installer's. */
  spreadStop(name) {
    this.#deactivate(name);
    const needs = ({ definition }) =>
      ["Requires", "PartOf", "BindsTo"].some((key) => listed(definition, key).includes(name));
    for (const other of this.#having((unit) => isUp(unit) && unit.state !== "deactivating" && needs(unit)))
      this.spreadStop(other);
  }

  #deactivate(name) {
    const unit = this.#load(name);
    const { ExecStop = "", TimeoutStopSec = 90, "X-Immortal": immortal } = unit.definition.keys;
    if (!isUp(unit)) return;
    const hangs = ExecStop.includes("sleep");
    if (hangs) this.systemd.clock += 1000 * TimeoutStopSec;
    const failure = hangs ? "timeout" : ExecStop === "/bin/false" ? "exit-code" : null;
    this.#set(
      name,
      immortal
        ? { state: "deactivating" }
        : { state: failure ? "failed" : "inactive", result: failure ?? "success", stopFailed: failure !== null },
    );
  }

  /** False if the start fails. */
  #activate(given) {
    const unit = this.#load(given);
    const { name, keys, load, text } = unit.definition;
    if (unit.state === "deactivating" || (load !== "loaded" && !isUp(unit))) return false;
    if (unit.state === "active") return true;
    const needed = ["Requires", "BindsTo"].flatMap((key) => listed(unit.definition, key));
    if (needed.some((other) => this.#load(other).definition.load !== "loaded")) return false;
    const conflicts = (other) =>
      listed(other.definition, "Conflicts").includes(name) ||
      listed(unit.definition, "Conflicts").includes(other.definition.name);
    for (const other of this.#having((one) => isUp(one) && conflicts(one))) this.spreadStop(other);
    const conditionFailed = keys.ConditionPathExists !== undefined && !inodeAt(this.storage, keys.ConditionPathExists);
    this.#set(name, { conditionFailed });
    if (conditionFailed) return true;
    const jobs = triggersOf(unit.definition).map((job) => this.#load(job));
    if (jobs.some((job) => job.definition.load !== "loaded" || (name.endsWith(".socket") && isUp(job)))) return false;
    const fails = keys.ExecStart === "/absent" || (keys.StandardInput === "socket" && !unit.socket);
    const { clock } = this.systemd;
    this.#set(name, {
      ...{
        state: fails ? "failed" : keys["X-Endless"] ? "activating" : keys.Type === "oneshot" ? "inactive" : "active",
        result: fails ? "exit-code" : "success",
      },
      ...{ invocation: `run${++this.systemd.serial}`, ranFrom: text, hasRun: true, hasFired: false, stopFailed: false },
      startedAt: clock,
      diesAt: keys.ExecStart === "/bin/false" ? clock + Number(keys["X-DiesAfter"] ?? 20) : undefined,
    });
    if (keys.Type === "oneshot") this.systemd.runs = [...this.systemd.runs, name];
    for (const other of ["Wants", "Requires", "BindsTo"].flatMap((key) => listed(unit.definition, key)))
      this.#activate(other);
    if (keys.OnBootSec !== undefined) this.fire(name);
    return !fails;
  }

  fire(timer) {
    this.#set(timer, { hasFired: true });
    for (const job of triggersOf(this.#load(timer).definition)) this.#activate(job);
  }

  /** A client connects to a socket with `Accept=yes`. */
  connect(socket) {
    const name = socket.replace(".socket", "@1.service");
    this.#set(name, { socket });
    this.#activate(name);
  }

  #each(verb, names, act) {
    const refused = names.filter((name) => !act(name));
    return refused.length === 0
      ? OK
      : {
          ok: false,
          error: { is: "systemd-failed", manager: this.systemd.id, request: [verb, ...refused], how: "failed" },
        };
  }

  #describe({ definition, state, result, invocation, socket, ...unit }) {
    const { name, keys, load, path } = definition;
    const related = Object.fromEntries(RELATIONS.map((relation) => [relation, []]));
    for (const [key, relation] of Object.entries(REVERSED))
      related[relation] = this.#having((other) => listed(other.definition, key).includes(name));
    related.Triggers = triggersOf(definition);
    related.TriggeredBy = [
      ...this.#having((other) => triggersOf(other.definition).includes(name)),
      ...(socket ? [socket] : []),
    ];
    const [fromBoot, fromJob] = [keys.OnBootSec !== undefined, keys.OnUnitActiveSec !== undefined];
    const hasNext =
      keys.OnCalendar !== undefined || (fromJob && related.Triggers.some((job) => this.#load(job).hasRun));
    const isEnabled = this.systemd.wanted.includes(name);
    return {
      ...{
        name,
        fragment: path,
        source: keys.SourcePath ?? "",
        loadState: load,
        activeState: state,
        result,
        invocation,
        related,
      },
      ...{
        fileState: keys.SourcePath ? "generated" : isEnabled ? "enabled" : "disabled",
        controlGroup: name.endsWith(".service") && isUp({ state }) ? `/simulated.slice/${name}` : "",
        isCaller: false,
        hasJob: state === "deactivating",
      },
      startedAt: unit.startedAt ?? 0,
      isOneshot: keys.Type === "oneshot",
      starts: keys.RefuseManualStart === "yes" ? "by-others" : load === "loaded" ? "by-hand" : "never",
      refusesStop: keys.RefuseManualStop === "yes",
      startTimeoutMs: name.endsWith(".service") ? 1000 * (keys.TimeoutStartSec ?? 90) : 0,
      stopTimeoutMs: name.endsWith(".service") ? 1000 * (keys.TimeoutStopSec ?? 90) : 0,
      failedStopCommand: unit.stopFailed ? "ExecStop" : undefined,
      conditionFailed: unit.conditionFailed === true,
      accepts: keys.Accept === "yes",
      timer: name.endsWith(".timer")
        ? { fromBoot, fromJob, hasFired: unit.hasFired === true, elapsed: state === "active" && !hasNext }
        : null,
    };
  }

  version() {
    return { ok: true, value: "simulated" };
  }

  stage() {
    return { ok: true, value: this.systemd.stage };
  }

  show(patterns) {
    const instancesOf = (template) => [...this.units.keys()].filter((name) => name.replace(/@.+\./, "@.") === template);
    const shown = new Map();
    for (const given of patterns.flatMap((name) => (name.includes("@.") ? instancesOf(name) : [name]))) {
      const unit = this.#describe(this.#load(given));
      shown.set(unit.name, {
        ...unit,
        names: [...new Set([unit.name, given, ...(shown.get(unit.name)?.names ?? [])])],
      });
      this.#settle();
    }
    return { ok: true, value: [...shown.values()] };
  }

  listActive() {
    const active = this.#having(({ state }) => state === "active");
    return { ok: true, value: { manager: this.systemd.id, clock: this.systemd.clock, active } };
  }

  launch(name) {
    this.launched.push(name);
    this.#set(name, { state: "active", ranFrom: "" });
    return OK;
  }

  reload() {
    const wants = [...(inodeAt(this.storage, this.admin)?.names.keys() ?? [])].filter((name) =>
      name.endsWith(".target.wants"),
    );
    this.systemd.wanted = wants
      .flatMap((name) => [...(inodeAt(this.storage, `${this.admin}/${name}`).names?.keys() ?? [])])
      .filter((name) => !name.startsWith("."));
    for (const name of [...this.units.keys()]) {
      const definition = definitionOf(this.storage, this.searched, name);
      if (definition.name === name) this.#set(name, { definition });
      else this.units.delete(name);
    }
    for (const name of this.#having(
      (unit) => isUp(unit) && unit.definition.name.endsWith(".timer") && unit.definition.load !== "loaded",
    ))
      this.#set(name, { state: "failed", result: "resources" });
    return OK;
  }

  stop(names) {
    return this.#each("stop", names, (name) => {
      const unit = this.#load(name);
      if (unit.definition.keys.RefuseManualStop === "yes" || (unit.definition.load === "not-found" && !isUp(unit)))
        return false;
      this.#deactivate(name);
      return this.#load(name).state !== "deactivating";
    });
  }

  resetFailed(names) {
    for (const name of names.filter((one) => this.#load(one).state === "failed"))
      this.#set(name, { state: "inactive", result: "success" });
    return OK;
  }

  start(names, _wait, deadlineMs = Number.POSITIVE_INFINITY) {
    return this.#each("start", names, (name) => {
      const { RefuseManualStart, "X-StartsIn": takesMs = 0 } = this.#load(name).definition.keys;
      this.pass(Math.min(takesMs, deadlineMs));
      return RefuseManualStart !== "yes" && takesMs <= deadlineMs && this.#activate(name);
    });
  }

  pullIn(names) {
    for (const name of names) this.#activate(name);
    return OK;
  }

  replanBoot() {
    return this.pullIn(this.systemd.wanted);
  }
}
