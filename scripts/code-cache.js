/**
 * Run by the Node that will be embedded: wraps the bundle as a function, and saves V8's bytecode of it for src/boot.ts.
 *
 * A start loads all of the cache, and no run uses half of the program. So the cache holds what the everyday commands use,
 * learnt by rehearsing them here. Any other function is compiled when it is first called.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { at, temporaryDirectory } from "./project.js";
import { plant, SAMPLE, SAMPLE_TARGETS } from "./sample.js";

const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];
/** @param {string} from */
const upgrade = (from) => ["maintscript", "old", ...SAMPLE_TARGETS, "--", "upgrade", from, "3"];

const SWAP = ["run", "swap", ...SAMPLE_TARGETS, "--successor", "old.timer=new.timer", "--", "/bin/sh", "-c", ":"];
const SUCCESSOR = {
  "/etc/systemd/system/new.timer": SAMPLE["/etc/systemd/system/old.timer"],
  "/etc/systemd/system/new.service": "[Service]\nExecStart=/usr/bin/new\n",
  "/usr/bin/new": { mode: 0o755, text: "#!/bin/sh\n" },
  "/etc/cron.d/other": "0 7 * * * root test -x /usr/bin/other && /usr/bin/other >/dev/null\n",
};

/** They are rehearsed in this order, in one root. */
const RUNS = [
  SWAP,
  ["restore", "swap", "--sealed"],
  RETIRE,
  ["restore", "old"],
  ["recover"],
  upgrade("1"),
  ["seal", "old"],
  upgrade("2"),
];

/** What depends on timing would make two builds differ: compiling further, and dropping bytecode that has not run for a while. */
const TIMED = ["sparkplug", "opt", "flush-bytecode"];

/**
 * Runs the commands in a scratch root, in this process, which the addon is therefore kept from ending.
 * @param {string} source
 */
function rehearse(source) {
  const root = temporaryDirectory("rehearsal");
  plant(root, { ...SAMPLE, ...SUCCESSOR, "/var/lib": null });
  const addon = { exports: {} };
  process.dlopen(addon, at("build", "addon.node"));
  // What runs may depend neither on the age of the files, nor on whether the kernel names their writers to this user.
  const now = Date.now();
  Date.now = () => now;
  const replaced = { exit: { value() {} }, watchForks: { value: () => -1 } };
  process.dlopen = (module) => Object.assign(module, { exports: Object.create(addon.exports, replaced) });
  const builtIn = createRequire(import.meta.url);
  const sea = { isSea: () => true, getRawAsset: () => new ArrayBuffer(0) };
  process.env.DPKG_MAINTSCRIPT_NAME = "preinst";
  // A stack trace adds line tables to the bytecode, and which calls fail depends on the user.
  Error.stackTraceLimit = 0;
  const script = new Script(source, { filename: "mothball" });
  for (const args of RUNS) {
    process.argv = ["node", "mothball", "--root", root, ...args];
    script.runInThisContext()((/** @type {string} */ name) => (name === "node:sea" ? sea : builtIn(name)));
  }
  process.exitCode = 0;
  return script;
}

/** @param {string} character */
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
const source = `(function (require) {${readFileSync("build/mothball.cjs", "utf8").replace(/[\u0080-\uffff]/g, escaped)}\n})`;

for (const flag of TIMED) setFlagsFromString(`--no-${flag}`);
const script = rehearse(source);
// V8 accepts a cache only under the flags that it was saved with.
for (const flag of TIMED) setFlagsFromString(`--${flag}`);
writeFileSync("build/bundle.js", source);
writeFileSync("build/bundle.cache", script.createCachedData());
