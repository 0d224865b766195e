/** The COMMAND of a `run`: a child that waits to be let go, and its witness. */

import { commandNoteName } from "../../../journal/notes.js";
import { once } from "../../base/once.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK, ok } from "../../base/result.js";
import { NO_TESTIMONY } from "../../os/witness.js";
import type { StartInstaller } from "./installer.js";
import { showGuards } from "./take-copies.js";

export type CommandLine = {
  readonly words: readonly string[];
  /** Standard output is the report's. */
  readonly outputToErrors: boolean;
};

export function commandInstaller({ words, outputToErrors }: CommandLine): StartInstaller {
  return (owner, transaction) => {
    const { launcher, services } = owner.context;
    const witness = launcher.witness();
    if (witness !== null) showGuards(owner, transaction, witness);
    const held = launcher.hold(
      words,
      { toErrors: outputToErrors, outlastsReader: services.hasLeftUnit },
      transaction.id,
    );
    const id = held.ok ? held.value.id : null;
    const noted = id === null ? held : owner.writer.note(transaction, commandNoteName(id));
    if (!held.ok || !noted.ok) {
      if (held.ok) held.value.finish(false);
      witness?.[Symbol.dispose]();
      return noted as Outcome<never>;
    }
    // A step could hold the lock, so they are ended as soon as COMMAND has failed. A handover can fail after one that did not.
    const endSteps = once(() => held.value.endSteps());
    return ok({
      testimony: (id !== null && witness?.testimonyAbout(id.pid)) || NO_TESTIMONY,
      run(go) {
        const { status, signal } = held.value.finish(go);
        if (status === 0 || !go) return OK;
        endSteps();
        return fail({ is: "command-failed", program: words[0] ?? "", status, signal });
      },
      endSteps,
      [Symbol.dispose]: () => witness?.[Symbol.dispose](),
    });
  };
}
