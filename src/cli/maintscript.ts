/** From what dpkg passes to a maintainer script, to the step that it means. */
import type { NotifierName } from "../base/names.js";
import { fail, type Outcome, ok, type Problem } from "../base/result.js";
import { type MaintscriptCall, maintscriptCommand } from "../commands/maintscript.js";
import type { Action, Caller } from "./action.js";
import type { Given } from "./operands.js";
import { usage } from "./parse.js";
import { parseRetirement } from "./retirement.js";

const SCRIPTS = ["preinst", "postinst", "prerm", "postrm"];

const STEPS: Readonly<Record<string, MaintscriptCall["step"]>> = {
  "preinst install": "install",
  "preinst upgrade": "upgrade",
  "postinst configure": "configure",
  "postinst abort-upgrade": "resume",
  "postinst abort-remove": "resume",
  "postinst abort-deconfigure": "resume",
  "postrm abort-install": "abort",
  "postrm abort-upgrade": "abort",
  "postrm upgrade": "replace",
  "postrm remove": "remove",
  "postrm purge": "purge",
};

/** `script` is $DPKG_MAINTSCRIPT_NAME: `upgrade` and `abort-upgrade` each reach several scripts. */
function parseCall(script: string | undefined, [action, version = ""]: readonly string[]): Outcome<MaintscriptCall> {
  if (action === undefined) return fail({ is: "usage/maintscript-arguments" });
  if (script === undefined || !SCRIPTS.includes(script)) return fail({ is: "usage/maintscript-name" });
  if (!/^[a-z]+(?:-[a-z]+)*$/.test(action)) return fail({ is: "usage/maintscript-action", action });
  const call = `${script} ${action}`;
  if ((call === "preinst upgrade" || call === "postrm abort-upgrade") && version === "")
    return fail({ is: "usage/maintscript-version", call });
  return ok({ step: STEPS[call] ?? "none", version });
}

/**
 * A script that fails while dpkg unwinds or removes would stop it half-way, which is worse than a notifier that is
 * still parked. So there, any failure becomes this warning.
 */
function excuseFor({ step }: MaintscriptCall, name: NotifierName, cause: Problem): Problem | null {
  switch (step) {
    case "install":
    case "upgrade":
    case "configure":
    case "none":
      return null;
    case "abort":
    case "replace":
    case "remove":
      return { is: "restore-skipped", cause, name, sealed: step !== "abort" };
    case "resume":
      return { is: "unsealed/failed", cause, name };
    case "purge":
      return { is: "left-in-claim/failed", cause, name };
  }
}

export function maintscriptAction(given: Given, caller: Caller): Outcome<Action> {
  if (given.passed === null)
    return usage(given.command, 'The maintainer script\'s arguments are missing: end the line with -- "$@".');
  const call = parseCall(caller.environment.DPKG_MAINTSCRIPT_NAME, given.passed);
  if (!call.ok) return call;
  // Only preinst needs the plan. By postrm, its file may be gone.
  const wanted = parseRetirement(given, caller, "keep", ["install", "upgrade"].includes(call.value.step));
  if (!wanted.ok) return wanted;
  const request = {
    ...wanted.value,
    ...call.value,
    restoreOnRemove: given.flags.has("restore-on-remove"),
    discardOnPurge: given.flags.has("discard-on-purge"),
  };
  return ok({
    run: (context) => maintscriptCommand(context, request),
    excuse: (failure) => excuseFor(request, request.name, failure),
  });
}
