/** What the administrator has changed in an OLD that no successor can inherit, and what `--if-modified` makes of that. */

import { once } from "../base/once.js";
import type { RootedPath } from "../base/path.js";
import { fail, type Outcome, ok, type Problem } from "../base/result.js";
import type { Surveying } from "../changes/survey.js";
import type { Root } from "../disk/root.js";
import { Reader } from "../jobs/reader.js";
import type { CallingPackage } from "../packages/calling-package.js";
import { Packages } from "../packages/owners.js";
import { testOfPackaged } from "../packages/packaged.js";
import { rpmDatabase } from "../packages/rpm.js";

export type Edit = {
  readonly problem: Problem & { readonly path: string };
  readonly home: RootedPath | null;
  /** OLD would go on working if it were kept. */
  readonly canStay: boolean;
  /** What has to go with OLD, if that goes. */
  readonly parks: RootedPath | null;
};

/** What the packages say of a file. `caller` is null unless a maintainer script asks. */
export class Packaging {
  readonly #packages = once(() => new Packages(new Reader(this.root), this.rootPath));
  readonly #isPackaged = once(() => testOfPackaged(this.root, (path) => this.#packages().ownerOf(path)));

  constructor(
    private readonly root: Root,
    private readonly rootPath: string,
    readonly isScript: boolean,
    private readonly caller: CallingPackage | null,
  ) {}

  isPackaged(path: RootedPath): boolean {
    return this.#isPackaged()(path);
  }

  /** Its package is the one that is being upgraded, or one which that replaces. */
  isGoing(path: RootedPath): boolean {
    const owner = this.caller && this.#packages().ownerOf(path);
    return owner !== null && (owner.name === this.caller?.name || this.caller?.replaces(owner) === true);
  }

  isRpms(path: RootedPath): boolean {
    return rpmDatabase(new Reader(this.root)) !== undefined && this.#packages().ownerOf(path)?.manager === "rpm";
  }
}

/** `keeping` is as a survey takes it. */
export type Verdict = {
  readonly keeping: Set<RootedPath | null>;
  readonly parks: RootedPath[];
  readonly warnings: Problem[];
};

export function judgeEdits({ ifModified, plan }: Surveying, edits: readonly Edit[]): Outcome<Verdict> {
  const verdict: Verdict = { keeping: new Set(), parks: [], warnings: [] };
  const isEveryHome = plan.successors.some(({ old }) => old.startsWith("~/"));
  const distinct = [...new Map(edits.map((edit) => [edit.problem.path, edit])).values()];
  const staysIn = ({ home }: Edit): RootedPath | null => (isEveryHome ? home : null);
  for (const edit of distinct.filter(({ canStay }) => canStay && ifModified !== "retire")) {
    const { problem: cause } = edit;
    if (ifModified === "refuse" && staysIn(edit) === null) return fail(cause);
    verdict.keeping.add(staysIn(edit));
    verdict.warnings.push({
      is: staysIn(edit) === null ? "modified-kept" : "modified-kept/home",
      path: cause.path,
      cause,
    });
  }
  for (const edit of distinct.filter((one) => !verdict.keeping.has(null) && !verdict.keeping.has(staysIn(one)))) {
    const { problem: cause, canStay, parks } = edit;
    verdict.warnings.push({ is: "modified-retired/rest", path: cause.path, cause, canStay });
    if (parks !== null) verdict.parks.push(parks);
  }
  return ok(verdict);
}
