/** Builds the executable for an npm install that came without one, and prints its path. */

import { accessSync, constants, copyFileSync, cpSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { BUILD_INPUTS, defaultNode, digestOfInputs } from "./compile.js";
import { at, executable, temporaryDirectory, tool, top } from "./project.js";

function destination() {
  try {
    accessSync(top, constants.W_OK);
    return executable;
  } catch {
    return join(
      process.env.XDG_CACHE_HOME || join(homedir(), ".cache"),
      "mothball",
      digestOfInputs(defaultNode),
      "mothball",
    );
  }
}

const output = destination();
if (!existsSync(output)) {
  console.error("mothball: building the executable, once. This needs npm's registry and a C compiler.");
  // In a copy, so that the build tools do not stay, and two first calls at once do not collide.
  const work = temporaryDirectory("build");
  for (const name of BUILD_INPUTS) cpSync(at(name), join(work, name), { recursive: true });
  tool(process.execPath, ["scripts/build.js"], { cwd: work });
  mkdirSync(dirname(output), { recursive: true });
  copyFileSync(join(work, "dist", "mothball"), `${output}.${process.pid}`);
  renameSync(`${output}.${process.pid}`, output);
}
console.log(output);
