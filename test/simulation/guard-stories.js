/** Installs and upgrades on the simulated disk and systemd, and the one rule that they are held to. */
import assert from "node:assert/strict";
import { killPoints } from "./checker.js";
import { Machine } from "./machine.js";
import { inodeAt } from "./simulated-systemd.js";

/** Imported with `?account`, this module has the same stories for an ordinary account. */
const ACCOUNT = import.meta.url.endsWith("?account")
  ? { user: "ann", uid: 1000, home: "/home/ann", runtime: "/run/user/1000", spool: "/var/spool/cron/crontabs" }
  : undefined;

const [ETC, SETTINGS, STATE, EARLY] = ACCOUNT
  ? ["/home/ann/.config/systemd/user", "/home/ann/.config/acme", "/home/ann/.local/state/mothball", "basic"]
  : ["/etc/systemd/system", "/etc/acme", "/var/lib/mothball", "sysinit"];
export const [UNIT, CONFIG, CRONTAB, EXECUTABLE] = [
  `${ETC}/acme.service`,
  `${SETTINGS}/config`,
  ACCOUNT ? `${ACCOUNT.spool}/ann` : "/etc/crontab",
  "/srv/mothball",
];
const JOB = `@daily ${ACCOUNT ? "" : "root "}/opt/acme/program\n`;
export const LINE = `run acme --guard ${SETTINGS} --guard /opt/acme --successor none.service=acme.service --`;
export const DATA = "/opt/acme/data";

export const unitOf = (version, more = "ExecStart=/bin/sleep\n") =>
  `# ${version}\n[Service]\n${more}[Install]\nWantedBy=multi-user.target\n`;

/** As `>` does it: in place if the file is there. */
export function write(machine, path, data) {
  return inodeAt(machine.storage, path)
    ? machine.alter(path, { data, mtime: [3000, data.length] })
    : machine.plant({ [path]: data });
}

/** An installer that ends with this status. */
const installer =
  (change, status = 0) =>
  (machine) =>
    change(machine) && status;

const IMMUTABLE = 0x10;

/** Then its files must be kept, whatever happens. */
const SYNCED = `${STATE}/installer-has-synced`;
const syncing = (change) => (machine) =>
  change(machine)
    .plant({ [SYNCED]: "" })
    .settle();

const CHANGES = {
  first: (machine) =>
    write(machine, UNIT, unitOf(1)).plant({
      [CONFIG]: { text: "one", mode: 0o640, gid: 7, attributes: { "user.note": "kept" } },
      "/opt/acme/program": "one",
    }),
  files: (machine) => write(write(machine, UNIT, unitOf(2)), CONFIG, "two"),
  tree: (machine) =>
    machine
      .remove("/opt/acme")
      .plant({ [`${SETTINGS}/added`]: "two" })
      .alter(SETTINGS, { mode: 0o700 }),
  places: (machine) =>
    write(machine, CRONTAB, `# mine\n${JOB}`).plant({
      [`${ETC}/acme.service.d/two.conf`]: "two",
    }),
  purge: (machine) => machine.remove(`${UNIT}.d`),
  /** The same bytes and metadata in a new file, which a power cut may empty. */
  rewrite: (machine) => machine.remove("/opt/acme/program").plant({ "/opt/acme/program": "one" }),
  thaw: (machine) => write(machine.alter(CONFIG, { flags: 0 }), CONFIG, "two").alter(SETTINGS, { flags: IMMUTABLE }),
  rows: (machine) => write(write(machine.remove(`${DATA}/upload`), `${DATA}/db`, "two"), `${DATA}/db-wal`, "two"),
  wipe: (machine) => machine.remove("/opt/acme").plant({ "/opt/acme/program": "two" }),
  program: (machine) => write(machine, "/opt/acme/program", "two"),

  late: (machine) => write(machine, UNIT, unitOf(2, "ExecStart=/bin/false\nX-DiesAfter=2000\n")),
};

const programs = {
  ...Object.fromEntries(
    Object.entries(CHANGES).flatMap(([name, change]) => [
      [name, installer(change)],
      [`${name}-fails`, installer(change, 1)],
      [`${name}-syncs-and-fails`, installer(syncing(change), 1)],
    ]),
  ),
  true: () => 0,
  false: () => 1,
};

/** /opt is a file system of its own. */
export function bare(quirks = {}) {
  const tree = {
    [`${ETC}/multi-user.target.wants`]: null,
    [CRONTAB]: { text: "# mine\n", mtime: [3000, 7] },
    ...(quirks.executable && { [EXECUTABLE]: "ELF", [`${ETC}/${EARLY}.target.wants/.keep`]: "" }),
  };
  return Machine.with(tree, { mounts: ["/opt"], programs, quirks: { ...quirks, account: ACCOUNT } })
    .must("seal other")
    .settle()
    .boot();
}

export const installed = (quirks) => bare(quirks).must(`${LINE} first`).settle();

function edited() {
  const machine = write(write(installed(), UNIT, unitOf("mine")), CONFIG, "mine").settle();
  return machine.boot();
}

/** One drop-in is the installer's, and the other the administrator's. */
const withDropIns = () =>
  installed()
    .must(`${LINE} places`)
    .plant({ [`${UNIT}.d/mine.conf`]: "mine" })
    .settle();

/** The service has its database open. */
export function withData(machine = installed()) {
  const files = { db: { text: "one", heldBy: "acme.service" }, "db-wal": "one", upload: "one" };
  machine.plant({ [DATA]: { directory: true, uid: ACCOUNT?.uid ?? 7, mtime: [2000, 0] } });
  return machine
    .plant(Object.fromEntries(Object.entries(files).map(([name, file]) => [`${DATA}/${name}`, file])))
    .settle();
}

/** All of its data is open, so it goes on running during the install. */
export const serving = () => withData().remove(`${DATA}/upload`).settle();

const upgraded = (machine = installed()) => machine.must(`${LINE} files`, `${LINE} program`).settle();

export const byHand = () =>
  withData(
    CHANGES.first(bare())
      .alter("/opt/acme/program", { mode: 0o755, data: "#!one" })
      .plant({ [`${ETC}/multi-user.target.wants/acme.service`]: { link: UNIT } })
      .settle()
      .boot(),
  );

const withJob = () => write(bare(), CRONTAB, `# mine\n${JOB}# more\n`).settle();
const FROM_JOB = { needsRoom: ACCOUNT, line: LINE.replace("none.service", "cron:/opt/acme/program") };

export const MIGRATING = { line: LINE.replace("--guard /opt/acme", "/opt/acme") };

/** Each is how it begins, the installer, the exit status, and perhaps another `line`, or that its rollback `needsRoom`. */
export const STORIES = {
  "a first install that fails": [bare, "first-syncs-and-fails", 1],
  "an upgrade": [installed, "files", 0],
  "an upgrade that fails": [installed, "files-fails", 1],
  "a failed upgrade that deleted a tree": [installed, "tree-syncs-and-fails", 1],
  "a failed upgrade that wrote to the places": [installed, "places-syncs-and-fails", 1, { needsRoom: ACCOUNT }],
  "a failed upgrade that wrote a file again": [installed, "rewrite-fails", 1],
  "a failed upgrade without RENAME_EXCHANGE": [() => installed({ noReplace: false }), "files-syncs-and-fails", 1],
  "a failed upgrade of a frozen file": [
    () => installed().alter(CONFIG, { flags: IMMUTABLE }).settle(),
    "thaw-syncs-and-fails",
    1,
  ],
  "a failed upgrade of a file with a name outside": [
    () => installed().link(CONFIG, `${SETTINGS}-outside`).settle(),
    "files-fails",
    1,
    { needsRoom: true },
  ],
  "a failed upgrade that wrote the data": [withData, "rows-syncs-and-fails", 1],
  "a failed upgrade that deleted the data": [withData, "wipe-fails", 1],
  "an upgrade that deletes the data": [withData, "wipe", 0],
  "a migration around data": [byHand, "program", 0, MIGRATING],
  "a failed migration that wrote the data": [byHand, "rows-syncs-and-fails", 1, MIGRATING],
  "a migration from a crontab line": [withJob, "first", 0, FROM_JOB],
  "a failed migration from a crontab line": [withJob, "first-syncs-and-fails", 1, FROM_JOB],
  "an upgrade over edits": [edited, "files", 0],
  "an upgrade that deletes the drop-ins": [withDropIns, "purge", 0],
  "an upgrade that supersedes another": [() => installed().must(`${LINE} true`).settle(), "files", 0],
  "an upgrade by a vendored copy": [() => installed({ executable: EXECUTABLE }), "files", 0],
  "an upgrade that stops its service only at the handover": [serving, "files", 0],
  "a failed upgrade that deleted the data from under its service": [serving, "wipe-fails", 1, { needsRoom: true }],
  "an upgrade that lets a version go": [upgraded, "tree", 0],
  "a failed upgrade whose copies a kept version shares": [upgraded, "tree-syncs-and-fails", 1],
  "a failed upgrade that lets an earlier failure go": [afterFailure, "files-fails", 1],
  "a rollback": [upgraded, "1", 0, { line: "rollback acme --to" }],
  "a rollback of the data too": [withOtherData, "--with-data", 0, { line: "rollback acme" }],
  "a rollback that fails": [upgraded, "false", 1, { line: "rollback acme --check-timeout 0 --check" }],
};

function afterFailure() {
  const machine = installed();
  assert.equal(machine.run(`${LINE} program-fails`).status, 1);
  return machine.settle();
}

function withOtherData() {
  return write(withData().must(`${LINE} files`), `${DATA}/db`, "later").settle();
}

const isInClaim = (line) => /\/\.mothball-/.test(line.split(" ")[0]);
const visible = (machine) => machine.picture().filter((line) => !isInClaim(line));
export const keptIn = (machine) =>
  machine.find(/\/\.mothball-\w{16}/).flatMap(([, { type, data }]) => (type === "file" ? [data] : []));
const versionsIn = (machine) =>
  machine
    .run("history acme")
    .history?.flatMap(({ version, standing }) => (standing ? `${version} ${standing}` : []))
    .sort();

/** The files that are both in service and part of a kept version. */
function sharedIn(machine) {
  const pooled = new Set(machine.find(/\/\.mothball-versions\.\w+\/./).map(([, inode]) => inode));
  return machine.find(/^(?!.*\/\.mothball-)/).flatMap(([path, inode]) => (pooled.has(inode) ? path : []));
}

const lastSeal = (machine) =>
  Math.max(...machine.find(/\/seals\/./).map(([path]) => Number(/(\d+)\.\d+\.\w+$/.exec(path)[1])));

/** Up to this many states of one moment are all tried. */
const MOST_CUTS = 256;

export class GuardChecker {
  states = 0;
  /** On a full disk the version before may go unkept, or stay shared with the one in service. */
  isCrowded = false;
  #seen = new Map();

  constructor([begin, program, status, { line = LINE } = {}], hook = null) {
    Object.assign(this, { start: begin(), command: `${line} ${program}`, status, hook });
    const end = this.start.fork();
    assert.equal(end.run(this.command).status, status);
    this.pictures = { previous: visible(this.start), new: visible(end) };
    this.kept = keptIn(end);
    this.versions = { previous: versionsIn(this.start), new: versionsIn(end) };
  }

  get distinct() {
    return this.#seen.size;
  }

  /** Lets the watcher or the next boot recover a copy, and names the one version that then runs, from its own files. */
  #versionOf(machine) {
    const copy = machine.fork();
    if (copy.systemd === null && copy.quirks.executable && copy.find(/\/pending\/./).length > 0) {
      const rescue = copy.find(/mothball-rescue-\w+(?:\.service)?$/).map(([, { data, target }]) => target ?? data);
      const parts = [/^ELF$/, /^\/.*\.service$/, /ExecStart=.*15min\n$/s].map((part) =>
        rescue.some((one) => part.test(one)),
      );
      assert.deepEqual(parts, [true, true, true], "the next boot has a whole rescue to run");
    }
    if (copy.systemd === null) copy.boot(true);
    else copy.watch().must("recover");
    copy.must("verify");
    const version = lastSeal(copy) > lastSeal(this.start) ? "new" : "previous";
    assert.deepEqual(visible(copy), this.pictures[version]);
    if (!this.isCrowded) assert.deepEqual([versionsIn(copy) ?? [], sharedIn(copy)], [this.versions[version] ?? [], []]);
    const unit = inodeAt(copy.storage, UNIT)?.data;
    assert.deepEqual(copy.systemd.running(), unit === undefined ? {} : { "acme.service": unit });
    if (version === "new") assert.deepEqual(keptIn(copy), this.kept, "the only copies stay, and no others");
    if (inodeAt(copy.storage, SYNCED))
      assert.deepEqual(keptIn(copy).sort(), this.kept.toSorted(), "the installer's versions stay, and no copies");
    return version;
  }

  judge(machine) {
    this.states++;
    const key = machine.key() + machine.systemd?.key();
    if (!this.#seen.has(key)) this.#seen.set(key, this.#versionOf(machine));
    return this.#seen.get(key);
  }

  cutsOf(machine) {
    return [...machine.storage.powerCuts(MOST_CUTS)].map((storage) => machine.afterPowerCut(storage));
  }

  /** What a command has said holds after any power cut. If it has `settled`, no recovery is needed, and no copy comes back. */
  expectDurable(machine, version, settled = false) {
    for (const cut of this.cutsOf(machine)) {
      assert.equal(this.judge(cut), version);
      if (settled) assert.deepEqual([cut.find(/\/pending\/./), keptIn(cut).length <= this.kept.length], [[], true]);
    }
  }

  /** A power cut anywhere, and a kill anywhere. With `twice`, the power is also cut anywhere in the recovery from each kill. `some` picks among the moments. */
  exhaust(twice = true, some = (points) => points) {
    const { killed, beforeSyncs, end, report } = killPoints(this.start, this.command, this.hook);
    assert.equal(report.status, this.status, report.error?.message);
    this.expectDurable(end, this.status === 0 ? "new" : "previous", true);
    for (const point of some(beforeSyncs)) for (const cut of this.cutsOf(point)) this.judge(cut);
    for (const point of some(killed)) this.judge(point);
    for (const point of twice ? some(beforeSyncs).filter((one) => one.find(/\/pending\/./).length > 0) : []) {
      const recovery = killPoints(point, "recover", this.hook);
      for (const second of [...recovery.beforeSyncs, recovery.end])
        for (const storage of second.storage.powerCuts(8)) this.judge(second.afterPowerCut(storage));
    }
    return this;
  }
}
