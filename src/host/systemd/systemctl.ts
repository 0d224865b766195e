/** Talking to one systemd manager. Every call takes many units, and every name has been validated. */

import { statSync } from "node:fs";
import { batchesOf } from "../../base/group.js";
import { MAX_NAMES_PER_CALL, QUERY_DEADLINE_MS } from "../../base/limits.js";
import { fail, type Outcome, ok } from "../../base/result.js";
import { MILLISECONDS } from "../../base/text.js";
import type { Manager } from "../../base/units.js";
import { type ChildOptions, firstExecutable, runChild } from "../child.js";

/** A property that systemd printed several times has its values joined by line breaks. */
export type Properties = ReadonlyMap<string, string>;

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
    return fail({ is: "systemd-failed", manager, request: [...args.slice(0, 1), ...batch.slice(0, 5)], how });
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

/** A time span as systemctl prints it, such as `1min 30s`. Null for `infinity`, zero or nothing. */
export function parseSpan(text: string): number | null {
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return (
    Math.ceil(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (MILLISECONDS.get(unit) ?? 0), 0)) ||
    null
  );
}
