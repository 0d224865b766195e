/**
 * Lets the executable start where memory may not be made executable: under MemoryDenyWriteExecute=, a system call filter or SELinux.
 * V8 dies there before any script runs, so its flags have to be in the file. They take the place of one that Node always gives it.
 */

import { tool } from "./project.js";

/** It lets a script change V8's flags, which mothball never does. */
const GIVEN_AT_START = "--no-freeze-flags-after-init";

/** A code cache begins with a magic number and hashes of V8's version, of the source and of the flags. */
const [VERSION_ENDS, FLAGS_AT, HEADER_BYTES] = [8, 12, 16];

/** V8 guards its compiled code with these calls, where the C library has them. systemd's usual filter kills for them. */
export const KEY_CALLS = ["pkey_alloc", "pkey_mprotect"];

/**
 * @param {Buffer} image Node, or its library. It is changed in place.
 * @param {string} node
 */
export function switchJitOff(image, node) {
  // Where V8 still has this flag, it warns at every start that the first has overruled it.
  const flags = tool(node, ["--v8-options"]).includes("--expose-wasm") ? "-jitless -noexpose-wasm" : "-jitless";
  const found = image.indexOf(`${GIVEN_AT_START}\0`);
  // They are spelt short to leave its last word alone, which the linker also uses as the string "init".
  if (found >= 0) image.write(`${flags}\0`, found, "latin1");
}

/** @param {string} node */
export function cacheHeaderOf(node) {
  return Buffer.from(
    tool(node, ["-p", `new vm.Script("").createCachedData().toString("hex", 0, ${HEADER_BYTES})`]).trim(),
    "hex",
  );
}

/**
 * V8 rejects a code cache that was saved under other flags, and would compile Node's modules and the bundle at every start. But
 * bytecode is the same with a JIT and without. So each cache in `bytes` that had the header `from` is given the flags of `to`.
 * @param {Buffer} bytes
 * @param {Buffer} from
 * @param {Buffer} to
 */
export function restampCaches(bytes, from, to) {
  const start = from.subarray(0, VERSION_ENDS);
  for (let found = bytes.indexOf(start); found >= 0; found = bytes.indexOf(start, found + 1))
    if (from.compare(bytes, found + FLAGS_AT, Math.min(bytes.length, found + HEADER_BYTES), FLAGS_AT) === 0)
      to.copy(bytes, found + FLAGS_AT, FLAGS_AT);
  return bytes;
}
