/**
 * Works around a fault in npm. For `npm install --global git+…`, npm prepares its temporary clone
 * with a second install that inherits --global. That one replaces the package's directory with a
 * link to the clone, which is then deleted. This puts the empty directory back.
 */
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { top } from "./project.js";

const { _PACOTE_NO_PREPARE_: preparingClone, npm_config_global_prefix: prefix } = process.env;
if (preparingClone && prefix) {
  const installed = join(prefix, "lib", "node_modules", "mothball");
  if (
    lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() &&
    realpathSync(installed) === realpathSync(top)
  ) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}
