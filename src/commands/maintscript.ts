/** One line for preinst, postinst and postrm: what dpkg passes says which step of the transaction this is. */

import type { NotifierName } from "../base/names.js";
import { fail, OK, type Outcome, ok, type Problem } from "../base/result.js";
import type { Context } from "../engine/context.js";
import { restoreCommand } from "./restore.js";
import { retireCommand, type Wanted } from "./retire.js";
import { sealCommand } from "./seal.js";

export type MaintscriptCall =
  | { readonly step: "retire"; readonly installing: boolean; readonly oldVersion: string }
  | { readonly step: "abort"; readonly oldVersion: string }
  | { readonly step: "seal" | "hand-back" | "none" };

const SCRIPTS = ["preinst", "postinst", "prerm", "postrm"];

/** `script` is $DPKG_MAINTSCRIPT_NAME: `upgrade` and `abort-upgrade` each reach several scripts, and mean something in one. */
export function parseCall(
  script: string | undefined,
  [action, oldVersion = ""]: readonly string[],
  restoreOnRemove: boolean,
): Outcome<MaintscriptCall> {
  if (action === undefined) return fail({ is: "usage/maintscript-arguments" });
  if (script === undefined || !SCRIPTS.includes(script)) return fail({ is: "usage/maintscript-name" });
  if (!/^[a-z]+(?:-[a-z]+)*$/.test(action)) return fail({ is: "usage/maintscript-action", action });
  const call = `${script} ${action}`;
  if ((call === "preinst upgrade" || call === "postrm abort-upgrade") && oldVersion === "") {
    return fail({ is: "usage/maintscript-version", call });
  }
  if (call === "preinst install" || call === "preinst upgrade")
    return ok({ step: "retire", installing: action === "install", oldVersion });
  if (call === "postrm abort-install" || call === "postrm abort-upgrade") return ok({ step: "abort", oldVersion });
  if (call === "postinst configure") return ok({ step: "seal" });
  return ok({ step: call === "postrm remove" && restoreOnRemove ? "hand-back" : "none" });
}

/**
 * A failing postrm would stop dpkg half-way, which is worse than a notifier that is still parked.
 * So for the calls that restore, any failure becomes this warning. Null for the other calls.
 */
export function excuseFor({ step }: MaintscriptCall, name: NotifierName, cause: Problem): Problem | null {
  return step === "abort" || step === "hand-back"
    ? { is: "restore-skipped", cause, name, sealed: step === "hand-back" }
    : null;
}

export function maintscriptCommand(context: Context, call: MaintscriptCall, request: Wanted): Outcome<void> {
  const selector = { name: request.name };
  switch (call.step) {
    case "retire":
      return retireCommand(context, {
        ...request,
        whenSealed: call.installing ? "recognised" : "nothing",
        oldVersion: call.oldVersion,
      });
    case "seal":
      return sealCommand(context, selector);
    case "abort":
      return restoreCommand(context, { selector, sealed: false, permits: [], onlyFor: call.oldVersion });
    case "hand-back":
      return restoreCommand(context, { selector, sealed: true, permits: [] });
    case "none":
      return OK;
  }
}
