/** Turns a tree of files into a .deb, adding what Debian asks of every package. */
import { createHash } from "node:crypto";
import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { at, pathsBelow, tool, version } from "../project.js";
import { plant } from "../sample.js";
import { gzipped } from "./stage.js";

/**
 * @param {string} tree
 * @param {string} output
 * @param {import("./stage.js").Release & { copyrightNote?: string }} release
 * @param {{ Package: string, Architecture: string } & Record<string, string>} fields
 * @returns {string} The file's name.
 */
export function archiveDeb(tree, output, { maintainer, date, summary, description, copyrightNote = "" }, fields) {
  const signed = ` -- ${maintainer}  ${date.toUTCString().replace("GMT", "+0000")}`;
  plant(join(tree, "usr/share/doc", fields.Package), {
    copyright: readFileSync(at("LICENSE"), "utf8") + copyrightNote,
    "changelog.gz": gzipped(`mothball (${version}) unstable; urgency=medium\n\n  * Release ${version}.\n\n${signed}\n`),
  });
  const files = pathsBelow(tree)
    .filter((path) => lstatSync(join(tree, path)).isFile())
    .sort();
  const control = {
    ...fields,
    Version: version,
    Maintainer: maintainer,
    "Installed-Size": files.reduce((sum, path) => sum + Math.ceil(lstatSync(join(tree, path)).size / 1024), 0),
    Priority: "optional",
    Description: [summary, ...description].join("\n "),
  };
  /** @param {string} path */
  const md5 = (path) =>
    createHash("md5")
      .update(readFileSync(join(tree, path)))
      .digest("hex");
  plant(tree, {
    "DEBIAN/control": Object.entries(control)
      .map(([field, value]) => `${field}: ${value}\n`)
      .join(""),
    "DEBIAN/md5sums": files.map((path) => `${md5(path)}  ${path}\n`).join(""),
  });
  const name = `${fields.Package}_${version}_${fields.Architecture}.deb`;
  tool("dpkg-deb", ["--root-owner-group", "-Zgzip", "-z6", "--build", tree, join(output, name)]);
  return name;
}
