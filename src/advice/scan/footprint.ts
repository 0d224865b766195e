/** The growing answer of a scan: what is in, what is out, and why. */

import type { Kind } from "../../../journal/manifest.js";
import type { UnitName } from "../../base/names.js";
import { coveredBy, type RootedPath } from "../../base/path.js";
import { MAX_REASONS_PER_PATH } from "../../jobs/limits.js";
import type { LineTarget } from "../../plan/plan.js";
import type { Finding } from "../../plan/scan-report.js";

/** A unit in an administrator's directory goes into the plan by name, so that its links follow it. */
export type Included = {
  readonly path: RootedPath;
  readonly kind: Kind | null;
  readonly byName: UnitName | null;
  readonly reason: string;
};

export type IncludedLine = {
  readonly path: RootedPath;
  /** From 1. */
  readonly line: number;
  /** Set for a block. */
  readonly lastLine?: number;
  readonly selector: LineTarget["selector"];
  readonly isCronJob: boolean;
};

type Reasons = Map<string, Set<string>>;

function add(reasons: Reasons, path: string, reason: string): void {
  reasons.set(path, (reasons.get(path) ?? new Set<string>()).add(reason));
}

function listed(all: readonly string[], separator: string): string {
  const more = all.length > MAX_REASONS_PER_PATH ? [`and ${all.length - MAX_REASONS_PER_PATH} more`] : [];
  return [...all.slice(0, MAX_REASONS_PER_PATH), ...more].join(separator);
}

function findingsOf(reasons: Reasons, included: boolean): Finding[] {
  return [...reasons].map(([path, all]) => ({ path, included, reason: listed([...all], "; ") }));
}

export class Footprint {
  readonly included = new Map<RootedPath, Included>();
  readonly lines: IncludedLine[] = [];
  /** Lines that refer to it, and have to be edited by hand. */
  readonly linesLeft: { readonly path: RootedPath; readonly line: number }[] = [];
  readonly masks = new Set<UnitName>();
  /** The programs and units that it refers to, and that are not there. */
  readonly missing = new Set<string>();
  readonly #partly: Reasons = new Map();
  readonly #excluded: Reasons = new Map();

  /** Whether it is in, by itself or with a directory. */
  has(path: RootedPath): boolean {
    return coveredBy(this.included, path) !== undefined;
  }

  /** With a null kind, what is there decides. The first reason given is the one kept. */
  include(path: RootedPath, reason: string, kind: Kind | null = null, byName: UnitName | null = null): void {
    if (!this.has(path)) this.included.set(path, { path, kind, byName, reason });
  }

  /** They are all of one file. */
  includeLines(lines: readonly IncludedLine[], reason: string): void {
    for (const line of lines) this.lines.push(line);
    const numbers = listed(
      lines.map(({ line, lastLine }) => (lastLine === undefined ? `${line}` : `${line} to ${lastLine}`)),
      ", ",
    );
    if (lines[0] !== undefined)
      add(
        this.#partly,
        lines[0].path,
        `${reason}, so only ${lines.length === 1 && lines[0].lastLine === undefined ? `line ${numbers} goes` : `lines ${numbers} go`}`,
      );
  }

  mask(unit: UnitName, reason: string): void {
    this.masks.add(unit);
    add(this.#partly, `/etc/systemd/system/${unit}`, reason);
  }

  exclude(path: string, reason: string): void {
    add(this.#excluded, path, reason);
  }

  excludeMissing(what: string, reason: string): void {
    this.missing.add(what);
    this.exclude(what, reason);
  }

  findings(): Finding[] {
    const whole = [...this.included.values()].map(({ path, reason }) => ({ path, included: true, reason }));
    const others = [...findingsOf(this.#partly, true), ...findingsOf(this.#excluded, false)];
    return [...whole, ...others.filter(({ path }) => !this.included.has(path as RootedPath))];
  }
}
