/**
 * One seeded history: a random tree with two notifiers, then random commands, each of which may be
 * killed, lose power or meet an error. A small model says which states each name may be in.
 */

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { seeded } from "../support/random.js";
import { playAdministered } from "./administered-history.js";
import { killPoints } from "./checker.js";
import { playData } from "./data-history.js";
import { isWriting, KILLED, Machine } from "./machine.js";
import { playUnits } from "./unit-history.js";

const MAX_CUTS = 256;
const ADMINISTERED_PER_SEED = 4;
const DIRECTORIES = ["/etc/cron.d", "/etc/x y", "/usr/local/bin", "/usr/local/lib/deep/er", "/opt", "/var/spool/old"];
const ODD_NAMES = ["plain", "-dash", "new\nline", "caf\udce9", "é"];

function randomNotifier(random, name, tree) {
  const plan = { units: [], scripts: [], symlinks: [], directories: [] };
  const notifier = { name, plan, paths: [], pinned: random.chance(0.5) };
  const file = (path) => {
    const text = `${name} ${random.below(1e6)}`.repeat(random.below(3));
    tree[path] = { text, mode: random.pick([0o644, 0o755, 0o4711]), uid: random.below(3) };
    return notifier.pinned ? { path, sha256: createHash("sha256").update(text).digest("hex") } : path;
  };
  const link = (path, target) => Object.assign(tree, { [path]: { link: target } }) && path;
  if (random.chance(0.5)) {
    const unit = `/etc/systemd/system/${name}.timer`;
    plan.units.push(file(unit));
    notifier.paths.push(unit, link(`/etc/systemd/system/timers.target.wants/${name}.timer`, `../${name}.timer`));
  }
  for (let left = 1 + random.below(3); left > 0; left--) {
    const path = `${random.pick(DIRECTORIES)}/${random.pick(ODD_NAMES)}-${name}${left}`;
    const kind = left === 1 ? "file" : random.pick(["file", "link", "directory"]);
    notifier.paths.push(path);
    if (kind === "file") plan.scripts.push(file(path));
    else if (kind === "link") plan.symlinks.push(link(path, "/nowhere"));
    else {
      plan.directories.push(path);
      plan.scripts.push(file(`${path}/a`), file(`${path}/sub/b`));
    }
  }
  return notifier;
}

/** The model. A state is where the files are, whether a retirement is open, and whether the name is closed. */
function step([files, open, closed], verb, { pinned }) {
  const same = [files, open, closed];
  switch (verb) {
    case "retire":
      return files === "home" && !closed ? ["parked", true, closed] : same;
    case "again":
      return files === "home" ? ["parked", true, closed] : same;
    case "seal":
      return [files, false, true];
    case "restore":
      return open ? ["home", false, closed] : same;
    case "unseal":
      return files === "parked" ? ["home", false, closed] : same;
    case "discard":
      return files === "parked" ? ["gone", false, true] : same;
    case "gc":
      return files === "parked" && !open && pinned ? ["gone", false, true] : same;
    default:
      return same;
  }
}

const COMMANDS = {
  retire: (name) => `retire-notifier ${name} --plan ${name}`,
  again: (name) => `retire-notifier ${name} --plan ${name} --again`,
  seal: (name) => `seal ${name}`,
  restore: (name) => `restore ${name}`,
  unseal: (name) => `restore ${name} --sealed`,
  discard: (name) => `discard ${name} --force`,
  gc: () => "gc --older-than 0s --apply",
  recover: () => "recover",
};
const VERBS = "retire retire retire again again seal restore restore unseal unseal discard gc recover".split(" ");

const distinct = (states) => [...new Map(states.map((state) => [String(state), state])).values()];
const covers = (paths, line) => paths.some((path) => line.startsWith(`${path} `) || line.startsWith(`${path}/`));

/** Recovers a copy, and checks that each name is in a state that the model allows, and that its files agree. */
function check(machine, { notifiers, original }, allowed) {
  const copy = machine.fork().must("recover");
  const status = copy.run("status");
  assert.equal(status.status, 0, status.error?.message);
  const states = notifiers.map(({ name }) => {
    const own = status.transactions.filter((one) => one.name === name).map(({ state }) => state);
    const files = own.includes("discarded")
      ? "gone"
      : own.includes("retired") || own.includes("sealed")
        ? "parked"
        : "home";
    return [files, own.includes("retired"), copy.find(new RegExp(`/seals/.*\\.${name}$`)).length > 0];
  });
  for (const [at, state] of states.entries())
    assert.ok(
      allowed[at].map(String).includes(String(state)),
      `${notifiers[at].name} is ${state}, not ${allowed[at].join(" or ")}`,
    );
  const without = (where) => {
    const paths = notifiers.flatMap(({ paths }, at) => (where.includes(states[at][0]) ? paths : []));
    return original.filter((line) => !covers(paths, line));
  };
  assert.deepEqual(
    copy.picture().filter((line) => !line.includes("/.mothball-")),
    without(["parked", "gone"]),
  );
  for (const [at, { name }] of notifiers.entries())
    if (states[at][0] === "parked") copy.must(`restore ${name} --sealed`);
  assert.deepEqual(copy.picture(), without(["gone"]));
}

function randomFault(random, writes) {
  const kind = random.pick(["none", "none", "kill", "kill", "error"]);
  const errno = random.pick(["EIO", "ENOSPC", "EROFS", "EMFILE"]);
  const onWrite = kind === "kill" || random.chance(0.7);
  let left = random.below(onWrite ? writes + 1 : 200);
  return (call, args, disk) => {
    if (kind === "none" || (onWrite && !isWriting(call, args)) || left-- !== 0) return undefined;
    if (kind === "kill") throw KILLED;
    if (call === "sync") disk.storage.failSync(disk.descriptors.get(args[0]).inode);
    return { ok: false, error: errno };
  };
}

/** Every state that a power cut could leave, or a sample where there are too many. */
function cutsOf(machine, random) {
  const { storage } = machine;
  const fates = storage.fates();
  const isFew = fates.reduce((product, choices) => product * choices.length, 1) <= MAX_CUTS;
  const cuts = isFew
    ? [...storage.everyPowerCut()]
    : Array.from({ length: MAX_CUTS }, () => storage.afterPowerCut(fates.map(random.pick)));
  return cuts.map((cut) => machine.afterPowerCut(cut));
}

/** Counts the crash states that it checked, and those that differ within a command. Equal ones get one verdict. */
function play(random) {
  const tree = { "/etc/cron.d/bystander": "stays" };
  const notifiers = ["a", "b"].map((name) => randomNotifier(random, name, tree));
  const plans = Object.fromEntries(notifiers.map(({ name, plan }) => [name, plan]));
  let machine = Machine.with(tree, {
    mounts: ["/usr", "/var"].filter(() => random.chance(0.6)),
    plans,
    quirks: { noReplace: random.chance(0.8) },
  });
  const world = { notifiers, original: machine.picture() };
  const cut = (from) => from.afterPowerCut(from.storage.afterPowerCut(from.storage.fates().map(random.pick)));
  let possible = notifiers.map(() => [["home", false, false]]);
  const counts = { states: 0, distinct: 0 };
  for (let left = 4 + random.below(8); left > 0; left--) {
    const [verb, { name }] = [random.pick(VERBS), random.pick(notifiers)];
    const after = (by) =>
      possible.map((states, at) =>
        by === "gc" || notifiers[at].name === name ? states.map((state) => step(state, by, notifiers[at])) : states,
      );
    const [done, halfway] = [after(verb), after(verb === "discard" ? "seal" : verb)];
    const either = possible.map((states, at) => distinct([...states, ...done[at], ...halfway[at]]));
    const command = COMMANDS[verb](name);

    const { killed } = killPoints(machine, command);
    const all = killed.flatMap((point) => cutsOf(point, random));
    const cuts = new Map(all.map((one) => [one.key(), one]));
    for (const crashed of cuts.values()) check(crashed, world, either);
    counts.states += all.length + 1;
    counts.distinct += cuts.size + 1;

    const { status, error } = machine.run(command, randomFault(random, killed.length));
    assert.ok([null, 0, 1, 3].includes(status), `${command}: ${error?.message}`);
    possible = status === 0 ? done.map(distinct) : status === 1 ? possible : either;
    check(cut(machine), world, possible);
    if (random.chance(0.3)) machine = cut(machine);
    machine.now += random.below(5000);
  }
  return counts;
}

/** Each seed gives one history of this model, several with an administrator, which are shorter, and one of units. */
export function playHistory(seed) {
  try {
    const random = seeded(seed);
    const counts = { ...play(random), administered: 0 };
    for (let left = ADMINISTERED_PER_SEED; left > 0; left--) counts.administered += playAdministered(random);
    playUnits(random);
    playData(random);
    return counts;
  } catch (error) {
    error.message = `seed ${seed} (repeat it with: npm run soak -- --seed ${seed})\n${error.message}`;
    throw error;
  }
}
