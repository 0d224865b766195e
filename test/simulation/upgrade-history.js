/**
 * A product, the system's or a user's, through random upgrades: its neighbours and drop-ins, an administrator who switches it on and
 * off, installers that stop or restart it, broken releases, checks, and a kill or a failure. The rules are the table of exits in
 * docs/run.md, judged by what runs. After exit 3, the command that is advised has to end the trouble.
 */
import assert from "node:assert/strict";
import { KILLED, Machine } from "./machine.js";
import { inodeAt } from "./simulated-systemd.js";

const PLACES = {
  system: { units: "/etc/systemd/system", target: "multi-user.target", old: "acme.service" },
  user: {
    units: "/home/ann/.config/systemd/user",
    target: "default.target",
    old: "~ann/.config/systemd/user/acme.service",
  },
};
const ACME = "acme.service";
const SCHEMA = "/srv/schema";
const MAX_ADVICE = 4;

const other = (settings) => `# other\n[Service]\nExecStart=/bin/sleep\n${settings}\n`;

/** They stop whenever the product does. */
const NEIGHBOURS = {
  "needs.service": other(`[Unit]\nRequires=${ACME}`),
  "part.service": other(`[Unit]\nPartOf=${ACME}`),
  "bound.service": other(`[Unit]\nBindsTo=${ACME}`),
  "far.service": other("[Unit]\nBindsTo=needs.service"),
};

/** What a release's unit has besides its number. One that is `broken` cannot take over. */
const RELEASES = {
  good: {},
  "that changes nothing": { isSame: true },
  slow: { settings: "TimeoutStartSec=300\nX-StartsIn=200000" },
  "that fails in its stop": { settings: "ExecStop=/bin/false" },
  "that dies": { settings: "ExecStart=/bin/false\nX-DiesAfter=2000", broken: true },
  "that cannot start": { settings: "ExecStart=/absent", broken: true },
  "that dies, and displaces another": {
    settings: "ExecStart=/bin/false\n[Unit]\nConflicts=apart.service",
    broken: true,
  },
};

/** What an installer does once its files are in place. */
const STEPS = {
  nothing() {},
  "a stop": ({ session }) => session.spreadStop(ACME),
  "a stop and a start"({ session, own: system }) {
    session.spreadStop(ACME);
    system.start([ACME]);
  },
  "a start of what is bound to it": ({ own }) => own.start(["bound.service"]),
  "a helper"({ own: system }, story) {
    if (story.place !== PLACES.system || !story.line.includes("--guard")) return;
    story.write("helper.service", other("ExecStart=/opt/acme/daemon"));
    system.reload();
    system.start(["helper.service"]);
  },
};

class Story {
  version = 0;
  told = [];

  constructor(random) {
    this.random = random;
    this.place = PLACES[random.pick(["system", "system", "user"])];
    const guard = random.pick(["", " --guard /opt/acme", " --guard /opt/acme/daemon"]);
    this.line = `run acme --successor ${this.place.old}=${ACME}${guard}`;
    const tree = {
      "/etc/passwd": "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n",
      "/home/ann": { directory: true, uid: 1000 },
      [PLACES.user.units]: { directory: true, uid: 1000 },
      ...{ [`${PLACES.system.units}/apart.service`]: other(""), "/opt/acme/daemon": "0", [SCHEMA]: "" },
    };
    this.machine = Machine.with(tree, {
      programs: { install: () => this.install(), true: () => 0, false: () => 1 },
    }).boot();
    const user = this.machine.systemd.logIn(this.machine.storage, 1000, "/home/ann");
    this.systemd = this.place === PLACES.user ? user : this.machine.systemd;
    this.machine.manager.start(["apart.service"]);
  }

  get live() {
    return this.systemd.on(this.machine.storage);
  }

  get installed() {
    const unit = inodeAt(this.machine.storage, `${this.place.units}/${ACME}`);
    return Number(/^# version (\d+)/.exec(unit?.data)?.[1] ?? 0);
  }

  get link() {
    return `${this.place.units}/${this.place.target}.wants/${ACME}`;
  }

  write(name, what) {
    const path = name.startsWith("/") ? name : `${this.place.units}/${name}`;
    if (inodeAt(this.machine.storage, path)) this.machine.remove(path);
    this.machine.plant({ [path]: what });
  }

  install() {
    const { release, step, status, spoils } = this.next;
    if (RELEASES[release].isSame) return status;
    const version = this.installed + 1;
    const settings = `ExecStart=/bin/sleep\nConditionPathExists=${SCHEMA}\n${RELEASES[release].settings ?? ""}`;
    this.write(ACME, `# version ${version}\n[Service]\n${settings}\n[Install]\nWantedBy=${this.place.target}\n`);
    if (this.line.includes("--guard")) this.write("/opt/acme/daemon", String(version));
    this.live.own.reload();
    STEPS[step](this.live, this);
    if (spoils) this.machine.remove(SCHEMA);
    return status;
  }

  /** What an administrator does between two upgrades. */
  administer() {
    const { random, machine } = this;
    const { own: system, session } = this.live;
    const deed = random.pick(["nothing", "neighbours", "neighbours", "drop-in", "stop", "disable", "start"]);
    this.told.push(`the administrator: ${deed}`);
    if (deed === "drop-in") this.write(`${ACME}.d/mine.conf`, "[Service]\nNice=5\n");
    if (deed === "stop" || deed === "disable") session.spreadStop(ACME);
    if (deed === "disable" && inodeAt(machine.storage, this.link)) machine.remove(this.link);
    const names = Object.keys(NEIGHBOURS);
    for (const name of deed === "neighbours" ? names : []) this.write(name, NEIGHBOURS[name]);
    system.reload();
    if (deed === "neighbours" || deed === "start") system.start([ACME, ...(deed === "start" ? [] : names)]);
  }

  picture() {
    this.machine.systemd.on(this.machine.storage).sleep(10_000);
    this.live.own.show([ACME]);
    const { [ACME]: own, ...others } = { ...this.machine.systemd.running(), ...this.systemd.running() };
    return {
      runs: own === undefined ? null : Number(/^# version (\d+)/.exec(own)[1]),
      installed: this.installed,
      enabled: Boolean(inodeAt(this.machine.storage, this.link)),
      dropIn: Boolean(inodeAt(this.machine.storage, `${this.place.units}/${ACME}.d/mine.conf`)),
      others: Object.keys(others)
        .filter((name) => !name.startsWith("mothball-"))
        .sort(),
    };
  }

  holds(rule, actual, expected) {
    assert.deepEqual(
      actual,
      expected,
      `rule ${rule}: ${JSON.stringify({ actual, expected })} after\n${this.told.join("\n")}`,
    );
  }

  /** One call to systemd or to the disk may fail, or be the last. */
  run(line, fault = null) {
    const { machine, random } = this;
    let left = random.below(fault === "disk" ? 1500 : 30);
    machine.onManager = (call) => {
      if (fault === null || fault === "disk" || left-- !== 0) return undefined;
      if (fault === "kill") throw KILLED;
      return { ok: false, error: { is: "systemd-failed", manager: "system", request: [call], how: "failed" } };
    };
    const report = machine.run(line, () =>
      fault === "disk" && left-- === 0 ? { ok: false, error: "EIO" } : undefined,
    );
    machine.onManager = undefined;
    this.told.push(
      `${line} (${fault}): ${report.status} ${report.error?.message ?? ""} ${report.warnings?.map(({ code }) => code)}`,
    );
    return { ...report, struck: fault !== null && left < 0 };
  }

  /** Does what each report says, until `status` has nothing to say. No message may come twice. */
  followAdvice(first) {
    const seen = [];
    for (let report = first; report.status !== 0; ) {
      const command = /(?:^|run: )mothball (.*)$/.exec(report.error.next)?.[1];
      const said = `${report.error.message} ${command}`;
      this.holds(
        "4, advice ends the trouble",
        [command !== undefined, seen.includes(said), seen.length < MAX_ADVICE],
        [true, false, true],
      );
      seen.push(said);
      report = this.run(command);
      if (report.status === 0) report = this.run("status acme");
    }
  }

  /** False if the story cannot be judged any further. */
  upgrade() {
    const { random } = this;
    const isFirst = this.version === 0;
    const before = this.picture();
    const hadCrashed = before.enabled && this.live.own.show([ACME]).value[0].activeState === "failed";
    const releases = isFirst ? ["good"] : ["good", "good", ...Object.keys(RELEASES)];
    const next = {
      release: random.pick(releases),
      step: random.pick(Object.keys(STEPS)),
      status: Number(random.chance(0.2)),
      spoils: !isFirst && random.chance(0.05),
    };
    const check = random.pick(["", "", " --check true", " --check false --check-timeout 2"]);
    const fault = random.chance(0.3) ? random.pick(["kill", "failure", "disk"]) : null;
    this.next = next;
    this.told.push(JSON.stringify(next));
    const seals = () =>
      Math.max(
        0,
        ...this.machine.find(/\/seals\/.*\.acme$/).map(([path]) => Number(/(\d+)\.\d+\.acme$/.exec(path)[1])),
      );
    const sealsBefore = seals();
    const report = this.run(`${this.line}${check} -- install`, fault);
    const isSpoilt = !inodeAt(this.machine.storage, SCHEMA);
    if (report.status === 3) this.holds("4, exit 3 has its reason", report.struck || isSpoilt, true);
    if (report.status === 3) this.followAdvice(report);
    if (report.status === null) this.followAdvice(this.run("status acme"));
    const version = this.run("status acme").inService.find(({ name }) => name === "acme")?.version ?? 0;
    // An upgrade that changes nothing makes no version.
    const isSealed = version > this.version || seals() > sealsBefore;
    if (report.status !== 3 && report.status !== null)
      this.holds("1, status agrees with run", isSealed, report.status === 0);
    const runs = isFirst || before.runs !== null || hadCrashed;
    const isTried = runs || (before.enabled && check !== "");
    const isBad =
      next.status !== 0 || (isTried && (RELEASES[next.release].broken || check.includes("false") || isSpoilt));
    if (!report.struck) this.holds("2, only a bad release fails", isSealed, !isBad);
    if (isSpoilt && !isSealed && report.status !== 1) return false;
    const now = this.picture();
    const installed = before.installed + Number(!RELEASES[next.release].isSame);
    const helps = ({ others, ...rest }) => ({
      ...rest,
      others: others.filter(
        (name) =>
          ![
            "helper.service",
            "apart.service",
            ...(before.others.includes("bound.service") ? [] : ["bound.service"]),
          ].includes(name),
      ),
    });
    if (isSealed)
      this.holds(
        "2, the new version is as the old one was",
        helps(now),
        helps({ ...before, installed, runs: runs ? installed : null, enabled: isFirst || before.enabled }),
      );
    else
      this.holds("3, all is as before", now, {
        ...before,
        runs: hadCrashed && now.runs !== null ? before.installed : before.runs,
      });
    this.version = version;
    return !isSpoilt && !(isSealed && RELEASES[next.release].broken);
  }
}

/** Gives the number of upgrades that were judged. */
export function playUpgrades(random) {
  const story = new Story(random);
  let upgrades = 1;
  for (; story.upgrade() && upgrades < 4; upgrades++) if (story.version > 0) story.administer();
  return upgrades;
}
