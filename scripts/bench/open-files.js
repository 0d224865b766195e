/** The one pass over /proc that finds what is open for writing. */
import { spawn } from "node:child_process";
import { openSync } from "node:fs";
import { openAddon } from "#src/disk/addon/load";
import { realWriters } from "#src/os/processes/writers";
import { at } from "../project.js";
import { row, work } from "./measure.js";

const [PROCESSES, FILES_EACH, PASSES] = [500, 10, 21];

export function openFiles() {
  const files = Array.from({ length: FILES_EACH }, (_, number) => openSync(`${work}/open-${number}`, "a"));
  const children = Array.from({ length: PROCESSES }, () =>
    spawn("sleep", ["60"], { stdio: ["ignore", "ignore", "ignore", ...files] }),
  );
  try {
    const writers = realWriters(openAddon(at("build", "addon.node")));
    const times = Array.from({ length: PASSES }, () => {
      const began = performance.now();
      if (writers.openFiles().length < PROCESSES * FILES_EACH) throw new Error("the pass has missed open files");
      return performance.now() - began;
    });
    row(
      `Find the open files of ${PROCESSES} processes with ${FILES_EACH} each, ms`,
      Math.round(times.sort((a, b) => a - b)[PASSES >> 1] ?? 0),
      100,
    );
  } finally {
    for (const child of children) child.kill();
  }
}
