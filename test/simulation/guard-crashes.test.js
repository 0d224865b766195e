/** Whenever an install is killed or loses power, exactly one version runs, from its own files. */
import { test } from "node:test";
import { GuardChecker, STORIES } from "./guard-stories.js";

for (const [name, story] of Object.entries(STORIES)) {
  test(`${name} is all or nothing wherever it is killed or the power is cut, and again in its recovery`, (t) => {
    const { states, distinct } = new GuardChecker(story).exhaust();
    t.diagnostic(`${states} crash states, ${distinct} distinct`);
  });
}
