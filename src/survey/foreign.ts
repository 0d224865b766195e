/** What an ordinary account names, and may not change. */

import type { RootedPath } from "../base/path.js";
import type { Problem } from "../base/problems/catalogue.js";
import type { Outcome } from "../base/result.js";
import { fail, OK } from "../base/result.js";
import type { Root } from "../disk/root.js";

export function refuseForeign({ domain }: Root, path: string): Outcome<never> {
  return fail({ is: "protected-path/foreign", path, user: domain.user });
}

/** Only its owner can copy a file with its owner, or move a directory. */
export function checkOwned(
  root: Root,
  files: readonly { readonly path: RootedPath; readonly uid: number }[],
): Outcome<void> {
  const foreign = root.domain.home === null ? undefined : files.find(({ uid }) => uid !== root.domain.uid);
  return foreign === undefined ? OK : refuseForeign(root, foreign.path);
}

/** For a survey, which writes nothing. To an account, a permission that is lacking is no fault of the disk's. */
export function asRefusal({ domain }: Root, problem: Problem): Problem {
  if (domain.home === null || problem.is !== "io-error" || !["EACCES", "EPERM"].includes(problem.errno)) return problem;
  const { path } = problem;
  return { is: path === domain.spool ? "protected-path/crontab" : "protected-path/foreign", path, user: domain.user };
}
