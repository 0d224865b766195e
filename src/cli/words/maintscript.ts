import type { Caused } from "../../base/problems/catalogue.js";
import type { WayOut } from "../../base/problems/engine.js";
import type { MaintscriptProblems } from "../../base/problems/maintscript.js";
import { type Described, EXIT, say, type Wording } from "./wording.js";

const CALL_IT = 'Call it from a dpkg maintainer script, ending the line with -- "$@"';

/** Enough for an ordinary notifier's directories, and few enough for one line of dpkg's output. */
const MOST_CLAIMS_NAMED = 8;

function stillParked(name: string, claims: readonly string[]): string {
  const more = claims.length > MOST_CLAIMS_NAMED ? ` and ${claims.length - MOST_CLAIMS_NAMED} more` : "";
  return `The files of ${name} stay parked in ${claims.slice(0, MOST_CLAIMS_NAMED).join(", ")}${more}.`;
}

/** A failure as a warning. It keeps its own way out, if it has one. */
function excused(consequence: string, { message, advice, path, command }: Described, retry: WayOut) {
  return { message: `${consequence} ${message}`, advice, path, command: command ?? retry };
}

export const maintscriptWords: Wording<MaintscriptProblems<Caused>> = {
  "usage/maintscript-arguments": () => say("The maintainer script's arguments are missing.", CALL_IT),
  "usage/maintscript-name": () => say("DPKG_MAINTSCRIPT_NAME does not name a maintainer script.", CALL_IT),
  "usage/maintscript-action": ({ action }) => say(`"${action}" is not an action that dpkg passes.`, CALL_IT),
  "usage/maintscript-version": ({ call }) => say(`${call} comes with the old version, which is missing.`, CALL_IT),
  "nothing-to-do/held": ({ name, holder }) => `${name} is left as it is, since the package ${holder} holds it too.`,
  "restore-skipped"({ cause, name, sealed }, describe) {
    const why = describe(cause);
    const consequence = `The old notifier was not ${why.exit === EXIT.attention ? "fully " : ""}restored.`;
    return excused(consequence, why, ["restore", name, ...(sealed ? ["--sealed"] : [])]);
  },
  "restore-skipped/downgrade": ({ name, version }) =>
    say(`${name} stays retired, although version ${version} is from before its replacement.`, "To bring it back", [
      "restore",
      name,
      "--sealed",
    ]),
  "left-in-claim/purge": ({ name, claims }) =>
    say(stillParked(name, claims), "To delete them for good", ["discard", name, "--force"]),
  "left-in-claim/failed": ({ cause, name }, describe) =>
    excused(`Files of ${name} may still be parked.`, describe(cause), ["status", name]),
  "unsealed/purge": ({ name, claims }) =>
    say(`${stillParked(name, claims)} No replacement took over from them.`, "To bring them back", ["restore", name]),
  "unsealed/failed": ({ cause, name }, describe) =>
    excused(`${name} may not be sealed.`, describe(cause), ["status", name]),
  "systemd-failed/helper": ({ action, unit, reason }) =>
    say(
      `deb-systemd-helper ${action} ${reason}, so the package's scripts may ${action === "purge" ? "disable" : "enable"} ${unit}.`,
      `Check it afterwards with systemctl is-enabled ${unit}`,
    ),
};
