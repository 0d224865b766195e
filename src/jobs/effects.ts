/** What one command may be for, once its launchers are out of the way. It is a guess, for warnings: no line is taken on it. */
import { isUnitName, type UnitName } from "../base/names.js";
import { STARTING } from "./shell/form.js";
import type { GuessedCommand } from "./shell/guessed-commands.js";
import { isProfile, systemName } from "./shell/tools.js";

export type UnitAct = {
  /** To control a unit is to stop, reload or enable it. */
  readonly is: "starts" | "controls";
  readonly unit: UnitName;
  readonly ofUser: boolean;
};

export type Effect =
  | UnitAct
  | {
      readonly is: "runs" | "sources";
      /** An absolute path or a bare name. */
      readonly program: string;
      /** It only serves the job's other commands: a test, a delay, or the mailing of their output. */
      readonly serves: boolean;
      /** It is handed to an interpreter, and so need not be executable. */
      readonly isScript?: true;
    }
  | { readonly is: "unknown" };

const wordsOf = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

/** They test, wait or prepare, and leave nothing behind. */
const PREPARING = wordsOf(`[ [[ : cd command exit export false hash mountpoint on_ac_power pgrep pidof ps return set
  sleep systemd-detect-virt test true type ulimit umask unset which`);
/** These make, filter and deliver text. That is work of its own, unless it is done for another command. */
const SAYING = wordsOf("date echo hostname id printf uname whoami");
const FILTERING = wordsOf("awk cat cut expr grep head od sed shuf sort tail tr ts wc");
const DELIVERING = wordsOf("logger mail mailx sendmail systemd-cat tee wall");
const OTHER_TOOLS = wordsOf(`. apt apt-get chmod chown cp curl dnf docker dpkg find gzip install invoke-rc.d kill ln ls
  mkdir mv notify-send pacman pkill rm rmdir rpm rsync run-parts service source start-stop-daemon systemctl
  systemd-notify tar touch wget xargs yum`);

/** Known without a package database, and whatever it is written in. */
export function isCommonTool(program: string): boolean {
  const name = systemName(program);
  return [PREPARING, SAYING, FILTERING, DELIVERING, OTHER_TOOLS].some((tools) => tools.has(name));
}

const ASKING = /^(?:is-\w+(?:-\w+)?|status|show)$/;
const VALUED_OPTION = /^(?:-[tpsnoHM]|--(?:type|property|signal|job-mode|kill-whom|host|machine))$/;

/** Null if it names no unit of this machine's. */
function unitEffects(tool: string, args: readonly string[]): Effect[] | null {
  const operands = args.filter((word, at) => !word.startsWith("-") && !VALUED_OPTION.test(args[at - 1] ?? ""));
  const [verb = "", ...names] = tool === "systemctl" ? operands : operands.slice(0, 2).reverse();
  if (ASKING.test(verb)) return [];
  if (names.length === 0 || args.some((word) => /^(?:-[HM]|--host|--machine|--root)/.test(word))) return null;
  return names.map((name): Effect => {
    const unit = isUnitName(name) ? name : `${name}.service`;
    const is = STARTING.test(verb) ? "starts" : "controls";
    return isUnitName(unit) ? { is, unit, ofUser: args.includes("--user") } : { is: "unknown" };
  });
}

/** Whether a pipeline carries the output of a program, or the news that one has failed. */
function carriesReport(head: GuessedCommand | null): boolean {
  const name = systemName(head?.words[0] ?? "");
  return head?.joint === "||" || ![PREPARING, SAYING, FILTERING].some((tools) => tools.has(name));
}

function serves(name: string, { words, joint, head, output }: GuessedCommand): boolean {
  if (PREPARING.has(name)) return output !== "file";
  // The usual way to wait a random while.
  if (/^(?:perl|python[\d.]*)$/.test(name)) return /^(?:import [\w, ]+; *time\.)?sleep\b[^;]*;?$/.test(words[2] ?? "");
  if (![SAYING, FILTERING, DELIVERING].some((tools) => tools.has(name))) return false;
  if (name === "sed" && words.some((word) => /^(?:-[a-zA-Z]*i|--in-place)/.test(word))) return false;
  const delivers = DELIVERING.has(name) || output === "file";
  if (joint === "|") return !delivers || carriesReport(head);
  if (joint === "||") return !FILTERING.has(name);
  return joint === "$(" ? !delivers : SAYING.has(name) && output === "pipe";
}

/** `locate` makes a relative path absolute. */
export function effectsOf(command: GuessedCommand, locate: (path: string) => string): Effect[] {
  const [program, ...args] = command.words;
  if (program === undefined) return command.output === "file" ? [{ is: "unknown" }] : [];
  const name = systemName(program);
  const [operand] = args.filter((word) => !word.startsWith("-"));
  if ((name === "." || name === "source") && operand !== undefined)
    return [{ is: "sources", program: locate(operand), serves: isProfile(operand) }];
  if (name === "run-parts" && operand !== undefined) return [{ is: "runs", program: locate(operand), serves: false }];
  const controlsUnits = /^(?:systemctl|service|invoke-rc\.d|rc-service)$/.test(name);
  const located = program.includes("/") ? locate(program) : program;
  return (
    (controlsUnits ? unitEffects(name, args) : null) ?? [
      { is: "runs", program: located, serves: serves(name, command) },
    ]
  );
}

export function onlyServes(effect: Effect): boolean {
  return "serves" in effect && effect.serves;
}
