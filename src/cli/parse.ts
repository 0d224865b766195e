/** From words to a command, its flags and its operands. What they mean is decided in request.ts. */

import { parseArgs } from "node:util";
import { fail, OK, type Outcome, type Problem } from "../base/result.js";
import { suggestion } from "../base/suggest.js";
import { COMMANDS, type CommandName, FLAGS, type Flag, type FlagName, flagOf, GLOBAL_FLAGS } from "./table.js";

export type Invocation = {
  readonly command: CommandName | null;
  /** A flag without a value has the empty string. */
  readonly flags: ReadonlyMap<FlagName, string>;
  /** Every value of each flag that may be repeated. */
  readonly repeated: ReadonlyMap<FlagName, readonly string[]>;
  readonly operands: readonly string[];
  /** For maintscript and run: what follows `--`. Null if there is no `--`. */
  readonly passed: readonly string[] | null;
  /** The first thing wrong. The rest is read anyway, so that `--json` is honoured wherever it stands. */
  readonly mistake: Problem | null;
};

const OPTIONS = Object.fromEntries(
  Object.entries<Flag>(FLAGS).map(([name, { value, short }]) => [
    name,
    { type: value === undefined ? "boolean" : "string", ...(short && { short }) } as const,
  ]),
);

const isCommand = (word: string): word is CommandName => Object.hasOwn(COMMANDS, word);
const isFlag = (word: string): word is FlagName => Object.hasOwn(FLAGS, word);

export function usage(command: CommandName | null, message: string): Outcome<never> {
  return fail({ is: "usage", command, message });
}

function checkFlag(
  command: CommandName | null,
  typed: string,
  value: string | undefined,
  repeated: boolean,
): Outcome<void> {
  const allowed: readonly FlagName[] = [...(command === null ? [] : COMMANDS[command].flags), ...GLOBAL_FLAGS];
  const name = allowed.find((flag) => `--${flag}` === typed);
  if (name === undefined) {
    const known = allowed.map((flag) => `--${flag}`);
    return usage(command, `${command ?? "mothball"} has no option ${typed}.${suggestion(typed, known)}`);
  }
  const { value: placeholder, choices, repeats } = flagOf(name);
  if (placeholder === undefined) return value === undefined ? OK : usage(command, `${typed} takes no value.`);
  if (repeated && !repeats) return usage(command, `${typed} is given twice.`);
  // An unset variable in `--root "$DIR"` must not mean the running system.
  if (!value) return usage(command, `${typed} needs a value: ${placeholder}.`);
  if (choices === undefined || choices.includes(value)) return OK;
  return usage(command, `${typed} is one of ${choices.join(", ")}, not "${value}".${suggestion(value, choices)}`);
}

export function parseArguments(words: readonly string[]): Invocation {
  const end = words.indexOf("--");
  const [args, passed] = end < 0 ? [[...words], null] : [words.slice(0, end), words.slice(end + 1)];
  const { tokens, positionals: positional } = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  const given = tokens.flatMap((token): [typed: string, value?: string | undefined][] => {
    if (token.kind !== "option") return [];
    const typed = isFlag(token.name) ? `--${token.name}` : (args[token.index]?.split("=")[0] ?? "");
    // An option is never taken for the value that the one before it lacks.
    return !token.inlineValue && token.value?.startsWith("--") ? [[typed], [token.value]] : [[typed, token.value]];
  });
  if (positional[0] === "help") given.push([`--${positional.shift()}`]);
  const [first, ...operands] = positional;
  const command = first !== undefined && isCommand(first) ? first : null;
  let checked: Outcome<void> = OK;
  if (first !== undefined && command === null)
    checked = usage(null, `There is no command "${first}".${suggestion(first, Object.keys(COMMANDS))}`);
  const flags = new Map<FlagName, string>();
  const repeated = new Map<FlagName, string[]>();
  for (const [typed, value] of given) {
    const name = typed.slice(2);
    if (checked.ok) checked = checkFlag(command, typed, value, isFlag(name) && flags.has(name));
    if (isFlag(name) && typed.startsWith("--")) flags.set(name, value ?? "");
    if (isFlag(name) && flagOf(name).repeats) repeated.set(name, [...(repeated.get(name) ?? []), value ?? ""]);
  }
  const mistake = checked.ok ? null : checked.error;
  return command === "maintscript" || command === "run"
    ? { command, flags, repeated, operands, passed, mistake }
    : { command, flags, repeated, operands: [...operands, ...(passed ?? [])], passed: null, mistake };
}

export function isPreview({ command, flags }: Invocation): boolean {
  return flags.has("dry-run") || (command === "gc" && !flags.has("apply"));
}

export function onlyLooks(invocation: Invocation): boolean {
  return (
    isPreview(invocation) ||
    ["status", "verify", "scan", "doctor", "cat", "history", "diff"].includes(invocation.command ?? "")
  );
}

/** These run inside an installer, whose own output matters more. */
export function isBrief(invocation: Invocation): boolean {
  const { command, flags } = invocation;
  return (
    (command === "run" || command === "rollback" || command === "maintscript") &&
    !flags.has("verbose") &&
    !isPreview(invocation)
  );
}
