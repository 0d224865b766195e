/** The files that every package holds, laid out under a prefix such as /usr. */
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { nodeLicence } from "../executable.js";
import { at, executable, version } from "../project.js";
import { plant } from "../sample.js";
import { bashCompletion, fishCompletion, zshCompletion } from "./completions.js";
import { manPage } from "./manual.js";

export const BOOT_UNIT = "mothball-recover.service";

/**
 * @typedef {object} Release
 * @property {string} node The Node that the executable embeds.
 * @property {Date} date
 * @property {string} maintainer
 * @property {string} summary
 * @property {string[]} description Its lines.
 */

/** @param {string} text */
export const gzipped = (text) => ({ text: gzipSync(text, { level: 9 }) });

/**
 * `relocatable` leaves systemd to find the executable, in /usr/local/bin or /usr/bin.
 * @param {string} prefix
 * @param {Release & { zshDirectory?: string, relocatable?: boolean }} release
 */
export function stage(prefix, { node, date, zshDirectory = "site-functions", relocatable = false }) {
  const unit = readFileSync(at("scripts", "packaging", BOOT_UNIT), "utf8");
  const docs = readdirSync(at("docs")).filter((name) => name.endsWith(".md"));
  plant(prefix, {
    "bin/retire-notifier": { link: "mothball" },
    [`lib/systemd/system/${BOOT_UNIT}`]: relocatable ? unit.replace("=/usr/bin/mothball", "=mothball") : unit,
    // Enabled by a link that the package ships, so that no package needs a maintainer script.
    [`lib/systemd/system/sysinit.target.wants/${BOOT_UNIT}`]: { link: `../${BOOT_UNIT}` },
    "share/man/man8/mothball.8.gz": gzipped(manPage(version, date.toISOString().slice(0, 10))),
    "share/man/man8/retire-notifier.8.gz": { link: "mothball.8.gz" },
    "share/bash-completion/completions/mothball": bashCompletion(),
    "share/bash-completion/completions/retire-notifier": { link: "mothball" },
    [`share/zsh/${zshDirectory}/_mothball`]: zshCompletion(),
    "share/fish/vendor_completions.d/mothball.fish": fishCompletion(),
    "share/fish/vendor_completions.d/retire-notifier.fish":
      "complete -c retire-notifier --wraps 'mothball retire-notifier'\n",
    "share/mothball/plan.schema.json": readFileSync(at("docs", "plan.schema.json"), "utf8"),
    "share/mothball/notifiers.d": null,
    // Not under share/doc, which container images often leave out.
    "share/licenses/mothball/LICENSE": readFileSync(at("LICENSE"), "utf8"),
    "share/licenses/mothball/LICENSE.node": nodeLicence(node),
    "share/doc/mothball/changelog.gz": gzipped(readFileSync(at("CHANGELOG.md"), "utf8")),
    ...Object.fromEntries(docs.map((name) => [`share/doc/mothball/${name}`, readFileSync(at("docs", name), "utf8")])),
  });
  copyFileSync(executable, join(prefix, "bin", "mothball"));
}
