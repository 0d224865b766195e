import { RESERVED_PREFIX } from "../../../journal/claim.js";
import type { Entry } from "../../../journal/manifest.js";
import { type FileName, join, nameOf, parentOf, type RootedPath } from "../../base/path.js";
import type { Sites } from "../../changes/sites.js";
import type { Facts } from "../../disk/fingerprint.js";
import { kindOf } from "./kinds.js";

export function parkedName(entry: Entry): FileName {
  return kindOf(entry).namesInClaim(entry)[0] ?? nameOf(entry.path);
}

export function parkedAt(claims: Pick<Sites, "claimPath">, entry: Entry): RootedPath {
  return join(claims.claimPath(parentOf(entry.path)), parkedName(entry));
}

/** Whether what was at its path is in the claim while it is retired. Not so for a mask, which only adds a link. */
export function keepsOriginal(entry: Entry): entry is Entry & Facts {
  return !parkedName(entry).startsWith(RESERVED_PREFIX);
}
