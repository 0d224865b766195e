/** Before `npm pack`: the executable goes into the tarball, and with it the licence of the Node inside. */
import { writeFileSync } from "node:fs";
import { buildExecutable, defaultNode } from "./compile.js";
import { nodeLicence } from "./executable.js";
import { at } from "./project.js";

await buildExecutable();
writeFileSync(at("dist", "LICENSE.node"), nodeLicence(defaultNode));
