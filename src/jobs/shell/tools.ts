/** The common tools that may stand around a call, each in the few forms in which it does nothing of its own. */

import { lastPart } from "../../base/path.js";
import { splitOptions } from "./options.js";

export type ToolRole =
  /** It only answers yes or no. */
  | "test"
  | "delay"
  /** It changes the shell that runs it. */
  | "setting"
  /** It only has a status, or ends the shell with one. */
  | "status"
  /** It prints text, and changes nothing. */
  | "say"
  /** It prints some of what is piped into it. */
  | "filter"
  /** It hands what is piped into it to mail or a log. */
  | "deliver";

type ArgumentTest = (args: readonly string[]) => boolean;

const any: ArgumentTest = () => true;

/** Only these options, and operands that pass `test`, or that many at most. */
function taking(listed: string, test: number | ((operands: readonly string[]) => boolean)): ArgumentTest {
  return (args) => {
    const { known, operands } = splitOptions(listed, args);
    return known && (typeof test === "number" ? operands.length <= test : test(operands));
  };
}

const DIGITS = "0123456789";
const MANY = Number.POSITIVE_INFINITY;
const MAIL = taking("Ees:r:c:b:a:S:", (recipients) => recipients.length > 0);
/** One substitution or deletion, with none of the flags that write or execute. */
const SED_SCRIPT = /^(?:s([/|,#@])(?:(?!\1)[^\\\n]|\\.)*\1(?:(?!\1)[^\\\n]|\\.)*\1[gIip]*|\/[^/\n]*\/!?[dp])$/;
const sleeps =
  (option: string, script: RegExp): ArgumentTest =>
  (args) =>
    args.length === 2 && args[0] === option && script.test(args[1] ?? "");
const ASKS = /^(?:is-[a-z-]+|status)$/;

// biome-ignore format: a table reads best with a row on each line
const FORMS: readonly (readonly [names: string, role: ToolRole, form: ArgumentTest])[] = [
  ["[ [[ (( test grep egrep fgrep mountpoint on_ac_power pgrep pidof ps systemd-detect-virt tty type which", "test", any],
  ["command", "test", ([option]) => option === "-v" || option === "-V"],
  ["systemctl", "test", taking("q --quiet --user --system", ([verb = ""]) => ASKS.test(verb))],
  ["service invoke-rc.d rc-service", "test", (args) => args.length === 2 && args[1] === "status"],
  ["sleep", "delay", any],
  ["perl", "delay", sleeps("-e", /^sleep(?:int|rand|[\d ()*+])+;?$/)],
  ["python python2 python3", "delay", sleeps("-c", /^(?:import [a-z, ]+; *)+time\.sleep\((?:random\.\w+|[\d ,.()*+])+$/)],
  ["cd export set ulimit umask unset", "setting", any],
  [": true false exit", "status", any],
  ["echo basename cat dirname expr head id od tail uname whoami yes", "say", any],
  ["printf", "say", ([first = ""]) => !first.startsWith("-v")],
  ["date", "say", taking("uRId:r: --utc --date: --iso-8601 --rfc-3339: --rfc-email", (all) => all.every((one) => one.startsWith("+")))],
  ["hostname", "say", taking("fsiId --fqdn --short", 0)],
  ["shuf", "say", taking("i:n:", 0)],
  ["grep egrep fgrep", "filter", taking(`aEFinoqsvwx${DIGITS}A:B:C:m: --line-buffered`, 1)],
  ["head tail", "filter", taking(`${DIGITS}n:c:`, 0)],
  ["cat sort uniq wc", "filter", taking("clnruvw", 0)],
  ["cut", "filter", taking("sb:c:d:f:", 0)],
  ["tr ts", "filter", any],
  ["sed", "filter", taking("Eenru", ([script = "", ...files]) => files.length === 0 && SED_SCRIPT.test(script))],
  ["logger", "deliver", taking("eist:p: --stderr --tag: --priority: --id --skip-empty", MANY)],
  ["systemd-cat", "deliver", taking("t:p: --identifier: --priority:", 0)],
  ["mail mailx", "deliver", MAIL],
  ["sendmail", "deliver", taking("itf:F:o:", MANY)],
  ["tee", "deliver", taking("ai --append", MANY)],
  ["wall", "deliver", taking("n", MANY)],
];

const TOOLS = new Map<string, (readonly [ToolRole, ArgumentTest])[]>();
for (const [names, role, form] of FORMS)
  for (const name of names.split(" ")) TOOLS.set(name, [...(TOOLS.get(name) ?? []), [role, form]]);

export const SYSTEM_PROGRAMS = /^(?:\/usr)?\/(?:s?bin|lib\w*)\//;

/** The name of a bare program or of one of the system's. Elsewhere a name says nothing about a program. */
export function systemName(program: string): string {
  return !program.includes("/") || SYSTEM_PROGRAMS.test(program) ? lastPart(program) : "";
}

/** None for any other program, and for a tool in a form that is not known. */
export function rolesOf([program = "", ...args]: readonly string[]): ToolRole[] {
  return TOOLS.get(systemName(program))?.flatMap(([role, form]) => (form(args) ? role : [])) ?? [];
}

const PROFILE =
  /(?:^|\/)(?:\.?(?:bash_|z)?profile|\.?(?:bash\.)?(?:ba|z|k)shrc|environment|(?:[\w-]*\.)?env|bin\/activate)$|^\/etc\/(?:default|sysconfig|profile\.d)\//;

/** Whether a file that is sourced is there only to set variables. */
export function isProfile(path: string): boolean {
  return PROFILE.test(path);
}
