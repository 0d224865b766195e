/** The simulated systemd answers as the real ones do: the same calls on the same units, compared after each step. */
import assert from "node:assert/strict";
import { Systemctl } from "#src/systemd/systemctl";
import { Machine } from "../simulation/machine.js";
import { logIn, onEachSystemd, systemctlOf } from "../support/units.js";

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
  "a start stops what conflicts with it, from either side, and what needs that": [
    {
      "one.service": service("Conflicts=two.service"),
      "two.service": service(),
      "on-two.service": service("Requires=two.service"),
    },
    "start on-two.service, start one.service, start two.service",
  ],
  "a unit does not start without what it requires": [
    {
      "gone.service": service(),
      "wanting.service": service("Requires=gone.service"),
      "tied.service": service("BindsTo=gone.service"),
    },
    "reload, remove gone.service, reload, start wanting.service, start tied.service",
  ],
  "drop-ins count in the order of their names, and add to relations": [
    {
      "dropped.service": service("Wants=first.service"),
      "dropped.service.d/a.conf": "[Unit]\nWants=second.service\n[Service]\nTimeoutStartSec=300\nTimeoutStopSec=7\n",
      "dropped.service.d/b.conf": "[Service]\nTimeoutStopSec=8\n",
      "dropped.service.d/c.off": "[Service]\nTimeoutStopSec=9\n",
      "first.service": service(),
      "second.service": service(),
    },
    "start dropped.service, remove dropped.service.d/b.conf, reload",
  ],
  "a socket will not start while its service is up": [
    { "s.socket": "[Socket]\nListenStream=/run/s\n", "s.service": service() },
    "start s.service, start s.socket, stop s.service, start s.socket",
  ],
};

const namesIn = (units) => Object.keys(units).filter((name) => !name.includes("/"));

function treeOf(units, { directory, target }) {
  const tree = Object.entries(units).map(([name, text]) => [
    `${directory}/${name}`,
    name.includes("/") ? text : `${text}[Install]\nWantedBy=${target}\n`,
  ]);
  const links = namesIn(units).map((name) => [`${directory}/${target}.wants/${name}`, { link: `../${name}` }]);
  return Object.fromEntries([...tree, ...links]);
}

/** Every property of a unit, so that a new one is compared too. Of those that differ from run to run, only what a decision reads. */
function play({ manager, remove, pause }, names, steps) {
  const runs = new Map();
  return steps.split(", ").map((step) => {
    const [call, ...units] = step.split(" ");
    const answer =
      call === "remove" ? remove(units[0]) : manager[call](units, call === "stop" ? 20_000 : true, 20_000).ok;
    pause();
    const shown = manager.show(names).value.map((unit) => {
      const {
        name,
        loadState,
        activeState,
        invocation,
        startedAt,
        controlGroup,
        result,
        failedStopCommand,
        related,
        ...rest
      } = unit;
      const isActive = activeState === "active";
      const run = isActive && [
        runs.get(name) === invocation,
        startedAt > 0,
        name.endsWith(".service") && controlGroup !== "",
      ];
      runs.set(name, isActive ? invocation : null);
      const relations = Object.entries(related).flatMap(([key, others]) =>
        others.filter((one) => names.includes(one)).map((one) => `${key} ${one}`),
      );
      const failure = activeState === "failed" && [result, failedStopCommand];
      return {
        name,
        loadState,
        activeState,
        run,
        failure,
        loaded: loadState === "loaded" && { ...rest, related: relations.sort() },
      };
    });
    return { step, answer, shown };
  });
}

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

const SYSTEM = { id: "system", directory: "/etc/systemd/system", target: "multi-user.target", prefix: "" };
const USER = {
  id: 1000,
  directory: "/home/ann/.config/systemd/user",
  target: "default.target",
  prefix: systemctlOf("ann").replace(/systemctl --user$/, ""),
};

function compare(box, place, units, steps) {
  const tree = treeOf(units, place);
  const runner = (program, args) => {
    const { status, stdout, stderr } = box.attempt(place.prefix + [program, ...args].map(quoted).join(" "));
    return { ok: true, value: { status, stdout: Buffer.from(stdout), stderr } };
  };
  const real = {
    manager: new Systemctl(runner, place.id),
    remove: (name) => void box.sh(`rm ${place.directory}/${name}`),
    pause: () => box.sh("sleep 0.25"),
  };
  box.root.plant(tree);
  real.manager.reload();
  const machine = Machine.with(tree).boot();
  const systemd = place === USER ? machine.systemd.logIn(machine.storage, USER.id, "/home/ann") : machine.systemd;
  systemd.units.clear();
  const live = systemd.on(machine.storage);
  const simulated = {
    manager: live.own,
    remove: (name) => void machine.remove(`${place.directory}/${name}`),
    pause: () => live.sleep(250),
  };
  assert.deepEqual(play(simulated, namesIn(units), steps), play(real, namesIn(units), steps));
}

onEachSystemd(
  "the simulated manager is faithful",
  {
    ...Object.fromEntries(
      Object.entries(CASES).map(([sentence, [units, steps]]) => [
        sentence,
        (box) => compare(box, SYSTEM, units, steps),
      ]),
    ),
    "and so is a user's"(box) {
      box.sh("useradd -m -u 1000 ann");
      logIn(box, "ann");
      for (const [sentence, [units, steps]] of Object.entries(CASES))
        if (/loses its file|is bound|drop-ins/.test(sentence)) compare(box, USER, units, steps);
    },
  },
  1,
);
