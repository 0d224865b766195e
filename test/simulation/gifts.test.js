/** The files that a handover writes, on the simulated disk. A package's seal syncs nothing else, so each of their syncs has to do its work. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { isWriting, Machine } from "./machine.js";

const [ETC, VENDOR, STAMPS] = ["/etc/systemd/system", "/usr/lib/systemd/system", "/var/lib/systemd/timers"];
const TIMER = "[Timer]\nOnCalendar=daily\nPersistent=true\n[Install]\nWantedBy=timers.target\n";
const [COPY, PROXY] = [`${ETC}/new.service.d/proxy.conf`, "[Service]\nEnvironment=A=1\n"];
const [OLD_RUN, STARTED, NEW_RUN] = [
  [100, 1],
  [200, 2],
  [300, 3],
];

const script = (name, ...args) => [
  ["maintscript", "old", "--successor", "old.timer=new.timer", "--", ...args],
  { DPKG_MAINTSCRIPT_NAME: name },
];
const [SEAL, RESTORE] = [script("postinst", "configure"), ["restore old --sealed", {}]];

function must(machine, [line, environment]) {
  const { status, error } = machine.run(line, null, environment);
  assert.equal(status, 0, error?.message);
  return machine;
}

function retired(more = {}, fields = {}) {
  const machine = Machine.with(
    {
      [`${VENDOR}/old.timer`]: TIMER,
      [`${ETC}/timers.target.wants/old.timer`]: { link: `${VENDOR}/old.timer` },
      [`${ETC}/old.service.d/proxy.conf`]: { text: PROXY, mode: 0o600, gid: 7 },
      [`${STAMPS}/stamp-old.timer`]: { text: "", mtime: OLD_RUN },
    },
    fields,
  );
  return must(machine, script("preinst", "install"))
    .plant({ [`${VENDOR}/new.timer`]: TIMER, ...more })
    .settle();
}

const inodeAt = (machine, path) => machine.storage.walk().find(([at]) => at === path)?.[1];
const started = () => retired({ [`${STAMPS}/stamp-new.timer`]: { text: "", mtime: STARTED } });
const hasRun = (machine) => must(machine, SEAL).alter(`${STAMPS}/stamp-new.timer`, { mtime: NEW_RUN }).settle();

/** All that a handover is about, and any draft that is left. */
function stateOf(machine) {
  const seen = machine.storage
    .walk()
    .filter(
      ([path]) =>
        /(?:wants\/|stamp-|new\.service\.d|preset|\.mothball-\w+\.)/.test(path) && !/\.mothball-\w+\//.test(path),
    );
  return seen.map(
    ([path, { data, mode, gid, mtime }]) => `${path} ${data} ${mode} ${gid} ${path.includes("stamp-") ? mtime : ""}`,
  );
}

const STORIES = {
  "a seal": [retired, SEAL],
  "a seal whose successor has been started": [started, SEAL],
  "a seal without RENAME_NOREPLACE": [() => retired({}, { quirks: { noReplace: false } }), SEAL],
  "a restore after the successor has run": [() => hasRun(retired()), RESTORE],
  "a restore of a successor that had been started": [() => must(started(), SEAL).settle(), RESTORE],
};

const cutsOf = (machine) => [...machine.storage.powerCuts(64)].map((storage) => machine.afterPowerCut(storage));

/** Whatever has happened, the command can be repeated, and a seal can be given up. Neither's result is lost in a power cut. */
function checker([begin, command], hook) {
  const [done, undone] = [stateOf(must(begin(), command)), stateOf(must(begin(), RESTORE))];
  const seen = new Set();
  function finish(machine, [line, environment], expected) {
    const copy = machine.fork();
    for (const one of ["recover", line]) assert.equal(copy.run(one, hook, environment).status, 0);
    for (const cut of [copy, ...cutsOf(copy)]) assert.deepEqual(stateOf(cut), expected);
  }
  return (machine, isKill = false) => {
    if (seen.has(machine.key()) && !isKill) return seen.size;
    const isEnabled = inodeAt(machine, `${ETC}/timers.target.wants/new.timer`) !== undefined;
    if (isEnabled && command === SEAL)
      assert.equal(inodeAt(machine, COPY)?.data, PROXY, "enabled without its settings");
    assert.ok([undefined, PROXY].includes(inodeAt(machine, COPY)?.data ?? inodeAt(machine, COPY)), "half a drop-in");
    finish(machine, command, done);
    if (command === SEAL) finish(machine, RESTORE, undone);
    return seen.add(machine.key()).size;
  };
}

function exhaust(story, hook = null) {
  const [machine, check, killed] = [story[0](), checker(story, hook), []];
  const [line, environment] = story[1];
  const noting = (call, args) => {
    if (isWriting(call, args)) killed.push(machine.fork());
    return hook?.(call, args);
  };
  assert.equal(machine.run(line, noting, environment).status, 0);
  for (const cut of cutsOf(machine)) assert.deepEqual(stateOf(cut), stateOf(machine));
  return Math.max(...killed.flatMap((point) => [check(point, true), ...cutsOf(point).map((cut) => check(cut))]));
}

test("a seal gives a drop-in with its mode and owner, the last run and a preset, and a restore takes them back", () => {
  const machine = must(retired(), SEAL);
  const { data, mode, gid } = inodeAt(machine, COPY);
  assert.deepEqual([data, mode, gid, inodeAt(machine, `${STAMPS}/stamp-new.timer`).mtime], [PROXY, 0o600, 7, OLD_RUN]);
  assert.match(machine.find(/\.preset$/)[0][1].data, /\ndisable old\.timer\n$/);
  const after = must(hasRun(retired()), RESTORE);
  assert.deepEqual(
    [after.find(/new\.service\.d|preset|stamp-new/), inodeAt(after, `${STAMPS}/stamp-old.timer`).mtime],
    [[], NEW_RUN],
  );
});

for (const [name, story] of Object.entries(STORIES)) {
  test(`${name} is all or nothing, wherever it is killed or the power is cut`, (t) =>
    t.diagnostic(`${exhaust(story)} distinct states`));

  test(`${name} can be finished or given up, whichever call fails`, (t) => {
    const [first, check, [line, environment]] = [story[0](), checker(story, null), story[1]];
    let position = 0;
    for (let struck = true; struck; position++) {
      const machine = first.fork();
      let calls = 0;
      const { status } = machine.run(
        line,
        () => (calls++ === position ? { ok: false, error: "EIO" } : undefined),
        environment,
      );
      struck = calls > position;
      assert.ok([0, 1, 3].includes(status));
      const isSealed = machine.find(/seals\/./).length > 0;
      if (story[1] === SEAL && isSealed) assert.equal(inodeAt(machine, COPY)?.data, PROXY, `call ${position}`);
      if (story[1] === RESTORE || status !== 0 || isSealed) check(machine);
    }
    t.diagnostic(`${position} faults`);
  });
}

for (const [purpose, story] of [
  ["a file of the handover's", "a seal"],
  ["the handover's files", "a seal"],
  ["a handover's record", "a seal"],
  ["a successor's links", "a seal"],
  ["a timer's last run", "a seal whose successor has been started"],
  ["a timer's last run", "a restore after the successor has run"],
  ["the handover's files, taken back", "a restore after the successor has run"],
]) {
  test(`without the sync of ${purpose}, a power cut breaks ${story}`, () => {
    const dropping = (call, args) => (call === "sync" && args[1] === purpose ? { ok: true } : undefined);
    assert.throws(() => exhaust(STORIES[story], dropping), assert.AssertionError);
  });
}

test("a file that somebody saves at the drop-in's path, at any moment of a seal or a restore, is never lost", (t) => {
  let races = 0;
  for (const [begin, [line, environment]] of [STORIES["a seal"], STORIES["a restore after the successor has run"]]) {
    const first = begin();
    for (let [position, struck] = [0, true]; struck; position++, races++) {
      const machine = first.fork();
      let calls = 0;
      machine.run(
        line,
        (call, args) => {
          if (!isWriting(call, args) || calls++ !== position) return;
          if (inodeAt(machine, COPY)) machine.remove(COPY);
          machine.plant({ [COPY]: "# mine\n" });
        },
        environment,
      );
      struck = calls > position;
      must(must(machine, ["recover", {}]), RESTORE);
      if (struck)
        assert.deepEqual(
          machine.find(/new\.service\.d\/./).map(([path, { data }]) => [path, data]),
          [[COPY, "# mine\n"]],
          `${line} ${position}`,
        );
    }
  }
  t.diagnostic(`${races} races`);
});
