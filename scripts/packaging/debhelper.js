/** The .deb of dh-mothball, from the files in debhelper/. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { at, version } from "../project.js";
import { plant } from "../sample.js";
import { archiveDeb } from "./deb-archive.js";
import { gzipped } from "./stage.js";

const ABOUT = {
  summary: "debhelper add-on to retire old notifiers with mothball",
  description: [
    "One line in debian/PACKAGE.mothball replaces a hand-installed notifier with the",
    "package's own unit. dh_mothball checks the line, writes the maintainer script",
    "snippets and adds the dependency on mothball.",
  ],
};

/**
 * @param {string} work
 * @param {string} output
 * @param {import("./stage.js").Release} release
 */
export function buildDebhelperAddOn(work, output, release) {
  /** @param {string} name */
  const source = (name) =>
    readFileSync(at("scripts", "packaging", "debhelper", name), "utf8")
      .replaceAll("@VERSION@", version)
      .replaceAll("@DATE@", release.date.toISOString().slice(0, 10));
  const snippets = ["preinst-mothball", "postinst-mothball", "postrm-mothball"];
  const tree = join(work, "dh-mothball");
  plant(join(tree, "usr"), {
    "bin/dh_mothball": { text: source("dh_mothball"), mode: 0o755 },
    "share/perl5/Debian/Debhelper/Sequence/mothball.pm": source("mothball.pm"),
    "share/man/man1/dh_mothball.1.gz": gzipped(source("dh_mothball.1")),
    ...Object.fromEntries(snippets.map((name) => [`share/debhelper/autoscripts/${name}`, source(name)])),
  });
  const fields = {
    Package: "dh-mothball",
    Source: "mothball",
    Architecture: "all",
    "Multi-Arch": "foreign",
    Depends: `debhelper (>= 13.11~), libdpkg-perl, mothball (>= ${version}), perl:any`,
    Provides: "dh-sequence-mothball",
    Section: "devel",
  };
  return archiveDeb(tree, output, { ...release, ...ABOUT }, fields);
}
