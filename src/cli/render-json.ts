import type { Problem } from "../base/problem.js";
import { nextStep } from "./next-step.js";
import { safeJson } from "./quote.js";
import type { Finished } from "./run.js";

const REPORT_VERSION = 1;

export function reportData({ invocation, rootPath, report, error }: Finished): object {
  const shaped = (problem: Problem): object => ({
    code: problem.code,
    message: problem.message,
    path: problem.path ?? null,
    next: nextStep(problem, rootPath),
  });
  return {
    schemaVersion: REPORT_VERSION,
    command: invocation.command,
    ok: error === null,
    changed: report.changed,
    transactions: report.transactions().map(({ id, name, state, entries }) => ({
      id,
      name,
      state,
      entries: entries.map(({ path, kind, sha256 }) => ({ path, kind, sha256 })),
    })),
    warnings: report.remarks().map(shaped),
    error: error === null ? null : shaped(error),
    ...report.extras,
  };
}

export function renderJson(finished: Finished): string {
  return `${safeJson(reportData(finished))}\n`;
}
