/** Shell completions, from the table of commands. */
import { COMMANDS, FLAGS, flagOf, GLOBAL_FLAGS } from "#src/cli/table";

/** @import { CommandSpec, Flag, FlagName } from "#src/cli/table" */

/** @type {[string, CommandSpec][]} */
const commands = Object.entries(COMMANDS);
/** @type {[string, Flag][]} */
const flags = Object.entries(FLAGS);
const valued = flags.filter(([, { value }]) => value !== undefined);
/** @param {readonly FlagName[]} names */
const dashed = (names) => names.map((name) => `--${name}`).join(" ");
/** @param {CommandSpec} command */
const takesPaths = ({ operands }) => /TARGET|PATH/.test(operands);
/** The commands whose `--` is followed by a command line of its own. */
const wrappers = commands.filter(([, { operands }]) => operands.includes("-- COMMAND")).map(([name]) => name);
/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function bashCompletion() {
  /** @param {Flag} flag */
  const generator = ({ value = "", choices }) =>
    choices ? `-W '${choices.join(" ")}'` : ({ DIR: "-d", FILE: "-f" }[value] ?? "-W ''");
  return `# bash completion for mothball

_mothball() {
    local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} command= flags= paths= word wrapped=
    [[ \${COMP_WORDS[0]##*/} == retire-notifier ]] && command=retire-notifier
    for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == -- && " ${wrappers.join(" ")} " == *" $command "* ]] && wrapped=yes
        case $word in ${commands.map(([name]) => name).join("|")}) : "\${command:=$word}" ;; esac
    done
    if [[ $wrapped && $previous == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$current"); return
    elif [[ $wrapped ]]; then
        mapfile -t COMPREPLY < <(compgen -f -- "$current"); return
    fi
    case $previous in
${valued.map(([name, flag]) => `        --${name}) mapfile -t COMPREPLY < <(compgen ${generator(flag)} -- "$current"); return ;;`).join("\n")}
    esac
    case $command in
${commands.map(([name, command]) => `        ${name}) flags='${dashed(command.flags)}'${takesPaths(command) ? " paths=yes" : ""} ;;`).join("\n")}
    esac
    if [[ $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$flags ${dashed(GLOBAL_FLAGS)}" -- "$current")
    elif [[ -z $command ]]; then
        mapfile -t COMPREPLY < <(compgen -W '${commands.map(([name]) => name).join(" ")}' -- "$current")
    elif [[ $paths ]]; then
        mapfile -t COMPREPLY < <(compgen -f -- "$current")
    fi
}

complete -o filenames -F _mothball mothball retire-notifier
`;
}

export function zshCompletion() {
  /** @param {FlagName} name */
  const spec = (name) => {
    const { help, value = "", choices, repeats } = flagOf(name);
    const action = choices ? `(${choices.join(" ")})` : ({ DIR: "_files -/", FILE: "_files" }[value] ?? " ");
    return quoted(
      `${repeats ? "*" : ""}--${name}${value ? "=" : ""}[${help.replace(/[[\]:]/g, "\\$&")}]${value ? `:${value}:${action}` : ""}`,
    );
  };
  /** @param {[string, CommandSpec]} entry */
  const arm = ([name, command]) =>
    `    ${name}) _arguments $common ${command.flags.map(spec).join(" ")} '*:operand:${takesPaths(command) ? "_files" : "( )"}' ;;`;
  return `#compdef mothball retire-notifier

local command=retire-notifier
local -a common=(${GLOBAL_FLAGS.map(spec).join(" ")})
local -a names=(
${commands.map(([name, { summary }]) => `    ${quoted(`${name}:${summary}`)}`).join("\n")}
)
if [[ $service == mothball ]]; then
    (( CURRENT == 2 )) && { _describe command names; return }
    command=$words[2]
    shift words
    (( CURRENT-- ))
fi
local dashes=$words[(i)--]
if [[ " ${wrappers.join(" ")} " == *" $command "* ]] && (( dashes < CURRENT )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
    return
fi
case $command in
${commands.map(arm).join("\n")}
esac
`;
}

export function fishCompletion() {
  /** @param {string} words */
  const text = (words) => `'${words.replace(/[\\']/g, "\\$&")}'`;
  /** @param {FlagName} name */
  const option = (name) => {
    const { help, value, choices } = flagOf(name);
    const takes = choices
      ? ` -x -a '${choices.join(" ")}'`
      : value === "FILE" || value === "DIR"
        ? " -r -F"
        : value
          ? " -x"
          : "";
    return `-l ${name}${takes} -d ${text(help)}`;
  };
  const lines = commands.flatMap(([name, command]) => [
    `complete -c mothball -n __fish_use_subcommand -a ${name} -d ${text(command.summary)}`,
    ...[...command.flags.map(option), ...(takesPaths(command) ? ["-F"] : [])].map(
      (rest) => `complete -c mothball -n '__fish_seen_subcommand_from ${name}' ${rest}`,
    ),
  ]);
  return [
    "complete -c mothball -f",
    ...GLOBAL_FLAGS.map((name) => `complete -c mothball ${option(name)}`),
    ...lines,
    ...wrappers.map(
      (name) =>
        `complete -c mothball -n '__fish_seen_subcommand_from ${name}; and test (commandline -opc)[-1] = --' -a '(__fish_complete_command)'`,
    ),
    "",
  ].join("\n");
}
