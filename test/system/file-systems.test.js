/** Real file systems at their most awkward. */

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { FILE_SYSTEMS, fill, needsFor, rootOnImage } from "../support/images.js";
import { testWith } from "../support/needs.js";
import { everything, minus, picture, visible } from "../support/picture.js";
import {
  attempt,
  codesOf,
  copyOf,
  defer,
  MOTHBALL,
  mount,
  mountOverlay,
  pathsOf,
  SAMPLE,
  SAMPLE_TARGETS,
  Scratch,
  scratchDirectory,
  scratchRoot,
  sh,
} from "../support/scratch.js";
import { beforeMove, injected, trace } from "../support/strace.js";

const SCRIPT = "/usr/local/bin/old-notify";
const TREE = {
  ...SAMPLE,
  "/opt/old/top": "top",
  "/opt/old/lib/data": "data",
  "/opt/old/lib/link": { link: "data" },
  "/opt/old/empty": null,
  "/var/lib": null,
};
const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS, "/opt/old"];
const ENTRIES = [...Object.keys(SAMPLE), "/opt/old"];

function onThreeFileSystems(t) {
  const root = scratchRoot(t, { "/etc": null, "/usr": null });
  for (const path of ["/etc", "/usr", "/var"]) mount(t, root.at(path), "-t", "tmpfs", "-o", "mode=755", "none");
  return root.plant(TREE);
}

const overlayOn = (t, ...lowers) => mountOverlay(t, lowers, "redirect_dir=off");

testWith(["mount"], "/etc, /usr and /var may be three file systems; if one is read-only, nothing changes", (t) => {
  const root = onThreeFileSystems(t);
  const before = picture(root);
  for (const args of [RETIRE, ["restore", "old"]]) {
    for (const path of ["/etc", "/usr", "/var"]) {
      sh("mount", "-o", "remount,ro", root.at(path));
      const untouched = everything(root);
      assert.match(root.exits(1, ...args).error.message, /read-only/);
      assert.deepEqual(everything(root), untouched);
      sh("mount", "-o", "remount,rw", root.at(path));
    }
    root.ok(...args);
  }
  assert.deepEqual(picture(root), before);
});

testWith([...needsFor("ext4"), "chattr"], "an immutable file or directory changes nothing", (t) => {
  const root = rootOnImage(t, "ext4").plant(TREE);
  for (const path of [SCRIPT, "/opt"]) {
    sh("chattr", "+i", root.at(path));
    const before = everything(root);
    assert.match(root.exits(1, ...RETIRE).error.next, /chattr/);
    assert.deepEqual(everything(root), before);
    sh("chattr", "-i", root.at(path));
  }
});

testWith(["mount"], "a mount point or a device is refused, as a target; a mount point inside a directory too", (t) => {
  const root = scratchRoot(t, { ...TREE, "/srv/file": "", "/srv/directory": null });
  sh("mknod", root.at("/srv/zero"), "c", "1", "5");
  mount(t, root.at("/srv/file"), "--bind", root.at(SCRIPT));
  mount(t, root.at("/srv/directory"), "--bind", root.at("/etc"));
  mount(t, root.at("/opt/old/empty"), "-t", "tmpfs", "none");
  for (const target of ["/srv/zero", "/srv/file", "/srv/directory", "/opt/old"])
    assert.equal(root.exits(2, "retire-notifier", "old", target).error.code, "unsupported-type", target);
});

testWith(["mount"], "discard never reaches into a file system mounted inside what is parked", (t) => {
  const root = scratchRoot(t, TREE);
  const elsewhere = scratchRoot(t, { "/lib/data": "data", "/lib/link": { link: "data" } });
  root.ok(...RETIRE);
  mount(t, `${root.parked("/opt/old")}/lib`, "--bind", elsewhere.at("/lib"));
  assert.equal(root.exits(3, "discard", "old", "--force").changed, false);
  assert.deepEqual(readdirSync(elsewhere.at("/lib")), ["data", "link"]);
});

testWith(
  ["mount", "strace"],
  "a claim whose file system is not mounted is not lost: exit 3, no conclusion, and it works once mounted",
  (t) => {
    const root = onThreeFileSystems(t);
    const before = picture(root);
    const aside = scratchDirectory(t);
    mount(t, aside, "--bind", root.at("/usr"));
    const whileUnmounted = (...commands) => {
      sh("umount", root.at("/usr"));
      const untouched = everything(root);
      const errors = commands.map((args) => root.exits(3, ...args).error);
      assert.deepEqual([[...new Set(errors.map(({ code }) => code))], everything(root)], [["not-mounted"], untouched]);
      sh("mount", "--bind", aside, root.at("/usr"));
      assert.equal(root.follow(errors[0]).status, 0);
      assert.deepEqual(picture(root), before);
    };
    root.ok(...RETIRE);
    whileUnmounted(
      ["restore", "old"],
      ["restore", "old", "--partial"],
      ["status"],
      ["verify"],
      ["discard", "old", "--force"],
    );
    injected(root, RETIRE, beforeMove(6));
    whileUnmounted(["recover"]);
  },
);

testWith(["mount"], "three file systems copied onto one restore, even with a .wants directory removed", (t) => {
  const root = onThreeFileSystems(t);
  const before = picture(root);
  root.ok(...RETIRE);
  const copy = copyOf(t, root);
  rmSync(copy.at("/etc/systemd/system/timers.target.wants"), { recursive: true });
  copy.ok("restore", "old");
  copy.ok("discard", "old");
  assert.deepEqual(picture(copy), before);
});

testWith(
  ["mount", "fs:overlay"],
  "on overlayfs a lower directory is emptied instead, and a later layer restores it exactly",
  (t) => {
    const base = scratchRoot(t, TREE);
    const root = overlayOn(t, base.path);
    const before = picture(root);
    const report = root.ok(...RETIRE);
    assert.ok(codesOf(report).includes("directory-stays"));
    assert.deepEqual(
      pathsOf(report),
      [...Object.keys(SAMPLE), "/opt/old/lib/data", "/opt/old/lib/link", "/opt/old/top"].sort(),
    );
    assert.equal(root.ok(...RETIRE).changed, false);
    sh("umount", root.path);
    const later = overlayOn(t, root.upper, base.path);
    later.ok("restore", "old");
    assert.deepEqual(picture(later), before);
  },
);

testWith(
  ["mount", "fs:overlay", "setfattr"],
  "a directory that was parked whole in a lower layer is restored exactly",
  (t) => {
    const base = scratchRoot(t, TREE);
    sh("setfattr", "-n", "user.note", "-v", "kept", base.at("/opt/old/lib"));
    sh("chown", "12:34", base.at("/opt/old/lib"));
    const before = picture(base);
    base.ok(...RETIRE);
    const root = overlayOn(t, base.path);
    root.ok("restore", "old");
    assert.deepEqual(picture(root), before);
  },
);

testWith(
  ["mount", "bindfs", "strace"],
  "on a file system without RENAME_NOREPLACE, nothing is overwritten and all comes back",
  (t) => {
    const backing = scratchRoot(t, TREE);
    const root = new Scratch(scratchDirectory(t));
    sh("bindfs", backing.path, root.path);
    defer(t, () => attempt(["umount", "--lazy", root.path]));
    const before = picture(backing);
    const { status, lines } = trace(t, root, RETIRE);
    assert.deepEqual([status, lines.some((line) => /RENAME_NOREPLACE\) = -1 EINVAL/.test(line))], [0, true]);
    assert.deepEqual(visible(backing), minus(before, ENTRIES));
    assert.equal(root.plant({ [SCRIPT]: "new" }).exits(2, "restore", "old").error.code, "path-occupied");
    rmSync(root.at(SCRIPT));
    root.ok("restore", "old");
    assert.deepEqual(picture(backing), before);
  },
);

for (const type of Object.keys(FILE_SYSTEMS)) {
  testWith([...needsFor(type), "strace"], `restore and recover work on a full ${type} disk`, (t) => {
    const root = rootOnImage(t, type).plant({ ...TREE, "/srv/a/one": "1", "/srv/b/two": "2" });
    const seen = () => picture(root);
    const before = seen();
    root.ok(...RETIRE);
    assert.equal(
      injected(root, ["retire-notifier", "other", "/srv/a/one", "/srv/b/two"], beforeMove(2)).signal,
      "SIGKILL",
    );
    for (const args of [["recover"], ["restore", "old"]]) {
      fill(root);
      root.ok(...args);
    }
    assert.deepEqual(seen(), before);
    fill(root);
    const { status } = root.json(RETIRE);
    if (status !== 0) assert.deepEqual([status, seen()], [1, before]);
  });
}

testWith(
  ["mount", "executable", "chroot", "ldd"],
  "copied alone into a root with no Node, no /proc, a full disk and noexec scratch directories, it works",
  (t) => {
    const root = new Scratch(scratchDirectory(t));
    mount(t, root.path, "-t", "tmpfs", "-o", "size=160M,mode=755", "none");
    root.plant({ ...TREE, "/tmp": null, "/run": null, "/dev": null, "/filler": null });
    for (const file of sh("ldd", MOTHBALL[0]).match(/\/\S+/g)) {
      mkdirSync(root.at(dirname(file)), { recursive: true });
      sh("cp", file, root.at(file));
    }
    sh("cp", MOTHBALL[0], root.at("/mothball"));
    const inside = (...args) => attempt(["chroot", root.path, "/mothball", ...args]);
    for (const path of ["/tmp", "/run", "/dev"]) mount(t, root.at(path), "-t", "tmpfs", "-o", "noexec", "none");
    mount(t, root.plant({ "/dev/shm": null }).at("/dev/shm"), "-t", "tmpfs", "-o", "noexec", "none");
    const seen = () => picture(root);
    const before = seen();
    assert.match(inside(...RETIRE).stdout, /^retired[\s\S]*systemd is not running in this root/);
    fill(root);
    assert.match(
      inside("restore", "old").stderr,
      /Cannot load the native addon[\s\S]*Nothing was changed[\s\S]*without noexec/,
    );
    const { checks } = JSON.parse(inside("doctor", "--json").stdout);
    assert.deepEqual(
      checks.map(({ name, ok }) => [name, ok]),
      [["addon", false]],
    );
    const abort = attempt(["chroot", root.path, "/mothball", "maintscript", "old", "--", "abort-install"], {
      env: { DPKG_MAINTSCRIPT_NAME: "postrm" },
    });
    assert.deepEqual([abort.status, /not restored[\s\S]*mothball restore old/.test(abort.stderr)], [0, true]);
    sh("mount", "-o", "remount,exec", root.at("/dev"));
    assert.equal(inside("restore", "old").status, 0);
    assert.deepEqual(seen(), before);
  },
);
