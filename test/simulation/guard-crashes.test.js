/** Whenever an install is killed or loses power, exactly one version runs, from its own files. */

import { test } from "node:test";
import { isTaken, shareOf } from "../support/share.js";
import { EVERY_STORY } from "./every-story.js";

for (const [at, [name, story, GuardChecker]] of EVERY_STORY.entries()) {
  const twice = isTaken(at, 2, 9);
  test(`${name} is all or nothing wherever it is killed or the power is cut${twice ? ", and again in its recovery" : ""}`, (t) => {
    const { states, distinct } = new GuardChecker(story).exhaust(twice, (points) => shareOf(points, at, 5));
    t.diagnostic(`${states} crash states, ${distinct} distinct`);
  });
}
