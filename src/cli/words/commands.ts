import { MAX_ENTRIES, MAX_PLAN_BYTES } from "../../base/limits.js";
import type { Caused } from "../../base/problems/catalogue.js";
import type { CommandProblems } from "../../base/problems/commands.js";
import { codeOf } from "../../base/result.js";
import { counted, readableSize } from "../../base/text.js";
import { BOOT_UNIT } from "../../base/units.js";
import { findClaims, keepAsOwn, transactionWords } from "./engine.js";
import { EXIT, say, sayOther, systemctlInRoot, type Wording } from "./wording.js";

const BACK = {
  old: "The old notifier is back.",
  previous: "The previous version is back.",
  nothing: "The install is undone.",
};

const FOR_GOOD = "If it can go for good";

const BOOT_STATES = {
  enabled: say(`${BOOT_UNIT} is enabled`),
  disabled: sayOther(`${BOOT_UNIT} is not enabled`, undefined, systemctlInRoot("enable", BOOT_UNIT)),
  masked: sayOther(`${BOOT_UNIT} is masked`, undefined, systemctlInRoot("unmask", BOOT_UNIT)),
  missing: say(
    `${BOOT_UNIT} is not installed, so nothing recovers at boot`,
    "Install mothball's package, or the unit from its tarball",
  ),
  needless: say("systemd is not installed here; run mothball recover after a crash"),
};

export const commandWords: Wording<CommandProblems<Caused>> = {
  usage: ({ command, message }) => say(message, undefined, command === null ? ["--help"] : [command, "--help"]),
  "limit-exceeded/targets": () =>
    say(`There are more targets than the limit of ${MAX_ENTRIES}.`, "Retire them in parts, under several names"),
  "bad-root/relative": ({ path }) =>
    say(`The root ${path} is relative, and the working directory is gone.`, "Give --root an absolute path"),
  "internal-error": ({ reason }) => say(`mothball met an internal error: ${reason}.`, "Please report it", ["recover"]),
  "path-in-use": ({ path, id, name, cause }, describe) =>
    say(`${path} is part of the unfinished transaction ${id} (${name}).`, undefined, describe(cause).command),
  interrupted: ({ id, name }) => say(`${transactionWords(id, name)} was interrupted.`, undefined, ["recover"]),
  "interrupted/units-down": ({ id, name }) =>
    say(
      `${transactionWords(id, name)} has its files back, but a unit that ran before could not be started.`,
      undefined,
      ["recover"],
    ),
  "unsealed/waiting": ({ name }) =>
    `${name} is not sealed: the old notifier is in service and its successor stays off, until the next upgrade.`,
  "only-copy": ({ path, others, subject }) =>
    say(
      `What is parked for ${path} is an only copy${others > 0 ? `, like ${counted(others, "other file")}` : ""}: it matched no pin.`,
      FOR_GOOD,
      ["discard", subject, "--force"],
    ),
  "only-copy/kept": ({ name, id, path }) =>
    say(`${name} (${id}) is kept: it holds the only copy of ${path}, which matched no pin.`, FOR_GOOD, [
      "discard",
      `uid:${id}`,
      "--force",
    ]),
  unsealed: ({ name, id }) => `${name} (${id}) is kept: it is not sealed, so a rollback may still need it.`,
  "too-recent": ({ name, id, age }) =>
    `${name} (${id}) is kept: it was sealed ${age < 0 ? "at a time that is still in the future" : `only ${counted(Math.floor(age / 86_400_000), "day")} ago`}.`,
  abandoned: ({ path, id, readable }) =>
    readable
      ? say(`Its files stay in ${path}.`, "To put them back after all", ["restore", `uid:${id}`, "--sealed"])
      : sayOther(`Its files stay in ${path}.`, "To make that an ordinary directory", keepAsOwn(path)),
  "abandoned/somewhere": ({ id }) =>
    sayOther(
      `Whatever it parked is in directories whose names begin with .mothball-${id}.`,
      "To find them",
      findClaims(id),
    ),
  "abandoned/kept": ({ name, id }) => `${name} (${id}) is kept: it was abandoned.`,
  sealed: ({ name }) => `The name ${name} is sealed.`,
  "sealed/already": ({ name }) => `${name} is sealed already.`,
  "sealed/closed": ({ name, preview }) =>
    `${name} has no open retirement; the name ${preview ? "would be" : "is now"} closed.`,
  "sealed/retire": ({ name, byHand }) =>
    say(`${name} is sealed, so nothing is retired.`, byHand ? "To retire what is there now, add --again" : undefined),
  "sealed/install": ({ subject }) => ({
    ...say(
      `${subject} is sealed and replaced nothing, so nothing can come back.`,
      "To take it out of service, use uninstall. To go back to an earlier version",
      ["rollback", subject],
    ),
    exit: EXIT.refused,
  }),
  "sealed/restore": ({ subject }) =>
    say(`${subject} is sealed, so it stays retired.`, "If it really should come back", [
      "restore",
      subject,
      "--sealed",
    ]),
  "nothing-to-do/retire": ({ name }) => `Nothing is retired for ${name}.`,
  "nothing-to-do/restore": ({ subject, phase, similar }) =>
    `Nothing to restore for ${subject}: ${phase === null ? "nothing is retired under it" : `its newest retirement is ${phase}`}.${similar}`,
  "nothing-to-do/unpacked": ({ subject }) =>
    `${subject} stays retired: an earlier package retired it, and was unpacked.`,
  "nothing-to-do/discard": ({ subject, similar }) => `Nothing is parked for ${subject}.${similar}`,
  "nothing-to-do/abandon": ({ id }) => `Transaction ${id} holds no retirement to give up.`,
  "nothing-to-do/reclaim": ({ subject }) => `No claim of ${subject} was found to take back.`,
  "nothing-to-do/seal": ({ id, name, open }) =>
    say(
      `Transaction ${id} is not open, so nothing is sealed. The open retirement of ${name} is ${open}.`,
      "To seal that",
      ["seal", name],
    ),
  "nothing-to-do/recover": () => "Nothing to recover.",
  "nothing-to-do/status": ({ subject, similar }) =>
    `Nothing is retired${subject === null ? "" : ` under ${subject}`}.${similar}`,
  "no-boot-recovery": ({ cause }, describe) => ({
    ...describe(cause),
    code: "no-boot-recovery",
    message: `After a power cut, mothball recover must be run by hand: ${describe(cause).message.replace(/, so .*/, "")}.`,
  }),
  "command-not-found": ({ program }) => ({
    ...say(
      `The command "${program}" is not there, or cannot be executed.`,
      "Check its path, its mode and PATH. It is not taken inside --root",
    ),
    exit: EXIT.refused,
  }),
  "path-in-use/run": ({ what, path }) =>
    what === "program"
      ? say(`The command would be retired with ${path}.`, "Copy it elsewhere, and run the copy")
      : say(`The current directory would be retired with ${path}.`, "Change to a directory outside it, and try again"),
  "command-failed": ({ program, status, signal }) => ({
    message: `${program} ${signal === null ? `exited with status ${status}` : `was ended by ${signal}`}.`,
    advice: "Look at what it printed, and try again",
    details: { status, signal },
  }),
  "signalled/run": () => say("A signal came before the command was started.", "Run it again"),
  "already-open/run": ({ name }) =>
    say(
      `${name} has an open retirement, which an earlier install neither sealed nor restored.`,
      "Seal it if that install worked. If not",
      ["restore", name],
    ),
  "interrupted/run": ({ id, name }) =>
    say(`${transactionWords(id, name)} was ended by someone else while the command ran.`, undefined, ["status", name]),
  "nothing-to-do/run": ({ program }) => `${program} is not run in a preview.`,
  "cause/restored": ({ cause, to }, describe) => ({
    ...describe(cause),
    // Its own advice is to seal again, which would now close the name with the old notifier in service.
    ...(codeOf(cause) === "successor-failed" && {
      advice: "Mend it, and repeat the mothball command",
      command: undefined,
    }),
    exit: EXIT.failed,
    aftermath: `${BACK[to]} Users, packages and unguarded files stay as the command left them.`,
  }),
  "target-absent/cat": ({ path, subject }) =>
    say(`${path} is not parked under ${subject}.`, "To see what is", ["status", subject]),
  "unsupported-type/cat": ({ path, type, target }) =>
    say(
      `${path} is ${target === undefined ? `a ${type}` : `a link to ${target}`}, not a regular file.`,
      type === "directory" ? "Name a file in it" : "Name a regular file",
    ),
  "limit-exceeded/cat": ({ path }) =>
    say(`${path} is past the limit of ${readableSize(MAX_PLAN_BYTES)} for a JSON report.`, "Leave out --json"),
  "io-error/output": () => say("The file could not be written to standard output.", "Check where that leads"),
  "check-failed"({ names, cause }, describe) {
    const { advice, command, other } = describe(cause);
    return {
      message: `${counted(names.length, "check")} failed: ${names.join(", ")}.`,
      advice,
      other,
      command: other ? undefined : (command ?? ["doctor"]),
    };
  },
  "check/addon": () => "loaded",
  "check/rename": ({ lacking }) =>
    lacking.length === 0
      ? "files can be moved without overwriting, and swapped"
      : say(
          `files cannot be swapped in ${lacking.join(", ")}, so no line can be taken from a file there`,
          "Retire whole files only, or use a local file system and Linux 3.15 or later",
        ),
  "check/systemd": ({ version }) => `version ${version} answers`,
  "check/no-systemd": ({ reason }) => `services are left alone: ${reason}`,
  "check/boot-unit": ({ state }) => BOOT_STATES[state],
  "check/linger": ({ user, lingers }) =>
    lingers
      ? `${user} lingers, so its user manager recovers at boot`
      : sayOther(
          `${user} does not linger: its user units run only while it is logged in, and after a power cut nothing is recovered before its next login`,
          "To change that",
          () => ["loginctl", "enable-linger", user],
        ),
  "check/space": ({ path, free, enough }) =>
    say(
      `${readableSize(free)} free in ${path}`,
      enough ? undefined : "Free some space before retiring; restore and recover need none",
    ),
  "check/transactions": ({ count }) => `${counted(count, "transaction")}, none needing attention`,
  "check/claims": ({ orphans }) =>
    orphans.length === 0
      ? "every claim in the usual places has its record"
      : sayOther(
          `no record of ${orphans.slice(0, 20).join(", ")}`,
          "Mount /var if it is separate. If not, to make the first an ordinary directory",
          keepAsOwn(orphans[0] ?? ""),
        ),
};
