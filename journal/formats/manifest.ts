/** Which format a manifest is written in, and whether one that was read fits its format. */

import { isParked, type Manifest } from "../manifest.js";
import { isOrigin } from "../origin.js";
import { isServiceRecord } from "../services.js";
import { either, isText, listOf, objectOf, oneOf, optional } from "./shape.js";
import { isManifestHead, isParkEntry } from "./v1.js";
import { isEntry } from "./v2.js";

/** The oldest format whose reader would do no harm, since several releases may share one state directory. */
export function formatOf({ entries, handovers = [], run }: Manifest): number {
  return !run && handovers.length === 0 && entries.every(isParked) ? 1 : 2;
}

const hasLaterKeys = objectOf<Pick<Manifest, "instance">>({ instance: optional(either(isText, oneOf(null))) });

export function isManifest(body: unknown, version: number): body is Manifest {
  const hasEntries = objectOf<Pick<Manifest, "entries">>({ entries: listOf(version === 1 ? isParkEntry : isEntry) });
  return isManifestHead(body) && hasEntries(body) && isServiceRecord(body) && isOrigin(body) && hasLaterKeys(body);
}
