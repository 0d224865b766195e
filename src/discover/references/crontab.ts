/** Crontabs as Debian's cron, cronie and anacron read them. */

import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { nameOf } from "../../base/path.js";
import { Environment, type Job, STANDARD_PATH } from "./job.js";
import { logicalLines, physicalLines } from "./lines-of.js";
import { parseShell } from "./shell.js";
import type { Source } from "./syntax.js";

/** What comes before the command. For cronie a leading `-` means no log, `~` a random time, and `-n` no mail. */
const SCHEDULES = {
  crontab: /^-?(?:@\w+|[\d*~]\S*(?:\s+\S+){4})\s+(\S+)\s+(?:-[nq]\s+)?/,
  "user-crontab": /^-?(?:@\w+|[\d*~]\S*(?:\s+\S+){4})\s+(?:-[nq]\s+)?/,
  anacrontab: /^(?:@\w+|\d+)\s+\d+\s+\S+\s+/,
};
/** Every cron looks in these two first. Some look no further. */
const CRON_PATH = `/usr/bin:/bin:${STANDARD_PATH}`;
const VARIABLE = /^([A-Za-z_]\w*)\s*=\s*(.*)/s;

export type CronSyntax = keyof typeof SCHEDULES;

export function isCrontab(syntax: string): syntax is CronSyntax {
  return syntax in SCHEDULES;
}

export function* cronJobs(syntax: CronSyntax, { file, text: whole, userNamed, matters }: Source): Generator<Job> {
  const variables = new Map([["PATH", CRON_PATH]]);
  const isLarge = whole.length > MAX_CONFIG_BYTES;
  for (const { line, text, continued } of syntax === "anacrontab" ? logicalLines(whole) : physicalLines(whole)) {
    const schedule = SCHEDULES[syntax].exec(text);
    if (schedule === null) {
      const [, name, value = ""] = VARIABLE.exec(text) ?? [];
      if (name !== undefined) variables.set(name, value.replace(/^(["'])(.*)\1$/, "$2"));
      continue;
    }
    if (isLarge && !text.includes("$") && !matters(text)) continue;
    const rest = text.slice(schedule[0].length);
    // cron feeds what follows a bare % to the command as its input.
    const command = syntax === "anacrontab" ? rest : (rest.split(/(?<!\\)%/, 1)[0] ?? "");
    const user = userNamed(syntax === "user-crontab" ? nameOf(file) : (schedule[1] ?? "root"));
    const environment = new Environment(user, variables.get("HOME") ?? user?.home, variables);
    yield environment.job({ file, line, text, removable: !continued }, parseShell(command));
  }
}

/** Ansible's labels, by the number of the line below each. Left without its job, a label would claim the next one. */
export function ansibleLabels(text: string): Map<number, string> {
  const labels = new Map<number, string>();
  if (!text.includes("#Ansible:")) return labels;
  for (const one of physicalLines(text)) if (one.text.startsWith("#Ansible:")) labels.set(one.line + 1, one.text);
  return labels;
}
