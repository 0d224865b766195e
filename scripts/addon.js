/** Compiles the addon. No node-gyp: it needs only a compiler and Node's headers. */
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fail, tool, top } from "./project.js";

export const compiler = process.env.CC || "cc";

const SOURCES = [
  "src/disk/addon/files.c",
  "src/disk/addon/process.c",
  "src/disk/addon/command.c",
  "src/disk/addon/writers.c",
  "src/disk/addon/witness.c",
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

/** The minor version of the glibc that the Node project's own builds need. */
export const NODES_GLIBC = 28;

/**
 * The minor version of the newest glibc that a file, or one inside it, asks for.
 * @param {string} path
 */
export function glibcOf(path) {
  const text = readFileSync(path, "latin1");
  const minors = [...text.matchAll(/\0GLIBC_2\.(\d+)(?=[.\0])/g)].map((match) => Number(match[1]));
  return Math.max(text.includes("\0GLIBC_ABI_DT_RELR\0") ? 36 : 0, ...minors);
}

/** The addon's arithmetic and its system call numbers are those of 64-bit Linux, and only these two are tested. */
const ARCHITECTURES = ["x64", "arm64"];

export function checkCompiler() {
  if (!ARCHITECTURES.includes(process.arch))
    fail(`the architecture ${process.arch} is not supported: mothball runs on ${ARCHITECTURES.join(" and ")}.`);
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
export function compileAddon(output, node = process.execPath, extra = ["-s"], cc = compiler) {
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
  tool(cc, [...flags, "-isystem", headersFor(node), "-o", output, ...SOURCES]);
  const needed = glibcOf(output);
  if (needed > NODES_GLIBC)
    fail(
      `with "${compiler}" the addon needs glibc 2.${needed}, and must need no more than 2.${NODES_GLIBC}: objdump -T ${output} says why.`,
    );
}
