/** What every script needs: where things are, how to run a tool, and how to give up in one sentence. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const top = dirname(dirname(fileURLToPath(import.meta.url)));
/** @param {string[]} parts */
export const at = (...parts) => join(top, ...parts);
/** @type {{ version: string, description: string, devDependencies: Record<string, string> }} */
export const { version, description, devDependencies } = JSON.parse(readFileSync(at("package.json"), "utf8"));
export const executable = at("dist", "mothball");

/**
 * Every name below a directory, at any depth and relative to it.
 * @param {string} directory
 */
export const pathsBelow = (directory) => readdirSync(directory, { recursive: true, encoding: "utf8" });

/**
 * @param {string} sentence
 * @returns {never}
 */
export function fail(sentence) {
  console.error(`mothball: ${sentence}`);
  process.exit(1);
}

/**
 * A new directory that is removed when the script ends.
 * @param {string} purpose
 */
export function temporaryDirectory(purpose) {
  const directory = mkdtempSync(join(tmpdir(), `mothball-${purpose}-`));
  process.on("exit", () => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/**
 * Runs a tool that must succeed, and gives its output if it was captured.
 * @param {string} program
 * @param {readonly string[]} args
 * @param {Omit<import("node:child_process").SpawnSyncOptions, "encoding">} options
 */
export function tool(program, args, options = {}) {
  const ran = spawnSync(program, args, {
    cwd: top,
    encoding: "utf8",
    stdio: ["ignore", "pipe", 2],
    maxBuffer: 2 ** 28,
    ...options,
  });
  if (ran.error && "code" in ran.error && ran.error.code === "ENOENT")
    fail(`${program} is needed, but is not installed.`);
  if (ran.status !== 0)
    fail(`${program} ${args[0] ?? ""} failed (${ran.error?.message ?? ran.signal ?? `exit ${ran.status}`}).`);
  return ran.stdout;
}

/** @param {string} name */
function isInstalled(name) {
  const manifest = at("node_modules", name, "package.json");
  return existsSync(manifest) && JSON.parse(readFileSync(manifest, "utf8")).version === devDependencies[name];
}

/** Installs the build tools if this is a fresh clone. */
export function ensureTools() {
  if (["tsup", "postject", "typescript"].every(isInstalled)) return;
  // Under `npm install --global`, npm's own settings would send this install elsewhere.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([key]) => !/^npm_config_(global|location|prefix|local_prefix|omit|dry_run|json)$/i.test(key),
    ),
  );
  const verb = existsSync(at("package-lock.json")) ? "ci" : "install";
  tool("npm", [verb, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], { stdio: ["ignore", 2, 2], env });
}
