import { columns } from "./columns.js";
import { COMMANDS, type CommandName, EXIT_CODES, type FlagName, flagOf, GLOBAL_FLAGS, TAGLINE } from "./table.js";

const WIDTH = 80;

function flagRows(names: readonly FlagName[]): string[] {
  return columns(names.map((name) => [`--${name} ${flagOf(name).value ?? ""}`.trim(), flagOf(name).help]));
}

function wrap(text: string): string[] {
  return (text.match(new RegExp(`\\S.{0,${WIDTH - 1}}(?=\\s|$)`, "g")) ?? []).map((line) => line.trimEnd());
}

export function helpText(name: CommandName | null): string {
  if (name === null) {
    return [
      `mothball: ${TAGLINE}`,
      "\nUsage: mothball COMMAND [OPTIONS]\n\nCommands:",
      ...columns(Object.entries(COMMANDS).map(([command, { summary }]) => [command, summary])),
      "\nOptions for every command:",
      ...flagRows(GLOBAL_FLAGS),
      "\nExit status:",
      ...columns(EXIT_CODES.map(([code, meaning]) => [String(code), meaning])),
      `\nExample:\n  ${COMMANDS.run.example}\n  ${COMMANDS["retire-notifier"].example}\n  ${COMMANDS.restore.example}`,
      "\nuid:ID in place of a NAME selects one transaction. See also: mothball COMMAND --help\n",
    ].join("\n");
  }
  const { operands, flags, description, example } = COMMANDS[name];
  const usage = `Usage: mothball ${name} [OPTIONS] ${operands}`.trimEnd();
  return [
    `${usage}\n`,
    ...wrap(description),
    "\nOptions:",
    ...flagRows([...flags, ...GLOBAL_FLAGS]),
    `\nExample:\n  ${example}\n`,
  ].join("\n");
}
