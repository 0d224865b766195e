import { type Outcome, ok } from "../base/result.js";
import { excuseFor, maintscriptCommand, parseCall } from "../commands/maintscript.js";
import type { Action, Caller } from "./action.js";
import type { Given } from "./operands.js";
import { usage } from "./parse.js";
import { parseRetirement } from "./retirement.js";

export function maintscriptAction(given: Given, caller: Caller): Outcome<Action> {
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
