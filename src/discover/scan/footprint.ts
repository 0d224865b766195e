/** The growing answer of a scan: what is in, what is out, and why. */
import type { Kind } from "../../../journal/manifest.js";
import type { UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";

export type Finding = { readonly path: string; readonly included: boolean; readonly reason: string };

/** A unit in an administrator's directory goes into the plan by name, so that its links follow it. */
export type Included = { readonly path: RootedPath; readonly kind: Kind | null; readonly byName: UnitName | null };

export class Footprint {
  readonly included = new Map<RootedPath, Included>();
  readonly #findings = new Map<string, Finding>();

  has(path: RootedPath): boolean {
    return this.included.has(path);
  }

  /** With a null kind, what is there decides. The first reason given is the one kept. */
  include(path: RootedPath, reason: string, kind: Kind | null = null, byName: UnitName | null = null): void {
    if (this.has(path)) return;
    this.included.set(path, { path, kind, byName });
    this.#findings.set(path, { path, included: true, reason });
  }

  exclude(path: string, reason: string): void {
    const earlier = this.#findings.get(path);
    if (earlier === undefined) this.#findings.set(path, { path, included: false, reason });
    else if (!earlier.included && !earlier.reason.includes(reason))
      this.#findings.set(path, { ...earlier, reason: `${earlier.reason}; ${reason}` });
  }

  findings(): Finding[] {
    return [...this.#findings.values()].sort((a, b) => Number(b.included) - Number(a.included));
  }
}
