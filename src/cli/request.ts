/** Binds a command to its checked operands and its plan, all before the root is touched. */

import type { Permit } from "../../journal/marker.js";
import type { TransactionId } from "../base/names.js";
import { isUnitName } from "../base/names.js";
import { parsePath } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import { catCommand } from "../commands/cat.js";
import { diffCommand } from "../commands/diff.js";
import { discardCommand } from "../commands/discard.js";
import { doctorCommand } from "../commands/doctor.js";
import { gcCommand } from "../commands/gc.js";
import { historyCommand } from "../commands/history.js";
import { reclaimCommand } from "../commands/reclaim.js";
import { recoverCommand, stoppedCommand, watchCommand } from "../commands/recover.js";
import { restoreCommand } from "../commands/restore.js";
import { retireCommand } from "../commands/retire.js";
import { rollbackCommand } from "../commands/rollback.js";
import { runCommand } from "../commands/run.js";
import { sealCommand } from "../commands/seal.js";
import { statusCommand } from "../commands/status.js";
import { uninstallCommand } from "../commands/uninstall.js";
import { checkOf } from "../engine/handover/verify.js";
import { type Action, bind, type Caller } from "./action.js";
import { maintscriptAction } from "./maintscript.js";
import {
  type Given,
  parseAge,
  parseCheck,
  parseId,
  parseName,
  parseSeconds,
  parseSelector,
  parseVersion,
} from "./operands.js";
import { usage } from "./parse.js";
import { parsePlanFlags, parseRetirement } from "./retirement.js";
import { scanAction } from "./scan.js";
import { COMMANDS } from "./table.js";

function runAction(given: Given, caller: Caller): Outcome<Action> {
  const { flags, passed: words } = given;
  if (!words?.[0]) return usage("run", "run needs a command: end the line with -- COMMAND.");
  const [whenSealed, outputToErrors] = [flags.has("again") ? "again" : "further", flags.has("json")] as const;
  return bind(parseRetirement(given, caller, "refuse", true), (context, wanted) =>
    runCommand(context, { ...wanted, whenSealed, words, outputToErrors }),
  );
}

function rollbackAction(given: Given): Outcome<Action> {
  const [to, plan] = [parseVersion(given, given.flags.get("to")), parsePlanFlags(given)];
  if (!to.ok) return to;
  if (!plan.ok) return plan;
  return bind(parseName(given, given.operands[0] ?? ""), (context, name) =>
    rollbackCommand(context, { name, to: to.value, withData: given.flags.has("with-data"), given: plan.value }),
  );
}

function diffAction(given: Given): Outcome<Action> {
  const [name = "", ...numbers] = given.operands;
  const versions = tryMap(numbers, (text) => parseVersion(given, text));
  if (!versions.ok) return versions;
  const [a = null, b = null] = versions.value;
  return bind(parseName(given, name), (context, parsed) => diffCommand(context, parsed, a, b));
}

function sealAction(given: Given): Outcome<Action> {
  const [settle, check] = [parseSeconds(given, "settle"), parseCheck(given)];
  if (!settle.ok) return settle;
  if (!check.ok) return check;
  return bind(parseSelector(given), (context, selector) =>
    sealCommand(context, selector, { settle: settle.value, check: checkOf(check.value) }),
  );
}

function recoverAction(given: Given, permits: readonly Permit[]): Outcome<Action> {
  const idOf = (text: string | undefined): Outcome<TransactionId | null> =>
    text === undefined ? ok(null) : parseId(given, text);
  const stopped = given.flags.get("stopped");
  if (stopped !== undefined) return bind(parseId(given, stopped), stoppedCommand);
  const watched = idOf(given.flags.get("watch"));
  if (!watched.ok) return watched;
  return bind(idOf(given.flags.get("abandon")), (context, abandon) =>
    watched.value === null
      ? recoverCommand(context, { permits, abandon })
      : watchCommand(context, watched.value, { permits, abandon }),
  );
}

function catAction(given: Given, caller: Caller): Outcome<Action> {
  const text = given.operands[1] ?? "";
  const what = isUnitName(text) ? ok(text) : parsePath(text);
  if (!what.ok) return usage("cat", `The path ${text.slice(0, 200)} ${what.error}.`);
  return bind(parseSelector(given), (context, selector) =>
    catCommand(context, selector, what.value, given.flags.has("json") ? null : caller.print),
  );
}

export function actionFor(given: Given, caller: Caller): Outcome<Action> {
  const { command, flags, operands } = given;
  const [fewest, most] = COMMANDS[command].count;
  if (operands.length < fewest)
    return usage(command, `${command} needs ${fewest === 1 ? "a NAME" : "a NAME and a PATH"}.`);
  if (operands.length > most) return usage(command, `${command} does not take "${operands[most]}".`);
  const permits = (["force", "partial", "replace"] as const satisfies Permit[]).filter((permit) => flags.has(permit));
  switch (command) {
    case "retire-notifier":
      return bind(parseRetirement(given, caller, "refuse", true), (context, request) =>
        retireCommand(context, { ...request, whenSealed: flags.has("again") ? "again" : "further", oldVersion: null }),
      );
    case "restore":
      return bind(parseSelector(given), (context, selector) =>
        restoreCommand(context, { selector, sealed: flags.has("sealed"), permits, reclaim: flags.has("reclaim") }),
      );
    case "seal":
      return sealAction(given);
    case "reclaim":
      return bind(parseSelector(given), reclaimCommand);
    case "recover":
      return recoverAction(given, permits);
    case "status":
    case "verify":
      return bind(operands.length === 0 ? ok(null) : parseSelector(given), (context, selector) =>
        statusCommand(context, selector, flags.has("strict") ? "strict" : command === "verify" ? "hash" : "glance"),
      );
    case "run":
      return runAction(given, caller);
    case "rollback":
      return rollbackAction(given);
    case "history":
      return bind(parseName(given, operands[0] ?? ""), historyCommand);
    case "diff":
      return diffAction(given);
    case "uninstall":
      return bind(parseName(given, operands[0] ?? ""), uninstallCommand);
    case "cat":
      return catAction(given, caller);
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
