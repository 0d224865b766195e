import { testKillsOfRun } from "../support/run-kills.js";

testKillsOfRun("trixie", "old.service", 3);
