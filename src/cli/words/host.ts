import type { ManagerId } from "../../base/manager-id.js";
import type { Caused } from "../../base/problems/catalogue.js";
import type { HostProblems } from "../../base/problems/host.js";
import { shellWord } from "../quote.js";
import { type Described, EXIT, say, sayOther, type Wording, type Words } from "./wording.js";

const STOP_ADVICE = "Find out why with systemctl status, or stop it by hand, and try again";

type Detailed = Words & Partial<Described>;

const SUCCESSOR_ADVICE = "Mend it and seal again, or restore the old notifier";

const unitWords = (unit: string, manager: ManagerId): string =>
  manager === "system" ? unit : `${unit} of user ${manager}`;

const systemctl = (manager: ManagerId, ...args: readonly string[]): string[] => [
  "systemctl",
  ...(manager === "system" ? [] : ["--user", `--machine=${manager}@.host`]),
  ...args,
];

const runningUnit = (unit: string, manager: ManagerId, rest: string, next: Omit<Words, "message">): Detailed => ({
  ...next,
  message: `${unitWords(unit, manager)} is still running${rest}.`,
  details: { unit, manager },
});

function runningProcess(pid: number, command: string, isCaller: boolean, rest: string, advice = "To end it"): Words {
  const message = `Process ${pid} (${command}) ${rest}.`;
  if (isCaller) return say(message, "It is part of what called mothball, so it is left to finish");
  return sayOther(message, advice, () => ["kill", String(pid)]);
}

/** A user's manager may name any path, so root is given no command to move it. */
function unhide(manager: ManagerId, paths: readonly string[], waiting: readonly string[]): Omit<Words, "message"> {
  if (manager !== "system")
    return {
      advice: `As that user, move it aside, reload systemd${waiting.length > 0 ? ` and start ${waiting.join(", ")}` : ""}`,
    };
  const commands = [
    ...paths.map((path) => ["mv", "-b", path, `${path}.off`]),
    systemctl(manager, "daemon-reload"),
    ...(waiting.length > 0 ? [systemctl(manager, "start", "--", ...waiting)] : []),
  ];
  return {
    advice: "Remove its package, if it has one. To move it aside and go on",
    other: () => ["sh", "-c", commands.map((words) => words.map(shellWord).join(" ")).join(" && ")],
  };
}

const successorFailed = (unit: string, message: string): Detailed => ({
  ...say(message, SUCCESSOR_ADVICE),
  exit: EXIT.failed,
  details: { unit },
});

export const hostWords: Wording<HostProblems<Caused>> = {
  "systemd-failed": ({ manager, request, how }) =>
    say(
      `Asking ${manager === "system" ? "systemd" : `the systemd of user ${manager}`} to ${request.join(" ")} ${how}.`,
      "Look at systemctl status and the journal",
    ),
  "stop-failed": ({ cause }, describe) => say(describe(cause).message, STOP_ADVICE),
  "stop-failed/unit": ({ unit, trouble }) => say(`${unit} ${trouble}.`, STOP_ADVICE),
  "start-failed": ({ cause }, describe) => say(describe(cause).message, describe(cause).advice),
  "start-failed/unit": ({ unit, manager, trouble }) => ({
    ...say(`${unitWords(unit, manager)} ${trouble}.`, "Look at systemctl status and the journal"),
    details: { unit, manager },
  }),
  "cause/units-down"({ cause, id }, describe) {
    const words = describe(cause);
    if (words.other !== undefined) return { ...words, exit: EXIT.attention };
    return {
      ...words,
      message: `${words.message} The earlier version's files are back, but it is not in service.`,
      advice: "Mend that and run mothball recover. To do without that unit instead",
      command: ["restore", `uid:${id}`, "--partial"],
      exit: EXIT.attention,
    };
  },
  "job-repeated": ({ unit, job, countsFrom }) => ({
    message:
      countsFrom === "boot"
        ? `${unit} counts from the boot, so starting it again runs ${job} once more.`
        : `${job} has been run once, since ${unit} counts from its last run and would never have fired again.`,
    details: { unit },
  }),
  "still-needed/successor": ({ unit, successor }) => ({
    ...say(
      `The successor ${successor} wants ${unit}, which is stopped now but will start with it again.`,
      `Take ${unit} out of ${successor}, or mask it`,
    ),
    details: { unit },
  }),
  "cause/handed-back": ({ cause }, describe) => ({
    ...describe(cause),
    message: `${describe(cause).message} The old notifier comes back.`,
    advice: "Mend it, and reinstall or upgrade the package",
    command: undefined,
  }),
  "cause/no-way-back": ({ cause }, describe) => ({
    ...describe(cause),
    message: `${describe(cause).message} rpm erases the old package all the same, so the successor stays enabled.`,
    advice: "Mend it and start it, or install the old package again",
    command: undefined,
  }),
  "inside-unit": ({ unit }) =>
    say(
      `mothball is running inside ${unit}, so stopping that unit would end this very retirement.`,
      "Run it from outside that unit, for example under systemd-run",
    ),
  "no-user-manager": ({ unit, user }) =>
    sayOther(
      `${unit} would be a user unit of ${user}, and no systemd user manager is running for that account.`,
      "Log in as that account, or leave the units out. To have a manager always",
      () => ["loginctl", "enable-linger", user],
    ),
  "services-left-alone": ({ reason }) => `No service is stopped, started or reloaded: ${reason}.`,
  "stop-triggered": ({ unit, hook, started }) => ({
    message: `Stopping ${unit} set off its ${hook}= unit, ${started}.`,
    details: { unit },
  }),
  "still-running/unit": ({ unit, manager }) =>
    runningUnit(unit, manager, "", { advice: "To stop it", other: () => systemctl(manager, "stop", unit) }),
  "still-running/staying": ({ unit, manager, path }) =>
    path === ""
      ? runningUnit(unit, manager, "", { advice: "To stop it", other: () => systemctl(manager, "stop", unit) })
      : runningUnit(unit, manager, `, from ${path}, which stays`, {
          advice:
            manager === "system"
              ? `If another unit replaces it, add --successor ${unit}=NEW. To stop it for good, add --mask ${unit}`
              : "To retire a user's unit, name its file; ~/ stands for every home",
        }),
  "still-running/caller": ({ unit, manager }) =>
    runningUnit(unit, manager, ", because mothball runs inside it", {
      advice: "Stop or restart it when this command has ended",
    }),
  "still-running/manager": ({ manager, cause }, describe) => ({
    ...say(`${describe(cause).message} Its units may still be running.`, describe(cause).advice),
    details: { manager },
  }),
  "still-running/process": ({ pid, command, isCaller, path, certain }) => ({
    ...(certain
      ? runningProcess(pid, command, isCaller, `is still executing ${path}`)
      : runningProcess(
          pid,
          command,
          isCaller,
          `may be executing ${path}, but that is not certain`,
          "If it is, to end it",
        )),
    details: { pid, command },
  }),
  "still-running/step": ({ pids }) => ({
    ...say(
      `The command left ${pids.length === 1 ? "a process" : "processes"} that could not be ended (${pids.join(", ")}), and that could write over what is restored.`,
      "Once that is over",
      ["recover"],
    ),
    details: { pid: pids[0] },
  }),
  "still-running/replacement": ({ pid, command, isCaller, path }) => ({
    ...runningProcess(
      pid,
      command,
      isCaller,
      `was started from the replacement of ${path}, and is still running`,
      "Restart its service, if it has one. To end it",
    ),
    details: { pid, command },
  }),
  "still-running/previous": ({ pid, command, isCaller, path, certain }) => ({
    ...runningProcess(
      pid,
      command,
      isCaller,
      `${certain ? "is still" : "may still be"} executing the previous version of ${path}`,
      "Restart it, unless it is to finish. To end it",
    ),
    details: { pid, command },
  }),
  "still-running/job": ({ unit, manager, successor }) =>
    runningUnit(unit, manager, `, although the successor ${successor}, which starts it, is stopped`, {
      advice: "If it is part of the replacement",
      other: () => systemctl(manager, "stop", unit),
    }),
  "still-running/left": ({ pid, command, isCaller, unit }) => ({
    ...runningProcess(pid, command, isCaller, `is left over from ${unit}, which has stopped`),
    details: { pid, command, unit },
  }),
  "still-running/unsearched": ({ unsearched }) =>
    say(`The search for processes ran out of time, with ${unsearched} not looked at.`, "Look for the notifier with ps"),
  "cause/refused-running"({ cause }, describe) {
    const words = describe(cause);
    const mayEnd = "isCaller" in cause && !cause.isCaller;
    return { ...words, ...(mayEnd && { advice: "Use --if-running stop, or end it first" }), exit: EXIT.refused };
  },
  "cause/survived-stop": ({ cause }, describe) => ({ ...describe(cause), exit: EXIT.failed }),
  "process-ended": ({ pid, command, host }) => ({
    message: `Process ${pid} (${command}) has been ended. A restore ${host === null ? "cannot start it" : `starts ${host}`} again.`,
    details: { pid, command },
  }),
  "process-ended/previous": ({ pid, command }) => ({
    message: `Process ${pid} (${command}) ran the previous version beside the successor, and has been ended.`,
    details: { pid, command },
  }),
  "process-ended/preview": ({ pid, command, host }) => ({
    message: `Process ${pid} (${command}) would be ended. A restore ${host === null ? "could not start it" : `would start ${host}`} again.`,
    details: { pid, command },
  }),
  "not-restarted": ({ path }) =>
    say(`What was executing ${path} has ended, and a restore cannot start it again.`, "Start it by hand, or reboot"),
  "successor-failed": ({ unit, cause }, describe) =>
    successorFailed(unit, `The successor ${unit} cannot take over. ${describe(cause).message}`),
  "successor-failed/manager": ({ unit, manager }) =>
    sayOther(
      `The successor ${unit} cannot be started: user ${manager} has no manager running.`,
      "To give that account one from now on",
      () => ["loginctl", "enable-linger", String(manager)],
    ),
  "successor-failed/missing": ({ unit }) => successorFailed(unit, `The successor ${unit} is not installed.`),
  "successor-failed/unit": ({ unit, trouble }) => successorFailed(unit, `The successor ${unit} ${trouble}.`),
  "successor-failed/take-back": ({ unit, cause }, describe) =>
    say(`The successor ${unit} is not back as it was. ${describe(cause).message}`, "Mend that", ["recover"]),
  "successor-static": ({ unit, old, trigger }) => ({
    ...say(
      `The successor ${unit} has no [Install] section, so it is left alone. ${trigger} starts it.`,
      `Name what starts it as the successor of ${old}`,
    ),
    details: { unit },
  }),
  "successor-held": ({ unit, old }) => ({
    ...say(
      `${unit} is disabled and stopped, because ${old} stays and the two must not both run.`,
      `Carry your changes over, retire ${old}, and enable ${unit}`,
    ),
    details: { unit },
  }),
  "unit-takes-over": ({ path, unit, manager, fileState, running }) =>
    sayOther(
      `${path} now provides ${unit}. It is ${fileState || "not enabled"} and ${running ? "running" : "not running"}.`,
      "If it is the replacement",
      () => systemctl(manager, "enable", "--now", unit),
    ),
  "unit-takes-over/hiding": ({ path, unit, manager, paths, waiting }) => ({
    ...unhide(manager, paths, waiting),
    message: `${path} hides the old file of ${unitWords(unit, manager)}, so the old notifier is not back in service.${waiting.length > 0 ? ` Not started: ${waiting.join(", ")}.` : ""}`,
    details: { unit },
  }),
};
