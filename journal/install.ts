/** What is recorded of a good install. */

import type { Sha256 } from "../src/base/digest.js";
import type { TransactionId } from "../src/base/names.js";
import type { RootedPath } from "../src/base/path.js";
import type { Facts } from "../src/disk/fingerprint.js";
import type { FoundData } from "./data.js";
import type { Changed } from "./version.js";

export type InMirror = { readonly claim: RootedPath; readonly path: RootedPath };
export type OnlyCopy = InMirror & Pick<Facts, "sha256" | "size">;
export type LeftFile = { readonly path: RootedPath; readonly sha256: Sha256 };

/** What an install left. It is durable before the seal, and means nothing without one. */
export type InstallRecord = {
  readonly id: TransactionId;
  /** Each file and link as this install or an earlier one wrote it, whatever has become of it since. */
  readonly left: readonly LeftFile[];
  /** The copies that stay. */
  readonly copies: readonly OnlyCopy[];
  /** The installer's versions of what stayed in force. */
  readonly notApplied: readonly InMirror[];
  /** What is known to be data, and might not show it at the next install. */
  readonly data: readonly FoundData[];
  /** The sets whose copies stay. */
  readonly dataCopies: readonly RootedPath[];
  /** What this install and those before it have changed, as far back as a version is kept. */
  readonly touched: readonly Changed[];
  /** It was an upgrade that changed nothing, so the version before it is still in service. */
  readonly isIdle: boolean;
};
