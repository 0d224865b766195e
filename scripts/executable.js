/** Makes the single executable: a copy of Node with the bundle and the addon injected. */
import { spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { closedCopyOf } from "./closure.js";
import { at, fail, tool } from "./project.js";

const FUSE = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2";
const ANOTHER = "pass one of the Node project's own builds with: npm run build -- --node PATH";

/**
 * One sentence on why this Node cannot be embedded, or null if it can.
 * @param {string} node
 */
export function objectionTo(node) {
  const probe = "JSON.stringify([process.versions.node, String(process.config.variables.node_shared)])";
  const ran = spawnSync(node, ["-p", probe], {
    encoding: "utf8",
    timeout: 20_000,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [, version, shared] = /^\["([\d.]+)","(\w+)"\]$/.exec(ran.stdout?.trim() ?? "") ?? [];
  if (version === undefined) return `${node} is not a Node that runs here; ${ANOTHER}`;
  const [major = 0, minor = 0] = version.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19) || major === 21 || (major === 22 && minor < 3)) {
    return `${node} is Node ${version}, and 20.19 or later (22.3 or later on 22) is needed; ${ANOTHER}`;
  }
  if (shared === "true") return `${node} links to libnode, so it cannot be embedded; ${ANOTHER}`;
  return readFileSync(node).includes(`${FUSE}:0`)
    ? null
    : `${node} was built without single-executable support; ${ANOTHER}`;
}

/**
 * @param {string} node
 * @param {string} config
 * @param {string} output
 * @param {(draft: string) => string | null} faultOf Nothing is put at `output` unless this gives null.
 */
export function makeExecutable(node, config, output, faultOf) {
  const draft = `${output}.${process.pid}`;
  const blob = at(JSON.parse(readFileSync(at(config), "utf8")).output);
  tool(node, ["--experimental-sea-config", config], { stdio: ["ignore", "ignore", "pipe"] });
  mkdirSync(dirname(output), { recursive: true });
  process.on("exit", () => rmSync(draft, { force: true }));
  writeFileSync(draft, closedCopyOf(node));
  chmodSync(draft, 0o755);
  // Now or never: stripping after the injection breaks the executable. Without strip it is only larger.
  spawnSync("strip", [draft]);
  // In a process of its own, because the injector prints harmless complaints about section names.
  const injector = at("node_modules", "postject", "dist", "cli.js");
  tool(process.execPath, [injector, draft, "NODE_SEA_BLOB", blob, "--sentinel-fuse", FUSE], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const fault = faultOf(draft);
  if (fault !== null) fail(`with ${node} inside, the executable ${fault}; ${ANOTHER}`);
  renameSync(draft, output);
}

/**
 * One file, with the licences of Node and of every library inside it.
 * @param {string} node
 */
export function nodeLicence(node) {
  const prefix = dirname(dirname(realpathSync(node)));
  const places = ["LICENSE", "share/doc/nodejs/LICENSE", "share/doc/node/LICENSE", "share/licenses/nodejs/LICENSE"].map(
    (path) => join(prefix, path),
  );
  return readFileSync(
    places.find(existsSync) ?? fail(`the embedded Node's licence must ship with it, but is not at ${places[0]}.`),
    "utf8",
  );
}
