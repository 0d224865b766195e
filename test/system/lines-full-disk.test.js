/** Shared files on real file systems that have no room left. */
import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { FILE_SYSTEMS, fill, needsFor, rootOnImage } from "../support/images.js";
import { testWith } from "../support/needs.js";
import { picture } from "../support/picture.js";
import { sh } from "../support/scratch.js";

const [CRONTAB, SCRIPT] = ["/etc/crontab", "/opt/old-notify"];
/** Too large for a file system to keep beside its inode. */
const TEXT = `old\n${"# stays\n".repeat(40_000)}`;

for (const type of Object.keys(FILE_SYSTEMS)) {
  testWith(needsFor(type), `on a full ${type}, lines return to an unedited file, and a merge waits for room`, (t) => {
    const root = rootOnImage(t, type).plant({ [CRONTAB]: TEXT, [SCRIPT]: "#!/bin/sh\n" });
    const retire = ["retire-notifier", "old", SCRIPT, ...root.plan(t, { lines: [{ path: CRONTAB, equals: "old" }] })];
    const text = () => readFileSync(root.at(CRONTAB), "utf8");
    const makeRoom = () => {
      rmSync(root.at("/filler"), { recursive: true });
      sh("sync", "-f", root.plant({ "/filler": null }).path);
    };
    const before = picture(root);
    root.ok(...retire);
    fill(root);
    root.ok("restore", "old");
    assert.deepEqual(picture(root), before);

    makeRoom();
    root.ok(...retire);
    appendFileSync(root.at(CRONTAB), "new\n");
    fill(root);
    const { error } = root.exits(3, "restore", "old");
    assert.match(error.message, /ENOSPC/);
    assert.ok(existsSync(root.at(SCRIPT)) && text() === `${TEXT.slice("old\n".length)}new\n`);
    makeRoom();
    root.ok("recover");
    assert.ok(text() === `${TEXT}new\n`);
  });
}
