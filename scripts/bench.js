/** npm run bench [-- PART...]: each target of docs/performance.md, measured against its yardstick in one run. */

import { cpus } from "node:os";
import { account } from "./bench/account.js";
import { booted } from "./bench/booted.js";
import { gc, growth } from "./bench/growth.js";
import { guard } from "./bench/guard.js";
import { work } from "./bench/measure.js";
import { openFiles } from "./bench/open-files.js";
import { profile } from "./bench/profile.js";
import { history, large, many, small } from "./bench/scratch.js";
import { outage, versions } from "./bench/versions.js";
import { buildExecutable } from "./compile.js";
import { fail, tool } from "./project.js";

const PARTS = new Map(
  Object.entries({
    booted,
    account,
    small,
    profile,
    history,
    many,
    large,
    guard,
    versions,
    outage,
    "open-files": openFiles,
    growth,
    gc,
  }),
);

const chosen = (process.argv.length > 2 ? process.argv.slice(2) : [...PARTS.keys()]).map(
  (name) => PARTS.get(name) ?? fail(`the parts of the benchmark are ${[...PARTS.keys()].join(", ")}.`),
);
await buildExecutable();
// Ctrl-C then ends only the command that is being timed, and the failure takes the container and the scratch roots down.
process.on("SIGINT", () => {});
const fileSystem = tool("findmnt", ["-no", "FSTYPE", "-T", work]).trim();
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}, ${fileSystem}`);
try {
  for (const part of chosen) await part();
} catch (error) {
  fail(error instanceof Error ? error.message : String(error));
}
