/** The cron jobs and start-up files of Debian's own packages: what is the program's goes, and nothing else does. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { debianPackage } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { scratchDirectory, scratchRoot, sh } from "../support/scratch.js";

const NEEDS = ["debian", "dpkg-deb", "flock"];

/** Each package's programs, and whether its jobs do nothing but run them. */
const JOBS = {
  atop: [["/usr/share/atop/atop.daily"], true],
  certbot: [["/usr/bin/certbot"], true],
  e2fsprogs: [["/sbin/e2scrub_all", "e2scrub_all_cron"], true],
  logcheck: [["/usr/sbin/logcheck"], true],
  mdadm: [["/usr/share/mdadm/checkarray"], true],
  "php-common": [["/usr/lib/php/sessionclean"], true],
  sysstat: [["/usr/lib/sysstat/debian-sa1"], true],
  // These only test for it.
  "cron-daemon-common": [["/usr/sbin/anacron"], false],
};

function unpacked(t, name) {
  const directory = scratchDirectory(t);
  sh("dpkg-deb", "-x", debianPackage(name), directory);
  return directory;
}

const jobsIn = (text) => text.split("\n").filter((line) => /^[\d*@]/.test(line));

testWith(NEEDS, "in one crontab with all the others, --cron-lines takes each package's jobs and only those", (t) => {
  const files = Object.keys(JOBS).map((name) => {
    const directory = unpacked(t, name);
    const paths =
      name === "cron-daemon-common"
        ? ["crontab"]
        : readdirSync(`${directory}/etc/cron.d`).map((file) => `cron.d/${file}`);
    return paths.map((path) => readFileSync(`${directory}/etc/${path}`, "utf8")).join("");
  });
  const crontab = files.join("");
  for (const [at, [name, [named, goes]]] of Object.entries(JOBS).entries()) {
    const programs = named.map((one) => (one.startsWith("/") ? one : new RegExp(`/\\S*/${one}`).exec(crontab)[0]));
    const root = scratchRoot(t, {
      "/etc/crontab": crontab,
      ...Object.fromEntries(programs.map((path) => [path, "x"])),
    });
    root.ok("retire-notifier", "old", ...programs, "--cron-lines");
    const left = files.filter((_, other) => other !== at || !goes).flatMap(jobsIn);
    assert.deepEqual(jobsIn(readFileSync(root.at("/etc/crontab"), "utf8")), left, name);
  }
});

testWith(
  NEEDS,
  "a call that an installer added to Debian's start-up files is planned, and returns after an edit",
  (t) => {
    const N = "/usr/local/bin/old-notify";
    const [bash, base] = ["bash", "base-files"].map((name) => unpacked(t, name));
    for (const [path, source] of [
      ["/root/.bashrc", `${bash}/etc/skel/.bashrc`],
      ["/root/.profile", `${bash}/etc/skel/.profile`],
      ["/etc/bash.bashrc", `${bash}/etc/bash.bashrc`],
      ["/etc/profile", `${base}/usr/share/base-files/profile`],
    ]) {
      const [text, call] = [readFileSync(source, "utf8"), `[ -x ${N} ] && ${N}\n`];
      const root = scratchRoot(t, { [N]: "x", [path]: text + call });
      root.ok("retire-notifier", "old", ...root.plan(t, root.ok("scan", N).plan));
      assert.equal(readFileSync(root.at(path), "utf8"), text);
      root.plant({ [path]: `${text}alias l=ls\n` });
      root.ok("restore", "old");
      assert.equal(readFileSync(root.at(path), "utf8"), `${text}${call}alias l=ls\n`);
    }
  },
);
