/** Compiles the addon. No node-gyp: it needs only a compiler and Node's headers. */
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fail, tool, top } from "./project.js";

export const compiler = process.env.CC || "cc";

const SOURCES = [
  "src/disk/addon/files.c",
  "src/disk/addon/process.c",
  "src/disk/addon/command.c",
  "src/disk/addon/module.c",
];
const WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wformat=2", "-Werror"];
const HARDENING = [
  "-U_FORTIFY_SOURCE",
  "-D_FORTIFY_SOURCE=2",
  "-fstack-protector-strong",
  "-fstack-clash-protection",
  "-fvisibility=hidden",
  "-Wl,-z,relro,-z,now,-z,noexecstack",
];

export function checkCompiler() {
  if (spawnSync(compiler, ["--version"]).status !== 0)
    fail(`the build needs a C compiler, and "${compiler}" does not run: install gcc or clang, or set CC.`);
}

/** @param {string} node */
function headersFor(node) {
  const places = [node, process.execPath].map((path) => join(dirname(dirname(realpathSync(path))), "include", "node"));
  const found = [...places, "/usr/include/node"].find((directory) => existsSync(join(directory, "node_api.h")));
  return found ?? fail(`Node's headers are not in ${places[0]}: use a Node that comes with its include directory.`);
}

/** @param {string} output */
export function compileAddon(output, node = process.execPath, extra = ["-s"]) {
  const flags = [
    "-std=gnu11",
    "-O2",
    "-shared",
    "-fPIC",
    "-D_FILE_OFFSET_BITS=64",
    `-ffile-prefix-map=${top}=.`,
    ...WARNINGS,
    ...HARDENING,
    ...extra,
  ];
  tool(compiler, [...flags, "-isystem", headersFor(node), "-o", output, ...SOURCES]);
}
