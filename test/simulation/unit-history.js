/**
 * A random notifier on a booted machine, a random successor and installer, and a command that may be killed or meet a failure. The
 * rules are the table of exits in docs/systemd.md. They are judged by what runs and by the links, never by what mothball says of them.
 */
import assert from "node:assert/strict";
import { KILLED, killAtRename, Machine } from "./machine.js";
import { inodeAt } from "./simulated-systemd.js";

const [ETC, LOCAL, LIB] = ["/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system"];
const WANTS = `${ETC}/multi-user.target.wants`;
const INSTALL = "[Install]\nWantedBy=multi-user.target\n";
const [LOOP, DATA, READY] = ["/opt/old/loop", "/opt/old/data", "/srv/ready"];

const daemon = (whose, more = "") => `# ${whose}\n[Service]\nExecStart=/bin/sleep\n${more}`;
const timer = (setting) => ({
  "old.timer": `# old\n[Timer]\n${setting}\n${INSTALL}`,
  "old.service": daemon("old", "Type=oneshot\n"),
});
const service = (more) => ({ "old.service": daemon("old", more) + INSTALL });

/** The first unit of each is OLD. One that is `unruly` may rightly fail a retirement. */
export const NOTIFIERS = {
  daemon: { units: service("") },
  "a daemon that refuses a start by hand": { units: service("RefuseManualStart=yes\n") },
  "a daemon with a condition": { units: service(`ConditionPathExists=${READY}\n`) },
  "a daemon that refuses a stop": { units: service("RefuseManualStop=yes\n"), unruly: true },
  "a daemon that hangs in its stop": { units: service("ExecStop=/bin/sleep\n"), unruly: true },
  "a daemon that fails in its stop": { units: service("ExecStop=/bin/false\n"), unruly: true },
  "a daemon that others are bound to": {
    units: service(""),
    beside: { "rider.service": daemon("other", "BindsTo=old.service\n") },
  },
  "an upheld daemon": { units: service(""), beside: { "holder.service": daemon("other", "Upholds=old.service\n") } },
  "an upheld daemon that others are bound to": {
    units: service(""),
    beside: {
      "holder.service": daemon("other", "Upholds=old.service\n"),
      "rider.service": daemon("other", "BindsTo=old.service\n"),
    },
  },
  "a calendar timer": { units: timer("OnCalendar=daily") },
  "a timer that counts from the boot": { units: timer("OnBootSec=1\nOnUnitActiveSec=1h") },
  "a timer that counts from its job": { units: timer("OnUnitActiveSec=1h") },
  "a socket with a connection": {
    units: {
      "old.socket": `# old\n[Socket]\nListenStream=1\nAccept=yes\n${INSTALL}`,
      "old@.service": daemon("old", "StandardInput=socket\n"),
    },
  },
};

/** `runs` is the unit that runs if the successor does, and `enables` the one that is enabled. One that is `broken` cannot take over. */
export const SUCCESSORS = {
  plain: { files: { "new.service": daemon("new") + INSTALL } },
  "with Also=": { files: { "new.service": `${daemon("new") + INSTALL}Also=other.service\n` } },
  "that wants OLD": { files: { "new.service": daemon("new", "Wants=old.service\n") + INSTALL } },
  "an alias": {
    files: { "real.service": daemon("new") + INSTALL, "new.service": { link: "real.service" } },
    runs: "real.service",
    enables: "real.service",
  },
  "with only Also=": {
    files: { "new.service": `${daemon("new")}[Install]\nAlso=real.service\n`, "real.service": daemon("new") + INSTALL },
    enables: "real.service",
  },
  static: { files: { "new.service": daemon("new") }, broken: true },
  "that dies": { files: { "new.service": `# new\n[Service]\nExecStart=/bin/false\n${INSTALL}` }, broken: true },
  "that cannot start": { files: { "new.service": `# new\n[Service]\nExecStart=/absent\n${INSTALL}` }, broken: true },
  "whose condition is false": {
    files: { "new.service": daemon("new", "ConditionPathExists=/none\n") + INSTALL },
    broken: true,
  },
  missing: { files: {}, broken: true },
};

const inDirectory = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([name, what]) => [`${directory}/${name}`, what]));
const linksOf = (machine) =>
  machine
    .find(/\.wants\/[^./][^/]*$/)
    .map(([path]) => path)
    .sort();
const ofWhom = (machine, whose) =>
  Object.entries(machine.systemd.running())
    .filter(([, text]) => text.startsWith(`# ${whose}`))
    .map(([name]) => name)
    .sort();
const isNoConnection = (name) => !name.includes("@");

class Story {
  /** Whether the installer has done what keeps the old notifier from starting again. */
  spoilt = false;

  constructor(random) {
    this.random = random;
    const [notifier, successor] = [NOTIFIERS, SUCCESSORS].map((table) => random.pick(Object.keys(table)));
    this.told = [notifier, successor];
    const { units, beside = {}, unruly } = NOTIFIERS[notifier];
    const [old] = Object.keys(units);
    Object.assign(this, {
      old,
      unruly,
      successor: SUCCESSORS[successor],
      enabled: random.chance(0.7),
      directory: random.pick([ETC, LOCAL]),
    });
    this.targets = `${Object.keys(units).join(" ")} ${LOOP} ${DATA} --successor ${old}=new.service`;
    const machine = Machine.with(
      {
        ...inDirectory(this.directory, units),
        ...inDirectory(ETC, {
          ...beside,
          "other.service": daemon("other") + INSTALL,
          "b.service": daemon("b") + INSTALL,
        }),
        // As after a step of the clock, this link looks newer than anything.
        [`${WANTS}/other.service`]: { link: `${ETC}/other.service`, mtime: [2e9, 0] },
        [`${WANTS}/b.service`]: { link: `${ETC}/b.service` },
        ...(this.enabled && { [`${WANTS}/${old}`]: { link: `${this.directory}/${old}` } }),
        ...{ [LOOP]: "loop", [DATA]: "data", [READY]: "", [LIB]: null },
      },
      { programs: { install: () => this.install(), fail: () => this.install() + 1 } },
    ).boot();
    this.machine = machine;
    if (random.chance(0.8)) machine.manager.pullIn([old, ...Object.keys(beside)]);
    else machine.manager.stop([old]);
    this.active = old in machine.systemd.running();
    this.failed = machine.manager.show([old]).value[0].activeState === "failed";
    const { session } = machine.systemd.on(machine.storage);
    if (this.active && old.endsWith(".timer")) session.fire(old);
    if (this.active && old.endsWith(".socket")) session.connect(old);
    if (random.chance(0.5)) machine.systemd.processes = [{ pid: 7, started: 1, path: LOOP, command: "loop" }];
    this.before = {
      old: ofWhom(machine, "old").filter(isNoConnection),
      other: ofWhom(machine, "other"),
      links: linksOf(machine),
    };
  }

  install() {
    const { machine, random, successor } = this;
    const { files, runs = "new.service", enables = "new.service" } = successor;
    if (inodeAt(machine.storage, `${LIB}/installed`)) return 0;
    machine.plant({ ...inDirectory(LIB, files), [`${LIB}/installed`]: "" });
    if (String(files[enables]).includes("WantedBy") && random.chance(0.5))
      machine.plant({ [`${WANTS}/${enables}`]: { link: `${LIB}/${enables}` } });
    machine.manager.reload();
    if (random.chance(0.3)) machine.manager.start([runs]);
    if (random.chance(0.15))
      this.mend = this.#spoil(
        () => machine.remove(READY),
        () => machine.plant({ [READY]: "" }),
      );
    else if (this.directory === LOCAL && this.old !== "old.socket" && random.chance(0.5))
      this.mend = this.#spoil(
        () => machine.plant({ [`${ETC}/old.service`]: daemon("new") }),
        () => machine.remove(`${ETC}/old.service`),
      );
    return 0;
  }

  #spoil(spoil, mend) {
    spoil();
    this.spoilt = true;
    return mend;
  }

  #holds(rule, actual, expected) {
    assert.deepEqual(
      actual,
      expected,
      `rule ${rule}: ${JSON.stringify({ actual, expected })} after\n${this.told.join("\n")}`,
    );
  }

  /** With `faulty`, one call to systemd or to the disk may fail, or be the last. */
  run(line, faulty = false, hook = null, environment = {}) {
    const { machine, random } = this;
    const fault = this.isDeafAtFirst
      ? "failure"
      : faulty && random.chance(0.5)
        ? random.pick(["kill", "failure", "disk"])
        : null;
    let left = this.isDeafAtFirst ? 0 : random.below(fault === "disk" ? 400 : 16);
    this.isDeafAtFirst = false;
    machine.onManager = (call) => {
      if (fault === null || fault === "disk" || left-- !== 0) return undefined;
      if (fault === "kill") throw KILLED;
      return { ok: false, error: { is: "systemd-failed", manager: "system", request: [call], how: "failed" } };
    };
    const runs = machine.systemd.runs.length;
    const report = machine.run(
      line,
      hook ?? (() => (fault === "disk" && left-- === 0 ? { ok: false, error: "EIO" } : undefined)),
      environment,
    );
    machine.onManager = undefined;
    this.struck ||= (fault !== null && left < 0) || hook !== null;
    this.told.push(`${line} (${fault}): ${report.status} ${report.error?.message ?? ""}`);
    if (report.status === 0 || report.status === 1)
      this.#holds(
        "5, a repeated job is reported",
        machine.systemd.runs.length > runs &&
          !report.warnings.some(({ code }) => code === "job-repeated") &&
          !this.struck,
        false,
      );
    if (report.status === 3)
      this.#holds("4, exit 3 has its reason", Boolean(this.struck || this.spoilt || this.altered), true);
    return report;
  }

  expectRetired() {
    this.#holds("1, nothing retired runs", [ofWhom(this.machine, "old"), this.machine.systemd.processes], [[], []]);
  }

  expectNew() {
    const { machine, successor, enabled } = this;
    const { runs = "new.service", enables = "new.service" } = successor;
    this.expectRetired();
    machine.manager.show([runs]);
    machine.systemd.on(machine.storage).sleep(1000);
    const isOn = [runs in machine.systemd.running(), linksOf(machine).includes(`${WANTS}/${enables}`)];
    const shouldRun = this.active || (enabled && (this.byPackage === true || this.failed));
    this.#holds("2, the successor is as OLD was", isOn, [shouldRun, enabled]);
    this.#holds("2, no other link has gone", linksOf(machine).includes(`${WANTS}/other.service`), true);
  }

  expectOld() {
    const { machine, before, old } = this;
    const running = {
      old: ofWhom(machine, "old").filter(isNoConnection),
      other: ofWhom(machine, "other"),
      links: linksOf(machine),
    };
    this.#holds("3, what ran runs again", running, before);
    this.#holds("3, no replacement runs", ofWhom(machine, "new"), []);
    const [unit] = machine.manager.show([old]).value;
    this.#holds("3, a timer has a next time", unit.timer?.elapsed === true, false);
  }

  /** After any ending: mends what the installer spoilt, recovers, and judges by the state that status shows. */
  settle() {
    if (this.mend !== undefined) this.run("recover");
    this.mend?.();
    this.mend = undefined;
    const { machine } = this;
    this.#holds("4, recover gets out of it", this.run("recover").status, 0);
    const state = machine.run("status old").transactions.at(-1)?.state;
    if (state === "sealed") this.expectNew();
    else if (state !== "retired" && state !== "abandoned") this.expectOld();
    return state;
  }

  /** False if the story ends here. */
  retire() {
    const { status } = this.run(`retire-notifier old ${this.targets}`, true);
    if (status === 0) this.expectRetired();
    if (status === 1) this.expectOld();
    if (status === 1) this.#holds("4, a failure has its reason", Boolean(this.unruly || this.struck), true);
    return this.settle() === "retired";
  }

  restore(line) {
    if (this.run(line, true).status === 0) this.expectOld();
    if (this.settle() !== "restored") this.#holds("4, a repeat restores", this.run(line).status, 0);
    this.expectOld();
  }

  seal() {
    this.install();
    const { status } = this.run("seal old", true);
    if (status === 0) this.expectNew();
    else this.#holds("4, a failure has its reason", Boolean(this.successor.broken || this.struck || this.spoilt), true);
    return status === 0;
  }
}

const PLOTS = {
  run(story) {
    const { status } = story.run(
      `run old ${story.targets} -- ${story.random.pick(["install", "install", "fail"])}`,
      true,
    );
    if (status === 0) story.expectNew();
    if (status === 1) story.expectOld();
    story.settle();
  },

  "seal, restore"(story) {
    if (story.retire()) story.restore(story.seal() ? "restore old --sealed" : "restore old");
  },

  "a replacement under OLD's name, with a unit bound to it"(story) {
    if (story.old !== "old.service" || !story.retire()) return;
    const { machine, directory } = story;
    machine.plant({
      [`${directory}/old.service`]: daemon("new"),
      [`${LIB}/guest.service`]: daemon("guest", "BindsTo=old.service\n"),
    });
    machine.manager.reload();
    machine.manager.start(["guest.service"]);
    // The replacement is then still up when the files are back.
    story.isDeafAtFirst = story.random.chance(0.5);
    story.restore("restore old --replace");
  },

  "a retirement in an image, and a restore once it has booted"(story) {
    if (story.old !== "old.service" || story.unruly) return;
    const { machine, directory } = story;
    machine.systemd = null;
    machine.must(`retire-notifier old ${story.targets}`).plant({ [`${directory}/old.service`]: daemon("new") });
    machine.boot().manager.start(["old.service"]);
    assert.equal(story.run("restore old --replace").status, 0);
    assert.deepEqual(
      [ofWhom(machine, "new"), ofWhom(machine, "old")],
      [[], ["old.service"]],
      "rule 3, what runs is from the restored file",
    );
  },

  "seal, abandon, restore"(story) {
    if (!story.retire() || !story.seal()) return;
    const [{ id }] = story.machine.run("status old").transactions.slice(-1);
    story.machine.must(`recover --abandon ${id}`);
    story.restore(`restore uid:${id} --sealed`);
  },

  package(story) {
    const script = (name, action) =>
      story.run(`maintscript old ${story.targets} -- ${action}`, false, null, { DPKG_MAINTSCRIPT_NAME: name }).status;
    story.byPackage = true;
    if (script("preinst", "install") !== 0) return story.expectOld();
    story.install();
    assert.equal(script("postinst", "configure"), 0);
    if (!story.spoilt) story.settle();
  },

  "a killed restore, then another name's rollback"(story) {
    if (!story.retire()) return;
    story.run("restore old", false, killAtRename(2));
    const failing = (call, args) =>
      call === "rename" && args[1] === "b.service" && args[3] === "b.service" && failing.left-- > 0
        ? { ok: false, error: "EIO" }
        : undefined;
    failing.left = 1;
    story.run("retire-notifier b b.service", false, (call, args) =>
      ofWhom(story.machine, "b").length === 0 ? failing(call, args) : undefined,
    );
    assert.deepEqual(ofWhom(story.machine, "b"), ["b.service"], "rule 3, a rollback starts its own units");
    story.expectOld();
  },

  "a partial restore, a discard, and the advice"(story) {
    if (!story.retire() || !story.seal() || story.spoilt) return;
    const { machine } = story;
    machine.alter(machine.find(/\.mothball-\w+\/data$/)[0][0], { data: "altered" });
    story.altered = true;
    story.run("restore old --sealed --partial");
    story.run("discard old --force");
    const advice = machine.run("status").warnings.find(({ next }) => next?.includes("mothball restore"));
    story.run(advice.next.replace(/.*mothball /, ""));
    story.expectOld();
    assert.equal(machine.run("verify --strict").status, 0, "rule 6, what was restored is not back in place");
  },
};

/** Gives the number of commands that were judged. */
export function playUnits(random) {
  const story = new Story(random);
  PLOTS[random.pick(Object.keys(PLOTS))](story);
  return story.told.length - 2;
}
