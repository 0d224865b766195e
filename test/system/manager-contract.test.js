/** The simulated systemd answers as the real ones do: the same calls on the same units, compared after each step. */
import assert from "node:assert/strict";
import { Systemctl } from "#src/systemd/systemctl";
import { Machine } from "../simulation/machine.js";
import { onEachSystemd } from "../support/units.js";

const service = (unit = "", rest = "ExecStart=/bin/sleep infinity\n") => `[Unit]\n${unit}\n[Service]\n${rest}`;
const daemon = (more) => service("", `ExecStart=/bin/sleep infinity\n${more}\n`);
const timer = (setting) => `[Timer]\n${setting}\nAccuracySec=1ms\n`;
const JOB = service("", "Type=oneshot\nExecStart=/bin/true\n");

/** Each has its units, and steps: a call of the manager's with its units, or `remove` for a file. Every unit is enabled, so that it stays loaded. */
const CASES = {
  "a start, a stop, and a unit that loses its file": [
    { "a.service": service() },
    "start a.service, start a.service, stop a.service, start a.service, remove a.service, reload, stop a.service, start a.service, stop a.service",
  ],
  "programs that die, cannot be executed, or have a false condition": [
    {
      "dies.service": service("", "ExecStart=/bin/false\n"),
      "absent.service": service("", "Type=exec\nExecStart=/absent\n"),
      "if.service": service("ConditionPathExists=/none"),
    },
    "start dies.service, start absent.service, start if.service, resetFailed dies.service absent.service",
  ],
  "stops that fail or hang": [
    {
      "fails.service": daemon("ExecStop=/bin/false"),
      "hangs.service": daemon("ExecStop=/bin/sleep infinity\nTimeoutStopSec=1"),
    },
    "start fails.service hangs.service, stop fails.service hangs.service, start fails.service",
  ],
  "units that refuse": [
    { "firm.service": service("RefuseManualStop=yes"), "shy.service": service("RefuseManualStart=yes") },
    "start firm.service, start shy.service, pullIn shy.service, stop firm.service shy.service, remove firm.service, reload, stop firm.service",
  ],
  "a stop spreads to what is bound, and on from there": [
    {
      "base.service": service(),
      "needs.service": service("Requires=base.service"),
      "bound.service": service("BindsTo=base.service"),
      "far.service": service("Requires=bound.service"),
    },
    "start far.service needs.service, stop base.service, start bound.service",
  ],
  "an upheld unit stays down only without its file": [
    { "held.service": service(), "holder.service": service("Upholds=held.service") },
    "start holder.service, stop held.service, remove held.service, reload, stop held.service",
  ],
  "timers that count from the calendar, the boot and their job": [
    {
      ...{ "day.timer": timer("OnCalendar=2099-01-01"), "day.service": JOB },
      ...{ "boot.timer": timer("OnBootSec=1ms"), "boot.service": JOB },
      ...{ "job.timer": timer("OnUnitActiveSec=1h"), "job.service": JOB },
    },
    "start day.timer boot.timer job.timer, start job.service, stop job.timer, remove day.timer, reload",
  ],
  "a socket will not start while its service is up": [
    { "s.socket": "[Socket]\nListenStream=/run/s\n", "s.service": service() },
    "start s.service, start s.socket, stop s.service, start s.socket",
  ],
};

function treeOf(units) {
  const tree = Object.entries(units).map(([name, text]) => [`/etc/systemd/system/${name}`, text]);
  const links = Object.keys(units).map((name) => [
    `/etc/systemd/system/multi-user.target.wants/${name}`,
    { link: `../${name}` },
  ]);
  return Object.fromEntries([...tree, ...links]);
}

/** All that a decision reads, but for what only has to differ from run to run. */
function play({ manager, remove, pause }, names, steps) {
  const runs = new Map();
  return steps.split(", ").map((step) => {
    const [call, ...units] = step.split(" ");
    const answer =
      call === "remove"
        ? remove(`/etc/systemd/system/${units[0]}`)
        : manager[call](units, call === "stop" ? 20_000 : true).ok;
    pause();
    const shown = manager.show(names).value.map((unit) => {
      const {
        name,
        loadState,
        activeState,
        starts,
        refusesStop,
        isOneshot,
        conditionFailed,
        accepts,
        timer,
        invocation,
      } = unit;
      const isSameRun = activeState === "active" && runs.get(name) === invocation;
      runs.set(name, activeState === "active" ? invocation : null);
      const related = Object.entries(unit.related).flatMap(([key, others]) =>
        others.filter((one) => names.includes(one)).map((one) => `${key} ${one}`),
      );
      const failure = activeState === "failed" && [unit.result, unit.failedStopCommand];
      const loaded = loadState === "loaded" && {
        starts,
        refusesStop,
        isOneshot,
        conditionFailed,
        accepts,
        timer,
        related: related.sort(),
      };
      return { name, loadState, activeState, isSameRun, failure, loaded };
    });
    return { step, answer, shown };
  });
}

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

onEachSystemd(
  "the simulated manager is faithful",
  Object.fromEntries(
    Object.entries(CASES).map(([sentence, [units, steps]]) => [
      sentence,
      (box) => {
        box.install(treeOf(units));
        const runner = (program, args) => {
          const { status, stdout, stderr } = box.attempt([program, ...args].map(quoted).join(" "));
          return { ok: true, value: { status, stdout: Buffer.from(stdout), stderr } };
        };
        const real = {
          manager: new Systemctl(runner, "system"),
          remove: (path) => void box.sh(`rm ${path}`),
          pause: () => box.sh("sleep 0.25"),
        };
        const machine = Machine.with(treeOf(units)).boot();
        machine.systemd.units.clear();
        const live = machine.systemd.on(machine.storage);
        const simulated = {
          manager: live.system,
          remove: (path) => void machine.remove(path),
          pause: () => live.sleep(250),
        };
        assert.deepEqual(play(simulated, Object.keys(units), steps), play(real, Object.keys(units), steps));
      },
    ]),
  ),
  1,
);
