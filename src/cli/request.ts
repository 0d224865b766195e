/** Binds a command to its checked operands and its plan, all before the root is touched. */

import type { Permit } from "../../journal/marker.js";
import { MAX_ENTRIES } from "../base/limits.js";
import { fail, type Outcome, ok, type Problem } from "../base/result.js";
import type { IfModified } from "../changes/kind.js";
import { discardCommand } from "../commands/discard.js";
import { doctorCommand } from "../commands/doctor.js";
import { gcCommand } from "../commands/gc.js";
import { excuseFor, maintscriptCommand, parseCall } from "../commands/maintscript.js";
import { recoverCommand } from "../commands/recover.js";
import { restoreCommand } from "../commands/restore.js";
import { retireCommand, type Wanted } from "../commands/retire.js";
import { scanCommand } from "../commands/scan.js";
import { sealCommand } from "../commands/seal.js";
import { statusCommand } from "../commands/status.js";
import type { Plan } from "../discover/plan/target.js";
import type { Context } from "../engine/context.js";
import { type Given, parseAge, parseId, parseName, parseSelector, parseTargets } from "./operands.js";
import { usage } from "./parse.js";
import { COMMANDS } from "./table.js";

export type Action = {
  run(context: Context): Outcome<void>;
  /** The warning that a failure becomes, if it is not to fail the command. */
  excuse?(failure: Problem): Problem | null;
};

/** What a request may ask of its surroundings. */
export type Caller = {
  readonly environment: Readonly<Record<string, string | undefined>>;
  loadPlan(file: string): Outcome<Plan>;
};

function parseRetirement(given: Given, caller: Caller, fallback: IfModified, readPlan: boolean): Outcome<Wanted> {
  const name = parseName(given, given.operands[0] ?? "");
  if (!name.ok) return name;
  const named = parseTargets(given.operands.slice(1));
  if (!named.ok) return named;
  const file = given.flags.get("plan");
  const plan = file === undefined || !readPlan ? ok(null) : caller.loadPlan(file);
  if (!plan.ok) return plan;
  const targets =
    plan.value === null && named.value.length === 0 ? null : named.value.concat(plan.value?.targets ?? []);
  if (targets !== null && targets.length > MAX_ENTRIES) return fail({ is: "limit-exceeded/targets" });
  const ifModified = (given.flags.get("if-modified") as IfModified | undefined) ?? fallback;
  return ok({ name: name.value, targets, ifModified });
}

function maintscriptAction(given: Given, caller: Caller): Outcome<Action> {
  if (given.passed === null)
    return usage(given.command, 'The maintainer script\'s arguments are missing: end the line with -- "$@".');
  const call = parseCall(caller.environment.DPKG_MAINTSCRIPT_NAME, given.passed, given.flags.has("restore-on-remove"));
  if (!call.ok) return call;
  // Only preinst needs the plan. By postrm, its file may be gone.
  const request = parseRetirement(given, caller, "keep", call.value.step === "retire");
  if (!request.ok) return request;
  return ok({
    run: (context) => maintscriptCommand(context, call.value, request.value),
    excuse: (failure) => excuseFor(call.value, request.value.name, failure),
  });
}

function scanAction(given: Given, caller: Caller): Outcome<Action> {
  const file = given.flags.get("merge");
  if (file === undefined && given.operands.length === 0)
    return usage(given.command, "scan needs a TARGET: a unit name or an absolute path.");
  const targets = parseTargets(given.operands);
  if (!targets.ok) return targets;
  const earlier = file === undefined ? ok(null) : caller.loadPlan(file);
  return bind(earlier, (context, plan) => scanCommand(context, targets.value, plan));
}

function bind<T>(parsed: Outcome<T>, run: (context: Context, value: T) => Outcome<void>): Outcome<Action> {
  return parsed.ok ? ok({ run: (context) => run(context, parsed.value) }) : parsed;
}

export function actionFor(given: Given, caller: Caller): Outcome<Action> {
  const { command, flags, operands } = given;
  const [fewest, most] = COMMANDS[command].count;
  if (operands.length < fewest) return usage(command, `${command} needs a NAME.`);
  if (operands.length > most) return usage(command, `${command} does not take "${operands[most]}".`);
  const permits = (["partial", "replace"] as const satisfies Permit[]).filter((permit) => flags.has(permit));
  const abandon = flags.get("abandon");
  switch (command) {
    case "retire-notifier":
      return bind(parseRetirement(given, caller, "refuse", true), (context, request) =>
        retireCommand(context, { ...request, whenSealed: flags.has("again") ? "again" : "nothing", oldVersion: null }),
      );
    case "restore":
      return bind(parseSelector(given), (context, selector) =>
        restoreCommand(context, { selector, sealed: flags.has("sealed"), permits }),
      );
    case "seal":
      return bind(parseSelector(given), sealCommand);
    case "recover":
      return bind(abandon === undefined ? ok(null) : parseId(given, abandon), (context, id) =>
        recoverCommand(context, { permits, abandon: id }),
      );
    case "status":
    case "verify":
      return bind(operands.length === 0 ? ok(null) : parseSelector(given), (context, selector) =>
        statusCommand(context, selector, command === "verify" ? "hash" : "glance"),
      );
    case "scan":
      return scanAction(given, caller);
    case "discard":
      return bind(parseSelector(given), (context, selector) => discardCommand(context, selector, flags.has("force")));
    case "gc":
      return bind(parseAge(given), gcCommand);
    case "maintscript":
      return maintscriptAction(given, caller);
    case "doctor":
      return ok({ run: doctorCommand });
  }
}
