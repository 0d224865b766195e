/** One run, from parsed arguments to a finished report. Nothing here touches the process, so tests run it on a simulated disk. */
import { EXIT, type Failure, type Outcome, unfinished, type Warnings } from "../base/problem.js";
import { err, OK } from "../base/result.js";
import type { Disk } from "../disk/disk.js";
import { Root } from "../disk/root.js";
import type { Context, Host, Services } from "../owner/context.js";
import { Report } from "../report/report.js";
import { parseWait } from "./operands.js";
import { type Invocation, isPreview, usage } from "./parse.js";
import { type Action, actionFor, type Caller } from "./request.js";

export type World = Caller & {
  machine(): Outcome<{ readonly disk: Disk; readonly host: Host }>;
  services(root: Root, warnings: Warnings): Services;
  absolute(path: string): Outcome<string>;
};

export type Finished = {
  readonly invocation: Invocation;
  /** Absolute. The commands that the report suggests must name it too. */
  readonly rootPath: string;
  readonly report: Report;
  readonly error: Failure | null;
};

function perform(action: Action, world: World, settings: Omit<Context, "root" | "host" | "services">): Outcome<void> {
  const machine = world.machine();
  if (!machine.ok) return machine;
  const opened = Root.open(machine.value.disk, settings.rootPath);
  if (!opened.ok) return opened;
  using root = opened.value;
  return action.run({ ...settings, root, host: machine.value.host, services: world.services(root, settings.report) });
}

function execute(invocation: Invocation, world: World, rootPath: string, report: Report): Outcome<void> {
  const { command } = invocation;
  if (command === null) return usage(null, "No command was given.");
  const waitSeconds = parseWait(invocation);
  if (!waitSeconds.ok) return waitSeconds;
  const action = actionFor({ ...invocation, command }, world);
  if (!action.ok) return action;
  const done = perform(action.value, world, {
    rootPath,
    report,
    dryRun: isPreview(invocation),
    waitSeconds: waitSeconds.value,
  });
  const excuse = done.ok || done.error.code === "bad-root" ? null : action.value.excuse?.(done.error);
  if (!excuse) return done;
  report.warn(excuse);
  return OK;
}

export function run(invocation: Invocation, world: World): Finished {
  const report = new Report();
  const given = invocation.flags.get("root") || world.environment.DPKG_ROOT || "/";
  const rootPath = invocation.mistake === null ? world.absolute(given) : err(invocation.mistake);
  const outcome = rootPath.ok ? execute(invocation, world, rootPath.value, report) : rootPath;
  const finished = { invocation, rootPath: rootPath.ok ? rootPath.value : "/", report };
  if (outcome.ok) return { ...finished, error: null };
  // Exit 1 says that everything is as it was, whichever step it was that changed something.
  const untrue = outcome.error.exit === EXIT.failed && report.changed && !isPreview(invocation);
  return { ...finished, error: untrue ? unfinished(outcome.error).error : outcome.error };
}

export function exitCodeOf({ error }: Finished): number {
  return error?.exit ?? 0;
}

/** A bug must not pass for "everything is as it was". */
export function crashed(invocation: Invocation, thrown: unknown): Finished {
  const message = `mothball met an internal error: ${thrown instanceof Error ? thrown.message : String(thrown)}.`;
  const error: Failure = {
    code: "internal-error",
    exit: EXIT.attention,
    message,
    advice: "Please report it",
    command: "recover",
  };
  const report = new Report();
  report.changed = true;
  return { invocation, rootPath: invocation.flags.get("root") || "/", report, error };
}
