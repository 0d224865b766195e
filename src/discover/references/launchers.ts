/** Programs whose work is to run another one: shells, interpreters, and wrappers such as `flock`. */
import { lastPart } from "../../base/path.js";
import { ASSIGNMENT, type Command, parseShell } from "./shell.js";

const SHELL = /^(?:ba|da|a|k|mk|z|fi|t?c)?sh$/;
const INTERPRETER = /^(?:python|pypy|perl|ruby|node|nodejs|deno|bun|php|lua|tclsh|expect|java|pwsh|[gm]?awk)[\d.]*$/;

/** For each wrapper, the letters of its options that take a value, and how many operands of its own come first. */
const WRAPPERS = new Map<string, readonly [valued: string, operands: number]>(
  Object.entries({
    busybox: ["", 0],
    chronic: ["", 0],
    chrt: ["TPD", 1],
    command: ["", 0],
    cronic: ["", 0],
    daemonize: ["ceEopul", 0],
    "dbus-launch": ["", 0],
    "dbus-run-session": ["", 0],
    doas: ["uC", 0],
    eatmydata: ["", 0],
    env: ["uC", 0],
    flock: ["wE", 1],
    ionice: ["cn", 0],
    nice: ["n", 0],
    nocache: ["n", 0],
    nohup: ["", 0],
    "run-one": ["", 0],
    runuser: ["ugGsw", 1],
    screen: ["SThp", 0],
    setpriv: ["", 0],
    setsid: ["", 0],
    stdbuf: ["ioe", 0],
    su: ["gGsw", 1],
    sudo: ["ugCDpRTU", 0],
    "systemd-cat": ["tp", 0],
    "systemd-inhibit": ["", 0],
    "systemd-run": ["upEM", 0],
    taskset: ["", 1],
    timeout: ["ks", 1],
  }),
);
const VALUED_LONG_OPTION =
  /^--(?:unset|chdir|user|group|shell|timeout|wait|signal|kill-after|adjustment|class|identifier|priority|unit|property|re[ug]id|what|who|why|mode)$/;

export function isLauncher(program: string): boolean {
  const name = lastPart(program);
  return SHELL.test(name) || INTERPRETER.test(name) || WRAPPERS.has(name);
}

/** What a launcher goes on to run: commands, or one script. */
export type Launched = { readonly commands: readonly Command[] } | { readonly script: string };

function takesValue(name: string, option: string, valued: string): boolean {
  if (option.startsWith("--")) return VALUED_LONG_OPTION.test(option) && name !== "systemd-run";
  // In a cluster such as `-dmS`, a letter that takes a value takes the next word only if it comes last.
  return [...option.slice(1)].findIndex((letter) => valued.includes(letter)) === option.length - 2 && option !== "-";
}

function afterWrapper(name: string, [valued, own]: readonly [string, number], command: Command): Launched | null {
  const { words } = command;
  const assignments: string[] = [];
  let operands = own;
  for (let at = 1; at < words.length; at++) {
    const word = words[at] ?? "";
    if (name === "command" && /^-[vV]$/.test(word)) return null;
    if (name === "env" && word === "-S") return { commands: parseShell(words.slice(at + 1).join(" ")) };
    if (/^(?:su|runuser|flock)$/.test(name) && /^(?:-l?c|--command)$/.test(word))
      return { commands: parseShell(words[at + 1] ?? "") };
    if (name === "runuser" && word === "-u") operands = 0;
    if (word.startsWith("-")) at += Number(takesValue(name, word, valued));
    else if (ASSIGNMENT.test(word)) assignments.push(word);
    else if (operands-- <= 0) return { commands: [{ ...command, assignments, words: words.slice(at) }] };
  }
  return null;
}

function afterInterpreter(isShell: boolean, args: readonly string[]): Launched | null {
  const valued = isShell ? /^[-+][a-zA-Z]*[oO]$/ : /^-[WXI]$/;
  const at = args.findIndex((word, index) => !/^[-+]/.test(word) && !valued.test(args[index - 1] ?? ""));
  const operand = args[at];
  const onlyChecks = isShell && args.slice(0, at).includes("-n");
  if (operand === undefined || onlyChecks) return null;
  const isInline = (option: string): boolean =>
    /^-[a-zA-Z]+$/.test(option) && (isShell ? option.includes("c") : /[cmeE]$/.test(option));
  if (!args.slice(0, at).some(isInline)) return { script: operand };
  return isShell ? { commands: parseShell(operand) } : null;
}

/** Null if the command's program is no launcher, or does the work itself, as `python3 -m` does. */
export function launchedBy(command: Command): Launched | null {
  const name = lastPart(command.words[0] ?? "");
  const wrapper = WRAPPERS.get(name);
  if (wrapper !== undefined) return afterWrapper(name, wrapper, command);
  if (name === "start-stop-daemon") {
    if (command.words.some((word) => /^(?:-[KT]|--stop|--status)$/.test(word))) return null;
    const at = command.words.findLastIndex((word) => /^(?:-[xa]|--exec|--startas)$/.test(word));
    const script = at < 0 ? undefined : command.words[at + 1];
    return script === undefined ? null : { script };
  }
  const isShell = SHELL.test(name);
  return isShell || INTERPRETER.test(name) ? afterInterpreter(isShell, command.words.slice(1)) : null;
}
