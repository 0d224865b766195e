/** A real Debian root with systemd and no Node, and real packages. Both are fetched once and cached outside the project. */

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, statSync } from "node:fs";
import { attempt, digest, mountOverlay } from "./scratch.js";

const CACHE = `/var/tmp/mothball-test-cache-${process.getuid()}`;
const PACKAGES = "systemd,systemd-sysv,dbus,dbus-user-session,libpam-systemd,libstdc++6,strace,cron,procps,sqlite3";

/** Debian 12 has systemd 252, and Debian 13 has 257. */
export const RELEASES = ["bookworm", "trixie"];

/** Debian 11 has glibc 2.31, systemd 247 and rpm 4.16. */
export const OLDEST = "bullseye";

export const DEBIAN_ROOT = ["mount", "fs:overlay", "debian", "debootstrap", "flock", "executable"];

/** `script` fills the directory "$1". The lock is there because test files run in parallel. */
export function cached(name, script) {
  mkdirSync(CACHE, { recursive: true, mode: 0o700 });
  assert.equal(statSync(CACHE).uid, process.getuid(), `${CACHE} belongs to someone else`);
  const path = `${CACHE}/${name}-${digest(script).slice(0, 8)}`;
  const once = `set -e; [ -d "$0" ] && exit; set -- "$0.new"; rm -rf --one-file-system "$1"; mkdir -m 755 "$1"; ${script}; mv "$1" "$0"`;
  const ran = attempt(["flock", `${path}.lock`, "sh", "-c", once, path], { env: process.env, timeout: 600_000 });
  assert.equal(ran.status, 0, ran.output);
  return path;
}

export function debianPackage(name) {
  const directory = cached(name, `cd "$1"; apt-get download ${name}`);
  return `${directory}/${readdirSync(directory)[0]}`;
}

/** A package that only Debian 13 has, unpacked. */
export function unpackedFromTrixie(name) {
  const apt =
    'apt-get -qq -o Dir::Etc::SourceList="$1/list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$1/lists" -o Dir::Cache="$1/lists"';
  const mirror = "$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)";
  const steps = [
    'cd "$1"',
    "mkdir lists",
    `echo "deb ${mirror} trixie main" >list`,
    `${apt} update`,
    `${apt} download ${name}`,
  ];
  return cached(`${name}-trixie`, [...steps, "dpkg-deb -x ./*.deb .", "rm -r lists ./*.deb"].join("; "));
}

/** A writable copy that lasts as long as the test. */
export function debianRoot(t, release = "bookworm") {
  const base = cached(
    release,
    `PATH=$PATH:/usr/sbin:/sbin debootstrap --variant=minbase --merged-usr --include=${PACKAGES}${release === OLDEST ? ",rpm" : ""} ${release} "$1"`,
  );
  return mountOverlay(t, [base]);
}
