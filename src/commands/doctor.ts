/** What works here, each fault with its remedy. Like `status`, it writes nothing. */

import { idOfClaim } from "../../journal/claim.js";
import { nameOf, parentOf, type RootedPath, rooted } from "../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, tryMap } from "../base/result.js";
import { BOOT_UNIT } from "../base/units.js";
import type { Root } from "../disk/root.js";
import { withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { type Check, Report } from "../engine/state/report.js";
import { claimsInUsualPlaces } from "../survey/orphans.js";
import type { LiveSystem } from "../systemd/manager.js";
import { bootRecoveryIn } from "../units/boot-unit.js";
import { statusCommand } from "./status.js";

/** Room for the manifest of a large notifier, and for the claims. */
const ENOUGH_SPACE = 1024 * 1024;

const SWAPPED_IN = ["/etc", "/usr/local", "/opt", "/var/lib"].map(rooted);

type CheckResult = Omit<Check, "name">;

const good = (finding: Problem): CheckResult => ({ ok: true, finding });
const bad = (finding: Problem): CheckResult => ({ ok: false, finding });

function checkSystemd(live: LiveSystem): CheckResult {
  const reason = live.whyNoSystemd() ?? live.whyForbidden([BOOT_UNIT], "start");
  if (reason !== null) return good({ is: "check/no-systemd", reason });
  const shown = live.own.version();
  return shown.ok ? good({ is: "check/systemd", version: shown.value }) : bad(shown.error);
}

/** Lines and guards are swapped into place, which NFS and SMB cannot do. */
function checkRename({ root, access }: Context): CheckResult {
  const places = root.domain.home === null ? SWAPPED_IN : [root.domain.home];
  const able = tryMap(places, (path) => {
    const opened = root.openDirectory(path);
    using directory = opened.ok ? opened.value : null;
    return opened.ok ? (directory?.mayExchange() ?? ok(true)) : opened;
  });
  if (!able.ok) return bad(able.error);
  const lacking = access.hasNoReplace(root) ? places.filter((_, at) => !able.value[at]) : ["the kernel"];
  return { ok: lacking.length === 0, finding: { is: "check/rename", lacking } };
}

function checkBootUnit(root: Root): CheckResult {
  const { works, finding } = bootRecoveryIn(root);
  return { ok: works, finding };
}

function checkSpace(root: Root, path = root.domain.state): CheckResult {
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

function checkClaims(context: Context): CheckResult {
  const found = withState(context, "read", ({ store }) => {
    const identities = store.identities();
    if (!identities.ok) return identities;
    // A claim whose records cannot be read is its transaction's fault, not one more.
    const isRecorded = (path: RootedPath): boolean =>
      identities.value
        .filter(({ id }) => id === idOfClaim(nameOf(path)))
        .some((identity) => {
          const intent = store.intent(identity);
          return (
            !intent.ok || intent.value.claims.some(({ directory }) => leadsTo(context.root, directory, parentOf(path)))
          );
        });
    return ok(claimsInUsualPlaces(context.root).filter((path) => !isRecorded(path)));
  });
  if (!found.ok) return bad(found.error);
  const orphans = found.value;
  return { ok: orphans.length === 0, finding: { is: "check/claims", orphans } };
}

function checkTransactions(context: Context): CheckResult {
  const report = new Report();
  const status = statusCommand({ ...context, report }, null, "glance");
  for (const { level, problem } of report.remarks()) if (level === "warning") context.report.warn(problem);
  return status.ok ? good({ is: "check/transactions", count: report.transactions().length }) : bad(status.error);
}

/** Nothing else can be checked without the addon. */
export function doctorWithoutAddon(report: Report, cause: Problem): Outcome<void> {
  report.checks = [{ name: "addon", ...bad(cause) }];
  return fail({ is: "check-failed", names: ["addon"], cause });
}

export function doctorCommand(context: Context): Outcome<void> {
  const { root, report } = context;
  report.checks = [
    { name: "addon", ...good({ is: "check/addon" }) },
    { name: "rename", ...checkRename(context) },
    { name: "systemd", ...checkSystemd(context.services.live) },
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
