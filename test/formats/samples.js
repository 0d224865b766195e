/**
 * A sample is a whole root as a release left it, kept as JSON because git holds neither modes nor
 * empty directories. Samples are never edited. For a new format: node test/formats/samples.js v2
 */
import { mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { killAtRename, Machine } from "../simulation/machine.js";

const TREE = {
  "/etc/systemd/system/old.timer": "[Timer]\n",
  "/etc/systemd/system/timers.target.wants/old.timer": { link: "../old.timer" },
  "/usr/local/bin/caf\udce9": { text: "#!/bin/sh\n", mode: 0o755 },
  "/opt/old/lib/data": "data",
};
const RETIRE = "maintscript old old.timer /usr/local/bin/caf\udce9 /opt/old -- upgrade 1 2";

/** `@N` kills a command before its Nth rename. */
const HISTORIES = {
  preparing: [`${RETIRE}@2`],
  retiring: [`${RETIRE}@6`],
  "retired-pending": [`${RETIRE}@9`],
  retired: [RETIRE],
  sealed: [RETIRE, "seal old"],
  "rolled-back": [`${RETIRE}@6`, "recover"],
  restoring: [RETIRE, "restore old --replace@3"],
  restored: [RETIRE, "restore old"],
  discarding: [RETIRE, "discard old --force@2"],
  discarded: [RETIRE, "discard old --force"],
  abandoned: [RETIRE, "recover --abandon aaaaaaaaaaaaaaa1"],
};

export const original = () => Machine.with(TREE);

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const folder = new URL(`${process.argv[2]}/`, import.meta.url);
  mkdirSync(folder);
  for (const [name, history] of Object.entries(HISTORIES)) {
    const machine = original();
    for (const [line, last] of history.map((step) => step.split("@"))) {
      machine.run(line, killAtRename(Number(last)), { DPKG_MAINTSCRIPT_NAME: "preinst" });
    }
    const rows = machine.storage.walk().map(([path, { type, mode, mtime, data, target }]) => {
      const content = type === "directory" ? { directory: true } : type === "link" ? { link: target } : { text: data };
      return `${JSON.stringify(path)}: ${JSON.stringify({ mode, mtime, ...content })}`;
    });
    writeFileSync(new URL(`${name}.json`, folder), `{\n${rows.join(",\n")}\n}\n`);
  }
}
