/** What works here, each fault with its remedy. Like `status`, it writes nothing. */

import { claimName } from "../../journal/claim.js";
import { STATE_PATH } from "../../journal/layout.js";
import { nameOf, parentOf, type RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok, type Problem } from "../base/result.js";
import { BOOT_UNIT } from "../base/units.js";
import { orphanedClaims } from "../discover/survey/orphans.js";
import { bootUnitIn } from "../discover/units/boot-unit.js";
import type { Root } from "../disk/root.js";
import { withState } from "../engine/access.js";
import type { Context } from "../engine/context.js";
import { type Check, Report } from "../engine/report.js";
import { whyForbidden, whyNoSystemd } from "../host/systemd/presence.js";
import { show } from "../host/systemd/systemctl.js";
import { statusCommand } from "./status.js";

/** Room for the manifest of a large notifier, and for the claims. */
const ENOUGH_SPACE = 1024 * 1024;

type Verdict = Omit<Check, "name">;

const good = (finding: Problem): Verdict => ({ ok: true, finding });
const bad = (finding: Problem): Verdict => ({ ok: false, finding });

function checkSystemd(root: Root): Verdict {
  const reason = whyNoSystemd(root) ?? whyForbidden([BOOT_UNIT], "start");
  if (reason !== null) return good({ is: "check/no-systemd", reason });
  const shown = show("system", ["Version"], []);
  return shown.ok ? good({ is: "check/systemd", version: shown.value[0]?.get("Version") ?? "" }) : bad(shown.error);
}

function checkBootUnit(root: Root): Verdict {
  const state = bootUnitIn(root);
  return { ok: state === "enabled" || state === "needless", finding: { is: "check/boot-unit", state } };
}

function checkSpace(root: Root, path = STATE_PATH): Verdict {
  const opened = root.openDirectory(path);
  if (!opened.ok) return bad(opened.error);
  using directory = opened.value;
  if (directory === null) return checkSpace(root, parentOf(path));
  const writable = directory.checkWritable();
  const free = writable.ok ? directory.freeBytes() : writable;
  if (!free.ok) return bad(free.error);
  const enough = free.value >= ENOUGH_SPACE;
  return { ok: enough, finding: { is: "check/space", path: directory.path, free: free.value, enough } };
}

function leadsTo(root: Root, path: RootedPath, resolved: RootedPath): boolean {
  const opened = root.openDirectory(path);
  using directory = opened.ok ? opened.value : null;
  return directory?.path === resolved;
}

function checkClaims(context: Context): Verdict {
  const found = withState(context, "read", ({ store }) => {
    const identities = store.identities();
    if (!identities.ok) return identities;
    // A claim whose records cannot be read is its transaction's fault, not one more.
    const isRecorded = (path: RootedPath): boolean =>
      identities.value
        .filter(({ id }) => claimName(id) === nameOf(path))
        .some((identity) => {
          const intent = store.intent(identity);
          return (
            !intent.ok || intent.value.claims.some(({ directory }) => leadsTo(context.root, directory, parentOf(path)))
          );
        });
    return ok(orphanedClaims(context.root, []).filter((path) => !isRecorded(path)));
  });
  if (!found.ok) return bad(found.error);
  const orphans = found.value;
  return { ok: orphans.length === 0, finding: { is: "check/claims", orphans } };
}

function checkTransactions(context: Context): Verdict {
  const report = new Report();
  const status = statusCommand({ ...context, report }, null, "glance");
  for (const { level, problem } of report.remarks()) if (level === "warning") context.report.warn(problem);
  return status.ok ? good({ is: "check/transactions", count: report.transactions().length }) : bad(status.error);
}

export function doctorCommand(context: Context): Outcome<void> {
  const { root, report, access } = context;
  report.checks = [
    // Had the addon not loaded, no command would have got this far; that failure names its own remedy.
    { name: "addon", ...good({ is: "check/addon" }) },
    { name: "rename", ...good({ is: "check/rename", noReplace: access.hasNoReplace(root) }) },
    { name: "systemd", ...checkSystemd(root) },
    { name: "boot-unit", ...checkBootUnit(root) },
    { name: "space", ...checkSpace(root) },
    { name: "transactions", ...checkTransactions(context) },
    { name: "claims", ...checkClaims(context) },
  ];
  const faults = report.checks.filter((check) => !check.ok);
  return faults[0] === undefined
    ? OK
    : fail({ is: "check-failed", names: faults.map(({ name }) => name), cause: faults[0].finding });
}
