/** Crontabs as Debian's cron, cronie and anacron read them. */

import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { nameOf } from "../../base/path.js";
import type { HookSource } from "../hooks/source.js";
import { type Job, JobEnvironment } from "../job.js";
import { MAX_COMMAND_CHARACTERS, STEPS } from "../limits.js";
import { logicalLines, physicalLines } from "../logical-lines.js";
import { STANDARD_PATH } from "../shell/scope.js";

/** What comes before the command. For cronie a leading `-` means no log, `~` a random time, and `-n` no mail. */
const SCHEDULES = {
  crontab: /^(-?(?:@\w+|[\d*~]\S*(?:\s+\S+){4}))\s+(\S+)\s+(?:-[nq]\s+)?/,
  "user-crontab": /^(-?(?:@\w+|[\d*~]\S*(?:\s+\S+){4}))\s+(?:-[nq]\s+)?/,
  anacrontab: /^(@\w+|\d+)\s+\d+\s+\S+\s+/,
};
/** Every cron looks in these two first. Some look no further. */
const CRON_PATH = `/usr/bin:/bin:${STANDARD_PATH}`;
const VARIABLE = /^([A-Za-z_]\w*)\s*=\s*(.*)/s;

export type CronSyntax = keyof typeof SCHEDULES;

export function isCrontab(syntax: string): syntax is CronSyntax {
  return syntax in SCHEDULES;
}

export type CronLine =
  | { readonly name: string; readonly value: string }
  /** Only the system's crontabs name a user. */
  | { readonly when: string; readonly user: string | undefined; readonly command: string };

/** `text` is trimmed. Null for a comment, and for what cron would not understand. */
export function cronLineOf(syntax: CronSyntax, text: string): CronLine | null {
  const schedule = SCHEDULES[syntax].exec(text);
  if (schedule === null) {
    const [, name, value = ""] = VARIABLE.exec(text) ?? [];
    return name === undefined ? null : { name, value: value.replace(/^(["'])(.*)\1$/, "$2") };
  }
  const rest = text.slice(schedule[0].length);
  // cron feeds what follows a bare % to the command as its input.
  return {
    when: schedule[1] ?? "",
    user: schedule[2],
    command: syntax === "anacrontab" ? rest : (rest.split(/(?<!\\)%/, 1)[0] ?? ""),
  };
}

export function* cronJobs(syntax: CronSyntax, source: HookSource): Generator<Job> {
  const { file, text: whole, userNamed, matters, budget } = source;
  const variables = new Map([["PATH", CRON_PATH]]);
  const isLarge = whole.length > MAX_CONFIG_BYTES;
  for (const { line, text, continued } of syntax === "anacrontab" ? logicalLines(whole) : physicalLines(whole)) {
    if (!budget.affords(STEPS.line)) return;
    const read = cronLineOf(syntax, text);
    if (read === null) continue;
    const isPassedOver =
      isLarge && "command" in read && text.length <= MAX_COMMAND_CHARACTERS && !text.includes("$") && !matters(text);
    if (isPassedOver || !budget.admits(file, line, text)) continue;
    if ("name" in read) variables.set(read.name, read.value);
    else {
      const user = userNamed(syntax === "user-crontab" ? nameOf(file) : (read.user ?? "root"));
      const environment = new JobEnvironment(user, variables.get("HOME") ?? user?.home, variables);
      yield environment.shellJob({ file, line, text, removable: !continued }, read.command);
    }
  }
}

/** Ansible's labels, by the number of the line below each. Left without its job, a label would claim the next one. */
export function ansibleLabels(text: string): Map<number, string> {
  const labels = new Map<number, string>();
  if (!text.includes("#Ansible:")) return labels;
  for (const one of physicalLines(text)) if (one.text.startsWith("#Ansible:")) labels.set(one.line + 1, one.text);
  return labels;
}
