/** The administrator's choices, each with what must become of the successor. They hold under `run` and `maintscript`, booted and in an image. */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { codesOf } from "./scratch.js";

const [ETC, VENDOR, STAMPS] = ["/etc/systemd/system", "/usr/lib/systemd/system", "/var/lib/systemd/timers"];
const MASK = { link: "/dev/null" };
const PROXY = { mode: 0o600, text: "[Service]\nEnvironment=https_proxy=http://proxy:3128\n" };
const SUNDAY = "[Timer]\nOnCalendar=\nOnCalendar=Sun 06:30\n";
const LAST_RUN = new Date(Date.now() - 1000 * 60).setMilliseconds(0);

export const timer = (when = "daily", more = "") =>
  `[Timer]\nOnCalendar=${when}\n${more}[Install]\nWantedBy=timers.target\n`;
export const oneshot = (command = "/bin/true") => `[Service]\nType=oneshot\nExecStart=${command}\n`;
const program = (text) => ({ mode: 0o755, text: `#!/bin/sh\n${text}\n` });

/** `%` stands for a prefix of the row's own. Unless a row says otherwise, OLD is an enabled timer and NEW a daily one. */
const UNITS = {
  [`${ETC}/%old.timer`]: timer(),
  [`${ETC}/%old.service`]: oneshot("/opt/%old"),
  [`${ETC}/timers.target.wants/%old.timer`]: { link: `${ETC}/%old.timer` },
  "/opt/%old": program("exit 0"),
};
const PACKAGED = {
  [`${VENDOR}/%old.timer`]: timer(),
  [`${VENDOR}/%old.service`]: oneshot(),
  [`${ETC}/timers.target.wants/%old.timer`]: { link: `${VENDOR}/%old.timer` },
};
const BY_UNITS = ["%old.service", "/opt/%old", "--successor", "%old.timer=%new.timer"];
const BY_TIMER = ["--successor", "%old.timer=%new.timer"];
const BY_FILE = ["--successor", "/etc/cron.d/%old=%new.timer"];
const BY_JOB = ["--successor", "cron:/opt/%task poll=%new.timer"];
const cron = (text, fields = {}) => ({ tree: { "/etc/cron.d/%old": { text, ...fields } }, args: BY_FILE });
const DAILY = "0 0 * * * root /opt/%job\n";
const TWO_JOBS = "0 0 * * * root /opt/%task poll --quiet >/dev/null\n5 4 * * * root /opt/%task clean\n";
const GUARDED = "0 0 * * * root [ -d /run/systemd/system ] || /opt/%job\n";
const TWO_TIMERS = { "%new.timer": timer(), "%other.timer": timer("04:05"), "%other.service": oneshot() };

/**
 * `on` is for NEW, and `why` is in the report. `files` must have that text, or with null be absent. `edit` rows are what
 * `--if-modified` decides, and `conffiles` are in dpkg's records, with the text that was shipped.
 */
// biome-ignore format: it is a table
export const CHOICES = {
  "an enabled timer": { tree: UNITS, on: true, why: /was enabled/ },
  "its service is masked": { tree: { ...PACKAGED, [`${ETC}/%old.service`]: MASK }, args: BY_TIMER, on: false, why: /service masked/ },
  "its conffile is deleted": { tree: {}, conffiles: { "/etc/cron.d/%old": DAILY }, args: BY_FILE, on: false, why: /deleted/ },
  "its file is renamed": { tree: { "/etc/cron.d/%old.disabled": DAILY }, args: BY_FILE, on: false, why: /renamed/ },
  "its unit is renamed": { tree: { ...UNITS, [`${ETC}/%old.timer`]: undefined, [`${ETC}/%old.timer.OFF`]: timer() }, on: false, why: /renamed/ },
  "its job's program is not executable": {
    tree: { "/etc/cron.d/%old": "0 0 * * * root test -x /opt/%job && /opt/%job | logger\n", "/opt/%job": "#!/bin/sh\n" }, args: BY_FILE, on: false, why: /not executable/,
  },
  "its script's program is not executable": {
    tree: { "/etc/cron.daily/%old": program("[ -x /opt/%job ] || exit 0\n/opt/%job"), "/opt/%job": "#!/bin/sh\n" },
    args: ["--successor", "/etc/cron.daily/%old=%new.timer"], on: false, why: /not executable/,
  },
  "its job hands a plain file to an interpreter": { tree: { "/etc/cron.d/%old": "0 0 * * * root sh /opt/%job\n", "/opt/%job": "work\n" }, args: BY_FILE, on: true },
  "its file's job is commented out": { ...cron(`MAILTO=root\n#${DAILY}`), on: false, why: /commented out/ },
  "its job is commented out": { ...cron(`# ${TWO_JOBS}`), args: BY_JOB, on: false, why: /commented out/ },
  "its line is commented out": {
    tree: { "/opt/%job": program("work"), "/var/spool/cron/crontabs/root": { mode: 0o600, text: "#0 0 * * * /opt/%job\n" } },
    args: ["/opt/%job", "--cron-lines", "--successor", "/var/spool/cron/crontabs/root=%new.timer"], on: false, why: /commented out/,
  },
  "its script exits first": { tree: { "/etc/cron.daily/%old": program("exit 0\n/opt/%job") }, args: ["--successor", "/etc/cron.daily/%old=%new.timer"], on: false },
  "its file has no final newline": { ...cron(DAILY.trim()), on: false, why: /final newline/ },
  "its file has a bad line": { ...cron(`${DAILY}61 * * * * root x\n`), on: false, why: /bad line/ },
  "its file has an unknown user": { ...cron(`${DAILY}1 * * * * nobody-at-all x\n`), on: false, why: /unknown user/ },
  "anybody may write its file": { ...cron(DAILY, { mode: 0o666 }), on: false, why: /mode/ },
  "a job that yields to systemd, beside a disabled timer": {
    tree: { ...UNITS, [`${ETC}/timers.target.wants/%old.timer`]: undefined, "/etc/cron.d/%old": GUARDED },
    args: [...BY_UNITS, ...BY_FILE], on: false, why: /^\w+old.timer was disabled$/,
  },
  "a script that yields to systemd, beside a disabled timer": {
    tree: { ...UNITS, [`${ETC}/timers.target.wants/%old.timer`]: undefined, "/etc/cron.daily/%old": program("[ -d /run/systemd/system ] && exit 0\n/opt/%old") },
    args: [...BY_UNITS, "--successor", "/etc/cron.daily/%old=%new.timer"], on: false,
  },
  "drop-ins of the timer and of its service": {
    tree: { ...UNITS, [`${ETC}/%old.timer.d/override.conf`]: SUNDAY, [`${ETC}/%old.service.d/proxy.conf`]: PROXY, [`${VENDOR}/%old.service.d/packaged.conf`]: "[Service]\nNice=5\n" },
    on: true, calendar: "Sun *-*-* 06:30:00",
    files: { [`${ETC}/%new.timer.d/override.conf`]: SUNDAY, [`${ETC}/%new.service.d/proxy.conf`]: PROXY, [`${ETC}/%new.service.d/packaged.conf`]: null },
  },
  "a drop-in that is a target, and one that is a package's": {
    tree: { ...UNITS, [`${ETC}/%old.service.d/named.conf`]: PROXY, [`${ETC}/%old.service.d/shipped.conf`]: PROXY },
    conffiles: { [`${ETC}/%old.service.d/shipped.conf`]: PROXY.text },
    args: [`${ETC}/%old.service.d/named.conf`, ...BY_UNITS], on: true, files: { [`${ETC}/%new.service.d`]: null },
  },
  "a drop-in whose name is taken": {
    tree: { ...UNITS, [`${ETC}/%old.service.d/local.conf`]: PROXY, [`${ETC}/%new.service.d/local.conf`]: "[Service]\nNice=1\n" },
    on: true, codes: ["not-inherited"],
    files: { [`${ETC}/%new.service.d/local.conf`]: "[Service]\nNice=1\n", [`${ETC}/%new.service.d/local-from-%old.conf`]: PROXY },
  },
  "a drop-in that replaces the command": {
    tree: { ...UNITS, [`${ETC}/%old.service.d/own.conf`]: "[Service]\nExecStart=\nExecStart=/bin/true mine\n", [`${ETC}/%old.service.d/proxy.conf`]: PROXY },
    edit: true, files: { [`${ETC}/%new.service.d/own.conf`]: null, [`${ETC}/%new.service.d/proxy.conf`]: PROXY },
  },
  "a drop-in that uses what is retired": {
    tree: { ...UNITS, [`${ETC}/%old.service.d/own.conf`]: "[Service]\nExecStartPost=-/opt/%old --again\n" },
    edit: true, files: { [`${ETC}/%new.service.d`]: null },
  },
  "a full override of a packaged unit": { tree: { ...PACKAGED, [`${ETC}/%old.timer`]: timer("daily", "AccuracySec=1\n") }, args: BY_TIMER, edit: true },
  "an edited conffile": { ...cron(`MAILTO=me\n${DAILY}`), conffiles: { "/etc/cron.d/%old": DAILY }, edit: "maintscript", on: true },
  "a conffile as it was shipped": { ...cron(DAILY), conffiles: { "/etc/cron.d/%old": DAILY }, on: true },
  "a file that ucf keeps, edited": { ...cron(`MAILTO=me\n${DAILY}`), ucf: { "/etc/cron.d/%old": DAILY }, edit: "maintscript", on: true },
  "a timer that remembers its last run": {
    tree: { ...UNITS, [`${ETC}/%old.timer`]: timer("2001-01-01", "Persistent=true\n"), [`${STAMPS}/stamp-%old.timer`]: "" },
    units: { "%new.timer": timer("2001-01-01", "Persistent=true\n") }, on: true, lastRun: true,
  },
  "other times": { ...cron("30 6 * * 0 root /opt/%job\n"), on: true, codes: ["schedule-changed"], says: /"30 6 \* \* 0".*"OnCalendar=daily"/ },
  "other times, kept": {
    ...cron("30 6 * * 0 root /opt/%job 100% $(id) %n\n"), args: [...BY_FILE, "--keep-schedule"], on: true, calendar: "Sun *-*-* 06:30:00",
    files: { [`${ETC}/%new.timer.d/50-mothball-schedule.conf`]: /^#.*\n\[Timer\]\nOnCalendar=\nOnCalendar=Sun \*-\*-\* 06:30:00\nRandomizedDelaySec=0\nAccuracySec=1min\n$/ },
  },
  "a timer's other times, kept": {
    tree: { ...UNITS, [`${ETC}/%old.timer`]: timer("Mon 12:00") }, args: [...BY_UNITS, "--keep-schedule"], on: true, calendar: "Mon *-*-* 12:00:00",
    files: { [`${ETC}/%new.timer.d/50-mothball-schedule.conf`]: /OnCalendar=Mon 12:00\n/ },
  },
  "the same times, kept": { ...cron("@midnight root /opt/%job\n"), args: [...BY_FILE, "--keep-schedule"], on: true, files: { [`${ETC}/%new.timer.d`]: null } },
  "times that no timer has, kept": { ...cron("@reboot root /opt/%job\n"), args: [...BY_FILE, "--keep-schedule"], edit: true, refusal: "schedule-inexact" },
  "one of a dispatcher's jobs": {
    tree: { "/etc/cron.d/%old": TWO_JOBS, "/opt/%task": program("work") }, args: BY_JOB, on: true,
    files: { "/etc/cron.d/%old": "5 4 * * * root /opt/%task clean\n", "/opt/%task": /work/ },
  },
  "a job that does other work too": {
    ...cron(`${TWO_JOBS}1 1 * * * root /opt/%task poll && /opt/backup\n`), args: BY_JOB, on: false, codes: ["still-running", "successor-held"],
    files: { "/etc/cron.d/%old": /poll --quiet/ },
  },
  "one file and two timers": {
    ...cron(TWO_JOBS), args: [...BY_FILE, "--successor", "/etc/cron.d/%old=%other.timer"], units: TWO_TIMERS, on: true, alsoOn: "%other.timer",
  },
  "a program whose job is off": {
    tree: { "/opt/%job": program("work"), "/etc/cron.d/%old": `#${DAILY}` }, args: ["--successor", "/opt/%job=%new.timer"], on: false, why: /commented out/,
  },
  "a program whose job is on": {
    tree: { "/opt/%job": program("work"), "/etc/cron.d/%old": DAILY }, args: ["--cron-lines", "--successor", "/opt/%job=%new.timer"], on: true,
  },
  "its file has gone, and its link is there": { tree: { [`${ETC}/timers.target.wants/%old.timer`]: { link: `${VENDOR}/%old.timer` } }, args: BY_TIMER, on: true, why: /enabled before/ },
  "its file has gone, and debhelper remembers it": {
    tree: { "/var/lib/systemd/deb-systemd-helper-enabled/%old.timer.dsh-also": `${ETC}/timers.target.wants/%old.timer\n` }, args: BY_TIMER, on: false, why: /disabled before/,
  },
  "a cron line runs the same program": {
    tree: { ...UNITS, "/etc/cron.d/%extra": "0 1 * * * root /opt/%old --quiet\n" }, args: ["%old.service", ...BY_TIMER], on: true, codes: ["still-running"], says: /extra, line 1.*beside/,
  },
};

const HARMLESS =
  /^(?:services-left-alone|package-conffile|target-absent|vendor-unit-stays|mask-stays|nothing-to-do|only-copy)$/;
const md5 = (text) => createHash("md5").update(text).digest("hex");
const textOf = (what) => what.text ?? what;

function register(root, name, { conffiles = {}, ucf = {} }) {
  root.plant({ "/var/lib/dpkg/info": null, "/var/lib/ucf": null });
  const lines = Object.entries(conffiles).map(([path, text]) => ` ${path} ${md5(text)}\n`);
  if (lines.length > 0) {
    const fields = `Package: ${name}\nStatus: install ok installed\nMaintainer: x\nArchitecture: all\nVersion: 1\nDescription: x\n`;
    appendFileSync(root.at("/var/lib/dpkg/status"), `\n${fields}Conffiles:\n${lines.join("")}\n`);
    root.plant({ [`/var/lib/dpkg/info/${name}.list`]: `${Object.keys(conffiles).join("\n")}\n` });
  }
  for (const [path, text] of Object.entries(ucf))
    appendFileSync(root.at("/var/lib/ucf/hashfile"), `${md5(text)}  ${path}\n`);
}

/**
 * Plays a row. `machine` has its `root`, runs `mothball(words, environment)` for the report and its status, is told when the old
 * units are `planted`, and says whether a timer `isOn`. `at` is the root's path as an installer sees it.
 */
export function playChoice(machine, command, prefix, given) {
  const own = (text) => text.replaceAll(/%(?=old|new|job|task|other|extra)/g, prefix);
  const filled = (value) =>
    typeof value === "string"
      ? own(value)
      : Array.isArray(value)
        ? value.map(filled)
        : value?.constructor === Object
          ? Object.fromEntries(
              Object.entries(value)
                .filter(([, one]) => one !== undefined)
                .map(([key, one]) => [own(key), filled(one)]),
            )
          : value;
  const row = filled({
    args: BY_UNITS,
    codes: [],
    files: {},
    ...given,
    units: { "%new.timer": timer(), "%new.service": oneshot(), ...given.units },
  });
  const { root } = machine;
  const [name, successor, stamp] = [
    `${prefix}name`,
    `${prefix}new.timer`,
    (age) => root.at(`${STAMPS}/stamp-${prefix}${age}.timer`),
  ];
  root.plant({
    [VENDOR]: null,
    ...row.tree,
    ...Object.fromEntries(Object.entries(row.units).map(([unit, text]) => [`/srv/${prefix}/${unit}`, text])),
  });
  register(root, name, row);
  machine.planted(`${prefix}old.timer`);
  if (row.lastRun) utimesSync(stamp("old"), LAST_RUN / 1000, LAST_RUN / 1000);

  function install(...more) {
    const words = [name, ...row.args, ...more, "--settle", "0"];
    if (command === "run")
      return machine.mothball([
        "run",
        ...words,
        "--",
        "cp",
        "-r",
        `${machine.at}/srv/${prefix}/.`,
        machine.at + VENDOR,
      ]);
    const call = (script, ...args) =>
      machine.mothball(["maintscript", ...words, "--", ...args], { DPKG_MAINTSCRIPT_NAME: script });
    const before = call("preinst", "install");
    if (before.status !== 0) return before;
    root.plant(Object.fromEntries(Object.entries(row.units).map(([unit, text]) => [`${VENDOR}/${unit}`, text])));
    const after = call("postinst", "configure");
    return { ...after, warnings: [...before.warnings, ...after.warnings] };
  }
  const said = (report) => [...new Set(codesOf(report).filter((code) => !HARMLESS.test(code)))].sort();

  const isEdit = row.edit === true || row.edit === command;
  if (isEdit) {
    const refused = install("--if-modified", "refuse");
    assert.deepEqual([refused.status, refused.error.code], [2, row.refusal ?? "digest-mismatch"]);
    const kept = install(...(command === "run" ? ["--if-modified", "keep"] : []));
    assert.deepEqual(
      [kept.status, said(kept).filter((code) => code !== "still-running"), machine.isOn(successor)],
      [0, ["modified-kept", "successor-held"], false],
    );
    for (const path of Object.keys(row.tree)) assert.ok(existsSync(root.at(path)) || "link" in row.tree[path], path);
    assert.equal(machine.mothball(["restore", name, "--sealed"]).status, 0);
  }
  const again = command === "run" ? ["--again"] : [];
  const report =
    isEdit && command === "maintscript" ? null : install(...(isEdit ? ["--if-modified", "retire", ...again] : []));
  if (report === null) return;
  const told = JSON.stringify({ ...report, transactions: report.transactions.map((one) => one.successors) });
  const codes = isEdit ? ["modified-retired", ...(row.refusal ? ["schedule-changed"] : [])] : row.codes;
  assert.deepEqual([report.status, said(report), machine.isOn(successor)], [0, codes, isEdit || row.on], told);
  if (row.alsoOn) assert.ok(machine.isOn(row.alsoOn));
  const inherited = report.transactions.at(-1).successors[0];
  assert.equal(inherited.enabled, isEdit || row.on);
  if (row.why) assert.match(inherited.why, row.why);
  if (row.says) assert.match(report.warnings.map(({ message }) => message).join("\n"), row.says);
  if (row.calendar) machine.expectCalendar?.(successor, row.calendar);
  if (row.lastRun) assert.equal(statSync(stamp("new")).mtimeMs, LAST_RUN);
  for (const [path, what] of Object.entries(row.files)) {
    if (what === null) assert.ok(!existsSync(root.at(path)), path);
    else if (what instanceof RegExp) assert.match(readFileSync(root.at(path), "utf8"), what);
    else
      assert.deepEqual(
        [readFileSync(root.at(path), "utf8"), statSync(root.at(path)).mode & 0o777],
        [textOf(what), what.mode ?? 0o644],
      );
  }

  assert.equal(machine.mothball(["restore", name, "--sealed"]).status, 0);
  const left = ["timer", "service"]
    .map((type) => `${ETC}/${prefix}new.${type}.d`)
    .filter((path) => existsSync(root.at(path)));
  assert.deepEqual(
    left.flatMap((path) => readdirSync(root.at(path)).map((file) => `${path}/${file}`)),
    Object.keys(row.tree).filter((path) => path.includes("new.")),
  );
  if (row.lastRun) assert.ok(!existsSync(stamp("new")));
  assert.equal(machine.isOn(successor), false);
}
