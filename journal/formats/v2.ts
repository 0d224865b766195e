import type { Entry } from "../manifest.js";
import type { Shape } from "./shape.js";
import { isParkEntry } from "./v1.js";

/** Format 2: format 1, with more kinds of entry. */
export const isEntry: Shape<Entry> = isParkEntry;
