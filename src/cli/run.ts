/** One run, from parsed arguments to a finished report. Nothing here touches the process, so tests run it on a simulated disk. */

import type { CallingAccount, Domain } from "../base/domain.js";
import { domainOf, SYSTEM_DOMAIN } from "../base/domain.js";
import { isSlash } from "../base/path.js";
import { err, OK, type Outcome, ok, unfinished } from "../base/result.js";
import { doctorWithoutAddon } from "../commands/doctor.js";
import { CrontabView } from "../crontab/view.js";
import type { Disk } from "../disk/disk.js";
import { Root } from "../disk/root.js";
import { byOf } from "../engine/retire/apply.js";
import { Report } from "../engine/state/report.js";
import { WriteAccess } from "../engine/state/write-access.js";
import type { Launcher } from "../os/command.js";
import type { CrontabProgram } from "../os/crontab.js";
import type { Host } from "../os/host.js";
import { NO_TESTIMONY } from "../os/witness.js";
import type { LiveSystem } from "../systemd/manager.js";
import { Services } from "../systemd/services.js";
import type { Caller } from "./action.js";
import type { Finished } from "./finished.js";
import { logLine } from "./log-line.js";
import type { Calling } from "./next-step.js";
import { parseWait } from "./operands.js";
import { type Invocation, isPreview, usage } from "./parse.js";
import { actionFor } from "./request.js";
import { describe } from "./words/describe.js";
import { EXIT } from "./words/wording.js";

export type World = Caller & {
  machine(): Outcome<{
    readonly disk: Disk;
    readonly host: Host;
    readonly launcher: Launcher;
    readonly crontab: CrontabProgram;
  }>;
  /** Null for root. */
  account(): Outcome<CallingAccount | null>;
  sendToLog(line: string): void;
  liveSystem(root: Root): LiveSystem;
  /** The word that starts this executable. */
  program(): string;
  absolute(path: string): Outcome<string>;
};

/** Where a root is named, it is a system that is meant, whoever asks. */
function domainFor(world: World, isRootNamed: boolean): Outcome<Domain> {
  const account = isRootNamed ? ok(null) : world.account();
  if (!account.ok) return account;
  return ok(account.value === null ? SYSTEM_DOMAIN : domainOf(account.value, world.environment));
}

function execute(
  invocation: Invocation,
  world: World,
  { rootPath, domain }: Pick<Calling, "rootPath" | "domain">,
  report: Report,
): Outcome<void> {
  const { command } = invocation;
  if (command === null) return usage(null, "No command was given.");
  const waitSeconds = parseWait(invocation);
  if (!waitSeconds.ok) return waitSeconds;
  const action = actionFor({ ...invocation, command }, world);
  if (!action.ok) return action;
  const perform = (): Outcome<void> => {
    const machine = world.machine();
    if (!machine.ok) return command === "doctor" ? doctorWithoutAddon(report, machine.error) : machine;
    const { host, launcher } = machine.value;
    const plain = domain.spool === null ? ok(null) : Root.open(machine.value.disk, rootPath, domain);
    if (!plain.ok) return plain;
    using plainRoot = plain.value;
    const crontab = plainRoot && new CrontabView(machine.value.disk, plainRoot, machine.value.crontab, report);
    const disk = crontab?.disk ?? machine.value.disk;
    const opened = Root.open(disk, rootPath, domain);
    if (!opened.ok) return opened;
    using root = opened.value;
    const settings = {
      rootPath,
      report,
      environment: world.environment,
      dryRun: isPreview(invocation),
      waitSeconds: waitSeconds.value,
    };
    const done = action.value.run({
      ...settings,
      root,
      host,
      launcher,
      log: (event) => (isSlash(rootPath) ? world.sendToLog(logLine(event, byOf({ ...settings, root }))) : undefined),
      access: new WriteAccess(disk),
      crontab,
      services: new Services(root, world.liveSystem(root), report),
      forPackage: false,
      ownRun: null,
      testimony: NO_TESTIMONY,
    });
    report.locateClaims(root);
    return done;
  };
  const done = perform();
  const excuse = done.ok || done.error.is === "bad-root" ? null : action.value.excuse?.(done.error);
  if (!excuse) return done;
  report.warn(excuse);
  return OK;
}

export function run(invocation: Invocation, world: World): Finished {
  const report = new Report();
  const given = invocation.flags.get("root") || world.environment.DPKG_ROOT;
  const rootPath = invocation.mistake === null ? world.absolute(given || "/") : err(invocation.mistake);
  const domain = rootPath.ok ? domainFor(world, Boolean(given)) : rootPath;
  const calling = { rootPath: rootPath.ok ? rootPath.value : "/", domain: domain.ok ? domain.value : SYSTEM_DOMAIN };
  const outcome = domain.ok ? execute(invocation, world, calling, report) : domain;
  const finished = { ...calling, invocation, program: world.program, report };
  if (outcome.ok) return { ...finished, error: null };
  // Exits 1 and 2 say that nothing was written, whichever step it was that wrote: a recovery, say.
  const { exit, aftermath } = describe(outcome.error);
  const untrue = aftermath === undefined && exit !== EXIT.busy && report.changed;
  return {
    ...finished,
    error: describe(untrue ? unfinished(outcome.error, [exit === EXIT.refused ? "status" : "recover"]) : outcome.error),
  };
}

export function exitCodeOf({ error }: Finished): number {
  return error?.exit ?? 0;
}

/** A bug must not pass for "everything is as it was". */
export function crashed(invocation: Invocation, thrown: unknown, { program, environment }: World): Finished {
  const error = describe({ is: "internal-error", reason: thrown instanceof Error ? thrown.message : String(thrown) });
  const report = new Report();
  report.noteChange();
  return {
    invocation,
    rootPath: invocation.flags.get("root") || environment.DPKG_ROOT || "/",
    domain: SYSTEM_DOMAIN,
    program,
    report,
    error,
  };
}
