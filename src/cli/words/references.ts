import { lastPart } from "../../base/path.js";
import type { Caused } from "../../base/problems/catalogue.js";
import type { PackageAdvice, ReferenceProblems, Remedy, Staying } from "../../base/problems/references.js";
import { readableSize } from "../../base/text.js";
import { say, type Wording } from "./wording.js";

const OR_PROVIDE = "or make sure that the replacement provides it";
const REMEDIES: Readonly<Record<Remedy, string>> = {
  retire: `Retire that too, ${OR_PROVIDE}`,
  "cron-lines": `Add --cron-lines to take that job out of the file, ${OR_PROVIDE}`,
  lines: `Take that line out (mothball scan plans it if it can go alone), ${OR_PROVIDE}`,
  edit: `Change that by hand, since the file has other uses, ${OR_PROVIDE}`,
};

function subjectOf(who: Staying): string {
  return "unit" in who ? `The unit ${who.unit}` : `${lastPart(who.hook)}, ${who.kind},`;
}

function packageAdvice(advice: PackageAdvice, name: string, path: string): string | undefined {
  if (advice === "purge") return `Purge the package ${name} to be rid of all that it left`;
  if (advice === "mask") return `To keep it from running while ${name} stays installed, use --mask ${lastPart(path)}`;
  return advice === "remove" ? `Remove the package ${name} if it is no longer wanted` : undefined;
}

export const referenceWords: Wording<ReferenceProblems<Caused>> = {
  "still-needed/job": ({ who, path, unit, file, line, remedy, why }) =>
    say(
      `${subjectOf(who)} stays and still uses ${unit ?? path} (${file}, line ${line}).`,
      remedy === "edit" && why !== null ? `Change that line by hand, since ${why}, ${OR_PROVIDE}` : REMEDIES[remedy],
    ),
  "still-needed/link": ({ unit, path }) => say(`The unit ${unit} stays, and is a link to ${path}.`, REMEDIES.retire),
  "still-needed/unit": ({ unit, file, needed, remedy }) =>
    say(`The unit ${unit} (${file}) stays and still needs ${needed}.`, REMEDIES[remedy]),
  "still-needed/runlevels": ({ path, links }) =>
    say(
      `The runlevel links to ${path} stay, and lead nowhere without it: ${links.join(", ")}.`,
      "List them in the plan, as mothball scan does, unless a replacement of the same name will use them",
    ),
  "still-needed/running": ({ path, installer, file, line }) =>
    say(
      `The ${installer} that is running read its hooks when it started, and will fail at its end when it calls ${path} (${file}, line ${line}).`,
      `The packages are installed all the same. To avoid the error, leave a program at that path, or retire it when ${installer} is not running`,
    ),
  "unit-takes-over/init-script": ({ path, unit, atBoot }) =>
    say(
      atBoot
        ? `The init script ${path} stays, and takes over from ${unit} at the next boot.`
        : `The init script ${path} stays, and takes over from ${unit} whenever that name is started.`,
      `Retire it too, with its runlevel links, or use --mask ${unit}`,
    ),
  "package-owned": ({ path, manager, name, advice }) =>
    say(
      advice === "own"
        ? `${path} belongs to this package, ${name}, and will return with any version that ships it.`
        : advice === "purge"
          ? `${path} was left behind by the removed package ${name}.`
          : `${path} belongs to the ${manager} package ${name}, and will return with its next upgrade.`,
      packageAdvice(advice, name, path),
    ),
  "package-conffile": ({ path, name, advice }) =>
    say(
      `${path} is a conffile of the package ${name}: dpkg will take it as deleted on purpose, and not install it again.`,
      packageAdvice(advice, name, path),
    ),
  "limit-exceeded/unread": ({ path, limit }) =>
    say(
      `${path} is larger than the limit of ${readableSize(limit)}, so what it refers to is not known.`,
      "Look through it yourself, or make it smaller",
    ),
  "limit-exceeded/home-text": ({ path, limit }) =>
    say(
      `The units and start-up files in ${path} come to more than the limit of ${readableSize(limit)}, and not all are read.`,
      "Look through them yourself",
    ),
  "limit-exceeded/jobs": ({ path, limit }) =>
    say(
      `${path} has more than the limit of ${limit} jobs, and those after them are not read.`,
      "Look through it yourself",
    ),
  "limit-exceeded/command": ({ path, line, limit }) =>
    say(
      `Line ${line} of ${path} is longer than the limit of ${readableSize(limit)}, so what it refers to is not known.`,
      "Look through it yourself",
    ),
  "limit-exceeded/work": ({ path, ofUser }) =>
    say(
      `The limit on the work of reading was reached at ${path}, so the rest of ${ofUser ? "that user's" : "the system's"} jobs, units and hooks are not read.`,
      "Look through them yourself",
    ),
  "signalled/reading": () => say("A signal ended the reading of other programs' files.", "Run it again"),
  "check-failed/references": ({ cause }, describe) =>
    `What else depends on these files is not fully known. ${describe(cause).message}`,
  "check-failed/scan": ({ cause, closed }, describe) =>
    say(
      `The scan may have missed something. ${describe(cause).message}`,
      closed ? "Scan as root to read everything" : undefined,
    ),
  "check-failed/rpm": () =>
    say(
      "This root has rpm's database, but rpm gave no answer, so its packages' files pass as nobody's.",
      "Install rpm",
    ),
  "target-absent/scan": () => say("The scan found nothing to put in a plan.", "Check the names, and --root"),
};
