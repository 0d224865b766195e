/**
 * A notifier that systemd knows in a less direct way: generated from an init script, hosted by a unit that stays, kept for its edits,
 * in the middle of its job, or started again by somebody else. The rules are those of unit-history.js.
 */
import assert from "node:assert/strict";
import { Machine } from "./machine.js";
import { GENERATED, inodeAt } from "./simulated-systemd.js";

const [ETC, LOCAL] = ["/etc/systemd/system", "/usr/local/lib/systemd/system"];
const INSTALL = "[Install]\nWantedBy=multi-user.target\n";
const service = (whose, more = "") => `# ${whose}\n[Service]\nExecStart=/bin/sleep\n${more}`;
const RIDER = { [`${ETC}/rider.service`]: service("rider", "BindsTo=old.service\n") };
const NEW = { [`${ETC}/new.service`]: service("new") + INSTALL };

/** `running` is started. The installer writes `files`, takes its `step`, and fails in two of five stories. */
function stage(random, tree, running, files, step = () => {}) {
  const status = Number(random.chance(0.4));
  const install = (machine) => {
    for (const [path, what] of Object.entries(files))
      (inodeAt(machine.storage, path) ? machine.remove(path) : machine).plant({ [path]: what });
    step(machine);
    return status;
  };
  const machine = Machine.with({ [`${ETC}/multi-user.target.wants`]: null, ...tree }, { programs: { install } }).boot();
  machine.manager.pullIn(running);
  const runs = () =>
    Object.entries(machine.systemd.running())
      .map(([name, text]) => `${/^# (\w+)/.exec(text)?.[1]} ${name}`)
      .sort();
  const before = runs();
  /** `after` is what has to run after a success. After a failure it is what ran before, and is no job. */
  const expect = (line, after, back = before) => {
    const report = machine.run(line);
    assert.deepEqual(
      [report.status, runs()],
      [status, status === 0 ? after : back],
      `${line}: ${report.error?.message}`,
    );
  };
  return { machine, runs, before, expect };
}

const PLOTS = {
  "an init script"(random) {
    const script = "/etc/init.d/old";
    const tree = {
      [script]: { text: "#!/bin/sh\n", mode: 0o755 },
      "/etc/rc2.d/S01old": { link: "../init.d/old" },
      [`${GENERATED}/old.service`]: service("old", `SourcePath=${script}\n`),
    };
    const { expect } = stage(
      random,
      tree,
      ["old.service"],
      NEW,
      (machine) => random.chance(0.5) && machine.manager.reload(),
    );
    const choice = random.pick(["", " --if-running warn"]);
    expect(`run old --successor ${script}=new.service${choice} -- install`, ["new new.service"]);
  },

  "a program that another unit runs"(random) {
    const program = "/opt/old/daemon";
    const tree = {
      [program]: { text: "#!old", mode: 0o755 },
      [`${ETC}/host.service`]: service("host").replace("/bin/sleep", program) + INSTALL,
      [`${ETC}/multi-user.target.wants/host.service`]: { link: `${ETC}/host.service` },
    };
    const { machine, expect, before } = stage(random, tree, [], { [program]: { text: "#!new", mode: 0o755 } });
    machine.systemd.processes = [{ pid: 7, started: 1, path: program, command: "daemon", unit: "host.service" }];
    expect(`run old ${program} -- install`, before);
  },

  "a timer whose job is at work"(random) {
    const timer = `# acme\n[Timer]\nOnCalendar=daily\n${INSTALL}`;
    const tree = {
      [`${ETC}/acme.timer`]: timer,
      [`${ETC}/multi-user.target.wants/acme.timer`]: { link: `${ETC}/acme.timer` },
      [`${ETC}/acme.service`]: service("acme", "Type=oneshot\nX-Endless=yes\n"),
      "/opt/acme/job": { text: "#!1", mode: 0o755 },
      "/bin/sleep": { text: "ELF", mode: 0o755 },
    };
    const { machine, expect } = stage(
      random,
      tree,
      [],
      random.pick([{}, { "/opt/acme/job": { text: "#!2", mode: 0o755 } }]),
    );
    machine.must("seal acme").manager.start(["acme.service"]);
    const timerAlone = ["acme acme.timer"];
    expect(
      "run acme --stop-first --guard /opt/acme --successor none.timer=acme.timer -- install",
      timerAlone,
      timerAlone,
    );
  },

  "a notifier that is kept, and that the installer starts"(random) {
    const start = (machine) => machine.manager.start(["old.service"]);
    const files = { [`${ETC}/old.service`]: service("shipped") };
    const { machine, expect } = stage(random, { [`${ETC}/old.service`]: service("old") }, [], files, start);
    machine.plans = { pinned: { units: [{ name: "old.service", sha256: "0".repeat(64) }] } };
    expect("run old --plan pinned --if-modified keep -- install", []);
  },

  "a package's unit, which the installer starts again"(random) {
    const path = "/usr/lib/systemd/system/old.service";
    const tree = {
      [path]: service("old") + INSTALL,
      [`${ETC}/multi-user.target.wants/old.service`]: { link: path },
      ...RIDER,
    };
    const start = (machine) => machine.manager.start(["rider.service"]);
    const { expect } = stage(random, tree, ["rider.service"], NEW, start);
    expect("run old --successor old.service=new.service -- install", ["new new.service"]);
  },

  "a replacement that hides the old job, and is started before the recovery"(random) {
    const tree = {
      [`${LOCAL}/old.timer`]: `# old\n[Timer]\nOnCalendar=daily\n${INSTALL}`,
      [`${LOCAL}/old.service`]: service("old"),
      ...RIDER,
      [`${ETC}/part.service`]: service("part", "PartOf=rider.service\n"),
    };
    const { machine, runs, before } = stage(random, tree, ["old.timer"], {});
    machine.must("retire-notifier old old.timer old.service").plant({ [`${ETC}/old.service`]: service("new") });
    assert.equal(machine.run("restore old").status, 3);
    if (random.chance(0.5)) machine.manager.start(["rider.service", "part.service"]);
    assert.deepEqual([machine.run("recover").status, runs()], [3, []]);
    machine.remove(`${ETC}/old.service`).must("recover");
    assert.deepEqual(runs(), before);
  },
};

export const playNeighbours = (random) => PLOTS[random.pick(Object.keys(PLOTS))](random);
