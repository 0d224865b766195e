import { MAX_PLAN_BYTES } from "../../base/limits.js";
import type { PlanProblems } from "../../base/problems/plan.js";
import { say, type Wording } from "./wording.js";

const UNREADABLE: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a directory",
  EACCES: "permission denied",
};

const atLine = ({ label, line, why }: PlanProblems["plan-invalid"]): string =>
  `Cannot use the plan ${label}, line ${line}: ${why}${/[.?]$/.test(why) ? "" : "."}`;

export const planWords: Wording<PlanProblems> = {
  "plan-invalid": (facts) => say(atLine(facts), "Correct the plan, and try again"),
  "plan-invalid/type": ({ path }) => say(`The plan ${path} is not a regular file.`, "Replace it with one"),
  "limit-exceeded/plan": (facts) => say(atLine(facts), "Split the plan, and retire the parts under several names"),
  "limit-exceeded/plan-size": ({ label }) =>
    say(
      `The plan ${label} is past the limit of ${MAX_PLAN_BYTES / 2 ** 20} MiB.`,
      "Check that it is the right file, or split it",
    ),
  "plan-not-found": ({ label, errno }) =>
    say(
      `Cannot read the plan ${label}: ${UNREADABLE[errno] ?? errno}.`,
      "Check the path, which is not taken inside --root",
    ),
  "plan-not-found/default": ({ tried }) =>
    say(
      `No target was given, and there is no plan at ${tried.join(" or ")}.`,
      "Name the units and paths after NAME, or pass --plan FILE",
    ),
  "usage/target": ({ text, why }) =>
    say(
      /^[/~]/.test(text)
        ? `The path ${text} ${why}.`
        : `The target "${text}" is neither a unit name nor an absolute path.`,
      "Name a unit in full, as old.timer, or give a path from the root's /",
    ),
  "usage/unit": ({ flag, text }) =>
    say(
      `${flag} needs a full unit name, and "${text}" is not one.`,
      "Name the unit with its suffix and no directory, as in apticron.timer",
    ),
  "usage/successor": ({ text }) =>
    say(`--successor needs OLD=NEW, but was given "${text}".`, "Write it as in --successor old.timer=new.timer"),
  "usage/handover": ({ why }) => say(`Cannot use that successor: ${why}.`, "Correct --successor, --mask or the plan"),
};
