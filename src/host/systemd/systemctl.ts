/** Talking to one systemd manager. Every call takes many units, and every name has been validated. */

import { batchesOf } from "../../base/group.js";
import { MAX_NAMES_PER_CALL, QUERY_DEADLINE_MS } from "../../base/limits.js";
import { fail, type Outcome, ok, type Result } from "../../base/result.js";
import type { Manager } from "../../base/units.js";
import type { Addon } from "../../disk/addon/addon.js";
import { runBeside } from "../background.js";
import { type Exited, firstExecutable, runChild } from "../child.js";
import { peekStat } from "../peek.js";

/** A property that systemd printed several times has its values joined by line breaks. */
export type Properties = ReadonlyMap<string, string>;

type Asking = { readonly deadlineMs?: number; readonly meanwhile?: (() => void) | undefined };

/** Verbs that wait for units. If any other gets no answer, the manager itself is hung. */
const JOB_VERBS = ["start", "stop", "try-restart"];

export function commandLine(args: readonly string[], names: readonly string[]): string[] {
  const program = firstExecutable("/usr/bin/systemctl", "/bin/systemctl") ?? "/usr/bin/systemctl";
  return [program, "--no-pager", "--no-ask-password", ...args, "--", ...names];
}

/** Completes "Asking systemd to …". */
export function howItFailed(ran: Result<Exited, string>): string {
  if (!ran.ok) return ran.error;
  return `failed: ${ran.value.stderr.replace(/\s*\n\s*/g, " ").replace(/\.$/, "") || `exit ${ran.value.status}`}`;
}

function parseProperties(printed: string): Properties[] {
  return printed
    .split(/\n\n+/)
    .map((block) => {
      const properties = new Map<string, string>();
      for (const [, key = "", value = ""] of block.matchAll(/^(\w+)=(.*)$/gm)) {
        properties.set(key, properties.has(key) ? `${properties.get(key)}\n${value}` : value);
      }
      return properties;
    })
    .filter((properties) => properties.size > 0);
}

export class Connection {
  /** The longest that any one call may take, whatever the manager says of its units' timeouts. */
  patienceMs = Number.POSITIVE_INFINITY;
  /** A hung manager is waited for once, not at every step. */
  #hung: Outcome<never> | null = null;

  /** `group` is a user's manager's control group, according to the system's. */
  constructor(
    private readonly addon: Addon,
    readonly manager: Manager,
    readonly group = "/",
  ) {}

  /** A user's manager is asked as that user, over its private socket, so root never trusts that user's directory. */
  #run(args: readonly string[], names: readonly string[], asking: Asking): Result<Exited, string> {
    const { addon, manager: uid } = this;
    const deadlineMs = Math.min(asking.deadlineMs ?? QUERY_DEADLINE_MS, this.patienceMs);
    if (uid === "system")
      return runBeside(addon, commandLine(["--system", ...args], names), { deadlineMs }, asking.meanwhile);
    const runtime = `/run/user/${uid}`;
    const user = { uid, gid: Number(peekStat(runtime)?.gid ?? uid) };
    const options = { deadlineMs, user, environment: { XDG_RUNTIME_DIR: runtime } };
    return runBeside(addon, commandLine(["--user", ...args], names), options, asking.meanwhile);
  }

  /** Gives what it printed. `names` may be empty only for a verb that takes none. */
  ask(args: readonly [string, ...string[]], names: readonly string[], asking: Asking = {}): Outcome<string> {
    if (this.#hung !== null) return this.#hung;
    const printed: string[] = [];
    for (const batch of names.length === 0 ? [[]] : batchesOf(names, MAX_NAMES_PER_CALL)) {
      const ran = this.#run(args, batch, asking);
      if (ran.ok && ran.value.status === 0) {
        printed.push(ran.value.stdout.toString("utf8"));
        continue;
      }
      const request = [args[0], ...batch.slice(0, 5)];
      const failure = fail({ is: "systemd-failed", manager: this.manager, request, how: howItFailed(ran) });
      if (!ran.ok && !JOB_VERBS.includes(args[0])) this.#hung = failure;
      return failure;
    }
    return ok(printed.join("\n"));
  }

  /** With no names, the manager's own properties. A pattern matches loaded units only. */
  show(properties: readonly string[], names: readonly string[]): Outcome<Properties[]> {
    const printed = this.ask(["show", `--property=${properties.join(",")}`], names);
    return printed.ok ? ok(parseProperties(printed.value)) : printed;
  }
}

/** For a caller that has no addon at hand. */
export function show(
  manager: "system",
  properties: readonly string[],
  names: readonly string[],
): Outcome<Properties[]> {
  const [program = "", ...args] = commandLine([`--${manager}`, "show", `--property=${properties.join(",")}`], names);
  const ran = runChild(program, args, { deadlineMs: QUERY_DEADLINE_MS });
  if (ran.ok && ran.value.status === 0) return ok(parseProperties(ran.value.stdout.toString("utf8")));
  return fail({ is: "systemd-failed", manager, request: ["show"], how: howItFailed(ran) });
}

const MILLISECONDS: Readonly<Record<string, number>> = {
  us: 0.001,
  ms: 1,
  s: 1e3,
  min: 6e4,
  h: 36e5,
  d: 864e5,
  w: 6048e5,
  month: 26298e5,
  y: 315576e5,
};

/** A time span as systemctl prints it, such as `1min 30s`. Null for `infinity`, zero or nothing. */
export function parseSpan(text: string): number | null {
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return (
    Math.ceil(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (MILLISECONDS[unit] ?? 0), 0)) || null
  );
}
