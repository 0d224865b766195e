/** The administrator's choices in an image, and what a preview and a report say of them. */
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { CHOICES, oneshot, playChoice, timer } from "../support/choices.js";
import { testWith } from "../support/needs.js";
import { attempt, codesOf, NOBODY, SAMPLE, scratchRoot, sh } from "../support/scratch.js";

const [ETC, VENDOR] = ["/etc/systemd/system", "/usr/lib/systemd/system"];
const NEW = { [`${VENDOR}/new.timer`]: timer("daily", "Persistent=true\n"), [`${VENDOR}/new.service`]: oneshot() };
const HAND_OVER = ["old", "old.service", "--successor", "old.timer=new.timer"];
const PROXY = "[Service]\nEnvironment=A=1\n";
const isOn = (root, unit) => attempt(["test", "-L", root.at(`${ETC}/timers.target.wants/${unit}`)]).status === 0;

for (const command of ["run", "maintscript"]) {
  for (const [name, row] of Object.entries(CHOICES)) {
    test(`${command} in an image: ${name}`, (t) => {
      const root = scratchRoot(t, { "/etc/machine-id": "", "/usr/sbin/cron": "" });
      const mothball = (words, env) => root.json(words, { env });
      playChoice({ root, at: root.path, mothball, planted() {}, isOn: (unit) => isOn(root, unit) }, command, "a", row);
    });
  }
}

test("a preview and the report say what each successor inherits, and why", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, ...NEW, [`${ETC}/old.service.d/proxy.conf`]: PROXY });
  const lines = `  successor new.timer is on: old.timer was enabled\n    inherits the drop-in ${ETC}/old.service.d/proxy.conf\n`;
  const inherited = {
    name: "new.timer",
    manager: "system",
    from: ["old.timer"],
    enabled: true,
    active: true,
    why: "old.timer was enabled",
    dropIns: [`${ETC}/old.service.d/proxy.conf`],
    schedule: "OnCalendar=daily",
    keepsSchedule: false,
    lastRun: false,
  };
  assert.deepEqual(root.ok("retire-notifier", ...HAND_OVER, "--dry-run").transactions[0].successors, [inherited]);
  for (const words of [
    ["retire-notifier", ...HAND_OVER, "--dry-run"],
    ["retire-notifier", ...HAND_OVER],
    ["seal", "old"],
  ])
    assert.ok(root.text(words).stdout.includes(lines), words.join(" "));
  assert.deepEqual(root.ok("status", "old").transactions[0].successors, [inherited]);
});

test("the report says that a successor with no OLD is switched on, and claims no drop-in that has no place", (t) => {
  const root = scratchRoot(t, { "/srv/new.timer": timer(), "/srv/new.service": oneshot(), [ETC]: null });
  const line = ["run", "n", "--successor", "old.timer=new.timer"];
  const installer = ["--", "cp", root.at("/srv/new.timer"), root.at("/srv/new.service"), root.at(ETC)];
  assert.match(root.text([...line, "--dry-run", ...installer]).stdout, /switched on unless a package brings it/);
  assert.match(root.text([...line, ...installer]).stdout, /new.timer is on: .*this install has brought it/);

  const other = scratchRoot(t, {
    ...SAMPLE,
    [`${ETC}/old.timer.d/a.conf`]: "[Timer]\n",
    [`${ETC}/old.service.d/b.conf`]: PROXY,
  });
  const [{ successors }] = other.ok("retire-notifier", "n", "--successor", "old.timer=new.service").transactions;
  assert.deepEqual(successors[0].dropIns, [`${ETC}/old.service.d/b.conf`]);
});

test("a drop-in that the installer tidies away is carried from the run's copy", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, ...NEW, [`${ETC}/old.service.d/proxy.conf`]: PROXY });
  root.ok("run", ...HAND_OVER, "--", "rm", "-r", root.at(`${ETC}/old.service.d`));
  assert.equal(readFileSync(root.at(`${ETC}/new.service.d/proxy.conf`), "utf8"), PROXY);
});

test("drop-ins of a template, a prefix and an alias are carried, and a copy that was edited outlasts a restore", (t) => {
  const root = scratchRoot(t, {
    [`${ETC}/app-job@.service`]: "[Service]\nExecStart=/bin/x\n[Install]\nWantedBy=a.target\n",
    [`${ETC}/app-job@.service.d/a.conf`]: "# template\n",
    [`${ETC}/app-job@.service.d/b.conf`]: "# hidden\n",
    [`${ETC}/app-job@x.service.d/b.conf`]: "# instance\n",
    [`${ETC}/app-.service.d/c.conf`]: "# prefix\n",
    [`${ETC}/plain.service`]: oneshot(),
    [`${ETC}/nick.service`]: { link: "plain.service" },
    [`${ETC}/nick.service.d/d.conf`]: "# alias\n",
    [`${VENDOR}/new.service`]: "[Service]\nExecStart=/bin/x\n[Install]\nWantedBy=a.target\n",
  });
  root.ok(
    "run",
    "n",
    "--successor",
    "app-job@x.service=new.service",
    "--successor",
    "plain.service=new.service",
    "--",
    "true",
  );
  const copies = () =>
    readdirSync(root.at(`${ETC}/new.service.d`)).map((name) =>
      readFileSync(root.at(`${ETC}/new.service.d/${name}`), "utf8"),
    );
  assert.deepEqual(copies(), ["# template\n", "# instance\n", "# prefix\n", "# alias\n"]);
  root.plant({ [`${ETC}/new.service.d/b.conf`]: "# mine\n" });
  assert.ok(codesOf(root.ok("restore", "n", "--sealed")).includes("modified-kept"));
  assert.deepEqual(copies(), ["# mine\n"]);
});

test("under its own name a successor keeps its drop-ins, and one that replaces the command is parked", (t) => {
  const [own, proxy] = ["own", "proxy"].map((name) => `${ETC}/old.service.d/${name}.conf`);
  const root = scratchRoot(t, { ...SAMPLE, [own]: "[Service]\nExecStart=\nExecStart=/opt/x\n", [proxy]: PROXY });
  root.ok("retire-notifier", "old", "old.service", "--successor", "old.timer=old.timer", "--if-modified", "retire");
  root.plant({ [`${VENDOR}/old.timer`]: timer(), [`${VENDOR}/old.service`]: oneshot() }).ok("seal", "old");
  assert.deepEqual([existsSync(root.at(own)), readFileSync(root.at(proxy), "utf8")], [false, PROXY]);
});

test("a restore gives OLD the time of its successor's last run, and no other time", (t) => {
  const stamp = (age) => `/var/lib/systemd/timers/stamp-${age}.timer`;
  for (const [installers, ran, expected] of [
    [null, null, 1000],
    [null, 3000, 3000],
    [2000, null, 1000],
    [2000, 3000, 3000],
  ]) {
    const root = scratchRoot(t, { ...SAMPLE, ...NEW, [`${ETC}/old.timer`]: timer("daily", "Persistent=yes\n") });
    const set = (age, time) => time !== null && utimesSync(root.plant({ [stamp(age)]: "" }).at(stamp(age)), time, time);
    set("old", 1000);
    root.ok("retire-notifier", ...HAND_OVER);
    set("new", installers);
    root.ok("seal", "old");
    assert.equal(statSync(root.at(stamp("new"))).mtimeMs, 1000_000);
    set("new", ran);
    root.ok("restore", "old", "--sealed");
    assert.equal(statSync(root.at(stamp("old"))).mtimeMs, expected * 1000);
  }
});

testWith(["systemctl"], "the presets of a first boot leave every handover of an image as it is", (t) => {
  for (const [id, policy] of [
    [undefined, ""],
    ["uninitialized\n", "disable *\n"],
  ]) {
    const root = scratchRoot(t, {
      ...Object.fromEntries(["on", "off", "new", "newer", "quiet"].map((name) => [`${VENDOR}/${name}.timer`, timer()])),
      [`${VENDOR}/quiet.service`]: `${oneshot()}[Install]\nAlso=quiet.timer\n`,
      [`${ETC}/timers.target.wants/on.timer`]: { link: `${VENDOR}/on.timer` },
      "/usr/lib/systemd/system-preset/99-all.preset": policy,
      ...(id && { "/etc/machine-id": id }),
    });
    root.ok("run", "b", "--successor", "on.timer=new.timer", "--successor", "off.timer=quiet.timer", "--", "true");
    root.ok("run", "a", "--successor", "new.timer=newer.timer", "--", "true");
    root.ok("run", "a", "--successor", "new.timer=newer.timer", "--", "true");
    sh("systemctl", "--root", root.path, "preset-all");
    assert.deepEqual(
      readdirSync(root.at(`${ETC}/timers.target.wants`)).filter((name) => name[0] !== "."),
      ["newer.timer"],
    );
    assert.equal(readdirSync(root.at("/etc/systemd/system-preset")).length, 2);
    for (const name of ["a", "b"]) root.ok("restore", name, "--sealed");
    assert.ok(!existsSync(root.at("/etc/systemd/system-preset")));
  }
});

testWith(["root"], "a user's drop-ins are carried as that user's, and a link to root's secret is not followed", (t) => {
  const [shared, own] = ["/usr/lib/systemd/user", "/home/ann/.config/systemd/user"];
  for (const [dropIn, carried] of [
    [PROXY, true],
    [{ link: "/etc/secret" }, false],
  ]) {
    const root = scratchRoot(t, {
      "/etc/passwd": `ann:x:${NOBODY}:${NOBODY}::/home/ann:/bin/sh\n`,
      "/etc/secret": { mode: 0o600, text: "[Service]\n" },
      [`${shared}/old.service`]: `${oneshot()}[Install]\nWantedBy=default.target\n`,
      [`${shared}/new.service`]: `${oneshot()}[Install]\nWantedBy=default.target\n`,
      [`${own}/old.service.d/mine.conf`]: dropIn,
    });
    sh("chown", "-hR", `${NOBODY}:${NOBODY}`, root.at("/home/ann"));
    const report = root.ok("run", "n", "--successor", "old.service=new.service", "--", "true");
    const copy = statSync(root.at(`${own}/new.service.d/mine.conf`), { throwIfNoEntry: false });
    assert.deepEqual(
      [copy?.uid, codesOf(report).includes("home-skipped")],
      carried ? [NOBODY, false] : [undefined, true],
    );
  }
});

test("cron:COMMAND takes the jobs that begin with its words, in every crontab, however they are wrapped", (t) => {
  const taken = [
    "@daily root /opt/app/task poll",
    "@daily root cd /opt/app && ./task poll --all >>/var/log/poll.log 2>&1",
    "@daily root test -x /opt/app/task && flock -n /run/x nice /opt/app/task 'poll' | mail root",
    "@daily root task poll",
  ];
  const left = [
    "@daily root /opt/app/task polling",
    "@daily root /opt/app/task clean poll",
    "@daily root /opt/other/task poll",
    "@daily root echo /opt/app/task poll",
    "#@daily root /opt/app/task poll",
    "@daily root for i in 1 2; do /opt/app/task poll; done",
  ];
  const [system, own] = ["/etc/crontab", "/var/spool/cron/crontabs/root"];
  const root = scratchRoot(t, {
    [system]: `${[...taken, ...left].join("\n")}\n`,
    [own]: { mode: 0o600, text: "#Ansible: poll\n0 * * * * /opt/app/task poll\n" },
    "/opt/app/task": { mode: 0o755, text: "" },
    "/usr/local/bin/task": { link: "/opt/app/task" },
  });
  const { plan } = root.ok("scan", "cron:/opt/app/task poll");
  assert.deepEqual(plan.jobs, ["/opt/app/task poll"]);
  const report = root.ok("retire-notifier", "poll", ...root.plan(t, plan));
  assert.deepEqual(
    [system, own].map((path) => readFileSync(root.at(path), "utf8")),
    [`${left.join("\n")}\n`, ""],
  );
  assert.deepEqual(
    report.warnings.map(({ code, line }) => [code, line]),
    [["still-running", 10]],
  );
  assert.deepEqual(codesOf(root.ok("retire-notifier", "poll", "cron:/opt/app/task poll")), ["already-retired"]);
  for (const bad of ["cron:", "cron:a | b", "cron:a; b", "cron:0 7 * * * a", "cron:a\nb", "cron:'a"])
    assert.equal(root.exits(2, "retire-notifier", "bad", bad).error.code, "usage", bad);
});

test("a job that has to stay keeps the program that it runs", (t) => {
  const root = scratchRoot(t, {
    ...NEW,
    "/etc/crontab": "@daily root /opt/task poll; /opt/backup\n",
    "/opt/task": "x",
  });
  root.ok("run", "n", "/opt/task", "--successor", "cron:/opt/task poll=new.timer", "--", "true");
  assert.deepEqual([existsSync(root.at("/opt/task")), isOn(root, "new.timer")], [true, false]);
});

test("scan shows each job's times and whether it is on, and names the jobs that have no script of their own", (t) => {
  const root = scratchRoot(t, {
    ...SAMPLE,
    [`${ETC}/dead.timer`]: timer("weekly"),
    "/opt/task": { mode: 0o755, text: "#!/bin/sh\nwork\n" },
    "/etc/cron.d/php": "9 * * * * root /opt/task poll\n@daily root /opt/task clean",
    "/etc/crontab":
      "0 7 * * * root apt-get -s upgrade | mail root\n*/5 * * * * root curl -fsS https://example.com/$(date +\\%s)\n25 6 * * * root run-parts /etc/cron.daily\n",
  });
  const { notifiers } = root.ok("scan");
  assert.deepEqual(
    notifiers.flatMap(({ runs }) => runs.map(({ schedule, on, target }) => [schedule, on, target])),
    [
      ["OnCalendar=daily", true, null],
      ["OnCalendar=weekly", false, null],
      ["9 * * * *", false, "cron:/opt/task poll"],
      ["@daily", false, "cron:/opt/task clean"],
      ["0 7 * * *", true, "cron:apt-get -s upgrade"],
      ["*/5 * * * *", true, "cron:curl -fsS"],
    ],
  );
  for (const { targets } of notifiers) root.ok("scan", ...targets);
  assert.match(root.text(["scan"]).stdout, /php, line 1: off, at "9 \* \* \* \*", as 'cron:\/opt\/task poll'/);
});

test("a scan of a package's cron file leaves the package's program to its successor", (t) => {
  const root = scratchRoot(t, {
    "/etc/cron.d/php": "9 * * * * root /usr/lib/php/sessionclean\n",
    "/usr/lib/php/sessionclean": { mode: 0o755, text: "#!/bin/sh\n" },
    "/var/lib/dpkg/info/php-common.list": "/etc/cron.d/php\n/usr/lib/php/sessionclean\n",
  });
  assert.deepEqual(
    root.ok("scan", "/etc/cron.d/php").plan.scripts.map(({ path }) => path),
    ["/etc/cron.d/php"],
  );
});
