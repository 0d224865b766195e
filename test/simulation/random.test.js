import { test } from "node:test";
import { isSoak } from "../support/share.js";
import { playHistory } from "./random-history.js";

const STATES = isSoak ? 10_000 : 2000;

test(`random trees, commands, crashes and errors agree with the model for ${STATES} distinct crash states`, (t) => {
  let [seed, states, distinct] = [0, 0, 0];
  while (distinct < STATES) {
    const counts = playHistory(++seed);
    states += counts.states;
    distinct += counts.distinct;
  }
  t.diagnostic(`${states} crash states, ${distinct} distinct, from ${seed} seeds`);
});
