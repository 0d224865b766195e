/** What works here, each fault with its remedy. Like `status`, it writes nothing. */

import { RESERVED_PREFIX } from "../../journal/claim.js";
import { STATE_PATH } from "../../journal/layout.js";
import { ancestorsOf, fileName, ROOT, rooted } from "../base/path.js";
import { needsAttention, type Outcome } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { counted, readableSize } from "../base/text.js";
import { lacksNoReplace } from "../disk/directory.js";
import type { Root } from "../disk/root.js";
import { orphanedClaims } from "../history/orphans.js";
import type { Context } from "../owner/context.js";
import { Reader } from "../owner/owner.js";
import { type Check, Report } from "../report/report.js";
import { whyForbidden, whyNoSystemd } from "../systemd/presence.js";
import { show } from "../systemd/systemctl.js";
import { directoriesOf, SYSTEM } from "../units/directories.js";
import { statusCommand } from "./status.js";

const BOOT_UNIT = "mothball-recover.service";
/** Room for the manifest of a large notifier, and for the claims. */
const ENOUGH_SPACE = 1024 * 1024;

const good = (name: string, detail: string): Check => ({ name, ok: true, detail, remedy: null });
const bad = (name: string, detail: string, remedy: string): Check => ({ name, ok: false, detail, remedy });

/** Renames a name that cannot exist: the kernel checks the flag before the name. */
function checkRename({ top }: Root): Check {
  const absent = fileName(`${RESERVED_PREFIX}doctor`);
  const present = top.stat(absent);
  const tried = present.ok && present.value === null ? top.rename(absent, top, absent) : OK;
  if (tried.ok || !lacksNoReplace(tried.error.errno))
    return good("rename", "the kernel has RENAME_NOREPLACE; on a file system without it, hard links stand in");
  return good("rename", "the kernel lacks RENAME_NOREPLACE; hard links stand in");
}

function checkSystemd(root: Root): Check {
  const reason = whyNoSystemd(root) ?? whyForbidden([BOOT_UNIT], "start");
  if (reason !== null) return good("systemd", `services are left alone: ${reason}`);
  const shown = show("system", ["Version"], []);
  return shown.ok
    ? good("systemd", `version ${shown.value[0]?.get("Version")} answers`)
    : bad("systemd", shown.error.message, "Look at systemctl status and the journal");
}

function checkBootUnit(root: Root): Check {
  const endOf = (path: string): string | null => {
    const followed = root.follow(rooted(path));
    return followed.ok && (followed.value.end !== null || followed.value.hops.at(-1) === "/dev/null")
      ? (followed.value.hops.at(-1) ?? null)
      : null;
  };
  const first = (suffix: string): string | undefined =>
    directoriesOf(SYSTEM)
      .map((directory) => endOf(`${directory}/${suffix}`))
      .find((end) => end !== null);
  const file = first(BOOT_UNIT);
  if (file === "/dev/null") return bad("boot-unit", `${BOOT_UNIT} is masked`, `systemctl unmask ${BOOT_UNIT}`);
  if (file !== undefined && first(`sysinit.target.wants/${BOOT_UNIT}`) !== undefined)
    return good("boot-unit", `${BOOT_UNIT} is enabled`);
  if (file !== undefined) return bad("boot-unit", `${BOOT_UNIT} is not enabled`, `systemctl enable ${BOOT_UNIT}`);
  if (endOf("/usr/lib/systemd/systemd") === null && endOf("/lib/systemd/systemd") === null) {
    return good("boot-unit", "systemd is not installed here; run mothball recover after a crash");
  }
  return bad(
    "boot-unit",
    `${BOOT_UNIT} is not installed, so nothing recovers at boot`,
    "Install mothball's package, or the unit from its tarball",
  );
}

function checkSpace(root: Root): Check {
  for (const path of [STATE_PATH, ...ancestorsOf(STATE_PATH), ROOT]) {
    const opened = root.openDirectory(path);
    if (!opened.ok) return bad("space", opened.error.message, opened.error.advice ?? "Check that path");
    using directory = opened.value;
    if (directory === null) continue;
    const writable = directory.checkWritable();
    const free = writable.ok ? directory.freeBytes() : writable;
    if (!free.ok) return bad("space", free.error.message, free.error.advice ?? "Check that path");
    const detail = `${readableSize(free.value)} free in ${directory.path}`;
    return free.value >= ENOUGH_SPACE
      ? good("space", detail)
      : bad("space", detail, "Free some space before retiring; restore and recover need none");
  }
  return good("space", "");
}

function checkClaims(context: Context): Check {
  const { root } = context;
  const opened = Reader.view(context);
  if (!opened.ok) return bad("claims", opened.error.message, opened.error.advice ?? "mothball status");
  using state = opened.value;
  const identities = state?.store.identities() ?? ok([]);
  if (!identities.ok) return bad("claims", identities.error.message, "mothball status");
  const orphans = orphanedClaims(root, identities.value);
  if (orphans.length === 0) return good("claims", "every claim in the usual places has its record");
  return bad(
    "claims",
    `no record of ${orphans.slice(0, 20).join(", ")}`,
    "Mount /var if it is separate; otherwise move the files back, or delete them, by hand",
  );
}

function checkTransactions(context: Context): Check {
  const report = new Report();
  const status = statusCommand({ ...context, report }, null, "glance");
  if (status.ok)
    return good("transactions", `${counted(report.transactions().length, "transaction")}, none needing attention`);
  return bad(
    "transactions",
    status.error.message,
    status.error.command === undefined ? (status.error.advice ?? "") : `mothball ${status.error.command}`,
  );
}

export function doctorCommand(context: Context): Outcome<void> {
  const { root, report } = context;
  // Had the addon not loaded, no command would have got this far; that failure names its own remedy.
  const checks = [
    good("addon", "loaded"),
    checkRename(root),
    checkSystemd(root),
    checkBootUnit(root),
    checkSpace(root),
    checkTransactions(context),
    checkClaims(context),
  ];
  report.extras.checks = checks;
  const faults = checks.filter((check) => !check.ok);
  const first = faults[0];
  if (first === undefined) return OK;
  const message = `${counted(faults.length, "check")} failed: ${faults.map(({ name }) => name).join(", ")}.`;
  return needsAttention({ code: "check-failed", message, advice: first.remedy ?? "" });
}
