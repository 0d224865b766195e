/** The scratch roots that the benchmark works on. */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { executable, pathsBelow } from "../project.js";
import { plant, SAMPLE_TARGETS } from "../sample.js";
import { run, work } from "./measure.js";

export const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];

/** What every later upgrade calls, once the name `sealed` is. */
export const IDLE = ["maintscript", "sealed", ...SAMPLE_TARGETS, "--", "upgrade", "1", "2"];

/**
 * @param {string} root
 * @param {string[]} args
 */
export const mothball = (root, ...args) => ({ argv: [executable, "--root", root, ...args] });

let roots = 0;

/** @param {import("../sample.js").Tree} tree */
export function newRoot(tree = {}) {
  const root = join(work, `root${roots++}`);
  plant(root, { "/var/lib": null, ...tree });
  return root;
}

/**
 * Files of 4 KiB in 20 directories, and beside the root a plan of them all.
 * @param {number} count
 */
export function rootWithFiles(count) {
  const root = newRoot();
  const scripts = [];
  const content = Buffer.alloc(4096);
  for (let number = 0; number < count; number++) {
    const [directory, file] = [Math.floor(number / (count / 20)), number % (count / 20)];
    if (file === 0) mkdirSync(`${root}/opt/d${directory}`, { recursive: true });
    content.writeUInt32LE(number);
    scripts.push(`/opt/d${directory}/f${file}`);
    writeFileSync(root + scripts.at(-1), content);
  }
  writeFileSync(`${root}.json`, JSON.stringify({ schemaVersion: 1, scripts }));
  return root;
}

/** @param {string} text */
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/**
 * A root with sealed retirements of one pinned file each. One is made for real, and the rest are renumbered copies of it,
 * because ten thousand real ones would take longer than the whole benchmark.
 * @param {number} count
 */
export function rootWithHistory(count) {
  const model = newRoot({ "/opt/earlier-N/file": "x" });
  const scripts = [{ path: "/opt/earlier-N/file", sha256: sha256("x") }];
  writeFileSync(`${model}.json`, JSON.stringify({ schemaVersion: 1, scripts }));
  run(mothball(model, "retire-notifier", "earlier-N", "--plan", `${model}.json`));
  run(mothball(model, "seal", "earlier-N"));
  const paths = pathsBelow(model);
  const files = paths
    .filter((path) => /(?:\.json|\/file|seals\/.*|\.retired\.\d+)$/.test(path))
    .map((path) => ({ path, text: readFileSync(join(model, path), "utf8") }));
  const id = /\.mothball-(\w+)/.exec(paths.join())?.[1] ?? "";
  rmSync(model, { recursive: true });

  const root = newRoot();
  const privately = { recursive: true, mode: 0o700 };
  mkdirSync(`${root}/var/lib/mothball/pending`, privately);
  writeFileSync(`${root}/var/lib/mothball/lock`, "", { mode: 0o600 });
  for (let number = 1; number <= count; number++) {
    /** @param {string} text */
    const renumbered = (text) =>
      text
        .replaceAll(id, number.toString(16).padStart(16, "0"))
        .replaceAll("earlier-N", `earlier-${number}`)
        .replace(/(transactions\/|seals\/|"sequence":)1\b/, `$1${number}`);
    for (const { path, text } of files) {
      const body = renumbered(/"body":(.*)\}\n$/.exec(text)?.[1] ?? "");
      const record = `{"schemaVersion":1,"sha256":"${sha256(body)}","body":${body}}\n`;
      const copy = join(root, renumbered(path));
      mkdirSync(dirname(copy), privately);
      writeFileSync(copy, body === "" ? text : record);
    }
  }
  return root;
}
