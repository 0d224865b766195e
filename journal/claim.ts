/** A claim is the hidden sibling directory that entries are parked in. The journal records each before it is made. */
import { isTransactionId, type TransactionId } from "../src/base/names.js";
import { type FileName, fileName, type RootedPath } from "../src/base/path.js";

export type Claim = {
  /** The directory that holds the claim, and the entries' own names. */
  readonly directory: RootedPath;
  readonly mountPoint: RootedPath;
  /** Of that directory, in case it has to be made again. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
};

export type JournalRecord = {
  readonly id: TransactionId;
  readonly number: number;
  /** The user that makes, and so owns, the claims. */
  readonly owner: number;
  readonly claims: readonly Claim[];
};

/** No target may have a name that starts so, which keeps these names free inside a claim. */
export const RESERVED_PREFIX = ".mothball-";
export const CLAIM_MODE = 0o700;

/** Inside a claim: a link or a linked copy of a directory while it is being built. It never holds the only copy of anything. */
export const SCRATCH = fileName(`${RESERVED_PREFIX}scratch`);

export function claimName(id: TransactionId): FileName {
  return fileName(RESERVED_PREFIX + id);
}

/** A claim's other name. Quadlet's generator descends into hidden directories, but not into one that ends so. */
export function quadletSafeName(id: TransactionId): FileName {
  return fileName(`${RESERVED_PREFIX}${id}.d`);
}

/** Null unless it is either name of a claim. */
export function idOfClaim(name: string): TransactionId | null {
  const id = name.startsWith(RESERVED_PREFIX) ? name.slice(RESERVED_PREFIX.length).replace(/\.d$/, "") : null;
  return isTransactionId(id) ? id : null;
}

/** Inside a claim: what `--replace` moved out of the way. The name is its only record, so it needs no free space. */
export function occupantName(number: number): FileName {
  return fileName(`${RESERVED_PREFIX}replaced-${number}`);
}

/** What is left of a run's copies counts as one, and so does what it kept of data. */
export function isOccupantName(name: FileName): boolean {
  return /^\.mothball-(?:replaced-\d+|guarded|data)$/.test(name);
}
