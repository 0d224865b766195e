/** The process: arguments in, one report out, an exit code. */

import { readFileSync } from "node:fs";
import { getRawAsset, isSea } from "node:sea";
import { textOf } from "./base/bytes.js";
import { hashWith } from "./base/digest.js";
import { SYSTEM_DOMAIN } from "./base/domain.js";
import { expect, fail, OK, type Outcome, ok } from "./base/result.js";
import type { Finished } from "./cli/finished.js";
import { helpText } from "./cli/help.js";
import { type Invocation, onlyLooks, parseArguments } from "./cli/parse.js";
import { printableLines } from "./cli/quote.js";
import { renderJson } from "./cli/render-json.js";
import { renderText } from "./cli/render-text.js";
import { crashed, exitCodeOf, run, type World } from "./cli/run.js";
import { EXIT } from "./cli/words/wording.js";
import type { Addon } from "./disk/addon/addon.js";
import { loadAddon } from "./disk/addon/load.js";
import { nativeDisk } from "./disk/native-disk.js";
import { Report } from "./engine/state/report.js";
import { callingAccount } from "./os/account.js";
import { commandLine } from "./os/arguments.js";
import { realLauncher } from "./os/command.js";
import { realCrontab } from "./os/crontab.js";
import { programWord } from "./os/program-word.js";
import { realHost, SIGUSR1 } from "./os/real-host.js";
import { isTerminal, ProgressLine, sleep, write } from "./os/terminal.js";
import { loadPlanFile } from "./plan/load-plan.js";
import { thisMachine } from "./systemd/this-machine.js";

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
    return fail({ is: "bad-root/relative", path });
  }
}

function runOnThisMachine(invocation: Invocation, addon: Outcome<Addon>, umask: number): Finished {
  const progress = new ProgressLine(addon.ok && !invocation.flags.has("quiet") && isTerminal(addon.value, 2));
  if (addon.ok) {
    // Left to Node, this signal opens a debugger port in a process that runs as root.
    addon.value.catchSignal(SIGUSR1);
    hashWith(addon.value.sha256);
  }
  const world: World = {
    environment: process.env,
    absolute,
    program: programWord,
    sendToLog: (line) => addon.ok && addon.value.sendToLog(Buffer.from(line)),
    print(bytes) {
      const isShown = addon.ok && addon.value.isTerminal(1) === 1;
      return write(1, isShown ? printableLines(textOf(Buffer.from(bytes))) : bytes)
        ? OK
        : fail({ is: "io-error/output" });
    },
    loadPlan: (file) => loadPlanFile(file, () => sleep(1)),
    machine: () =>
      addon.ok
        ? ok({
            disk: nativeDisk(addon.value),
            host: realHost(addon.value, progress),
            launcher: realLauncher(addon.value, umask, () => progress.clear()),
            crontab: realCrontab(addon.value),
          })
        : addon,
    account: callingAccount,
    liveSystem: (root) => thisMachine(expect(addon.ok ? addon.value : null, "the addon has loaded"), root),
  };
  try {
    return run(invocation, world);
  } catch (thrown) {
    return crashed(invocation, thrown, world);
  } finally {
    progress.clear();
  }
}

/** The exit code of a command that writes speaks of the files. One that only looks has nothing to show but its output. */
function outputLost(): number {
  write(2, "mothball: error: The result could not be written to standard output.\n");
  return EXIT.failed;
}

/** Gives the exit code. */
function print(finished: Finished, addon: Outcome<Addon>): number {
  const { flags } = finished.invocation;
  const coloured = (fd: 1 | 2): boolean => addon.ok && isTerminal(addon.value, fd) && !process.env.NO_COLOR;
  const { stdout, stderr } = flags.has("json")
    ? { stdout: renderJson(finished), stderr: "" }
    : renderText(finished, { stdout: coloured(1), stderr: coloured(2) });
  const delivered = write(1, stdout);
  write(2, stderr);
  return delivered || !onlyLooks(finished.invocation) ? exitCodeOf(finished) : outputLost();
}

function describeItself(invocation: Invocation): string {
  const { flags, command } = invocation;
  const report = new Report();
  if (flags.has("help")) report.extras.help = helpText(command);
  else report.extras.version = VERSION;
  if (flags.has("json"))
    return renderJson({ invocation, rootPath: "/", domain: SYSTEM_DOMAIN, program: programWord, report, error: null });
  return report.extras.help ?? `mothball ${VERSION}\n`;
}

function main(): void {
  const invocation = parseArguments(commandLine());
  if (invocation.mistake === null && (invocation.flags.has("help") || invocation.flags.has("version"))) {
    if (!write(1, describeItself(invocation))) process.exitCode = outputLost();
    return;
  }
  // Modes are then exactly those asked for, whatever the caller's mask.
  const umask = process.umask(0o022);
  const addon = loadAddon(addonImage());
  const status = print(runOnThisMachine(invocation, addon, umask), addon);
  // All output has been written, synchronously. Node's own exit would only spend time on freeing memory.
  if (addon.ok) addon.value.exit(status);
  process.exitCode = status;
}

main();
