/** Loop images of real file systems. */
import { closeSync, openSync, writeSync } from "node:fs";
import { attempt, mount, Scratch, scratchDirectory, sh } from "./scratch.js";

/** The smallest image that each will format. */
export const FILE_SYSTEMS = {
  ext4: { size: "16M", format: ["mkfs.ext4", "-q", "-b", "4096"], options: "loop" },
  xfs: { size: "300M", format: ["mkfs.xfs", "-q"], options: "loop,nouuid" },
  btrfs: { size: "128M", format: ["mkfs.btrfs", "-q"], options: "loop" },
};

export const needsFor = (type) => ["mount", "loop", `mkfs.${type}`, `fs:${type}`];

export function makeImage(t, type) {
  const image = `${scratchDirectory(t)}/${type}.img`;
  sh("truncate", "-s", FILE_SYSTEMS[type].size, image);
  sh(...FILE_SYSTEMS[type].format, image);
  return image;
}

export function rootOnImage(t, type) {
  const root = new Scratch(scratchDirectory(t));
  mount(t, root.path, "-o", FILE_SYSTEMS[type].options, makeImage(t, type));
  return root.plant({ "/var/lib": null, "/filler": null });
}

/** Writes ever smaller files, as root, until not one more byte or name fits. */
function fillOnce(root) {
  let count = 0;
  for (const size of [2 ** 20, 2 ** 16, 2 ** 12, 100]) {
    try {
      for (const chunk = Buffer.alloc(size, 1); ; ) {
        const fd = openSync(root.at(`/filler/${Date.now()}-${count++}`), "w");
        try {
          for (let written = 0; written < (size > 100 ? Infinity : 1); written++) writeSync(fd, chunk);
        } finally {
          closeSync(fd);
        }
      }
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
    attempt(["sync", "-f", root.path]);
  }
}

/** Some file systems give reserved space back after a sync, so this goes on until a write really fails. */
export function fill(root) {
  for (let round = 0; round < 20; round++) {
    fillOnce(root);
    const probe = attempt([
      "dd",
      "if=/dev/zero",
      `of=${root.at(`/filler/probe${Date.now()}`)}`,
      "bs=64k",
      "count=1",
      "conv=fsync",
    ]);
    if (probe.stderr.includes("No space left")) return;
  }
  throw new Error("the disk could not be filled");
}
