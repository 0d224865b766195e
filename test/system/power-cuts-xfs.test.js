import { testPowerCuts } from "../support/power-cuts.js";

testPowerCuts("xfs");
