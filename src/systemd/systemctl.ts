/** Talking to one systemd manager. Every call takes many units, and every name has been validated. */
import { statSync } from "node:fs";
import type { Manager } from "../../journal/manifest.js";
import { batchesOf } from "../base/group.js";
import { MAX_NAMES_PER_CALL, QUERY_DEADLINE_MS } from "../base/limits.js";
import { failed, type Outcome } from "../base/problem.js";
import { ok } from "../base/result.js";
import { type ChildOptions, firstExecutable, runChild } from "../system/child.js";

/** A property that systemd printed several times has its values joined by line breaks. */
export type Properties = ReadonlyMap<string, string>;

function describeManager(manager: Manager): string {
  return manager === "system" ? "systemd" : `the systemd of user ${manager}`;
}

/** A user's manager is asked as that user, over its private socket, so root never trusts that user's directory. */
function identityFor(manager: Manager): Pick<ChildOptions, "user" | "environment"> {
  if (manager === "system") return {};
  const runtime = `/run/user/${manager}`;
  const gid = statSync(runtime, { throwIfNoEntry: false })?.gid ?? manager;
  return { user: { uid: manager, gid }, environment: { XDG_RUNTIME_DIR: runtime } };
}

/** Gives what it printed. `names` may be empty only for a verb that takes none. */
export function systemctl(
  manager: Manager,
  args: readonly string[],
  names: readonly string[],
  deadlineMs = QUERY_DEADLINE_MS,
): Outcome<string> {
  const program = firstExecutable("/usr/bin/systemctl", "/bin/systemctl") ?? "/usr/bin/systemctl";
  const common = [manager === "system" ? "--system" : "--user", "--no-pager", "--no-ask-password", ...args];
  const printed: string[] = [];
  for (const batch of names.length === 0 ? [[]] : batchesOf(names, MAX_NAMES_PER_CALL)) {
    const ran = runChild(program, [...common, "--", ...batch], { deadlineMs, ...identityFor(manager) });
    if (ran.ok && ran.value.status === 0) {
      printed.push(ran.value.stdout.toString("utf8"));
      continue;
    }
    const how = ran.ok
      ? `failed: ${ran.value.stderr.replace(/\s*\n\s*/g, " ").replace(/\.$/, "") || `exit ${ran.value.status}`}`
      : ran.error;
    const message = `Asking ${describeManager(manager)} to ${[args[0], ...batch.slice(0, 5)].join(" ")} ${how}.`;
    return failed({ code: "systemd-failed", message, advice: "Look at systemctl status and the journal" });
  }
  return ok(printed.join("\n"));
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

/** With no names, the manager's own properties. A pattern matches loaded units only. */
export function show(manager: Manager, properties: readonly string[], names: readonly string[]): Outcome<Properties[]> {
  const printed = systemctl(manager, ["show", `--property=${properties.join(",")}`], names);
  return printed.ok ? ok(parseProperties(printed.value)) : printed;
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
