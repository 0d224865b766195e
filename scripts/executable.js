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
import { closeAll, closedCopyOf } from "./closure.js";
import { cacheHeaderOf, restampCaches, switchJitOff } from "./jitless.js";
import { at, fail, tool } from "./project.js";

export const FUSE = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2";
const ANOTHER = "pass the Node project's own build of Node 24 with: npm run build -- --node PATH";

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
 * In a process of its own, because the injector prints harmless complaints about section names.
 * @param {string} program
 * @param {string} blob
 */
export function inject(program, blob) {
  const injector = at("node_modules", "postject", "dist", "cli.js");
  tool(process.execPath, [injector, program, "NODE_SEA_BLOB", blob, "--sentinel-fuse", FUSE], {
    stdio: ["ignore", "ignore", "pipe"],
  });
}

/**
 * @param {string} node
 * @param {string} config
 * @param {string} output
 * @param {(draft: string, node: string) => import("./closure.js").Leak | null} leakOf Nothing is put at `output` unless this gives null.
 */
export function makeExecutable(node, config, output, leakOf) {
  const draft = `${output}.${process.pid}`;
  const blob = at(JSON.parse(readFileSync(at(config), "utf8")).output);
  tool(node, ["--experimental-sea-config", config], { stdio: ["ignore", "ignore", "pipe"] });
  mkdirSync(dirname(output), { recursive: true });
  process.on("exit", () => rmSync(draft, { force: true }));
  const fault = closeAll(node, (names) => {
    // It is not stripped: before the injection that misplaces its program headers for older kernels, and afterwards it breaks it.
    const image = closedCopyOf(node, names);
    switchJitOff(image, node);
    writeFileSync(draft, image, { mode: 0o755 });
    const [from, to] = [cacheHeaderOf(node), cacheHeaderOf(draft)];
    writeFileSync(draft, restampCaches(image, from, to));
    writeFileSync(blob, restampCaches(readFileSync(blob), from, to));
    chmodSync(draft, 0o755);
    inject(draft, blob);
    return leakOf(draft, node);
  });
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
