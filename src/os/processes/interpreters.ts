/** Which argument of a command line is the script that it runs. Whatever is not understood names no script. */
import { once } from "../../base/once.js";
import { lastPart } from "../../base/path.js";

type Interpreter = {
  readonly program: RegExp;
  /** Options after which a script is still run. So not `-c`, `-m`, `-e` or a syntax check. */
  readonly flag: RegExp;
  /** The same, for those that take the next argument. */
  readonly valued?: RegExp;
  /** The option that names the script, where the first operand does not. */
  readonly naming?: string;
};

const interpreters = once((): readonly Interpreter[] => [
  {
    program: /^(?:a|ba|da|k|mk|z)?sh(?:93|-static)?$/,
    flag: /^(?:[-+][abefhlmpuvxBCEHPT]+|--(?:login|noprofile|norc|posix|verbose))$/,
    valued: /^[-+][aefuvxE]*[oO]$/,
  },
  { program: /^(?:python|pypy)[\d.]*$/, flag: /^-(?:[bBdEiIOPqsSuv]+|[WX].+)$/, valued: /^-[WX]$/ },
  { program: /^perl[\d.]*$/, flag: /^-(?:[tTUwWX]+|I.+)$/, valued: /^-I$/ },
  { program: /^ruby[\d.]*$/, flag: /^-(?:w|W\d?|[Ir].+)$/, valued: /^-[Ir]$/ },
  { program: /^node(?:js)?$/, flag: /^--(?:no-warnings|enable-source-maps|max[-_]old[-_]space[-_]size=\d+)$/ },
  { program: /^php[\d.]*$/, flag: /^-[fnq]$/, valued: /^-[cd]$/ },
  { program: /^(?:lua|luajit|tclsh|wish|expect|fish)[\d.]*$/, flag: /^--$/ },
  { program: /^[gm]?awk$/, flag: /^-[Fv].+$/, valued: /^-[Fv]$/, naming: "-f" },
  { program: /^java$/, flag: /^-(?:[DX].+|server)$/, naming: "-jar" },
]);

/** The kernel cuts a process's name to this length. */
const NAME_BYTES = 15;

function scriptOfInterpreter({ flag, valued, naming }: Interpreter, argv: readonly string[]): string | undefined {
  for (let at = 1; at < argv.length; at++) {
    const argument = argv[at] ?? "";
    if (argument === (naming ?? "--")) return argv[at + 1];
    if (valued?.test(argument)) at++;
    else if (!flag.test(argument)) return naming === undefined && !/^[-+]/.test(argument) ? argument : undefined;
  }
  return undefined;
}

/** For a `#!` line the kernel passes at most one option and then the script, and names the process after the script. */
function scriptOfKernel(executable: string, name: string, argv: readonly string[]): string | undefined {
  const hasSameName = (path: string): boolean => lastPart(path).slice(0, NAME_BYTES) === name;
  if (hasSameName(executable) || hasSameName(argv[0] ?? "")) return undefined;
  return argv.slice(1, 3).find(hasSameName);
}

/** `name` is the process's name in the kernel. */
export function scriptOf(executable: string, name: string, argv: readonly string[]): string | undefined {
  const isMultiCall = lastPart(executable) === "busybox";
  const line = isMultiCall && lastPart(argv[0] ?? "") === "busybox" ? argv.slice(1) : argv;
  const program = lastPart(isMultiCall ? (line[0] ?? "") : executable);
  const interpreter = interpreters().find((known) => known.program.test(program));
  return scriptOfKernel(executable, name, argv) ?? (interpreter && scriptOfInterpreter(interpreter, line));
}

/** Whether an interpreter has written over its arguments, as Perl does when a script sets `$0`. */
export function hasOwnTitle(executable: string, argv: readonly string[]): boolean {
  const interpreter = interpreters().find((known) => known.program.test(lastPart(executable)));
  // A login shell's name begins with a dash.
  return interpreter !== undefined && !interpreter.program.test(lastPart(argv[0] ?? "").replace(/^-/, ""));
}

/** Whether these are the words that a `#!/usr/bin/env` line puts before its script. */
export function isStartedBy(firstLine: string, words: readonly string[]): boolean {
  const [, split = ""] = /^#! *\S*\/env +(?:-\w*S|--split-string=)(.*)/.exec(firstLine) ?? [];
  const given = [...split.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(
    ([whole, double, single]) => double ?? single ?? whole,
  );
  // env's own options and assignments come first.
  const [own, command] = [given.slice(0, -words.length), given.slice(-words.length)];
  const isEnvs = (word: string, at: number): boolean => /^-|=/.test(word) || /^-[uC]$/.test(own[at - 1] ?? "");
  return own.every(isEnvs) && command.length === words.length && command.every((word, at) => word === words[at]);
}

export function isInterpreter(executable: string): boolean {
  return scriptOf(executable, "", [executable, "script"]) !== undefined;
}
