/** Loaders and file systems that this machine lacks, each by a stand-in that does the one thing that matters. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { at } from "../../scripts/project.js";
import { testWith } from "../support/needs.js";
import { attempt, defer, MOTHBALL, Scratch, scratchDirectory, scratchRoot, sh } from "../support/scratch.js";

const PROGRAM = "/srv/fat/acme/program";

/** Installs twice, fails once and rolls back. Gives the program after each. */
function lifeOf(root, ...options) {
  const install = (status, text) =>
    root.exits(
      status,
      "run",
      "acme",
      ...options,
      "--",
      "sh",
      "-c",
      `printf ${text} >"$0"; exit ${status}`,
      root.at(PROGRAM),
    );
  const steps = [
    () => install(0, "one"),
    () => install(0, "second"),
    () => install(1, "broken"),
    () => root.ok("rollback", "acme"),
    () => root.ok("verify"),
  ];
  return steps.map((step) => step() && readFileSync(root.at(PROGRAM), "utf8"));
}

const LIFE = ["one", "second", "second", "one", "one"];

testWith(["executable"], "the program headers are where a kernel before 5.18 looks for them", () => {
  const file = readFileSync(MOTHBALL[0]);
  const [table, count] = [file.readBigUInt64LE(32), file.readUInt16LE(56)];
  const headers = Array.from({ length: count }, (_, number) => Number(table) + 56 * number).map((start) => ({
    type: file.readUInt32LE(start),
    offset: file.readBigUInt64LE(start + 8),
    address: file.readBigUInt64LE(start + 16),
  }));
  const [load, own] = [1, 6].map((type) => headers.find((one) => one.type === type));
  assert.equal(load.address - load.offset + table, own.address);
});

const QEMU = `qemu-${process.arch === "x64" ? "x86_64" : "aarch64"}`;

testWith(["executable", QEMU], "the executable starts under qemu-user", () => {
  assert.match(sh(QEMU, MOTHBALL[0], "--version"), /^mothball \d/);
});

testWith([], "an architecture that is not supported is refused by name", () => {
  const pretending =
    'Object.defineProperty(process, "arch", { value: "arm" }); await import(process.argv[1]).then((addon) => addon.checkCompiler())';
  const ran = attempt([process.execPath, "--input-type=module", "--eval", pretending, at("scripts", "addon.js")]);
  assert.deepEqual([ran.status, /architecture arm is not supported/.test(ran.stderr)], [1, true]);
  assert.deepEqual(JSON.parse(readFileSync(at("package.json"), "utf8")).cpu, ["x64", "arm64"]);
});

testWith(["strace"], "a clone that is refused with EAGAIN, as on ZFS, becomes a copy", (t) => {
  const log = `${scratchDirectory(t)}/log`;
  const root = scratchRoot(t, { [PROGRAM]: "zero" });
  root.wrapper = ["strace", "-A", "-o", log, "-e", "trace=ioctl", "-e", "inject=ioctl:error=EAGAIN"];
  const large = `${"x".repeat(1 << 20)}`;
  root.plant({ "/srv/fat/acme/large": large });
  assert.deepEqual(lifeOf(root, "--guard", "/srv/fat/acme"), LIFE);
  assert.match(readFileSync(log, "utf8"), /FICLONE.*EAGAIN/);
});

for (const changes of ["ignore", "deny"])
  for (const options of [
    ["--guard", "/srv/fat/acme"],
    ["--guard", PROGRAM, "--data", "/srv/fat/acme/data"],
  ])
    testWith(
      ["mount", "bindfs"],
      `a file system that forces modes, and will ${changes} others, holds ${options.join(" ")}`,
      (t) => {
        const backing = scratchRoot(t, { "/acme/program": "zero", "/acme/data/rows": "1" });
        const root = new Scratch(scratchDirectory(t)).plant({ "/srv/fat": null, "/var/lib": null });
        sh("chmod", "750", root.at("/srv"));
        sh(
          "bindfs",
          "--perms=0755",
          "--xattr-none",
          ...["chmod", "chown", "chgrp"].map((call) => `--${call}-${changes}`),
          backing.path,
          root.at("/srv/fat"),
        );
        defer(t, () => attempt(["umount", "--lazy", root.at("/srv/fat")]));
        assert.deepEqual(lifeOf(root, ...options), LIFE);
      },
    );
