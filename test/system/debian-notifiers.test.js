/** Debian's own notifiers, unpacked into a merged-/usr scratch root. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { DEBIAN_ROOT, debianPackage, debianRoot, RELEASES } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { minus, picture, visible } from "../support/picture.js";
import { attempt, codesOf, MOTHBALL, pathsOf, SAMPLE, scratchRoot, sh } from "../support/scratch.js";

const UNITS = "/usr/lib/systemd/system";
const NOTIFIERS = {
  "apticron-systemd": {
    seeds: ["apticron.timer", "/lib/systemd/system/apticron.service", "/usr/sbin/apticron"],
    footprint: [
      `${UNITS}/apticron.timer`,
      `${UNITS}/apticron.service`,
      "/usr/sbin/apticron",
      "/etc/systemd/system/timers.target.wants/apticron.timer",
    ],
    masks: ["/etc/systemd/system/apticron.service", "/etc/systemd/system/apticron.timer"],
  },
  "reboot-notifier": {
    seeds: ["/etc/cron.daily/reboot-notifier", "/etc/kernel/postinst.d/reboot-notifier"],
    footprint: [
      "/etc/cron.daily/reboot-notifier",
      "/etc/kernel/postinst.d/reboot-notifier",
      "/usr/share/reboot-notifier/notify-reboot-required",
      "/usr/share/update-notifier/notify-reboot-required",
    ],
  },
  "cron-apt": {
    // Its cron file alone would leave the program to a successor.
    seeds: ["/etc/cron.d/cron-apt /usr/sbin/cron-apt", "/usr/sbin/cron-apt"],
    footprint: ["/etc/cron.d/cron-apt", "/usr/sbin/cron-apt"],
  },
};

function rootWithAll(t) {
  const root = scratchRoot(t, { "/lib": { link: "usr/lib" }, "/usr/lib": null, "/etc": null });
  for (const name of Object.keys(NOTIFIERS)) {
    const deb = debianPackage(name);
    const listed = sh(
      "sh",
      "-c",
      'dpkg-deb --fsys-tarfile "$0" | tar -C "$1" --keep-directory-symlink -xv',
      deb,
      root.path,
    );
    const conffiles = attempt(["dpkg-deb", "--info", deb, "conffiles"]).stdout;
    root.plant({
      [`/var/lib/dpkg/info/${name}.list`]: listed.replace(/^\.|\/$/gm, ""),
      [`/var/lib/dpkg/info/${name}.conffiles`]: conffiles,
    });
  }
  sh("systemctl", "--root", root.path, "enable", "apticron.timer");
  return root;
}

for (const [name, { seeds, footprint, masks = [] }] of Object.entries(NOTIFIERS)) {
  testWith(
    ["debian", "systemctl", "flock"],
    `scan finds ${name}'s footprint and nothing else; it is retired and restored exactly`,
    (t) => {
      const root = rootWithAll(t);
      const enabled = () =>
        attempt(["systemctl", "--root", root.path, "is-enabled", "apticron.timer"]).stdout.trim() === "enabled";
      const before = picture(root);
      for (const seed of seeds) {
        const report = root.ok("retire-notifier", name, ...root.plan(t, root.ok("scan", ...seed.split(" ")).plan));
        assert.deepEqual(pathsOf(report), [...footprint, ...masks].sort(), seed);
        assert.deepEqual(
          [minus(visible(root), masks), enabled()],
          [minus(before, footprint), name !== "apticron-systemd"],
        );
        assert.ok(codesOf(report).includes("package-owned") && !codesOf(report).includes("still-needed"));
        assert.equal(
          codesOf(report).includes("package-conffile"),
          readFileSync(root.at(`/var/lib/dpkg/info/${name}.conffiles`), "utf8").includes("/cron"),
        );
        root.ok("restore", name);
        assert.deepEqual([picture(root), enabled()], [before, true]);
      }
    },
  );
}

for (const release of RELEASES) {
  testWith(DEBIAN_ROOT, `scan lists nothing on a stock ${release}, and then just the notifier that is added`, (t) => {
    const root = debianRoot(t, release);
    const { notifiers, warnings } = root.ok("scan");
    assert.deepEqual([notifiers, warnings], [[], []]);
    assert.deepEqual(
      root
        .plant(SAMPLE)
        .ok("scan")
        .notifiers.map(({ paths }) => paths.toSorted()),
      [Object.keys(SAMPLE).sort()],
    );
  });
}

testWith(
  [...DEBIAN_ROOT, "dpkg-deb", "unshare", "chroot"],
  "a package that retires an apt hook's script is warned that the apt running it will fail, and it does",
  (t) => {
    const root = debianRoot(t).plant({
      "/opt/hook": { text: "#!/bin/sh\n", mode: 0o755 },
      "/etc/apt/apt.conf.d/99old": 'DPkg::Post-Invoke { "/opt/hook"; };\n',
      "/new/DEBIAN/control":
        "Package: new\nVersion: 1\nArchitecture: all\nMaintainer: A <a@example.org>\nDescription: new\n",
      "/new/DEBIAN/postinst": {
        text: "#!/bin/sh\nmothball retire-notifier old /opt/hook /etc/apt/apt.conf.d/99old\n",
        mode: 0o755,
      },
    });
    sh("cp", MOTHBALL[0], root.at("/usr/bin/mothball"));
    sh("dpkg-deb", "--build", root.at("/new"), root.at("/new.deb"));
    const isolated = ["unshare", "--net", "--pid", "--fork", `--mount-proc=${root.at("/proc")}`, "chroot", root.path];
    const { status, output } = attempt([...isolated, "apt-get", "install", "--yes", "/new.deb"]);
    assert.match(output, /warning: The apt that is running .* will fail at its end when it calls \/opt\/hook/);
    assert.equal(status, 100, output);
    assert.match(sh(...isolated, "dpkg", "--status", "new"), /install ok installed/);
  },
);
