import type { ServiceRecord } from "../src/base/units.js";
import { objectOf } from "./formats/shape.js";

/** The running side's keys in a manifest. A reader that does not know them ignores them. */
export const isServiceRecord = objectOf<Pick<ServiceRecord, never>>({});
