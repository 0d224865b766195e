import type { HostProblems } from "../../base/problems/host.js";
import { say, type Wording } from "./wording.js";

const STOP_ADVICE = "Find out why with systemctl status, or stop it by hand, and try again";

export const HOST_WORDS: Wording<HostProblems> = {
  "systemd-failed": ({ manager, request, how }) =>
    say(
      `Asking ${manager === "system" ? "systemd" : `the systemd of user ${manager}`} to ${request.join(" ")} ${how}.`,
      "Look at systemctl status and the journal",
    ),
  "stop-failed": ({ cause }, describe) => say(describe(cause).message, STOP_ADVICE),
  "stop-failed/unit": ({ unit, trouble }) => say(`${unit} ${trouble}.`, STOP_ADVICE),
  "start-failed": ({ cause }, describe) => say(describe(cause).message, describe(cause).advice),
  "inside-unit": ({ unit }) =>
    say(
      `mothball is running inside ${unit}, so stopping that unit would end this very retirement.`,
      "Run it from outside that unit, for example under systemd-run",
    ),
  "services-left-alone": ({ reason }) => `No service is stopped, started or reloaded: ${reason}.`,
  "unit-takes-over": ({ path, unit, fileState, running }) =>
    say(
      `${path} now provides ${unit}. It is ${fileState || "not enabled"} and ${running ? "running" : "not running"}.`,
      `If it is the replacement, systemctl enable --now ${unit}`,
    ),
};
