/** What the executable asks of the kernel, and how it takes errors and signals there. */

import assert from "node:assert/strict";
import { CRASHES, stateAfterRecovery, TREE } from "../support/crashes.js";
import { testWith } from "../support/needs.js";
import { picture } from "../support/picture.js";
import { copyOf, SAMPLE, SAMPLE_TARGETS, Scratch, scratchDirectory, scratchRoot } from "../support/scratch.js";
import { shareOf } from "../support/share.js";
import { beforeMove, injected, trace, writingCalls } from "../support/strace.js";

const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];

testWith(
  ["strace"],
  "below the root no call gets a path with a slash, and every open is close-on-exec and follows no link",
  (t) => {
    const root = scratchRoot(t, { ...SAMPLE, "/bin": { link: "/usr/../usr/bin" }, "/opt/old/a/b": "x" });
    for (const args of [
      ["scan", "old.timer"],
      [...RETIRE, "/bin/old-notify", "/opt/old"],
      ["verify"],
      ["doctor"],
      ["restore", "old"],
    ]) {
      const { status, lines } = trace(t, root, args, "%file");
      const below = lines.filter((line) => line.includes(`<${root.path}`) && !line.includes("AT_FDCWD"));
      assert.deepEqual(
        [status, below.length > 20, lines.filter((line) => line.includes(`"${root.path}/`))],
        [0, true, []],
      );
      assert.deepEqual(
        below.filter((line) => /\d<[^>]*>, "(?:[^"]*\/|\.\.")/.test(line) && !line.startsWith("readlinkat")),
        [],
      );
      assert.deepEqual(
        below.filter((line) => line.startsWith("openat") && !/O_NOFOLLOW.*O_CLOEXEC/.test(line)),
        [],
      );
    }
  },
);

testWith(["strace"], "a retire makes at most 3 syncs a directory and 14 more, whatever the number of entries", (t) => {
  for (const [directories, files] of [
    [1, 1],
    [4, 50],
    [60, 2],
  ]) {
    const paths = Array.from(
      { length: directories * files },
      (_, number) => `/opt/d${number % directories}/f${number}`,
    );
    const root = new Scratch(scratchDirectory(t)).plant(Object.fromEntries(paths.map((path) => [path, "x"])));
    assert.equal(
      trace(t, root, ["retire-notifier", "old", ...paths], "fsync,fdatasync,sync,syncfs").lines.length,
      3 * directories + 13,
    );
  }
});

for (const signal of ["INT", "TERM", "HUP"]) {
  testWith(
    ["strace"],
    `SIG${signal} rolls back a retire that is not committed, and lets everything else finish`,
    (t) => {
      const root = scratchRoot(t, SAMPLE);
      const before = picture(root);
      const early = injected(root, RETIRE, beforeMove(3), `signal=${signal}`);
      assert.deepEqual([early.status, picture(root)], [1, before]);
      assert.match(early.stderr, /A signal ended the retirement[\s\S]*Everything was put back/);
      assert.equal(injected(root, RETIRE, beforeMove(6), `signal=${signal}`).status, 0);
      assert.equal(injected(root, ["restore", "old"], { call: "renameat2", nth: 2 }, `signal=${signal}`).status, 0);
      assert.deepEqual([root.ok("recover").changed, picture(root)], [false, before]);
    },
  );
}

testWith(["strace"], "SIGUSR1 opens no debugger and disturbs nothing", (t) => {
  const ran = injected(scratchRoot(t, SAMPLE), RETIRE, beforeMove(1), "signal=USR1");
  assert.deepEqual([ran.status, ran.stderr], [0, ""]);
});

for (const name of ["retire", "restore", "discard"]) {
  const { prepare, args, from, to } = CRASHES[name];
  testWith(["strace"], `the exit code of a ${name} tells the truth when the kernel fails any writing call`, (t) => {
    const start = scratchRoot(t, TREE);
    const original = picture(start);
    prepare(start);
    for (const [number, point] of shareOf([...writingCalls(t, copyOf(t, start), args).entries()], 0, 5)) {
      const root = copyOf(t, start);
      const errno = ["EIO", "ENOSPC", "EROFS", "EINTR"][number % 4];
      const { status, stderr } = injected(root, args, point, `error=${errno}`);
      assert.ok(
        errno === "EINTR" ? status === 0 : (status === 1 || status === 3) && stderr.includes(errno),
        `${errno} ${status} ${point.line}\n${stderr}`,
      );
      if (status === 1) assert.deepEqual(picture(root), picture(start));
      assert.ok(
        { 0: [to], 1: [from[0]], 3: [...from, to] }[status].includes(stateAfterRecovery(root, original)),
        point.line,
      );
    }
  });
}
