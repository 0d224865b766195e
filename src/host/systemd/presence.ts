/** Whether services may be touched at all. Each function gives the reason why not, or null. */

import { existsSync } from "node:fs";
import { QUERY_DEADLINE_MS } from "../../base/limits.js";
import type { Root } from "../../disk/root.js";
import { firstExecutable, runChild } from "../child.js";
import { isSameFile, peekStat } from "../peek.js";

const POLICY = "/usr/sbin/policy-rc.d";
const POLICY_FORBIDS = 101;

/** Only then are this machine's units and processes the root's. */
export function isRunningRoot(root: Root): boolean {
  const answer = root.top.isProcessRoot();
  return answer.ok && answer.value;
}

export function whyNoSystemd(root: Root): string | null {
  if (!isRunningRoot(root)) return "the root is not /";
  if (/^(?:1|y|yes|true|on)$/i.test(process.env.SYSTEMD_OFFLINE ?? "")) return "SYSTEMD_OFFLINE is set";
  if (!existsSync("/run/systemd/system")) return "systemd is not running in this root";
  // A chroot often has the host's /run mounted, and with it the host's systemd.
  if (peekStat("/proc/1/root") === undefined)
    return root.uid === 0 && !existsSync("/proc/1") ? "/proc is not mounted, so this may be a chroot" : null;
  return isSameFile("/proc/1/root", "/") ? null : "this is a chroot";
}

/** Debian's protocol takes one unit a call. As in deb-systemd-invoke, only 101 forbids. */
export function whyForbidden(names: readonly string[], action: "stop" | "start"): string | null {
  if (firstExecutable(POLICY) === undefined) return null;
  for (const name of names) {
    const answer = runChild(POLICY, [name, action], { deadlineMs: QUERY_DEADLINE_MS, silent: true });
    if (!answer.ok) return `${POLICY} ${answer.error}`;
    if (answer.value.status === POLICY_FORBIDS) return `${POLICY} forbids it to ${action} ${name}`;
  }
  return null;
}
