/** npm run test:arm64. The executable is made from Debian's Node for arm64 and a cross-compiled addon, and runs under qemu-user. */

import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { compileAddon } from "../../scripts/addon.js";
import { closedCopyOf, settingsOf } from "../../scripts/closure.js";
import { FUSE, inject } from "../../scripts/executable.js";
import { switchJitOff } from "../../scripts/jitless.js";
import { at } from "../../scripts/project.js";
import { cached } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { picture, visible } from "../support/picture.js";
import { attempt, SAMPLE, SAMPLE_TARGETS, scratchDirectory, scratchRoot, sh } from "../support/scratch.js";

const COMPILER = "aarch64-linux-gnu-gcc";

const UNPACK = `PATH=$PATH:/usr/sbin:/sbin debootstrap --arch=arm64 --foreign --variant=minbase --include=nodejs trixie "$1"
for deb in "$1"/var/cache/apt/archives/*.deb; do dpkg-deb -x "$deb" "$1"; done; rm "$1"/var/cache/apt/archives/*.deb`;

testWith(
  ["root", "debian", "debootstrap", "executable", COMPILER, "qemu-aarch64"],
  "on arm64, a migration, its upgrades and the way back",
  (t) => {
    const [system, work] = [cached("arm64", UNPACK), scratchDirectory(t)];
    const [qemu, program, libraries] = [
      ["qemu-aarch64", "-L", system],
      `${work}/mothball`,
      `${system}/usr/lib/aarch64-linux-gnu`,
    ];
    compileAddon(`${work}/addon.node`, process.execPath, ["-s"], COMPILER);
    const config = JSON.parse(readFileSync(at("sea-config.json"), "utf8"));
    const assets = {
      ...Object.fromEntries(Object.entries(config.assets).map(([name, path]) => [name, at(path)])),
      "addon.node": `${work}/addon.node`,
    };
    writeFileSync(
      `${work}/sea.json`,
      JSON.stringify({ ...config, main: at(config.main), output: `${work}/blob`, assets }),
    );
    sh(...qemu, `${system}/usr/bin/node`, "--experimental-sea-config", `${work}/sea.json`);
    sh("cp", `${system}/usr/bin/node`, program);
    appendFileSync(program, `${FUSE}:0`);
    inject(program, `${work}/blob`);
    const library = readdirSync(libraries).find((name) => name.startsWith("libnode.so"));
    const image = closedCopyOf(`${libraries}/${library}`, settingsOf(process.execPath));
    switchJitOff(image, process.execPath);
    image.write(`${FUSE}:1`, image.indexOf(`${FUSE}:0`));
    writeFileSync(`${work}/${library}`, image);

    const root = scratchRoot(t, { ...SAMPLE, "/opt/acme/program": "0" });
    const before = picture(root);
    const exits = (status, ...args) => {
      const ran = attempt([
        ...qemu,
        "-E",
        `LD_LIBRARY_PATH=${work}`,
        "-E",
        "NODE_OPTIONS=--no-such-flag",
        program,
        "--root",
        root.path,
        ...args,
      ]);
      assert.equal(ran.status, status, ran.output);
      return readFileSync(root.at("/opt/acme/program"), "utf8");
    };
    exits(0, "retire-notifier", "first", ...SAMPLE_TARGETS);
    assert.notDeepEqual(visible(root), before);
    exits(0, "restore", "first");
    assert.deepEqual(picture(root), before);
    const install = (status, version) =>
      exits(
        status,
        "run",
        "old",
        ...SAMPLE_TARGETS,
        "--guard",
        "/opt/acme",
        "--",
        "/bin/sh",
        "-c",
        `printf ${version} >"$0"; exit ${status}`,
        root.at("/opt/acme/program"),
      );
    assert.deepEqual(
      [install(0, 1), install(0, 2), install(1, 3), exits(0, "rollback", "old"), exits(0, "verify")],
      ["1", "2", "2", "1", "1"],
    );
  },
);
