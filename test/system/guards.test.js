/** Guards on real file systems: full ones, ones with reflinks, mount points, overlayfs, and a user who meddles. */

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync, statfsSync } from "node:fs";
import { start, until } from "../support/concurrent.js";
import { GUARDED_TREE, upgrading, versionAfterRecovery } from "../support/guard-crashes.js";
import { FILE_SYSTEMS, fill, needsFor, rootOnImage } from "../support/images.js";
import { testWith } from "../support/needs.js";
import { everything, picture, visible } from "../support/picture.js";
import { copyOf, mount, mountOverlay, NOBODY, scratchRoot, sh } from "../support/scratch.js";
import { shareWithLast } from "../support/share.js";
import { injected, writingCalls } from "../support/strace.js";

const guarding = (path, script, ...args) => ["run", "old", "--guard", path, "--", "sh", "-c", script, ...args];

for (const type of Object.keys(FILE_SYSTEMS)) {
  testWith(needsFor(type), `on ${type}, an install that fills the disk is undone`, async (t) => {
    const root = rootOnImage(t, type).plant(GUARDED_TREE);
    const original = picture(root);
    const args = upgrading(root, 1);
    const run = start(t, root.argv(args.with(-2, args.at(-2).replace("exit 1", "echo up && read line; exit 1"))));
    await until(() => run.output.stdout);
    fill(root);
    run.child.stdin.end();
    const { status, stderr } = await run.ended;
    assert.deepEqual([status, visible(root)], [1, original], stderr);
  });

  testWith(
    needsFor(type),
    `on ${type}, a tree that fills most of the disk is ${type === "ext4" ? "refused" : "guarded by reflinks"}`,
    (t) => {
      const root = rootOnImage(t, type);
      const { bavail, bsize } = statfsSync(root.path);
      root.plant({ "/opt/old/large": randomBytes(Math.floor(0.6 * bavail * bsize)) });
      sh("sync", "-f", root.path);
      const [original, untouched] = [picture(root), type === "ext4" && everything(root)];
      const { status, error } = root.json(guarding("/opt/old", 'printf x 1<>"$0"; exit 1', root.at("/opt/old/large")));
      assert.deepEqual(
        [status, error.code, visible(root)],
        type === "ext4" ? [2, "no-room", original] : [1, "command-failed", original],
      );
      if (untouched) assert.deepEqual(everything(root), untouched);
    },
  );

  testWith(needsFor(type), `on ${type}, with no room at all the command does not run, and nothing changes`, (t) => {
    const root = rootOnImage(t, type).plant(GUARDED_TREE);
    root.ok("seal", "other");
    const original = picture(root);
    fill(root);
    const { status, stdout } = root.text(["--quiet", ...guarding("/opt/old", "echo ran")]);
    assert.deepEqual([[1, 2].includes(status), stdout, picture(root)], [true, "", original]);
  });
}

testWith(
  ["mount"],
  "a guard that is or holds a mount point is refused, and one on another file system has its claim there",
  (t) => {
    const root = scratchRoot(t, { "/opt/old/volume": null, "/etc/cron.d": null });
    for (const path of ["/opt/old/volume", "/etc/cron.d"])
      mount(t, root.at(path), "-t", "tmpfs", "-o", "mode=755", "none");
    root.plant({ "/opt/old/volume/data/file": "one", "/etc/cron.d/job": "one" });
    const untouched = everything(root);
    for (const path of ["/opt/old", "/opt/old/volume"])
      assert.equal(root.exits(2, ...guarding(path, "true")).error.code, "unsupported-type");
    assert.deepEqual(everything(root), untouched);
    const original = picture(root);
    root.exits(
      1,
      ...guarding("/opt/old/volume/data", 'cd "$0"; rm -r opt/old/volume/* etc/cron.d/job; exit 1', root.path),
    );
    assert.deepEqual(picture(root)["/etc/cron.d/job"], original["/etc/cron.d/job"]);
    assert.deepEqual(picture(root)["/opt/old/volume/data/file"], original["/opt/old/volume/data/file"]);
  },
);

testWith(["mount", "fs:overlay"], "a tree in a lower layer comes back", (t) => {
  const root = mountOverlay(t, [scratchRoot(t, { ...GUARDED_TREE, "/opt/old/link": { link: "config" } }).path]);
  const original = picture(root);
  for (const args of [upgrading(root, 1), guarding("/opt/old", 'rm -r "$0"; exit 1', root.at("/opt/old"))]) {
    root.exits(1, ...args);
    assert.deepEqual(visible(root), original);
  }
});

const FREEZERS = {
  "appends to an append-only file": "echo more >>log",
  "thaws a file and overwrites it": "chattr -i config; echo two >config",
  "overwrites a file and freezes it again": "chattr -i config; echo two >config; chattr +i config",
  "only changes flags": "chattr -a log; chattr +i plain .; chattr -i locked",
  "thaws all and deletes the tree": "chattr -R -ia .; rm -r ../old",
  "adds to a frozen directory": "chattr -i locked; mkdir -p locked/new; touch locked/new/file; chattr -R +i locked",
};

testWith([...needsFor("ext4"), "chattr"], "+i and +a come back as they were", async (t) => {
  const root = rootOnImage(t, "ext4");
  root.plant(
    Object.fromEntries(["log", "config", "plain", "locked/file"].map((name) => [`/opt/old/${name}`, "one\n"])),
  );
  const inTree = (script) => sh("sh", "-ec", `cd ${root.at("/opt/old")}; ${script}`);
  inTree("chattr +a log; chattr +i config locked");
  const look = () => [picture(root), inTree("lsattr -d . * locked/*")];
  const original = look();
  for (const [what, script] of Object.entries(FREEZERS))
    await t.test(`after an installer that ${what}`, () => {
      root.exits(1, ...guarding("/opt/old", `cd "$0"; ${script}; exit 1`, root.at("/opt/old")));
      root.ok("discard", "old", "--force");
      assert.deepEqual(look(), original);
    });
});

for (const xino of ["on", "off"]) {
  testWith(["mount", "fs:overlay"], `over two file systems with xino=${xino}, no file gets another's bytes`, (t) => {
    const layers = ["a", "b"].map((layer) => {
      const lower = scratchRoot(t);
      mount(t, lower.path, "-t", "tmpfs", "-o", "mode=755", "none");
      for (const name of [1, 2, 3, 4].map((number) => `/opt/old/${layer}${number}`)) {
        lower.plant({ [name]: name });
        sh("ln", lower.at(name), lower.at(`${name}.twin`));
      }
      return lower.plant({ "/var/lib": null }).path;
    });
    const root = mountOverlay(t, layers, `xino=${xino}`);
    const original = picture(root);
    root.exits(1, ...guarding("/opt/old", 'rm -r "$0"; exit 1', root.at("/opt/old")));
    assert.deepEqual(visible(root), original);
  });
}

testWith(["mount"], "a file whose size no record can hold is refused", (t) => {
  const root = scratchRoot(t);
  mount(t, root.path, "-t", "tmpfs", "-o", "mode=755", "none");
  sh("truncate", "-s", "4E", root.plant({ "/var/lib": null, "/opt/old/vast": "" }).at("/opt/old/vast"));
  assert.equal(root.exits(2, ...guarding("/opt/old", "true")).error.code, "limit-exceeded");
});

for (const [status, outcome] of [
  [0, "new"],
  [1, "previous"],
]) {
  testWith(
    ["strace"],
    `an upgrade that would exit ${status} is all or nothing, killed before each writing call`,
    (t) => {
      const first = scratchRoot(t, GUARDED_TREE);
      const original = picture(first);
      const traced = copyOf(t, first);
      const all = writingCalls(t, traced, upgrading(traced, status));
      const points = all.slice(status === 0 ? 0 : all.findIndex(({ line }) => line.includes('"command.')));
      for (const point of shareWithLast(points, status, 6)) {
        const root = copyOf(t, first);
        assert.equal(injected(root, upgrading(root, status), point).signal, "SIGKILL", point.line);
        assert.ok(["previous", outcome].includes(versionAfterRecovery(root, original)), point.line);
      }
      t.diagnostic(`${points.length} calls`);
    },
  );
}

testWith(
  ["root", "setpriv"],
  "a user who keeps swapping a guarded directory for a link steers no copy and no move",
  async (t) => {
    const root = scratchRoot(t, { "/srv/theirs/data/file": "theirs", "/secret/file": { text: "secret", mode: 0o600 } });
    sh("chown", "-R", `${NOBODY}`, root.at("/srv/theirs"));
    const secret = () => Object.entries(everything({ path: root.at("/secret") }));
    const before = secret();
    const swapping =
      'cd "$0"; echo up; while :; do mv -T data aside; ln -s ../../secret data; rm -f data; mv -T aside data || mkdir data; done 2>/dev/null';
    const meddler = start(t, ["setpriv", "--reuid", `${NOBODY}`, "sh", "-c", swapping, root.at("/srv/theirs")]);
    await until(() => meddler.output.stdout);
    for (let race = 0; race < 25; race++) {
      root.json(guarding("/srv/theirs", "exit 1").with(1, `race${race}`));
      assert.deepEqual(secret(), before);
    }
    meddler.child.kill("SIGKILL");
    await meddler.ended;
    assert.ok(existsSync(root.at("/var/lib/mothball")));
    assert.equal(
      sh("sh", "-c", 'grep -rls secret "$0" | xargs -r grep -lx secret || :', root.path),
      `${root.at("/secret/file")}\n`,
    );
  },
);
