import type { LinesProblems } from "../../base/problems/lines.js";
import type { Wording } from "./wording.js";

export const LINES_WORDS: Wording<LinesProblems> = {};
