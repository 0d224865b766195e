/** The programs of Debian's packaging that a maintainer script's mothball has to talk to. */
import { QUERY_DEADLINE_MS } from "../base/limits.js";
import type { UnitName } from "../base/names.js";
import { err, OK, ok, type Result } from "../base/result.js";
import { firstExecutable, runChild } from "../os/child.js";

/** The error completes the sentence "PROGRAM …". */
function ask(program: string, args: readonly string[], environment = {}): Result<string, string> {
  const ran = runChild(program, args, { deadlineMs: QUERY_DEADLINE_MS, environment });
  if (!ran.ok) return ran;
  const { status, stdout, stderr } = ran.value;
  return status === 0 ? ok(stdout.toString()) : err(`exited ${status} (${stderr})`);
}

/** Whether `version` is older than the installed one. False if dpkg cannot tell. */
export function isDowngrade(adminDirectory: string, instance: string, version: string): boolean {
  const query = [`--admindir=${adminDirectory}`, "--show", `--showformat=\${Version}`, "--", instance];
  const installed = ask("/usr/bin/dpkg-query", query);
  return installed.ok && ask("/usr/bin/dpkg", ["--compare-versions", "--", version, "lt", installed.value]).ok;
}

export type HelperCall = {
  readonly action: "update-state" | "purge";
  readonly unit: UnitName;
  readonly scope: "system" | "user";
};

/** Where there is no helper, there are no records of its to keep. */
export function callSystemdHelper(rootPath: string, owner: string, call: HelperCall): Result<unknown, string> {
  const helper = firstExecutable("/usr/bin/deb-systemd-helper");
  const environment = { DPKG_MAINTSCRIPT_PACKAGE: owner, DPKG_ROOT: rootPath.replace(/\/+$/, "") };
  return helper === undefined ? OK : ask(helper, [`--${call.scope}`, call.action, "--", call.unit], environment);
}
