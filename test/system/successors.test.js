/** The replacement gets the state that the old notifier had, and a rollback takes it back. */
import assert from "node:assert/strict";
import { existsSync, readlinkSync } from "node:fs";
import { codesOf, digest, statesOf } from "../support/scratch.js";
import {
  commandOf,
  DAEMON,
  daemon,
  logIn,
  messageOf,
  onEachSystemd,
  script,
  standingOf,
  systemctlOf,
  TIMER,
  USER_WANTED,
  WANTED,
} from "../support/units.js";

const packaged = (name) => `/usr/lib/systemd/system/${name}`;
/** It leaves a mark whenever it is started. */
const marking = (mark) => `${daemon(2)}ExecStartPre=/bin/touch /run/${mark}\n${WANTED}`;
const wasStarted = (box, mark) => box.attempt(`test -e /run/${mark}`).status === 0;

/** The rows of the table that concern a unit that was there. */
const ROWS = {
  "enabled active": "enable --now",
  "enabled inactive": "enable",
  "disabled active": "start",
  "disabled inactive": "stop",
};

/** All rows go through one retirement, since a handover takes a second to see a service stay up. */
function everyRow(box, name, successorOf) {
  const rows = Object.entries(ROWS).map(([standing, verb], at) => ({ standing, verb, old: `${name}${at}.service` }));
  const all = (pick) => rows.map(({ old }) => pick(old, successorOf(old)));
  box.install(Object.fromEntries(all((old) => [old, daemon(1) + WANTED])));
  box.sh(rows.map(({ verb, old }) => `systemctl --no-reload ${verb} ${old}`).join(" && "));
  const report = box.mothball(
    0,
    `retire-notifier ${name} ${all((old, next) => `${old} --successor ${old}=${next}`).join(" ")}`,
  );
  assert.deepEqual(
    report.transactions[0].units,
    rows.map(({ old, standing }) => ({
      name: old,
      manager: "system",
      enabled: standing.startsWith("enabled"),
      active: standing.endsWith(" active"),
      successor: successorOf(old),
    })),
  );
  // No reload: an installer may forget it. One that enables what it installs is overruled.
  box.root.plant(Object.fromEntries(all((_, next) => [packaged(next), marking(next)])));
  box.sh(`systemctl --no-reload enable ${successorOf(rows[3].old)}`);
  assert.deepEqual(codesOf(box.mothball(0, `seal ${name}`)), []);
  assert.deepEqual(
    all((_, next) => standingOf(box, next)),
    Object.keys(ROWS),
  );
  assert.deepEqual(
    all((_, next) => wasStarted(box, next)),
    [true, false, true, false],
  );

  box.mothball(0, `restore ${name} --sealed --replace`);
  assert.deepEqual(
    all((old) => standingOf(box, old)),
    Object.keys(ROWS),
  );
  assert.deepEqual(
    all((old) => commandOf(box, old)),
    ["/bin/sleep 1d", "", "/bin/sleep 1d", ""],
  );
  assert.deepEqual([box.attempt("pgrep -fx '/bin/sleep 2d'").stdout, box.failed()], ["", ""]);
  return all((_, next) => standingOf(box, next));
}

onEachSystemd("a successor takes over", {
  "under a new name, it is enabled and running exactly if the old unit was; a restore disables and stops it"(box) {
    assert.deepEqual(
      everyRow(box, "row", (old) => `new-${old}`),
      Array(4).fill("disabled inactive"),
    );
  },

  "and so it is under the same name"(box) {
    everyRow(box, "same", (old) => old);
  },

  "Also= takes no link that is older than the retirement, and decides nothing for another successor"(box) {
    const pair = (name, also) => ({
      [`${name}.service`]: DAEMON + WANTED,
      [`${name}2.service`]: `${DAEMON}${WANTED}Also=${also}\n`,
    });
    const olds = ["off", "on", "idle"];
    box.install({
      "earlier.timer": TIMER,
      "later.service": DAEMON + WANTED,
      ...pair("off", "earlier.timer later.service on2.service"),
      ...pair("on", "idle2.service"),
      ...pair("idle", "earlier.timer"),
    });
    box.sh("systemctl --no-reload enable on earlier.timer");
    const flags = olds.map((old) => `--successor ${old}.service=${old}2.service`).join(" ");
    box.mothball(0, `retire-notifier also ${flags}`);
    box.sh("systemctl --no-reload enable off2");
    box.mothball(0, "seal also");
    const enabled = (unit) => box.attempt(`systemctl is-enabled ${unit}`).stdout === "enabled\n";
    assert.deepEqual(["off2", "on2", "idle2", "earlier.timer", "later"].filter(enabled), ["on2", "earlier.timer"]);
  },

  "a seal that fails leaves enabled what its successor's Also= names, if it was so before"(box) {
    box.install({
      "first.service": DAEMON + WANTED,
      "shared.timer": TIMER,
      "broken.service": `[Service]\nType=exec\nExecStart=/absent\n${WANTED}Also=shared.timer\n`,
    });
    box.sh("systemctl --no-reload enable shared.timer && systemctl --no-reload enable --now first");
    box.mothball(0, "retire-notifier first --successor first.service=broken.service");
    box.mothball(1, "seal first");
    assert.equal(box.attempt("systemctl is-enabled broken shared.timer").stdout, "disabled\nenabled\n");
    box.mothball(0, "restore first");
  },

  "where the old unit was absent, it is what its package makes it"(box) {
    for (const [old, next, verb, standing] of [
      ["gone1.timer", "fresh1.timer", "enable --now", "enabled active"],
      ["gone2.timer", "fresh2.timer", "disable", "disabled inactive"],
      ["fresh3.timer", "fresh3.timer", "enable --now", "enabled active"],
    ]) {
      box.mothball(0, `retire-notifier ${old} ${old} --successor ${old}=${next}`);
      box.root.plant({ [packaged(next)]: TIMER, [packaged(next.replace("timer", "service"))]: DAEMON });
      box.sh(`systemctl ${verb} ${next}`);
      box.mothball(0, `seal ${old}`);
      assert.equal(standingOf(box, next), standing);
    }
  },

  "beside an edited job that is kept, it is disabled and stopped, unless it is that very unit"(box) {
    const pin = (path) => ({ path, sha256: [digest("as shipped")] });
    box.install({
      "/etc/cron.d/edited": "@daily root true\n",
      "edited.timer": TIMER,
      "edited.service": DAEMON,
      "twice.timer": TIMER,
      "twice.service": DAEMON,
    });
    box.root.plant({
      "/opt/kept.json": JSON.stringify({
        schemaVersion: 1,
        scripts: [pin("/etc/cron.d/edited")],
        units: [pin("/etc/systemd/system/edited.timer")],
        successors: { "/etc/cron.d/edited": "twice.timer", "/etc/systemd/system/edited.timer": "edited.timer" },
      }),
    });
    box.sh("systemctl enable --now edited.timer");
    box.mothball(0, "retire-notifier kept --plan /opt/kept.json --if-modified keep");
    box.sh("systemctl enable --now twice.timer");
    assert.match(messageOf(box.mothball(0, "seal kept"), "successor-held"), /twice\.timer.*\/etc\/cron\.d\/edited/);
    assert.deepEqual(
      [standingOf(box, "twice.timer"), standingOf(box, "edited.timer")],
      ["disabled inactive", "enabled active"],
    );
  },

  "a cron entry that would have run becomes a running timer, and one that would not a disabled one"(box) {
    box.root.plant({ "/etc/cron.daily/live": script("true"), "/etc/cron.daily/off": "#!/bin/sh\n" });
    const pairs = ["live", "off"].map(
      (name) => `/etc/cron.daily/${name} --successor /etc/cron.daily/${name}=${name}.timer`,
    );
    box.mothball(0, `retire-notifier cron ${pairs.join(" ")}`);
    box.install({ "live.timer": TIMER, "live.service": DAEMON, "off.timer": TIMER, "off.service": DAEMON });
    box.mothball(0, "seal cron");
    assert.deepEqual(
      [standingOf(box, "live.timer"), standingOf(box, "off.timer")],
      ["enabled active", "disabled inactive"],
    );
    box.sh("systemctl disable --now live.timer && mothball seal cron");
    assert.equal(standingOf(box, "live.timer"), "disabled inactive", "the handover happens once");
  },

  "one that is missing, masked or does not stay up fails the seal, is left as it was, and the old unit comes back"(
    box,
  ) {
    box.install({ "good.service": daemon(1) + WANTED });
    box.sh("systemctl enable --now good");
    box.mothball(0, "retire-notifier good good.service --successor good.service=bad.service");
    for (const [text, standing] of [
      [null, "absent inactive"],
      ["", "masked inactive"],
      [`[Service]\nType=exec\nExecStart=/nowhere\n${WANTED}`, "disabled inactive"],
      [`[Unit]\nConditionPathExists=/nowhere\n${DAEMON}${WANTED}`, "disabled inactive"],
      [
        `[Service]\nExecStart=/bin/sh -c 'sleep 0.3; exit 1'\nRestart=always\nRestartSec=1ms\n${WANTED}`,
        "disabled inactive",
      ],
    ]) {
      if (text !== null) box.root.plant({ "/etc/systemd/system/bad.service": text });
      assert.equal(box.mothball(1, "seal good").error.code, "successor-failed");
      assert.deepEqual([standingOf(box, "bad"), box.failed()], [standing, ""]);
    }
    assert.deepEqual(statesOf(box.mothball(0, "restore good")), ["restored"]);
    assert.deepEqual([standingOf(box, "good"), standingOf(box, "bad")], ["enabled active", "disabled inactive"]);
  },

  "a static one is left alone, and its trigger is named"(box) {
    box.install({ "lone.service": DAEMON + WANTED, "fixed.service": DAEMON, "fixed.timer": TIMER });
    box.sh("systemctl enable --now lone");
    box.mothball(0, "retire-notifier lone lone.service --successor lone.service=fixed.service");
    const { warnings } = box.mothball(0, "seal lone");
    assert.match(JSON.stringify(warnings.find(({ code }) => code === "successor-static")), /fixed\.timer/);
    assert.equal(standingOf(box, "fixed"), "static inactive");
  },

  "one that was there before gets its earlier state back from a restore"(box) {
    box.install({ "weak.timer": TIMER, "weak.service": DAEMON, "early.timer": TIMER, "early.service": DAEMON });
    box.sh("systemctl enable --now early.timer");
    box.mothball(0, "retire-notifier weak weak.timer --successor weak.timer=early.timer");
    box.mothball(0, "seal weak");
    assert.equal(standingOf(box, "early.timer"), "disabled inactive");
    box.mothball(0, "restore weak --sealed");
    assert.equal(standingOf(box, "early.timer"), "enabled active");
  },

  "when a package renames its own unit, only the new daemon runs, even if the old prerm stopped the old one"(box) {
    for (const [name, prerm] of [
      ["pkg-a", "true"],
      ["pkg-b", "systemctl stop pkg-b"],
    ]) {
      box.install({ [packaged(`${name}.service`)]: daemon(1) + WANTED });
      box.sh(`systemctl enable --now ${name} && ${prerm}`);
      const call = (when, args) =>
        box.sh(
          `DPKG_MAINTSCRIPT_PACKAGE=${name} DPKG_MAINTSCRIPT_NAME=${when} mothball maintscript ${name} ${name}.service --successor ${name}.service=${name}2.service -- ${args}`,
        );
      call("preinst", "upgrade 1 2");
      assert.equal(standingOf(box, name), "disabled inactive");
      box.sh(`rm ${packaged(`${name}.service`)}`);
      box.root.plant({ [packaged(`${name}2.service`)]: daemon(5) + WANTED });
      call("postinst", "configure 1");
      assert.deepEqual([standingOf(box, name), standingOf(box, `${name}2`)], ["absent inactive", "enabled active"]);
    }
  },

  "the preview of a seal finds that the successor is missing"(box) {
    box.install({ "early.service": daemon(1) + WANTED });
    box.mothball(0, "retire-notifier early early.service --successor early.service=late.service");
    assert.equal(box.mothball(1, "seal early --dry-run").error.code, "successor-failed");
    box.root.plant({ [packaged("late.service")]: daemon(2) + WANTED });
    box.mothball(0, "seal early --dry-run");
    box.mothball(0, "restore early");
  },

  "a packaged old unit that the install enables again is disabled, and one that the successor wants is stopped and reported"(
    box,
  ) {
    box.root.plant({
      [packaged("again.service")]: daemon(3) + WANTED,
      [packaged("again-new.service")]: `[Unit]\nWants=again.service\n${daemon(4)}${WANTED}`,
    });
    box.sh("systemctl enable --now again.service");
    const run = "run again again.service --successor again.service=again-new.service";
    const report = box.mothball(0, `${run} -- systemctl enable again.service`);
    assert.equal(standingOf(box, "again.service"), "disabled inactive");
    assert.match(report.warnings.findLast(({ code }) => code === "still-needed").message, /again\.service/);
    box.sh("systemctl disable --now again.service again-new.service");
  },

  "a socket takes over although the install has started its service, and a timer that stays off takes its job along"(
    box,
  ) {
    const socket = (name) => `[Socket]\nListenStream=/run/${name}.sock\n[Install]\nWantedBy=sockets.target\n`;
    box.install({ "pair.socket": socket("pair"), "pair.service": daemon(3) + WANTED, "idle.timer": TIMER });
    box.sh("systemctl enable --now pair.socket && systemctl enable --now pair.service");
    const pairs = ["pair.socket=next.socket", "pair.service=next.service", "idle.timer=busy.timer"];
    box.mothball(0, `retire-notifier pair ${pairs.map((one) => `${one.split("=")[0]} --successor ${one}`).join(" ")}`);
    box.install({ "next.socket": socket("next"), "next.service": daemon(4) + WANTED });
    box.install({ "busy.timer": TIMER, "busy.service": daemon(5) });
    box.sh("systemctl enable --now next.service busy.timer && systemctl start busy.service");
    box.mothball(0, "seal pair");
    assert.deepEqual(
      ["next.socket", "next.service", "busy.timer", "busy.service"].map((unit) => standingOf(box, unit)),
      ["enabled active", "enabled active", "disabled inactive", "static inactive"],
    );
    box.sh("systemctl disable --now next.service next.socket");
  },

  "verify --strict finds a packaged old unit that somebody has started again, and not its successor"(box) {
    box.install({ [packaged("was.timer")]: TIMER, "was.service": DAEMON, "now.timer": TIMER, "now.service": DAEMON });
    box.sh("systemctl enable --now was.timer");
    box.mothball(0, "retire-notifier was was.timer --successor was.timer=now.timer");
    box.mothball(0, "seal was");
    box.mothball(0, "verify was --strict");
    box.sh("systemctl start was.timer");
    assert.match(box.mothball(3, "verify was --strict").error.message, /was\.timer/);
  },

  "a second try at a restore keeps the links that have come back under the successor's name"(box) {
    box.install({ "retry.timer": TIMER, "retry.service": DAEMON });
    box.sh("systemctl enable --now retry.timer");
    box.mothball(0, "retire-notifier retry retry.timer --successor retry.timer=retry.timer");
    box.install({ [packaged("retry.timer")]: TIMER });
    box.mothball(0, "seal retry");
    box.root.plant({
      "/opt/dying": script('case "$*" in *daemon-reload*) kill -9 $PPID;; esac; exec systemctl.real "$@"'),
    });
    box.sh("cp /usr/bin/systemctl /usr/bin/systemctl.real && mount --bind /opt/dying /usr/bin/systemctl");
    const killed = box.attempt("mothball restore retry --sealed --replace; exit $?");
    box.sh("umount --lazy /usr/bin/systemctl");
    assert.equal(killed.status, 137);
    box.mothball(0, "recover");
    assert.equal(
      readlinkSync(box.root.at("/etc/systemd/system/timers.target.wants/retry.timer")),
      "/etc/systemd/system/retry.timer",
    );
    assert.equal(standingOf(box, "retry.timer"), "enabled active");
  },

  "each user gets the state that was theirs, logged in or not"(box) {
    box.root.plant({ "/etc/systemd/user/shared.service": daemon(1) + USER_WANTED });
    const users = ["ann", "bob", "cy"];
    box.sh(users.map((user) => `useradd -m ${user}`).join(" && "));
    for (const user of ["ann", "bob"]) logIn(box, user);
    box.sh(`${systemctlOf("ann")} enable --now shared && ${systemctlOf("cy")} --root=/ enable shared`);
    box.mothball(
      0,
      "retire-notifier users /etc/systemd/user/shared.service --successor /etc/systemd/user/shared.service=next.service",
    );
    box.root.plant({ "/usr/lib/systemd/user/next.service": daemon(6) + USER_WANTED });
    const standings = (unit) => [
      ...["ann", "bob"].map((user) => standingOf(box, unit, systemctlOf(user))),
      box.attempt(`${systemctlOf("cy")} --root=/ is-enabled ${unit}`).stdout.trim(),
    ];
    box.mothball(0, "seal users");
    assert.deepEqual(standings("next"), ["enabled active", "disabled inactive", "enabled"]);
    assert.equal(box.sh("stat -c %U /home/cy/.config/systemd/user/default.target.wants/next.service"), "cy");
    box.mothball(0, "restore users --sealed");
    assert.deepEqual(standings("next"), ["disabled inactive", "disabled inactive", "disabled"]);
    assert.deepEqual(standings("shared"), ["enabled active", "disabled inactive", "enabled"]);
  },

  "in an image, the links are made for the system, for all users and in a home, and lead to the image's own files"(
    box,
  ) {
    const places = { sys: "/etc/systemd/system", all: "/etc/systemd/user", own: "/home/dee/.config/systemd/user" };
    const tree = { "/var/lib": null, "/etc/passwd": "root:x:0:0::/root:/bin/sh\ndee:x:1500:1500::/home/dee:/bin/sh\n" };
    for (const [name, place] of Object.entries(places)) {
      tree[`${place}/${name}.timer`] = TIMER;
      tree[`${place}/timers.target.wants/${name}.timer`] = { link: `${place}/${name}.timer` };
      tree[`/usr/lib/systemd/${name === "sys" ? "system" : "user"}/new-${name}.timer`] = TIMER;
    }
    box.root.plant(Object.fromEntries(Object.entries(tree).map(([path, what]) => [`/mnt/image${path}`, what])));
    box.sh("chown -hR 1500:1500 /mnt/image/home/dee");
    const pairs = Object.entries(places).map(
      ([name, place]) => `${place}/${name}.timer --successor ${place}/${name}.timer=new-${name}.timer`,
    );
    box.mothball(0, `--root /mnt/image retire-notifier image ${pairs.join(" ")}`);
    box.mothball(0, "--root /mnt/image seal image");
    const links = Object.entries(places).map(
      ([name, place]) => `/mnt/image${place}/timers.target.wants/new-${name}.timer`,
    );
    assert.deepEqual(
      box
        .sh(`readlink ${links.join(" ")}`)
        .replaceAll(/^\/lib/gm, "/usr/lib")
        .split("\n"),
      [
        "/usr/lib/systemd/system/new-sys.timer",
        "/usr/lib/systemd/user/new-all.timer",
        "/usr/lib/systemd/user/new-own.timer",
      ],
    );
    box.mothball(0, "--root /mnt/image restore image --sealed");
    assert.equal(
      box.sh("find /mnt/image -type l -printf '%f\\n' | sort").replaceAll("\n", " "),
      "all.timer own.timer sys.timer",
    );
    assert.equal(existsSync(box.root.at("/etc/systemd/system/timers.target.wants/new-sys.timer")), false);
  },
});
