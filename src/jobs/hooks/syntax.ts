/** From the text of a hook to its jobs, in each syntax that a place can have. */

import { isUnitName } from "../../base/names.js";
import { once } from "../../base/once.js";
import { type CronSyntax, cronJobs, isCrontab } from "../cron/crontab.js";
import { type Job, JobEnvironment, settingOf } from "../job.js";
import { logicalLines } from "../logical-lines.js";
import { commandOf, parseShell } from "../shell/guessed-commands.js";
import { aptJobs } from "./apt.js";
import { scriptJobs } from "./script.js";
import type { HookSource } from "./source.js";

/** A syntax in which one pattern finds the commands in a line. */
type LineSyntax = {
  /** Its last group is shell text. A group before that is the key. */
  readonly command: RegExp;
  /** Its group holds units that the line starts. */
  readonly units?: RegExp;
  /** A file is one `whole`, or has rules that each stand on a line of their `own`, or rules that are `linked`. */
  readonly lines: "whole" | "own" | "linked";
};

const lineSyntaxes = once(
  () =>
    ({
      acpi: { command: /^action\s*=(.*)/g, lines: "whole" },
      aliases: { command: /\|([^",]*)/g, lines: "linked" },
      desktop: { command: /^Exec\s*=(.*)/g, units: /^SystemdService\s*=(.*)/g, lines: "whole" },
      dnf: { command: /^[^:]*:[^:]*:(.*)/g, lines: "own" },
      dnf5: { command: /^(?:[^:]*:){4}(.*)/g, lines: "own" },
      dpkg: { command: /^(pre-invoke|post-invoke|status-logger)[\s=]+(.*)/g, lines: "own" },
      incron: { command: /^\S+\s+\S+\s+(.*)/g, lines: "own" },
      inetd: { command: /^(?:\S+\s+){5}(?:\S*\/tcpd\s+)?(.*)/g, lines: "own" },
      inittab: { command: /^(?:[^:]*:){3}\+?(.*)/g, lines: "own" },
      interfaces: { command: /^(?:pre-|post-)?(?:up|down)\s(.*)/g, lines: "own" },
      modprobe: { command: /^(?:install|remove)\s+\S+\s(.*)/g, lines: "own" },
      monitor: { command: /(?:^PROGRAM|-M exec)\s+(\S+)/g, lines: "linked" },
      pam: { command: /pam_exec\.so(?:\s+[^\s/]\S*){0,16}\s+(\/.*)/g, lines: "linked" },
      quadlet: { command: /^Exec(?:Condition|Reload|(?:Start|Stop)(?:Pre|Post))\s*=[\s@:+!-]*(.*)/g, lines: "linked" },
      rsyslog: { command: /(?:\s\^|\bbinary=")([^;"]*)/g, lines: "linked" },
      sshd: { command: /^(?:Force|Authorized(?:Keys|Principals))Command[\s=]+(.*)/gi, lines: "linked" },
      supervisor: { command: /^command\s*=(.*)/g, lines: "whole" },
      sysctl: { command: /^-?kernel[./]core_pattern\s*=\s*\|(.*)/g, lines: "linked" },
      udev: {
        command: /\b(?:RUN(?:\{program\})?|PROGRAM|IMPORT\{program\})\s*[+:=]?=\s*"([^"]*)"/g,
        units: /\bENV\{SYSTEMD_WANTS\}\s*[+:]?=\s*"([^"]*)"/g,
        lines: "linked",
      },
      xinetd: { command: /^server\s*=(.*)/g, lines: "whole" },
    }) as const satisfies Record<string, LineSyntax>,
);

type LineSyntaxName = keyof ReturnType<typeof lineSyntaxes>;

export type Syntax = CronSyntax | "program" | "script" | "apt" | "logrotate" | LineSyntaxName;

/** udev looks for a bare name in a directory of its own. */
const UDEV_VARIABLES = new Map([["PATH", "/usr/lib/udev:/lib/udev:/usr/sbin:/usr/bin"]]);

function* lineJobs(name: LineSyntaxName, { file, text: whole, user, budget }: HookSource): Generator<Job> {
  const syntax: LineSyntax = lineSyntaxes()[name];
  for (const { line, text, continued } of logicalLines(whole)) {
    if (!budget.admits(file, line, text)) continue;
    const matches = [...text.matchAll(syntax.command)];
    const wanted = syntax.units === undefined ? [] : [...text.matchAll(syntax.units)];
    const units = wanted.flatMap(([, names = ""]) => names.split(" ")).filter(isUnitName);
    const texts = matches.map((match) => (match.at(-1) ?? "").replace(/^"([^"]*)"$/, name === "dpkg" ? "$1" : "$&"));
    const commands = [...texts.flatMap(parseShell), ...units.map((unit) => commandOf(["systemctl", "start", unit]))];
    const key = matches[0]?.at(2) === undefined ? "" : (matches[0][1] ?? "");
    const where = { file, line, text, key, removable: syntax.lines === "own" && !continued };
    const environment = new JobEnvironment(user, user?.home, name === "udev" ? UDEV_VARIABLES : undefined);
    if (commands.length > 0 && where.removable) yield environment.shellJob(where, texts.join("\n"));
    else if (commands.length > 0) yield environment.job(where, commands);
    else if (syntax.lines !== "whole") yield settingOf(where);
  }
}

/** The lines between `postrotate`, or one of its kind, and `endscript` are shell. */
function* logrotateJobs({ file, text: whole, budget }: HookSource): Generator<Job> {
  let environment: JobEnvironment | null = null;
  for (const { line, text } of logicalLines(whole)) {
    if (!budget.admits(file, line, text)) continue;
    const where = { file, line, text, removable: false };
    if (text === "endscript") environment = null;
    else if (environment !== null) yield environment.job(where, parseShell(text));
    else if (/^(?:(?:pre|post)rotate|(?:first|last)action|preremove)$/.test(text))
      environment = new JobEnvironment(null);
    else yield settingOf(where, []);
  }
}

export function isScript(syntax: Syntax): syntax is "program" | "script" {
  return syntax === "program" || syntax === "script";
}

export function jobsIn(syntax: Syntax, source: HookSource): Iterable<Job> {
  if (isCrontab(syntax)) return cronJobs(syntax, source);
  if (!source.matters(source.text)) return [];
  if (isScript(syntax)) return scriptJobs(source, syntax === "program");
  if (syntax === "apt") return aptJobs(source);
  return syntax === "logrotate" ? logrotateJobs(source) : lineJobs(syntax, source);
}
