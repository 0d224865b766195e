/** What a package owns stays, and in the places so do the links that lead to it. */

import type { GuardReason } from "../../../journal/guard.js";
import { sparesPackages } from "../../../recovery/guard.js";
import type { RootedPath } from "../../base/path.js";
import type { FileType } from "../../disk/disk.js";
import type { Root } from "../../disk/root.js";
import type { Owners } from "../../packages/owners.js";
import { packagedAmong } from "../../packages/packaged.js";

export type Possession = {
  readonly path: RootedPath;
  readonly reason: GuardReason;
  readonly type: FileType | undefined;
};

/** The path, and for a link in the places also where it ends. */
export function deciding(root: Root, { path, reason, type }: Possession): RootedPath[] {
  const followed = reason === "place" && type === "link" ? root.follow(path) : null;
  return [path, ...(followed?.ok && followed.value.end?.type === "file" ? followed.value.hops.slice(-1) : [])];
}

export function sparedForPackages(owners: Owners, all: readonly Possession[]): Set<RootedPath> {
  const asked = all.filter(({ reason }) => sparesPackages(reason)).map((one) => deciding(owners.reader.root, one));
  const packaged = packagedAmong(owners, asked.flat());
  return new Set(
    asked.filter((paths) => paths.some((path) => packaged.has(path))).flatMap((paths) => paths.slice(0, 1)),
  );
}
