/** The yardsticks of a five-entry retirement: the shell that mothball replaces, and a Node that does nothing. */
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defaultNode } from "../compile.js";
import { makeExecutable } from "../executable.js";
import { at, executable } from "../project.js";
import { SAMPLE } from "../sample.js";
import { work } from "./measure.js";

/** The sample's files and their text, all but the link that enables the timer. */
const CONFFILES = Object.entries(SAMPLE)
  .filter(([path]) => !path.includes(".wants"))
  .map(([path, what]) => ({
    path,
    text: typeof what === "string" ? what : "text" in what ? what.text : SAMPLE["/usr/local/bin/old-notify"].text,
  }))
  // The link goes before the script that it leads to.
  .toReversed();

export const CONFFILE_PATHS = CONFFILES.map(({ path }) => path);

/** dpkg's records of a package that owns the sample: `rm_conffile` takes nothing else. */
export const OLD_PACKAGE = {
  status: [
    "Package: old\nStatus: install ok installed\nArchitecture: all\nVersion: 1\nMaintainer: none\nDescription: old\nConffiles:\n",
    ...CONFFILES.map(({ path, text }) => ` ${path} ${createHash("md5").update(text).digest("hex")}\n`),
  ].join(""),
  list: `${CONFFILE_PATHS.join("\n")}\n`,
};

export const IN_PREINST = {
  DPKG_MAINTSCRIPT_NAME: "preinst",
  DPKG_MAINTSCRIPT_PACKAGE: "old",
  DPKG_MAINTSCRIPT_ARCH: "all",
};

/**
 * What a preinst does without mothball: `disable`, the first step of `rm_conffile` for each file, and `afterwards`.
 * @param {string} disable
 * @param {string} afterwards
 */
export function shellPeer(disable, afterwards) {
  const each = 'for file; do dpkg-maintscript-helper rm_conffile "$file" -- upgrade 1 2; done';
  const script = `set -e; ${disable}; ${each}; ${afterwards}; test -e "$DPKG_ROOT$file.dpkg-remove"`;
  return ["sh", "-c", script, "sh", ...CONFFILE_PATHS];
}

/** Mothball, and an executable built the same way from an empty script. Copies made alike sit in the page cache alike. */
export function executables() {
  const [built, empty, ours] = [join(work, "built"), join(work, "empty"), join(work, "mothball")];
  if (existsSync(ours)) return { empty, ours };
  const config = { main: "build/empty.js", output: "build/empty.blob", disableExperimentalSEAWarning: true };
  writeFileSync(at("build", "empty.js"), "");
  writeFileSync(at("build", "empty.json"), JSON.stringify(config));
  makeExecutable(defaultNode, "build/empty.json", built, () => null);
  copyFileSync(built, empty);
  copyFileSync(executable, ours);
  return { empty, ours };
}
