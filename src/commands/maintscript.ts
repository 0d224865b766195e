/** One line for preinst, postinst and postrm: what dpkg passes says which step of the transaction this is. */
import type { NotifierName } from "../base/names.js";
import { EXIT, type Failure, type Outcome, type Problem, refused } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import type { Context } from "../owner/context.js";
import { restoreCommand } from "./restore.js";
import { type RetireRequest, retireCommand } from "./retire.js";
import { sealCommand } from "./seal.js";

export type MaintscriptCall =
  | { readonly step: "retire"; readonly installing: boolean; readonly oldVersion: string }
  | { readonly step: "abort"; readonly oldVersion: string }
  | { readonly step: "seal" | "hand-back" | "none" };

const SCRIPTS = ["preinst", "postinst", "prerm", "postrm"];

function badCall(message: string): Outcome<never> {
  return refused({
    code: "usage",
    message,
    advice: 'MaintscriptCall it from a dpkg maintainer script, ending the line with -- "$@"',
  });
}

/** `script` is $DPKG_MAINTSCRIPT_NAME: `upgrade` and `abort-upgrade` each reach several scripts, and mean something in one. */
export function parseCall(
  script: string | undefined,
  [action, oldVersion = ""]: readonly string[],
  restoreOnRemove: boolean,
): Outcome<MaintscriptCall> {
  if (action === undefined) return badCall("The maintainer script's arguments are missing.");
  if (script === undefined || !SCRIPTS.includes(script))
    return badCall("DPKG_MAINTSCRIPT_NAME does not name a maintainer script.");
  if (!/^[a-z]+(?:-[a-z]+)*$/.test(action)) return badCall(`"${action}" is not an action that dpkg passes.`);
  const call = `${script} ${action}`;
  if ((call === "preinst upgrade" || call === "postrm abort-upgrade") && oldVersion === "") {
    return badCall(`${call} comes with the old version, which is missing.`);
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
export function excuseFor({ step }: MaintscriptCall, name: NotifierName, failure: Failure): Problem | null {
  if (step !== "abort" && step !== "hand-back") return null;
  const message = `The old notifier was not ${failure.exit === EXIT.attention ? "fully " : ""}restored. ${failure.message}`;
  return {
    command: `restore ${name}${step === "abort" ? "" : " --sealed"}`,
    ...failure,
    code: "restore-skipped",
    message,
  };
}

export function maintscriptCommand(
  context: Context,
  call: MaintscriptCall,
  request: Omit<RetireRequest, "whenSealed" | "oldVersion">,
): Outcome<void> {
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
