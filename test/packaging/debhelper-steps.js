/** Packages that dh_mothball wrote the scripts of, taken through their lives by real dpkg under a real systemd. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { plant, SAMPLE, sh } from "../support/scratch.js";
import { Booted, GONE, OFF, ON } from "./booted.js";
import { CRON_JOB, daemon, stampOf } from "./units.js";

const TIMERS = ["old.timer", "new.timer"];
const DAEMONS = ["old-daemon.service", "new-daemon.service"];

async function machine(t, { deb, samples }, name, choice = "enable", release = "bookworm") {
  const box = new Booted(t, release);
  sh("cp", "-r", samples, box.root.at("/debs"));
  sh("cp", deb, box.root.at("/debs/mothball.deb"));
  await box.bootWith(choice);
  box.sh("dpkg --install /debs/mothball.deb");
  const file = (version) => `/debs/${name}_${version}_all.deb`;
  const install = (version, succeeds = true) => box.must(succeeds, `dpkg --install ${file(version)}`);
  return {
    box,
    install,
    unpack: (version) => box.must(true, `dpkg --unpack ${file(version)}`),
    dpkg: (action) => box.must(true, `dpkg --${action} ${name}`),
    failIn: (script, version) => box.target.failing(script, () => install(version, false)),
    failToUnpack: (version, unit) => box.target.owning(`/lib/systemd/system/${unit}`, () => install(version, false)),
    parked: () => box.sh("find /etc /usr/local /usr/bin -path '*/.mothball-*/*'"),
  };
}

/** What is left of dpkg's output without its own and debhelper's lines. */
const fromMothball = (output) =>
  output
    .split("\n")
    .filter(
      (line) => !/^(?:$|\(Reading|Preparing|Unpacking|Setting up|Selecting|Created symlink)|not starting it/.test(line),
    );

async function wholeLife(t, packages, choice, release) {
  const { box, install, dpkg, failIn, failToUnpack } = await machine(t, packages, "sample", choice, release);
  const [chosen, other] = choice === "enable" ? [ON, OFF] : [OFF, ON];
  const purge = () => assert.match(dpkg("purge"), /\/usr\/local\/bin\/\.mothball-[\s\S]*discard old-updates/);
  box.walk(TIMERS, [
    ["a first install whose preinst fails", () => failIn("preinst", 2), "home", chosen, GONE],
    ["an install from before the replacement", () => install(1), "home", chosen, GONE],
    ["an upgrade whose preinst fails", () => failIn("preinst", 2), "home", chosen, GONE],
    ["an upgrade that fails to unpack", () => failToUnpack(2, "new.service"), "home", chosen, GONE],
    ["an upgrade whose postinst fails", () => failIn("postinst", 2), "retired", GONE, OFF],
    ["the retry of postinst", () => dpkg("configure"), "sealed", GONE, chosen],
    ["a later upgrade that fails", () => failIn("preinst", 3), "sealed", GONE, chosen],
    ["a later upgrade", () => assert.deepEqual(fromMothball(install(3)), []), "sealed", GONE, chosen],
    ["a downgrade", () => install(2), "sealed", GONE, chosen],
    ["a reinstall", () => assert.deepEqual(fromMothball(install(2)), []), "sealed", GONE, chosen],
    ["a removal", () => dpkg("remove"), "sealed", GONE, GONE],
    ["an install after the removal", () => install(3), "sealed", GONE, chosen],
  ]);
  assert.equal(box.has(stampOf("new")), choice === "enable", "whether the successor was ever started");
  box.sh(`systemctl ${choice === "enable" ? "disable" : "enable"} --now new.timer`);
  box.walk(TIMERS, [
    ["a reinstall after the administrator's change of mind", () => install(3), "sealed", GONE, other],
    ["a purge", purge, "sealed", GONE, GONE],
  ]);
}

async function renamedUnit(t, packages, choice) {
  const { box, install, failToUnpack } = await machine(t, packages, "renamed");
  const chosen = choice === "enable" ? ON : OFF;
  install(1);
  box.sh(`systemctl ${choice} --now old-daemon.service`);
  box.walk(DAEMONS, [["a failing upgrade", () => failToUnpack(2, "new-daemon.service"), null, chosen, GONE]]);
  for (const [version, age, ...states] of [
    [2, "new", GONE, chosen],
    [1, "old", chosen, GONE],
    [3, "new", GONE, chosen],
  ]) {
    box.walk(DAEMONS, [[`version ${version}`, () => install(version), null, ...states]]);
    assert.deepEqual(box.daemons(), choice === "enable" ? [age] : []);
  }
}

export const DEBHELPER_STEPS = {
  "an enabled timer stays enabled through install, each failure, upgrade, downgrade, reinstall, removal and purge": (
    t,
    packages,
  ) => wholeLife(t, packages, "enable", "bookworm"),

  "a disabled timer stays disabled through the same on Debian 13, and its successor is never started": (t, packages) =>
    wholeLife(t, packages, "disable", "trixie"),

  async "a package that is removed before it was configured gives the notifier back, and a skipped version still hands over"(
    t,
    packages,
  ) {
    const { box, install, unpack, dpkg, failIn } = await machine(t, packages, "sample", "disable");
    box.walk(TIMERS, [
      ["unpacking", () => unpack(2), "retired", GONE, OFF],
      ["a removal", () => dpkg("remove"), "home", OFF, GONE],
      ["a failing postinst", () => failIn("postinst", 2), "retired", GONE, OFF],
      ["a purge", () => dpkg("purge"), "home", OFF, GONE],
      ["unpacking again", () => unpack(2), "retired", GONE, OFF],
      ["a downgrade", () => install(1), "home", OFF, GONE],
      ["unpacking once more", () => unpack(2), "retired", GONE, OFF],
      ["a failing upgrade", () => failIn("preinst", 3), "retired", GONE, OFF],
      ["an upgrade", () => install(3), "sealed", GONE, OFF],
    ]);
    assert.equal(box.has(stampOf("new")), false);
  },

  async "a half-configured package whose upgrade fails hands over, since dpkg will not configure it again"(
    t,
    packages,
  ) {
    const { box, failIn } = await machine(t, packages, "sample", "disable");
    box.walk(TIMERS, [
      ["a failing postinst", () => failIn("postinst", 2), "retired", GONE, OFF],
      ["a failing upgrade", () => failIn("preinst", 3), "sealed", GONE, OFF],
    ]);
    assert.equal(box.has(stampOf("new")), false);
  },

  async "without the old notifier a package installs as any other, and silently"(t, packages) {
    const { box, install } = await machine(t, packages, "sample", "disable");
    box.sh("rm /etc/systemd/system/old.* /usr/local/bin/old-notify /usr/bin/old-notify; systemctl daemon-reload");
    assert.deepEqual([fromMothball(install(2)), box.stateOf("new.timer")], [[], ON]);
  },

  async "a successor that will not start is a warning: the package is configured, and the old notifier is back"(
    t,
    packages,
  ) {
    const { box, install } = await machine(t, packages, "sample");
    box.install({ "new.timer.d/broken.conf": "[Unit]\nAssertPathExists=/nowhere\n" });
    assert.match(install(2), /warning: .*new\.timer/);
    box.target.expect("home");
    assert.equal(box.states("old.timer new.timer"), "active inactive");
  },

  async "without a successor, the advice about a package's own unit names that option, and not removing the package"(
    t,
    packages,
  ) {
    const { box, install } = await machine(t, packages, "renamed");
    install(1);
    const script = "DPKG_MAINTSCRIPT_NAME=preinst DPKG_MAINTSCRIPT_PACKAGE=renamed";
    const preview = (target) => box.must(true, `${script} mothball maintscript own ${target} --dry-run -- upgrade 1 2`);
    assert.match(preview("old-daemon.service"), /--successor/);
    assert.doesNotMatch(preview("/lib/systemd/system/old-daemon.service"), /remove/i);
  },

  async "under dpkg --root, the successors of a system and of a user timer get their states in the image"(t, packages) {
    const { box } = await machine(t, packages, "sample");
    for (const choice of ["enable", "disable"]) {
      const image = `/images/${choice}`;
      const userTimer = { "/etc/systemd/user/old-tray.timer": SAMPLE["/etc/systemd/system/old.timer"] };
      plant(box.root.at(image), { ...SAMPLE, ...userTimer, "/var/lib/dpkg/status": "" });
      const systemctl = `systemctl --root=${image}`;
      box.sh(`${systemctl} ${choice} old.timer && ${systemctl} --global ${choice} old-tray.timer`);
      const debs = "/debs/sample_2_all.deb /debs/desktop_2_all.deb";
      const output = box.must(true, `dpkg --root=${image} --force-script-chrootless --force-depends --install ${debs}`);
      const states = box.attempt(`${systemctl} is-enabled new.timer; ${systemctl} --global is-enabled tray.timer`);
      assert.equal(states.stdout, `${choice}d\n${choice}d\n`, output);
      assert.doesNotMatch(output, /mothball: warning: (?!.* ran at )/);
    }
    box.target.expect("home");
  },

  async "a user timer's successor stays disabled, although debhelper's snippet for it comes first"(t, packages) {
    const { box, install } = await machine(t, packages, "desktop");
    box.root.plant({ "/etc/systemd/user/old-tray.timer": SAMPLE["/etc/systemd/system/old.timer"] });
    for (const version of [2, 3]) {
      const output = install(version);
      assert.equal(box.attempt("systemctl --global is-enabled tray.timer").stdout, "disabled\n", output);
    }
  },

  "a package renames its running daemon: one runs after an upgrade, a downgrade and a second upgrade": (t, packages) =>
    renamedUnit(t, packages, "enable"),

  "a package renames its disabled daemon: none runs": (t, packages) => renamedUnit(t, packages, "disable"),

  async "a timer replaces a cron conffile unless that was edited, and --discard-on-purge leaves nothing parked"(
    t,
    packages,
  ) {
    const { box, install, dpkg, parked } = await machine(t, packages, "report");
    const job = "/etc/cron.d/report";
    install(1);
    box.sh(`echo '# mine' >>${job}`);
    assert.match(install(2), /warning: .*report\.timer/);
    install(3);
    assert.deepEqual(
      [readFileSync(box.root.at(job), "utf8"), box.stateOf("report.timer"), box.has(stampOf("report"))],
      [`${CRON_JOB}# mine\n`, OFF, false],
    );
    dpkg("purge");
    install(1);
    box.sh(`echo '# mine again' >>${job}`);
    install(2);
    assert.deepEqual([box.has(job), box.stateOf("report.timer")], [true, OFF]);
    dpkg("purge");
    install(1);
    install(2);
    install(1);
    assert.deepEqual([box.has(job), box.stateOf("report.timer")], [true, GONE]);
    install(2);
    assert.deepEqual([box.has(job), box.stateOf("report.timer")], [false, ON]);
    dpkg("remove");
    assert.match(parked(), /report$/);
    dpkg("purge");
    assert.equal(parked(), "");
  },

  async "a successor of the same name takes the state over, and --restore-on-remove gives it back for good"(
    t,
    packages,
  ) {
    const { box, install, dpkg } = await machine(t, packages, "namesake");
    const expect = (step, state, ...daemons) =>
      assert.deepEqual([box.stateOf("app.service"), box.daemons()], [state, daemons], step);
    box.install({ "app.service": daemon("old") });
    // An installer that used the helper left its record, which says "disabled" once the link is parked.
    box.sh("DPKG_MAINTSCRIPT_PACKAGE=installer deb-systemd-helper enable app.service && systemctl start app.service");
    expect(install(2), ON, "new");
    expect(install(1), ON, "old");
    expect(install(3), ON, "new");
    expect(dpkg("remove"), ON, "old");
    expect(dpkg("purge"), ON, "old");
    assert.equal(
      box.sh("readlink /etc/systemd/system/multi-user.target.wants/app.service"),
      "/etc/systemd/system/app.service",
    );
    box.sh("systemctl disable --now app.service");
    expect(install(2), OFF);
    expect(dpkg("purge"), OFF);
  },
};
