/** What is recorded of a mask that mothball makes. It parks nothing: a file in its place is an entry of its own. */

import { bytesOf } from "../src/base/bytes.js";
import { type Sha256, sha256 } from "../src/base/digest.js";
import type { TransactionId } from "../src/base/names.js";
import { type FileName, fileName, nameOf, type RootedPath } from "../src/base/path.js";
import { RESERVED_PREFIX } from "./claim.js";

export const MASK_TARGET = "/dev/null";

export type MaskEntry = {
  readonly path: RootedPath;
  readonly kind: "mask";
  readonly type: "link";
  readonly target: typeof MASK_TARGET;
  /** Of the target, as for any link. */
  readonly sha256: Sha256;
  readonly size: 0;
  /** An earlier entry parks a file from the same path. */
  readonly displaces: boolean;
  /** The mask was there already, and these transactions wanted it. */
  readonly joins?: readonly TransactionId[];
};

export function maskEntry(path: RootedPath, displaces: boolean): MaskEntry {
  return {
    path,
    kind: "mask",
    type: "link",
    target: MASK_TARGET,
    sha256: sha256(bytesOf(MASK_TARGET)),
    size: 0,
    displaces,
  };
}

/** In a claim: the mask on its way out. A unit's own name may be too long to be part of another. */
export function outgoingName({ path }: MaskEntry): FileName {
  return fileName(`${RESERVED_PREFIX}mask-${sha256(bytesOf(nameOf(path))).slice(0, 16)}`);
}
