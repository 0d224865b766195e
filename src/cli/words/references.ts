import type { ReferenceProblems } from "../../base/problems/references.js";
import { say, type Wording } from "./wording.js";

const RETIRE_IT = "Retire that too, or make sure that the replacement provides it";
const removeIt = (name: string): string => `Remove the package ${name} if it is no longer wanted`;

export const REFERENCE_WORDS: Wording<ReferenceProblems> = {
  "still-needed/job": ({ who, path, file, line }) =>
    say(`${who} stays and still uses ${path} (${file}, line ${line}).`, RETIRE_IT),
  "still-needed/link": ({ unit, path }) => say(`The unit ${unit} stays, and is a link to ${path}.`, RETIRE_IT),
  "still-needed/unit": ({ unit, file, needed }) =>
    say(`The unit ${unit} (${file}) stays and still needs ${needed}.`, RETIRE_IT),
  "package-owned": ({ path, manager, name }) =>
    say(`${path} belongs to the ${manager} package ${name}, and will return with its next upgrade.`, removeIt(name)),
  "package-conffile": ({ path, name }) =>
    say(
      `${path} is a conffile of the package ${name}: dpkg will take it as deleted on purpose, and not install it again.`,
      removeIt(name),
    ),
  "check-failed/references": ({ cause }, describe) =>
    `What else depends on these files is not fully known. ${describe(cause).message}`,
  "target-absent/scan": () => say("The scan found nothing to put in a plan.", "Check the names, and --root"),
};
