/** The released executables, built from this repository's history, for the compatibility tests and the benchmark. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { at, devDependencies, temporaryDirectory, tool, top } from "./project.js";

/** The last release of each format. */
export const RELEASES = { first: "f2d983c", second: "2d0797b", released: "f4effb2" };
export const RELEASE = RELEASES.released;

/** @param {string} commit */
export const executableOf = (commit) => at("build", `released-${commit}`);

/** Not so in a shallow clone, or in a copy without its history. */
export function canHaveRelease(commit = RELEASE) {
  const inHistory = () => spawnSync("git", ["-C", top, "cat-file", "-e", `${commit}^{commit}`]).status === 0;
  return existsSync(executableOf(commit)) || inHistory();
}

/** Builds it once. The lock is there because test files run in parallel. */
export function buildRelease(commit = RELEASE) {
  const releasedExecutable = executableOf(commit);
  if (existsSync(releasedExecutable)) return;
  const source = temporaryDirectory("release");
  tool("git", ["archive", `--output=${source}/source.tar`, commit]);
  tool("tar", ["-xf", "source.tar"], { cwd: source });
  const wanted = JSON.parse(readFileSync(`${source}/package.json`, "utf8")).devDependencies;
  // Otherwise that build installs its own tools, and must not do so over ours.
  if (Object.entries(wanted).every(([name, version]) => devDependencies[name] === version))
    symlinkSync(at("node_modules"), `${source}/node_modules`);
  mkdirSync(at("build"), { recursive: true });
  const once = '[ -e "$0" ] || { "$1" scripts/build.js && cp dist/mothball "$0.new" && mv "$0.new" "$0"; }';
  tool("flock", [`${releasedExecutable}.lock`, "sh", "-c", once, releasedExecutable, process.execPath], {
    cwd: source,
  });
}
