/** The steps of the build, each skipped when its inputs have not changed. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { checkCompiler, compileAddon } from "./addon.js";
import { leakOf } from "./closure.js";
import { makeExecutable, objectionTo } from "./executable.js";
import { at, ensureTools, executable, fail, pathsBelow, tool, top, version } from "./project.js";

const SOURCES = ["src", "journal", "recovery"];
const INPUT_FOLDERS = [...SOURCES, "scripts"];
const INPUT_FILES = ["package.json", "sea-config.json", "tsconfig.json"];

/** All that a copy of the project needs in order to build. */
export const BUILD_INPUTS = [...INPUT_FILES, ...INPUT_FOLDERS];

export const defaultNode = process.env.MOTHBALL_NODE || process.execPath;

/** @param {string} node */
export function digestOfInputs(node) {
  const files = INPUT_FOLDERS.flatMap((folder) => pathsBelow(at(folder)).map((name) => at(folder, name)));
  const { size, mtimeMs } = statSync(node);
  const hash = createHash("sha256").update(`${node} ${size} ${mtimeMs}`);
  for (const file of [...files, ...INPUT_FILES.map((name) => at(name))].sort()) {
    if (statSync(file).isFile()) hash.update(file).update(readFileSync(file));
  }
  return hash.digest("hex");
}

/**
 * @param {string} name
 * @param {string} output
 * @param {string} node
 * @param {() => void | Promise<void>} make
 */
async function unlessFresh(name, output, node, make) {
  const stamp = at("build", `${name}.stamp`);
  const inputs = digestOfInputs(node);
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, "utf8") === inputs) return;
  mkdirSync(at("build"), { recursive: true });
  rmSync(stamp, { force: true });
  await make();
  writeFileSync(stamp, inputs);
}

/** build/addon.node, the bundle build/mothball.cjs, and build/lib, which has one module a source file for tests and scripts to import. */
export async function buildModules(node = process.execPath) {
  await unlessFresh("modules", at("build", "mothball.cjs"), node, async () => {
    checkCompiler();
    ensureTools();
    compileAddon(at("build", "addon.node"), node);
    process.chdir(top);
    const { build } = await import("tsup");
    /** @type {import("tsup").Options & { config: false }} */
    const common = { config: false, silent: true, target: "node20", platform: "node", removeNodeProtocol: false };
    await build({
      ...common,
      entry: SOURCES.map((folder) => `${folder}/**/*.ts`),
      outDir: "build/lib",
      format: "esm",
      bundle: false,
      clean: true,
    });
    const define = { VERSION: JSON.stringify(version) };
    await build({
      ...common,
      entry: { mothball: "src/main.ts", boot: "src/boot.ts" },
      outDir: "build",
      format: "cjs",
      minify: true,
      define,
    });
  });
}

export async function buildExecutable(node = defaultNode) {
  const objection = objectionTo(node);
  if (objection !== null) fail(objection);
  await buildModules(node);
  await unlessFresh("executable", executable, node, () => {
    // A fixed seed makes the cache, and so the executable, the same bytes every time. So does an empty environment.
    tool(node, ["--random-seed=1", "scripts/code-cache.js"], {
      env: { TMPDIR: process.env.TMPDIR },
      stdio: ["ignore", "ignore", "pipe"],
    });
    makeExecutable(node, "sea-config.json", executable, leakOf);
  });
}
