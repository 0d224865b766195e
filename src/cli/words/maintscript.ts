import type { MaintscriptProblems } from "../../base/problems/maintscript.js";
import { EXIT, say, type Wording } from "./wording.js";

const CALL_IT = 'Call it from a dpkg maintainer script, ending the line with -- "$@"';

export const MAINTSCRIPT_WORDS: Wording<MaintscriptProblems> = {
  "usage/maintscript-arguments": () => say("The maintainer script's arguments are missing.", CALL_IT),
  "usage/maintscript-name": () => say("DPKG_MAINTSCRIPT_NAME does not name a maintainer script.", CALL_IT),
  "usage/maintscript-action": ({ action }) => say(`"${action}" is not an action that dpkg passes.`, CALL_IT),
  "usage/maintscript-version": ({ call }) => say(`${call} comes with the old version, which is missing.`, CALL_IT),
  "restore-skipped"({ cause, name, sealed }, describe) {
    const {
      message,
      advice,
      path,
      exit,
      command = ["restore", name, ...(sealed ? ["--sealed"] : [])],
    } = describe(cause);
    return {
      message: `The old notifier was not ${exit === EXIT.attention ? "fully " : ""}restored. ${message}`,
      advice,
      path,
      command,
    };
  },
};
