import { testKillsOfRun } from "../support/run-kills.js";

testKillsOfRun("bookworm", "new.service", 0);
