/** The guide's recipes for installers that cannot unwind, each run by the real thing. */

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { until } from "../support/concurrent.js";
import { recipe } from "../support/guide.js";
import { PATH } from "../support/needs.js";
import {
  attempt,
  codesOf,
  MOTHBALL,
  plant,
  SAMPLE,
  scratchDirectory,
  scratchRoot,
  sh,
  statesOf,
} from "../support/scratch.js";
import { commandOf } from "../support/units.js";
import { Booted, GONE, ON } from "./booted.js";
import { Target } from "./target.js";
import { timerAndService } from "./units.js";

/** `install(version)` fails in the replacement's setup, then succeeds, then fails again in a later upgrade. */
function failSucceedFail(target, install) {
  target.failing("setup", () => install(1));
  target.expect("home", "a failing setup");
  assert.equal(target.root.ok("status").transactions[0].state, "restored");
  target.failing("setup", () => install(2), "kill -TERM $PPID; exec sleep 60");
  target.expect("home", "a signal during setup");
  install(3);
  target.expect("sealed", "success");
  target.failing("setup", () => install(4));
  target.expect(null, "a later failure");
  assert.deepEqual(statesOf(target.root.ok("status")).slice(-2), ["sealed", "restored"]);
}

function withTarball(t, tarball) {
  const target = new Target(t);
  sh("tar", "-C", target.root.at("/usr/local"), "--strip-components=1", "--keep-directory-symlink", "-xf", tarball);
  return target;
}

export function runInstallScript(t, { tarball }) {
  const target = withTarball(t, tarball);
  target.root.plant({ "/install.sh": { mode: 0o755, text: recipe("install.sh") } });
  failSucceedFail(target, (version) => assert.equal(target.run("/install.sh").status === 0, version === 3));
  assert.match(target.run("retire-notifier", "--help").stdout, /^Usage: mothball retire-notifier/);
}

export async function runVendored(t) {
  const box = new Booted(t);
  box.root.plant({ "/opt/kit/install.sh": { mode: 0o755, text: recipe("vendored") } });
  const uninstall = "mv usr/bin/mothball opt/kit && find usr/lib/systemd -name mothball-recover.service -delete";
  sh("sh", "-c", `cd "$0" && ${uninstall}`, box.root.path);
  const { target } = await box.bootWith("enable");
  const install = (succeeds) => box.must(succeeds, "/opt/kit/install.sh");
  target.failing("setup", () => install(false), "kill -KILL $PPID");
  await until(
    () => box.sh("ls /var/lib/mothball/pending; systemctl list-units --plain --no-legend 'mothball-*'") === "",
  );
  const followAdvice = () =>
    box.must(true, /\/opt\/kit\/mothball restore .*/.exec(box.must(true, "/opt/kit/mothball restore old-updates"))[0]);
  box.walk(
    ["old.timer"],
    [
      ["a kill", () => "", "home", ON],
      ["an install", () => assert.doesNotMatch(install(true), /warning/), "sealed", GONE],
      ["following the advice", followAdvice, "home", ON],
    ],
  );
}

export function runImageBuild(t) {
  const work = scratchDirectory(t);
  plant(work, timerAndService("new"));
  for (const [choice, expected] of Object.entries({ enable: "enabled\n", disable: "disabled\n" })) {
    const image = scratchRoot(t, SAMPLE);
    sh("systemctl", "--root", image.path, choice, "old.timer");
    const env = { image: image.path, PATH: `${dirname(MOTHBALL[0])}:${PATH}` };
    const built = attempt(["sh", "-ec", recipe("image")], { cwd: work, env });
    assert.equal(built.status, 0, built.output);
    assert.equal(attempt(["systemctl", "--root", image.path, "is-enabled", "new.timer"]).stdout, expected);
    assert.equal(sh("find", image.at("/etc"), image.at("/usr"), "-name", "old*", "-o", "-name", ".mothball-*"), "");
  }
}

export function runRpm(t, packages) {
  const target = new Target(t);
  const { root } = target;
  const work = scratchDirectory(t);
  const rpm = (...args) => sh("rpm", "--root", root.path, "--dbpath", "/var/lib/rpm", ...args);
  const [requires, ...scriptlet] = recipe("rpm").split("\n");
  // The root's libraries came from dpkg, so rpm does not know of them.
  rpm("--install", "--nodeps", packages.rpm);
  failSucceedFail(target, (version) => {
    const head = `Name: sample\nVersion: ${version}\nRelease: 1\nSummary: x\nLicense: MIT\nBuildArch: noarch\n${requires}\n%description\nx\n%files\n`;
    plant(work, { "/sample.spec": head + scriptlet.join("\n") });
    sh(
      "rpmbuild",
      "--quiet",
      "-bb",
      "--define",
      `_topdir ${work}`,
      "--define",
      `_dbpath ${work}/db`,
      `${work}/sample.spec`,
    );
    const ran = attempt([
      "rpm",
      "--root",
      root.path,
      "--dbpath",
      "/var/lib/rpm",
      "--upgrade",
      "--nodeps",
      `${work}/RPMS/noarch/sample-${version}-1.noarch.rpm`,
    ]);
    assert.equal(/scriptlet failed/.test(ran.output), version !== 3, ran.output);
  });
  const database = () => sh("sh", "-c", 'cd "$0" && stat -c "%n %s %y" . *', root.at("/var/lib/rpm"));
  const before = database();
  const preview = root.ok("retire-notifier", "other", "/usr/share/mothball/plan.schema.json", "--dry-run");
  assert.deepEqual([codesOf(preview), database()], [["package-owned"], before]);
  assert.match(preview.warnings[0].message, /rpm package mothball/);
  rpm("--erase", "--nodeps", "mothball");
  assert.equal(existsSync(root.at("/usr/bin/mothball")), false);
  target.expect(null, "removing mothball");
}

export function runPacman(t, { tarball }) {
  const target = withTarball(t, tarball);
  const { root } = target;
  const work = scratchDirectory(t);
  root.plant({
    "/var/lib/pacman": null,
    "/etc/pacman.conf": "[options]\nArchitecture = auto\nSigLevel = Never\n",
    "/usr/bin/mothball": { link: "../local/bin/mothball" },
  });
  failSucceedFail(target, (version) => {
    const file = `${work}/sample-${version}-1-any.pkg.tar`;
    plant(work, {
      "/.PKGINFO": `pkgname = sample\npkgver = ${version}-1\narch = any\nsize = 0\n`,
      "/.INSTALL": recipe("pacman"),
    });
    sh("tar", "-C", work, "-cf", file, ".PKGINFO", ".INSTALL");
    const places = [
      "--root",
      root.path,
      "--dbpath",
      root.at("/var/lib/pacman"),
      "--config",
      root.at("/etc/pacman.conf"),
      "--logfile",
      `${work}/log`,
      "--cachedir",
      work,
      "--hookdir",
      work,
    ];
    sh("pacman", ...places, "--noconfirm", "--upgrade", file);
    assert.ok(readdirSync(root.at("/var/lib/pacman/local")).includes(`sample-${version}-1`));
  });
}

export async function runUpgradeAndUninstall(t) {
  const box = await new Booted(t).bootWith("disable");
  const release = (version, works) => {
    const program = works ? `exec sleep ${version}d` : "exit 1";
    box.root.plant({
      "/srv/kit/acme/bin/acmed": { mode: 0o755, text: `#!/bin/sh\n[ "$1" != --ping ] || exit 0\n${program}\n` },
      "/srv/kit/acme.service": "[Service]\nExecStart=/opt/acme/bin/acmed\n[Install]\nWantedBy=multi-user.target\n",
    });
    box.must(works, "cd /srv/kit && sh install.sh");
    return commandOf(box, "acme");
  };
  box.root.plant({
    "/srv/kit/install.sh": recipe("upgrade.sh"),
    "/srv/kit/uninstall.sh": recipe("uninstall.sh"),
    "/etc/acme/config": "mine",
  });
  assert.deepEqual([release(1, true), release(2, false), release(3, true)], ["sleep 1d", "sleep 1d", "sleep 3d"]);
  for (const _ of [1, 2]) {
    box.must(true, "sh /srv/kit/uninstall.sh");
    assert.equal(box.stateOf("acme.service"), GONE);
    assert.equal(box.sh("find /etc /opt /var/lib/mothball -name '.mothball-*' -o -name 'acme*'"), "/etc/acme");
    assert.equal(release(4, true), "sleep 4d");
  }
}
