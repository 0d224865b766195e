/** Debian's own notifiers, unpacked into a merged-/usr scratch root. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { DEBIAN_ROOT, debianPackage, debianRoot, RELEASES } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { minus, picture, visible } from "../support/picture.js";
import { attempt, codesOf, pathsOf, SAMPLE, scratchRoot, sh } from "../support/scratch.js";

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
    seeds: ["/etc/cron.d/cron-apt", "/usr/sbin/cron-apt"],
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

for (const [name, { seeds, footprint }] of Object.entries(NOTIFIERS)) {
  testWith(
    ["debian", "systemctl", "flock"],
    `scan finds ${name}'s footprint and nothing else; it is retired and restored exactly`,
    (t) => {
      const root = rootWithAll(t);
      const enabled = () =>
        attempt(["systemctl", "--root", root.path, "is-enabled", "apticron.timer"]).stdout.trim() === "enabled";
      const before = picture(root);
      for (const seed of seeds) {
        const report = root.ok("retire-notifier", name, ...root.plan(t, root.ok("scan", seed).plan));
        assert.deepEqual(pathsOf(report), footprint.toSorted(), seed);
        assert.deepEqual([visible(root), enabled()], [minus(before, footprint), name !== "apticron-systemd"]);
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
