/** The .deb of mothball itself. */

import { join } from "node:path";
import { glibcOf } from "../addon.js";
import { executable, fail } from "../project.js";
import { plant } from "../sample.js";
import { archiveDeb } from "./deb-archive.js";
import { stage } from "./stage.js";

/** @type {Record<string, string>} */
const ARCHITECTURES = { x64: "amd64", arm64: "arm64" };

const OVERRIDES = `# The executable is the Node project's own build with mothball injected, so that it works in the middle of
# an upgrade, on a machine with no Node. That build links its libraries statically.
mothball: embedded-library
`;

/**
 * @param {string} work
 * @param {string} output
 * @param {import("./stage.js").Release} release
 */
export function buildDeb(work, output, release) {
  const architecture =
    ARCHITECTURES[process.arch] ?? fail(`there is no Debian name for the architecture ${process.arch}.`);
  const tree = join(work, "deb");
  stage(join(tree, "usr"), { ...release, zshDirectory: "vendor-completions" });
  plant(tree, { "usr/share/lintian/overrides/mothball": OVERRIDES });
  const copyrightNote =
    "\nThe executable embeds Node.js. Its licence, and those of the libraries in it, are in\n/usr/share/licenses/mothball/LICENSE.node.\n";
  const fields = {
    Package: "mothball",
    Architecture: architecture,
    // A package of any architecture may depend on it, as both instances of a "Multi-Arch: same" one do.
    "Multi-Arch": "foreign",
    // Other packages run it from their preinst, which may come before this one is configured.
    "Pre-Depends": `libc6 (>= 2.${glibcOf(executable)}), libgcc-s1 | libgcc1, libstdc++6`,
    Section: "admin",
  };
  return archiveDeb(tree, output, { ...release, copyrightNote }, fields);
}
