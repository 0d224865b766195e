/** Scratch roots, and the built product run on them. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { at, executable } from "../../scripts/project.js";
import { plant } from "../../scripts/sample.js";
import { PATH } from "./needs.js";

export { plant, SAMPLE, SAMPLE_TARGETS } from "../../scripts/sample.js";

/** The executable, or the bundle where this Node cannot be embedded. */
export const MOTHBALL = process.env.MOTHBALL_NO_EXECUTABLE
  ? [process.execPath, at("build", "mothball.cjs")]
  : [executable];
export const NOBODY = 65534;

export const digest = (text) => createHash("sha256").update(text).digest("hex");

export function attempt(argv, options = {}) {
  const ran = spawnSync(argv[0], argv.slice(1), {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    timeout: 300_000,
    ...options,
    env: { PATH, ...options.env },
  });
  return {
    status: ran.status,
    signal: ran.signal,
    stdout: ran.stdout,
    stderr: ran.stderr,
    output: `${ran.stdout}${ran.stderr}${ran.error ?? ""}`,
  };
}

/** Runs a program that must succeed, and gives its output. */
export function sh(...argv) {
  const ran = attempt(argv);
  assert.equal(ran.status, 0, `${argv.join(" ")}\n${ran.output}`);
  return ran.stdout;
}

const cleanups = new WeakMap();

/** Like `t.after`, but last in, first out: a mount goes before its directory. */
export function defer(t, cleanup) {
  if (!cleanups.has(t)) {
    cleanups.set(t, []);
    t.after(async () => {
      for (const step of cleanups.get(t).reverse()) await step();
    });
  }
  cleanups.get(t).push(cleanup);
}

function removeTree(directory) {
  if (attempt(["rm", "-rf", "--one-file-system", directory]).status === 0) return;
  attempt(["chmod", "-R", "u+rwx", directory]);
  sh("rm", "-rf", "--one-file-system", directory);
}

export function scratchDirectory(t) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "mothball-test-")));
  chmodSync(directory, 0o755);
  defer(t, () => removeTree(directory));
  return directory;
}

export function mount(t, directory, ...args) {
  sh("mount", ...args, directory);
  defer(t, () => attempt(["umount", "--lazy", directory]));
}

export class Scratch {
  /** `wrapper` goes before the executable on every command line. */
  constructor(path, wrapper = []) {
    this.path = path;
    this.wrapper = wrapper;
  }

  at(path) {
    return join(this.path, path);
  }

  plant(tree) {
    plant(this.path, tree);
    return this;
  }

  argv(args) {
    return [...this.wrapper, ...MOTHBALL, "--root", this.path, ...args];
  }

  text(args, options) {
    return attempt(this.argv(args), options);
  }

  /** Runs with --json, and gives the report with the exit status added. */
  json(args, options) {
    const ran = this.text(["--json", ...args], options);
    assert.notEqual(ran.stdout, "", `${args.join(" ")} printed no report: ${ran.signal} ${ran.output}`);
    return { ...JSON.parse(ran.stdout), status: ran.status };
  }

  exits(status, ...args) {
    const report = this.json(args);
    assert.equal(report.status, status, `${args.join(" ")}: ${JSON.stringify({ ...report, transactions: undefined })}`);
    return report;
  }

  ok(...args) {
    return this.exits(0, ...args);
  }

  /** Runs the command that a report names as the next step, exactly as printed, in sh. */
  follow({ next }) {
    const line = /(?:^|run: )mothball (.*)$/.exec(next)[1];
    const ran = attempt(["sh", "-c", `"$@" --json ${line}`, "sh", ...MOTHBALL]);
    return { ...JSON.parse(ran.stdout), status: ran.status };
  }

  /** Writes a plan outside the root's tree, and gives the flags that name it. */
  plan(t, fields) {
    const file = join(scratchDirectory(t), "plan.json");
    writeFileSync(file, JSON.stringify({ schemaVersion: 1, ...fields }));
    return ["--plan", file];
  }

  /** Where the newest parked copy of `path` is. */
  parked(path) {
    const directory = this.at(join(path, ".."));
    const claims = readdirSync(directory).filter((name) => name.startsWith(".mothball-"));
    assert.equal(claims.length, 1, `one claim beside ${path}`);
    return join(directory, claims[0], path.slice(path.lastIndexOf("/") + 1));
  }

  /** A file of the only transaction, or of the one of that name. */
  record(file, name = "") {
    const directory = this.at("/var/lib/mothball/transactions");
    return join(
      directory,
      readdirSync(directory).find((one) => one.endsWith(name)),
      file,
    );
  }
}

export function scratchRoot(t, tree = {}) {
  return new Scratch(scratchDirectory(t)).plant({ "/var/lib": null, ...tree });
}

/** A writable root above `lowers`, of which the first is on top. `upper` is where its changes go. */
export function mountOverlay(t, lowers, ...options) {
  const [layers, root] = [scratchDirectory(t), new Scratch(scratchDirectory(t))];
  const [upper, work] = [`${layers}/upper`, `${layers}/work`];
  sh("mkdir", "-m", "755", upper, work);
  const all = [`lowerdir=${lowers.join(":")}`, `upperdir=${upper}`, `workdir=${work}`, ...options];
  mount(t, root.path, "-t", "overlay", "-o", all.join(), "none");
  return Object.assign(root, { upper });
}

export function copyOf(t, root) {
  const copy = new Scratch(scratchDirectory(t));
  sh("cp", "-a", `${root.path}/.`, copy.path);
  return copy;
}

export const pathsOf = (report) => report.transactions.flatMap(({ entries }) => entries.map(({ path }) => path)).sort();
export const codesOf = (report) => report.warnings.map(({ code }) => code);
export const statesOf = (report) => report.transactions.map(({ state }) => state);
