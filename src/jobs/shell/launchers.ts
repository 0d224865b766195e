/** Programs whose work is to run another one: shells, interpreters, and wrappers such as `flock`. */

import { lastPart } from "../../base/path.js";
import { scriptOf } from "../../os/processes/interpreters.js";
import { splitOptions } from "./options.js";

const SHELL = /^(?:ba|da|a|k|mk|z|fi|t?c)?sh$/;
const INTERPRETER = /^(?:python|pypy|perl|ruby|node|nodejs|deno|bun|php|lua|tclsh|expect|java|pwsh|[gm]?awk)[\d.]*$/;
export const ASSIGNMENT = /^[A-Za-z_]\w*\+?=/;

type Wrapper = {
  /** Those with which it does nothing but run the command, on this machine and in this root. */
  readonly options: string;
  /** How many operands of its own come first. */
  readonly own?: number;
  /** With any of these options the command starts in another directory. `*` is always. */
  readonly moves?: string;
};

const SU = "lmpfc:s:g:G:w: - --login --preserve-environment --command: --shell: --group:";

// biome-ignore format: a table reads best with a row on each line
const WRAPPERS: ReadonlyMap<string, Wrapper> = new Map(Object.entries({
  busybox: { options: "" },
  chronic: { options: "ev" },
  chrt: { options: "bfior --batch --fifo --idle --other --rr", own: 1 },
  command: { options: "p" },
  cronic: { options: "" },
  daemonize: { options: "avc:e:E:o:p:u:l:", moves: "*" },
  "dbus-launch": { options: " --exit-with-session" },
  "dbus-run-session": { options: "" },
  doas: { options: "nu:" },
  eatmydata: { options: "" },
  env: { options: "iu:C:S: - --ignore-environment --unset: --chdir: --split-string:", moves: "-C --chdir" },
  exec: { options: "cla:" },
  flock: { options: "sxenoFw:E:c: --shared --exclusive --nonblock --nonblocking --nb --close --no-fork --verbose --wait: --timeout: --conflict-exit-code: --command:", own: 1 },
  ionice: { options: "tc:n: --ignore --class: --classdata:" },
  nice: { options: "0123456789n: --adjustment:" },
  nocache: { options: "fn:" },
  nohup: { options: "" },
  "run-one": { options: "" },
  runuser: { options: `u:${SU} --user:`, own: 1, moves: "- -l --login" },
  screen: { options: "AdDmLUS:T:h:" },
  setpriv: { options: " --clear-groups --keep-groups --init-groups --no-new-privs --nnp --reset-env --reuid: --regid: --groups: --inh-caps:" },
  setsid: { options: "cfw --fork --wait" },
  stdbuf: { options: "i:o:e:" },
  su: { options: SU, own: 1, moves: "- -l --login" },
  sudo: { options: "bEHinPsu:g:D: --background --preserve-env --set-home --login --non-interactive --user: --group: --chdir:", moves: "-i --login -D --chdir" },
  "systemd-cat": { options: "t:p: --identifier: --priority:" },
  "systemd-inhibit": { options: " --what: --who: --why: --mode:" },
  "systemd-run": { options: "dGPqu:E:p: --user --system --scope --quiet --wait --collect --pipe --no-block --unit: --description: --slice: --nice: --uid: --gid: --setenv: --property:", moves: "*" },
  taskset: { options: "c --cpu-list", own: 1 },
  time: { options: "pvf:" },
  timeout: { options: "vk:s: --foreground --preserve-status --kill-after: --signal:", own: 1 },
}));

/** Any other property could run a program of its own, or change the root. */
const ONLY_RESOURCES = /^(?:(?:CPU|Memory|IO|Nice|Tasks|RuntimeMax)\w*=.*(?:\n|$))*$/;

export function isLauncher(program: string): boolean {
  const name = lastPart(program);
  return SHELL.test(name) || INTERPRETER.test(name) || WRAPPERS.has(name);
}

/** What a launcher goes on to run: a command, shell text, or one script. */
export type Launched = (
  | { readonly assignments: readonly string[]; readonly words: readonly string[] }
  | { readonly text: string }
  | { readonly script: string }
) & {
  /** All that the launcher is given is understood, and it does nothing else. */
  readonly certain: boolean;
  /** It runs in another directory, or with another user's home. */
  readonly moves?: boolean;
  readonly changesUser?: boolean;
};

function afterWrapper(name: string, wrapper: Wrapper, args: readonly string[]): Launched | null {
  const namesUser = name === "runuser" && args.some((word) => /^(?:-u|--user)/.test(word));
  const { options, rest, known } = splitOptions(wrapper.options, args, namesUser ? 0 : (wrapper.own ?? 0));
  if (name === "command" && !known) return null;
  const option = (...names: string[]): string | undefined => options.get(names.find((one) => options.has(one)) ?? "");
  const changesUser = name === "su" || name === "runuser";
  const certain =
    known &&
    (!changesUser || SHELL.test(lastPart(option("-s", "--shell") ?? "sh"))) &&
    (name !== "systemd-run" || ["-p", "--property"].every((one) => ONLY_RESOURCES.test(options.get(one) ?? "")));
  const moves = wrapper.moves?.split(" ").some((one) => one === "*" || options.has(one)) ?? false;
  const split = name === "env" ? option("-S", "--split-string") : undefined;
  if (split !== undefined) return { text: [split, ...rest].join(" "), certain, moves };
  const text = changesUser || name === "flock" ? option("-c", "--command") : undefined;
  if (text !== undefined) return { text, certain, moves, changesUser };
  const first = rest.findIndex((word) => !ASSIGNMENT.test(word));
  return first < 0 ? null : { assignments: rest.slice(0, first), words: rest.slice(first), certain, moves };
}

function afterInterpreter(name: string, args: readonly string[]): Launched | null {
  const isShell = SHELL.test(name);
  const valued = isShell ? /^[-+][a-zA-Z]*[oO]$/ : /^-[WXI]$/;
  const at = args.findIndex((word, index) => !/^[-+]/.test(word) && !valued.test(args[index - 1] ?? ""));
  const [options, operand] = [args.slice(0, at), args[at]];
  if (operand === undefined || (isShell && options.includes("-n"))) return null;
  const isInline = (option: string): boolean =>
    /^-[a-zA-Z]+$/.test(option) && (isShell ? option.includes("c") : /[cmeE]$/.test(option));
  const runs = (given: readonly string[]): boolean =>
    given.length === 0 || scriptOf(name, name, [name, ...given, operand]) === operand;
  if (!options.some(isInline)) return { script: operand, certain: runs(options) };
  const others = options.map((option) => (isInline(option) ? option.replace("c", "") : option));
  return isShell ? { text: operand, certain: runs(others.filter((option) => option !== "-")) } : null;
}

const STARTING_DAEMON =
  "Sbmqovx:a:p:c:u:n:N:d: --start --background --make-pidfile --quiet --oknodo --exec: --startas: --pidfile: --chuid: --user: --name: --nicelevel: --chdir:";

function afterStartStopDaemon(args: readonly string[]): Launched | null {
  const { options, known } = splitOptions(STARTING_DAEMON, args);
  if (["-K", "-T", "--stop", "--status"].some((name) => options.has(name))) return null;
  const script = ["-a", "--startas", "-x", "--exec"].map((name) => options.get(name)).find(Boolean);
  return script === undefined ? null : { script, certain: known && (options.has("-S") || options.has("--start")) };
}

/** Null if the program is no launcher, or does the work itself, as `python3 -m` does. */
export function launchedBy([program = "", ...args]: readonly string[]): Launched | null {
  const name = lastPart(program);
  const wrapper = WRAPPERS.get(name);
  if (wrapper !== undefined) return afterWrapper(name, wrapper, args);
  if (name === "start-stop-daemon") return afterStartStopDaemon(args);
  return SHELL.test(name) || INTERPRETER.test(name) ? afterInterpreter(name, args) : null;
}
