import type { Caused } from "../../base/problems/catalogue.js";
import type { SuccessionProblems } from "../../base/problems/succession.js";
import { shellWord } from "../quote.js";
import { EXIT, say, sayOther, systemctlInRoot, type Wording } from "./wording.js";

const DECIDE =
  "Pass --if-modified keep to leave the old notifier in service, or --if-modified retire to go on without that";

export const successionWords: Wording<SuccessionProblems<Caused>> = {
  "usage/job": ({ text, why }) => say(`The command in "${text}" ${why}.`, "Write it as in 'cron:/opt/app/task poll'"),
  "target-absent/job": ({ target }) => `No crontab has a job for ${target}; skipped.`,
  "still-running/mixed-job": ({ path, line, target, why }) => ({
    ...say(
      `The job at ${path}, line ${line}, is one of ${target}, but it stays: ${why}.`,
      "Give that command a line of its own, or take it out",
    ),
    details: { line },
  }),
  "still-running/beside": ({ path, line, successor, target }) => ({
    ...say(
      `${path}, line ${line}, runs the same program as the old notifier, and will do so beside ${successor}.`,
      `If it does the same work, add ${shellWord(target)} to the targets`,
    ),
    details: { line, unit: successor },
  }),
  "digest-mismatch/drop-in": ({ path, how }) =>
    say(`The drop-in ${path} ${how}, so no successor can inherit it.`, DECIDE),
  "digest-mismatch/override": ({ path, unit }) =>
    say(`${path} overrides the packaged ${unit} as a whole, so no successor can inherit it.`, DECIDE),
  "digest-mismatch/conffile": ({ path }) => say(`${path} has been edited since its package installed it.`, DECIDE),
  "modified-retired/rest": ({ cause, canStay }, describe) =>
    say(
      `${describe(cause).message} ${canStay ? "The" : "The old notifier cannot stay, so the"} successor takes over without that.`,
      "If it is still wanted, set it for the successor with systemctl edit",
    ),
  "modified-kept/inherited": ({ path }) => `${path} came with the handover, but has been changed since, so it stays.`,
  "schedule-inexact": ({ path, schedule, why }) => ({
    ...say(
      `The schedule of ${path}, "${schedule}", cannot be kept exactly: it ${why}.`,
      "Leave out --keep-schedule, or give each job its own successor with cron:COMMAND=NEW",
    ),
    exit: EXIT.refused,
  }),
  "schedule-changed": ({ unit, old, before, after, settings }) => ({
    ...say(
      `${old} ran at "${before}", and ${unit} runs at "${after}".`,
      settings === null
        ? undefined
        : `For the old times, give systemctl edit ${unit} these lines: [Timer], OnCalendar=, ${settings.join(", ")}`,
    ),
    details: { unit, before, after },
  }),
  "not-inherited/edit": ({ cause }, describe) => describe(cause).message,
  "not-inherited/unread": ({ unit, cause }, describe) =>
    `The settings of ${unit} are not carried over. ${describe(cause).message}`,
  "not-inherited/alias": ({ path, unit }) =>
    sayOther(
      `The alias ${path} is not made yet: the removal of the old package would disable ${unit} through it.`,
      "When that package is gone",
      systemctlInRoot("reenable", unit),
    ),
  "not-inherited/type": ({ path, unit }) =>
    `The drop-in ${path} is not carried over: ${unit} has no unit of that type.`,
  "not-inherited/other-side": ({ path, unit, how }) =>
    say(
      `The drop-in ${path} is not carried over to the other side: it ${how}.`,
      `Put what is still wanted of it into a drop-in of the new ${unit}`,
    ),
  "not-inherited/gone": ({ path, unit }) =>
    `The drop-in ${path} has been removed since the retirement, so ${unit} has no copy of it.`,
  "not-inherited/name": ({ path, unit, name }) =>
    say(
      `${unit} has another drop-in named ${name}, so the one that it inherits is ${path}.`,
      `See that they agree, with systemctl cat ${unit}`,
    ),
  "restore-skipped/package": ({ path, name, owner }) =>
    say(
      `${path} of the package ${owner} stays retired, although its successor is going. Installing ${owner} again does not change that.`,
      "To bring it back",
      ["restore", name, "--sealed"],
    ),
};
