/**
 * Seeded histories of one product with data: migrations and upgrades, good and bad, cut short anywhere, while its service, somebody
 * else's daemon and an administrator all write. Every acknowledged write must be live, or in a place that a report names.
 */
import assert from "node:assert/strict";
import { byHand, CRONTAB, DATA, MIGRATING, UNIT, unitOf, write } from "./guard-stories.js";
import { isWriting, KILLED } from "./machine.js";
import { inodeAt } from "./simulated-systemd.js";

const [DATABASE, LOG] = [[`${DATA}/db`, `${DATA}/db-wal`], "/opt/acme/audit.log"];
const OWN_JOB = "@daily root /opt/acme/program\n";

class DataHistory {
  /** Each with who wrote it. */
  acknowledged = new Map();
  named = new Set();
  version = 1;
  reached = new Set();

  constructor(random) {
    this.random = random;
    this.machine = byHand()
      .plant({ [LOG]: { text: "", heldBy: "another" } })
      .settle();
    this.log = this.machine.storage.live.indexOf(inodeAt(this.machine.storage, LOG));
  }

  #append(inode, token) {
    const { storage } = this.machine;
    storage.change(
      {
        kind: "fields",
        inode,
        fields: { data: `${storage.live[inode].data} ${token}`, mtime: [4000 + this.acknowledged.size, 0] },
      },
      [],
    );
  }

  #token(who) {
    const token = `${who}${this.acknowledged.size};`;
    this.acknowledged.set(token, who);
    return token;
  }

  /** To both files, so a database is whole only if they are equal. A write to one that has been deleted fails. */
  row(who) {
    const { storage } = this.machine;
    const files = DATABASE.map((path) => inodeAt(storage, path));
    const token = files.every(Boolean) && this.#token(who);
    for (const file of token ? files : []) this.#append(storage.live.indexOf(file), token);
  }

  /** The daemon has its log open, so it writes into that file wherever it is. */
  #others() {
    const { random, machine } = this;
    if (random.chance(0.02) && !machine.paused) this.#append(this.log, this.#token("log"));
    const running = machine.systemd?.running()["acme.service"];
    if (random.chance(0.02) && running && !machine.paused)
      this.row(running === this.unitBefore && !this.wasRestarted ? "old" : "new");
  }

  #administrator() {
    const { machine, random } = this;
    const job = `@daily root ${this.#token("job")}\n`;
    if (random.chance(0.5)) machine.plant({ [`/etc/cron.d/${this.acknowledged.size}`]: job });
    else write(machine, CRONTAB, inodeAt(machine.storage, CRONTAB).data + job);
    machine.settle();
  }

  #installer(steps, status) {
    const version = ++this.version;
    const STEPS = {
      wipe: (machine) => machine.remove("/opt/acme"),
      migrate: () => this.row("installer"),
      job: (machine) => write(machine, CRONTAB, inodeAt(machine.storage, CRONTAB).data + OWN_JOB),
      colleague: () => this.#administrator(),
      restart: (machine) => {
        this.wasRestarted = true;
        machine.manager.reload();
        machine.manager.start(["acme.service"], true);
        this.row("new");
      },
    };
    return (machine) => {
      for (const step of steps.filter((one) => one !== "restart")) STEPS[step](machine);
      write(write(machine, UNIT, unitOf(version)), "/opt/acme/program", `program ${version}`);
      if (steps.includes("restart")) STEPS.restart(machine);
      return status;
    };
  }

  #hear({ warnings = [] }) {
    for (const { code, keptAt, paths = [], path } of warnings) {
      this.reached.add(code);
      if (code.startsWith("data-"))
        for (const place of [keptAt, ...paths, path?.includes(".mothball-") && path]) if (place) this.named.add(place);
    }
  }

  step() {
    const { random } = this;
    const steps = ["migrate", "wipe", "job", "colleague", "restart"].filter(() => random.chance(0.35));
    const jobsOf = () => inodeAt(this.machine.storage, CRONTAB).data.split(OWN_JOB).length;
    const [jobs, program] = [jobsOf(), inodeAt(this.machine.storage, "/opt/acme/program").data];
    this.unitBefore = inodeAt(this.machine.storage, UNIT).data;
    this.wasRestarted = false;
    this.machine.programs = { install: this.#installer(steps, random.pick([0, 1])) };
    let untilCut = random.chance(0.4) ? random.pick([...Array(260).keys()]) : -1;
    const report = this.machine.run(`${MIGRATING.line} install`, (call, args) => {
      if (isWriting(call, args) && untilCut-- === 0) throw KILLED;
      this.#others();
    });
    assert.ok([0, 1, null].includes(report.status), report.error?.message);
    this.#hear(report);
    if (report.status === null) {
      this.machine.paused = false;
      const cuts = random.chance(0.5) ? [] : [...this.machine.storage.powerCuts(8)];
      if (cuts.length > 0) this.machine = this.machine.afterPowerCut(random.pick(cuts)).boot(true);
      else this.machine.watch().must("recover");
      this.#hear(this.machine.run("status"));
    }
    const isNew = inodeAt(this.machine.storage, UNIT).data !== this.unitBefore;
    if (report.status !== null) assert.equal(isNew, report.status === 0);
    assert.deepEqual(
      [
        inodeAt(this.machine.storage, "/opt/acme/program").data,
        this.machine.systemd.running()["acme.service"],
        isNew || jobsOf() === jobs,
      ],
      [isNew ? `program ${this.version}` : program, inodeAt(this.machine.storage, UNIT).data, true],
    );
    this.#expectAccounted(steps);
    // A copy that has taken its place is the file that the service opens now.
    this.machine.alter(DATABASE[0], { heldBy: "acme.service" }).settle();
  }

  #expectAccounted(steps) {
    const { machine } = this;
    const [database, log] = DATABASE.map((path) => inodeAt(machine.storage, path)?.data);
    assert.ok(database !== undefined && database === log, `the database is whole after ${steps}`);
    assert.equal(inodeAt(machine.storage, LOG), machine.storage.live[this.log], "the daemon still writes at its path");
    const textsWhere = (test) =>
      machine.storage
        .walk()
        .flatMap(([path, { data }]) => (data !== undefined && test(path) ? [data] : []))
        .join();
    const live = textsWhere((path) => !path.includes("/.mothball-") && !path.startsWith("/var/"));
    const kept = textsWhere((path) => [...this.named].some((place) => path.startsWith(place)));
    for (const [token, who] of this.acknowledged)
      assert.ok(
        live.includes(token) || (["new", "installer"].includes(who) && kept.includes(token)),
        `${token} after ${steps}`,
      );
  }
}

/** Gives the number of writes that it accounted for, and the codes that it met. */
export function playData(random) {
  const history = new DataHistory(random);
  for (let step = 0; step < 4; step++) history.step();
  return { writes: history.acknowledged.size, reached: history.reached };
}
