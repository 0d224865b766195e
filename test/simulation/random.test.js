import { test } from "node:test";
import { playHistory } from "./random-history.js";

test("random trees, commands, crashes and errors agree with the model for 10,000 crash states", (t) => {
  let [seed, states] = [0, 0];
  while (states < 10_000) states += playHistory(++seed);
  t.diagnostic(`${states} crash states from ${seed} seeds`);
});
