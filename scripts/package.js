/** npm run package [-- DIRECTORY]: two .debs, an .rpm, its macros, a tarball and checksums, in dist/ by default. */

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { buildExecutable, defaultNode } from "./compile.js";
import { at, fail, temporaryDirectory, tool, top, version } from "./project.js";

for (const [program, from] of Object.entries({ "dpkg-deb": "dpkg", rpmbuild: "rpm", tar: "tar" })) {
  if (spawnSync(program, ["--version"]).status !== 0) fail(`packaging needs ${program}: install the package ${from}.`);
}
await buildExecutable();
// These import the table of commands, which exists only after the build.
const { buildDeb } = await import("./packaging/deb.js");
const { buildDebhelperAddOn } = await import("./packaging/debhelper.js");
const { buildRpm, RPM_MACROS } = await import("./packaging/rpm.js");
const { stage } = await import("./packaging/stage.js");

/** @param {string} format */
const lastCommit = (format) =>
  spawnSync("git", ["log", "-1", `--format=${format}`], { cwd: top, encoding: "utf8" }).stdout?.trim();
process.env.SOURCE_DATE_EPOCH ||= lastCommit("%ct") || String(Math.floor(Date.now() / 1000));
process.umask(0o022);

/** @type {import("./packaging/stage.js").Release} */
const release = {
  node: defaultNode,
  date: new Date(Number(process.env.SOURCE_DATE_EPOCH) * 1000),
  maintainer:
    process.env.MOTHBALL_MAINTAINER || lastCommit("%cn <%ce>") || fail('set MOTHBALL_MAINTAINER to "Name <address>".'),
  summary: "crash-safe, reversible retirement of old notifiers",
  description: [
    "Mothball takes an old notifier (its systemd units, scripts and links) out of",
    "service as one transaction, keeps it, and can put it back exactly. It is meant",
    "to be called from installers and maintainer scripts.",
  ],
};

const output = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? at("dist"));
const work = temporaryDirectory("package");
mkdirSync(output, { recursive: true });

function buildTarball() {
  const folder = `mothball-${version}-linux-${process.arch}`;
  stage(join(work, folder), { ...release, relocatable: true });
  const reproducible = [
    "--sort=name",
    "--owner=0",
    "--group=0",
    "--numeric-owner",
    `--mtime=@${process.env.SOURCE_DATE_EPOCH}`,
  ];
  tool("tar", ["-C", work, ...reproducible, "-czf", join(output, `${folder}.tar.gz`), folder]);
  return `${folder}.tar.gz`;
}

copyFileSync(at("scripts", "packaging", RPM_MACROS), join(output, RPM_MACROS));
const packages = [buildDeb, buildDebhelperAddOn, buildRpm].map((build) => build(work, output, release));
const names = [...packages, RPM_MACROS, buildTarball()];
const sums = names.map(
  (name) =>
    `${createHash("sha256")
      .update(readFileSync(join(output, name)))
      .digest("hex")}  ${name}\n`,
);
writeFileSync(join(output, "SHA256SUMS"), sums.join(""));
for (const name of [...names, "SHA256SUMS"]) console.log(join(output, name));
