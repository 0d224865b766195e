/** Loop images of real file systems. */
import { closeSync, openSync, statfsSync, writeSync } from "node:fs";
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
export function fill(root) {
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
  const { bavail, bsize } = statfsSync(root.path);
  return bavail * bsize;
}
