/** The process: arguments in, one report out, an exit code. */
import { readFileSync } from "node:fs";
import { getRawAsset, isSea } from "node:sea";
import { hashWith } from "./base/digest.js";
import { EXIT, type Outcome, refused } from "./base/problem.js";
import { ok } from "./base/result.js";
import { helpText } from "./cli/help.js";
import { type Invocation, parseArguments } from "./cli/parse.js";
import { renderJson } from "./cli/render-json.js";
import { renderText } from "./cli/render-text.js";
import { crashed, exitCodeOf, type Finished, run, type World } from "./cli/run.js";
import { loadAddon } from "./disk/addon.js";
import { nativeDisk } from "./disk/native-disk.js";
import { loadPlanFile } from "./plan/load-plan.js";
import { commandLine } from "./system/arguments.js";
import { realHost, SIGUSR1 } from "./system/real-host.js";
import { ProgressLine, sleep, wantsColour, write } from "./system/terminal.js";
import { Systemd } from "./systemd/services.js";

/** Filled in by the build, from package.json. */
declare const VERSION: string;

/** Outside an executable, the bundle runs with the addon beside it. */
function addonImage(): Uint8Array {
  return isSea() ? new Uint8Array(getRawAsset("addon.node") as ArrayBuffer) : readFileSync(`${__dirname}/addon.node`);
}

function absolute(path: string): Outcome<string> {
  try {
    return ok(path.startsWith("/") ? path : `${process.cwd()}/${path}`);
  } catch {
    return refused({
      code: "bad-root",
      path,
      message: `The root ${path} is relative, and the working directory is gone.`,
      advice: "Give --root an absolute path",
    });
  }
}

function runOnThisMachine(invocation: Invocation): Finished {
  // Modes are then exactly those asked for, whatever the caller's mask.
  process.umask(0o022);
  const progress = new ProgressLine(!invocation.flags.has("quiet"));
  const addon = loadAddon(addonImage());
  if (addon.ok) {
    // Left to Node, this signal opens a debugger port in a process that runs as root.
    addon.value.catchSignal(SIGUSR1);
    hashWith(addon.value.sha256);
  }
  const world: World = {
    environment: process.env,
    absolute,
    loadPlan: (file) => loadPlanFile(file, () => sleep(1)),
    machine: () => (addon.ok ? ok({ disk: nativeDisk(addon.value), host: realHost(addon.value, progress) }) : addon),
    services: (root, warnings) => new Systemd(root, warnings),
  };
  try {
    return run(invocation, world);
  } catch (thrown) {
    return crashed(invocation, thrown);
  } finally {
    progress.clear();
  }
}

function main(): number {
  const invocation = parseArguments(commandLine());
  const { flags, command, mistake } = invocation;
  if (mistake === null && (flags.has("help") || flags.has("version"))) {
    const [field, text] = flags.has("help") ? ["help", helpText(command)] : ["version", VERSION];
    const empty = { schemaVersion: 1, command, ok: true, changed: false, transactions: [], warnings: [], error: null };
    write(
      1,
      flags.has("json")
        ? `${JSON.stringify({ ...empty, [field]: text })}\n`
        : field === "help"
          ? text
          : `mothball ${text}\n`,
    );
    return 0;
  }
  const finished = runOnThisMachine(invocation);
  const { stdout, stderr } = flags.has("json")
    ? { stdout: renderJson(finished), stderr: "" }
    : renderText(finished, { stdout: wantsColour(1), stderr: wantsColour(2) });
  const delivered = write(1, stdout);
  write(2, stderr);
  if (delivered || command !== "scan") return exitCodeOf(finished);
  // Other commands' exit codes speak of the files. A scan has nothing to show but its output.
  write(2, "mothball: error: The plan could not be written to standard output.\n");
  return EXIT.failed;
}

// All output has been written, synchronously. Tearing down the heap in order would only take time.
process.exit(main());
