/** Enough of the shell's syntax to tell which programs a line runs. Nothing is ever executed. */
import { lastPart } from "../../base/path.js";

const TOKEN =
  /[ \t]+|\\\n|#[^\n]*|\d*[<>]+&?|\$\(|[;&|()`\n]|(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|\\.|\$(?!\()|[^\s;&|()`<>"'\\$])+|./gsy;
const KEYWORDS = new Set("if then elif else fi while until do done { } ! exec time command builtin".split(" "));
const ASSIGNMENT = /^[A-Za-z_]\w*\+?=/;

function unquote(word: string): string {
  return word.replace(
    /"((?:[^"\\]|\\.)*)"?|'([^']*)'?|\\(.)/gs,
    (_, double?: string, single?: string, escaped?: string) => {
      return double?.replace(/\\(["\\$`])/g, "$1") ?? single ?? escaped ?? "";
    },
  );
}

/** The simple commands in shell text, as words, without keywords, assignments and redirections. */
export function commandsIn(text: string): string[][] {
  const commands: string[][] = [[]];
  let redirected = false;
  for (const [token] of text.matchAll(TOKEN)) {
    const words = commands.at(-1) ?? [];
    if (/^(?:[ \t\r#]|\\\n)/.test(token)) continue;
    if (/^(?:\$\(|[;&|()`\n])$/.test(token)) commands.push([]);
    else if (
      !redirected &&
      !/^\d*[<>]/.test(token) &&
      (words.length > 0 || !(KEYWORDS.has(token) || ASSIGNMENT.test(token)))
    )
      words.push(unquote(token));
    redirected = /^\d*[<>]/.test(token);
  }
  return commands.filter((words) => words.length > 0);
}

const SHELL = /^(?:(?:ba|da|a|k|mk|z|fi|t?c)?sh)$/;
const INTERPRETER = /^(?:python|pypy|perl|ruby|node|nodejs|deno|bun|php|lua|tclsh|expect|java|pwsh|[gm]?awk)[\d.]*$/;
/** Programs that run the rest of their arguments, and how many operands of their own come first. */
const WRAPPERS = new Map<string, number>([
  ..."env nice ionice nohup setsid sudo doas su runuser chronic cronic run-one stdbuf busybox setpriv systemd-cat systemd-inhibit systemd-run on_ac_power"
    .split(" ")
    .map((name) => [name, 0] as const),
  ...["flock", "timeout", "chrt", "taskset"].map((name) => [name, 1] as const),
]);
/** Their options that take a separate value. */
const TAKES_VALUE =
  /^(?:-[uCngwEktpso]|--(?:unset|chdir|user|group|timeout|wait|signal|identifier|priority|what|who|why|mode))$/;
const MAX_UNWRAPPING = 16;

export function isLauncher(program: string): boolean {
  const name = lastPart(program);
  return SHELL.test(name) || INTERPRETER.test(name) || WRAPPERS.has(name);
}

function afterWrapper(name: string, args: readonly string[]): string[][] {
  let operands = name === "su" ? 1 : (WRAPPERS.get(name) ?? 0);
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? "";
    const isText = name === "env" ? word === "-S" : word === "-c" && name !== "ionice";
    if (isText) return commandsIn([args[at + 1], ...args.slice(at + 2)].join(" "));
    if (word === "-c" || (TAKES_VALUE.test(word) && !(name === "flock" && /^-[nsuo]$/.test(word)))) at++;
    else if (!word.startsWith("-") && !ASSIGNMENT.test(word) && operands-- <= 0) return [args.slice(at)];
  }
  return [];
}

/** What a launcher goes on to run: commands, or one script. */
function launched(
  name: string,
  args: readonly string[],
): { readonly commands: string[][] } | { readonly script: string } {
  if (WRAPPERS.has(name)) return { commands: afterWrapper(name, args) };
  const isShell = SHELL.test(name);
  const at = args.findIndex(
    (word, index) => !/^[-+]/.test(word) && !(isShell ? /^[-+]\w*[oO]$/ : /^-[WXI]$/).test(args[index - 1] ?? ""),
  );
  const operand = args[at];
  if (operand === undefined) return { commands: [] };
  const inline = args.slice(0, at).some((option) => (isShell ? /^-\w*c\w*$/ : /^-[a-zA-Z]*[cmeE]$/).test(option));
  return inline ? { commands: isShell ? commandsIn(operand) : [] } : { script: operand };
}

/** Every program that a command runs, launchers included. A script given by relative path starts with `./`. */
export function programsOf([program, ...args]: readonly string[], depth = 0): string[] {
  if (program === undefined) return [];
  if (!isLauncher(program) || depth > MAX_UNWRAPPING) return [program];
  const next = launched(lastPart(program), args);
  if ("script" in next) return [program, next.script.includes("/") ? next.script : `./${next.script}`];
  return [program, ...next.commands.flatMap((words) => programsOf(words, depth + 1))];
}

/** Everything in the text that looks like an absolute path, whatever its part in the command. */
export function pathsIn(text: string): string[] {
  return text.match(/(?<![\w.$/}~)])\/[^\s"'`;|&<>(){}=:,\\]+/g) ?? [];
}
