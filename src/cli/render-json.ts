import { unitsOf } from "../base/units.js";
import type { Listed, Report } from "../engine/state/report.js";
import type { Finished } from "./finished.js";
import { inheritancesOf } from "./inheritance.js";
import { isOver, isoTime, parkedAtOf, retiredAt } from "./listing.js";
import { nextStep, withRealClaims } from "./next-step.js";
import { safeJson } from "./quote.js";
import { scanData } from "./scan.js";
import { describe } from "./words/describe.js";
import type { Described } from "./words/wording.js";

const REPORT_VERSION = 1;

export function checksOf(finished: Finished): { name: string; ok: boolean; detail: string; remedy: string | null }[] {
  return (finished.report.checks ?? []).map(({ name, ok, finding }) => {
    const words = describe(finding);
    return { name, ok, detail: words.message, remedy: nextStep(words, finished, "") };
  });
}

function transactionData(listed: Listed, report: Report): object {
  const { id, name, state, entries, manifest, times } = listed;
  const time = (when: number | null): string | null => (when === null ? null : isoTime(when));
  const successors = inheritancesOf(listed, report);
  const { uid = null, sudoUser = null, package: packageName = null } = manifest?.by ?? {};
  return {
    id,
    name,
    state,
    ...(manifest && { kind: manifest.run?.rollsBack ? "rollback" : manifest.kind, version: manifest.version }),
    retiredAt: time(retiredAt(listed)),
    ...(times && {
      sealedAt: time(times.sealed),
      endedAt: time(isOver(listed) || state === "abandoned" ? times.phase : null),
    }),
    by: { uid, sudoUser, package: packageName },
    units: manifest === null ? (id === null ? report.plannedUnits : []) : unitsOf(manifest),
    ...(successors.length > 0 && { successors }),
    ...(id === null &&
      report.plannedGuards.length > 0 && {
        guards: report.plannedGuards.map(({ path, reason }) => ({ path, why: reason })),
      }),
    entries: entries.map((entry) => {
      const { path, kind, sha256 } = entry;
      const excerpt = id === null ? report.excerpts.get(path) : undefined;
      return {
        path,
        kind,
        sha256,
        parkedAt: parkedAtOf(listed, entry),
        ...(excerpt && { lines: excerpt.shown, moreLines: excerpt.more }),
      };
    }),
  };
}

export function reportData(finished: Finished): object {
  const { invocation, report, error } = finished;
  const shaped = (words: Described): object => ({
    code: words.code,
    message: words.message,
    path: words.path ?? null,
    next: nextStep(words, finished),
    ...words.details,
  });
  return {
    schemaVersion: REPORT_VERSION,
    command: invocation.command,
    ok: error === null,
    changed: report.changed,
    transactions: report.transactions().map((listed) => transactionData(listed, report)),
    warnings: report.remarks().map(({ problem }) => shaped(describe(problem))),
    error: error === null ? null : shaped(error),
    ...report.extras,
    ...(report.history && {
      history: report.history.map((one) => ({ ...one, time: one.time === null ? null : isoTime(one.time) })),
    }),
    ...scanData(finished),
    ...(report.checks && { checks: checksOf(finished) }),
  };
}

export function renderJson(finished: Finished): string {
  return withRealClaims(`${safeJson(reportData(finished))}\n`, finished, (path) => safeJson(path).slice(1, -1));
}
