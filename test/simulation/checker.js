/** Decides whether a machine is in a state that the promise allows, and walks every state a crash can leave. */
import assert from "node:assert/strict";
import { isWriting } from "./machine.js";

/**
 * Recovers a copy of the machine and gives all that a user could then tell about it: the tree, whether the
 * name is open or closed, and the tree that a restore would give. Recovery must succeed, and satisfy status.
 */
export function observe(machine) {
  const copy = machine.fork().must("recover");
  const status = copy.run("status");
  assert.equal(status.status, 0, `status after recover: ${status.error?.message}`);
  const states = status.transactions.map(({ state }) => state);
  const closed = states.includes("sealed") || status.warnings.some(({ code }) => code === "sealed");
  const tree = copy.picture();
  if (copy.systemd !== null && states.length > 0) {
    const latest = new Map(status.transactions.map(({ name, state }) => [name, state]));
    assert.equal(
      "old.timer" in copy.systemd.running(),
      [...latest.values()].every((state) => state === "restored" || state === "rolled-back"),
      "the timer runs exactly when the notifier is in place",
    );
  }
  return JSON.stringify(
    { tree, open: states.includes("retired"), closed, restored: copy.must("restore old --sealed --replace").picture() },
    null,
    1,
  );
}

/** Runs a command on a copy, and gives the machine as it was before each writing call, and at the end. */
export function killPoints(machine, command, hook = null) {
  const copy = machine.fork();
  const killed = [];
  const beforeSyncs = [];
  const report = copy.run(command, (call, args, disk) => {
    if (isWriting(call, args)) killed.push(copy.fork());
    if (call.startsWith("sync")) beforeSyncs.push(killed.at(-1));
    return hook?.(call, args, disk);
  });
  return { killed, beforeSyncs, end: copy, report };
}

export class Checker {
  /** Counts every crash state, and those that differ. */
  states = 0;
  #seen = new Map();
  #explored = new Set();

  /** `hook` sees the calls of every command that is checked; the tests of the checker drop syncs with it. */
  constructor({ start, command, via = [], variant = false }, hook = null) {
    this.start = start();
    this.command = command;
    this.hook = hook;
    this.variant = variant;
    this.before = observe(this.start);
    this.done = observe(this.start.fork().must(command));
    this.either = [this.before, this.done, ...via.map((step) => observe(this.start.fork().must(step)))];
  }

  get distinct() {
    return this.#seen.size;
  }

  observed(machine) {
    const key = `${machine.systemd?.key()} ${machine.key()}`;
    if (!this.#seen.has(key)) this.#seen.set(key, observe(machine));
    return this.#seen.get(key);
  }

  expect(machine, allowed) {
    this.states++;
    const seen = this.observed(machine);
    if (!allowed.includes(seen)) assert.equal(seen, allowed.at(-1), "a state that the promise does not allow");
  }

  *powerCuts(machine) {
    for (const storage of machine.storage.everyPowerCut()) yield machine.afterPowerCut(storage);
  }

  /** False if this very situation, unsynced changes and all, has been checked for this `purpose` before. */
  #isNew(machine, purpose) {
    const { storage } = machine;
    const changes = storage.log.map(
      ({ kind, from, to, bytes, waits }) => `${kind} ${from?.name} ${to?.name} ${bytes?.length} ${waits.length}`,
    );
    const durable = machine.fork(storage.afterPowerCut(storage.fates().map(([least]) => least)));
    const situation = [purpose, machine.key(), durable.key(), ...changes].join("\0");
    return !this.#explored.has(situation) && Boolean(this.#explored.add(situation));
  }

  expectAllowed(machine) {
    if (this.#isNew(machine, "any")) for (const cut of this.powerCuts(machine)) this.expect(cut, this.either);
  }

  /** What exited 0 holds after any power cut, and then needs no recovery unless `unsettled`. */
  expectDurable(machine, expected, unsettled = false) {
    if (!this.#isNew(machine, `${this.either.indexOf(expected)} ${unsettled}`)) return;
    for (const cut of this.powerCuts(machine)) {
      this.expect(cut, [expected]);
      if (!unsettled) assert.deepEqual(cut.find(/\/pending\/./), [], "a finished command needs no recovery");
    }
  }

  /**
   * Cuts the power at every point of `command`, and gives each distinct state that leaves. Whatever a
   * cut can leave at one point, it can still leave just before the next sync, by losing the changes
   * in between. So those points and the end stand for all.
   */
  cutThroughout(machine, command, expected, unsettled) {
    const { killed, beforeSyncs, end, report } = killPoints(machine, command, this.hook);
    assert.equal(report.status, 0, `${command}: ${report.error?.message}`);
    const cuts = new Map();
    for (const point of beforeSyncs.filter((one) => this.#isNew(one, "either"))) {
      for (const cut of this.powerCuts(point)) {
        this.expect(cut, this.either);
        cuts.set(cut.key(), cut);
      }
    }
    this.expect(end, this.either);
    this.expectDurable(end, expected ?? this.observed(end), unsettled);
    return { killed, cuts: [...cuts.values()] };
  }

  /** A power cut anywhere; a second one anywhere in recovery; a kill, then a retry or a recovery, then a power cut anywhere. */
  exhaust() {
    const { killed, cuts } = this.cutThroughout(this.start, this.command, this.done, false);
    for (const cut of cuts) this.cutThroughout(cut, "recover", null, false);
    for (const point of killed.filter((one) => !this.variant || one.find(/\.preparing\./).length === 0)) {
      this.expect(point, this.either);
      // A kill just after the marker left pending/ leaves no sign, so its return after a power cut is allowed.
      const unsettled = point.find(/\/pending\/./).length === 0;
      this.cutThroughout(point, this.command, this.done, unsettled);
      this.cutThroughout(point, "recover", null, unsettled);
    }
    return this;
  }
}
