import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { at, executable, fail, tool, version } from "../project.js";
import { plant } from "../sample.js";
import { gzipped, stage } from "./stage.js";

const ARCHITECTURES = { x64: "amd64", arm64: "arm64", arm: "armhf", ppc64: "ppc64el", s390x: "s390x" };

const OVERRIDES = `# The executable is the Node project's own build with mothball injected, so that it works in the middle of
# an upgrade, on a machine with no Node. That build links its libraries statically.
mothball: embedded-library
`;

/** The newest version of glibc that Node or the embedded addon asks for. */
function glibcNeeded() {
  const minors = [...readFileSync(executable, "latin1").matchAll(/\0GLIBC_2\.(\d+)(?=[.\0])/g)].map((match) =>
    Number(match[1]),
  );
  return `2.${Math.max(...minors)}`;
}

export function buildDeb(work, output, release) {
  const { maintainer, summary, description, date } = release;
  const architecture =
    ARCHITECTURES[process.arch] ?? fail(`there is no Debian name for the architecture ${process.arch}.`);
  const tree = join(work, "deb");
  stage(join(tree, "usr"), { ...release, zshDirectory: "vendor-completions" });
  const signed = ` -- ${maintainer}  ${date.toUTCString().replace("GMT", "+0000")}`;
  const embedded =
    "The executable embeds Node.js. Its licence, and those of the libraries in it, are in\n/usr/share/licenses/mothball/LICENSE.node.";
  plant(tree, {
    "usr/share/doc/mothball/copyright": `${readFileSync(at("LICENSE"), "utf8")}\n${embedded}\n`,
    "usr/share/doc/mothball/changelog.gz": gzipped(
      `mothball (${version}) unstable; urgency=medium\n\n  * Release ${version}.\n\n${signed}\n`,
    ),
    "usr/share/lintian/overrides/mothball": OVERRIDES,
  });
  const files = readdirSync(tree, { recursive: true })
    .filter((path) => lstatSync(join(tree, path)).isFile())
    .sort();
  const control = {
    Package: "mothball",
    Version: version,
    Architecture: architecture,
    Maintainer: maintainer,
    "Installed-Size": files.reduce((sum, path) => sum + Math.ceil(lstatSync(join(tree, path)).size / 1024), 0),
    // Other packages run it from their preinst, which may come before this one is configured.
    "Pre-Depends": `libc6 (>= ${glibcNeeded()}), libgcc-s1 | libgcc1, libstdc++6`,
    Section: "admin",
    Priority: "optional",
    Description: [summary, ...description].join("\n "),
  };
  plant(tree, {
    "DEBIAN/control": Object.entries(control)
      .map(([field, value]) => `${field}: ${value}\n`)
      .join(""),
    "DEBIAN/md5sums": files
      .map(
        (path) =>
          `${createHash("md5")
            .update(readFileSync(join(tree, path)))
            .digest("hex")}  ${path}\n`,
      )
      .join(""),
  });
  const name = `mothball_${version}_${architecture}.deb`;
  tool("dpkg-deb", ["--root-owner-group", "-Zgzip", "-z6", "--build", tree, join(output, name)]);
  return name;
}
