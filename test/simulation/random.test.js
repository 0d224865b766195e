import { test } from "node:test";
import { playHistory } from "./random-history.js";

test("random trees, commands, crashes and errors agree with the model for 10,000 distinct crash states", (t) => {
  let [seed, states, distinct] = [0, 0, 0];
  while (distinct < 10_000) {
    const counts = playHistory(++seed);
    states += counts.states;
    distinct += counts.distinct;
  }
  t.diagnostic(`${states} crash states, ${distinct} distinct, from ${seed} seeds`);
});
