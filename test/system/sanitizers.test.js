import assert from "node:assert/strict";
import { compileAddon, compiler } from "../../scripts/addon.js";
import { at } from "../../scripts/project.js";
import { testWith } from "../support/needs.js";
import { attempt, scratchDirectory, sh } from "../support/scratch.js";

testWith(["sanitizers"], "the addon's tests pass under AddressSanitizer and UBSan", (t) => {
  const addon = `${scratchDirectory(t)}/addon.node`;
  compileAddon(addon, process.execPath, [
    "-g",
    "-U_FORTIFY_SOURCE",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
  ]);
  // Node itself frees little at exit, so leak reports would be all its own.
  const env = {
    MOTHBALL_ADDON: addon,
    LD_PRELOAD: sh(compiler, "-print-file-name=libasan.so").trim(),
    ASAN_OPTIONS: "detect_leaks=0",
  };
  for (const file of ["addon.test.js", "disk-contract.test.js", "writers.test.js"]) {
    const ran = attempt([process.execPath, "--test-reporter=tap", at("test", "unit", file)], { env });
    assert.equal(ran.status, 0, ran.output);
    assert.match(ran.stdout, /^# pass [1-9]/m);
  }
});
