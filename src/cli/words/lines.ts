import { MAX_SHARED_FILE_BYTES } from "../../base/limits.js";
import type { LinesProblems } from "../../base/problems/lines.js";
import { readableSize } from "../../base/text.js";
import { EXIT, say, type Wording, type Words } from "./wording.js";

const BY_HAND = "Take the lines out by hand, and leave the file out of the plan";

const NOT_TEXT = { directory: "a directory", special: "a device, pipe or socket", binary: "a binary file" };

const refusal = (message: string, advice: string): Words & { exit: number } => ({
  ...say(message, advice),
  exit: EXIT.refused,
});

export const linesWords: Wording<LinesProblems> = {
  "unsupported-type/lines": ({ path, found }) =>
    say(
      `${path} is ${NOT_TEXT[found]}, which has no lines to retire.`,
      "Name a text file, or leave it out of the plan",
    ),
  "unsupported-type/lines-link": ({ path, target }) =>
    say(`${path} is a link, and lines are taken only from a file itself.`, `Name its target, ${target}, in the plan`),
  "unsupported-type/hard-link": ({ path, links }) =>
    say(
      `${path} has ${links} hard links, and its other names would keep the lines.`,
      "Make it a file of its own, or leave it out of the plan",
    ),
  "unsupported-type/no-exchange": ({ path }) =>
    say(`The file system of ${path} cannot exchange two files at once, so an edit to it could be lost.`, BY_HAND),
  "limit-exceeded/shared-file": ({ path }) =>
    say(`${path} is past the limit of ${readableSize(MAX_SHARED_FILE_BYTES)} for a file that loses lines.`, BY_HAND),
  "limit-exceeded/lines": ({ path, limit }) =>
    say(`More than ${limit} lines of ${path} match, which is the limit.`, "Use a selector that matches fewer"),
  "entry-changed/open": ({ path }) =>
    say(
      `A program has ${path} open for writing, and what it writes next would miss the file.`,
      "Wait for it to finish, or end it, and try again",
    ),
  "block-unclosed": ({ path, line }) =>
    refusal(
      `The block that starts at line ${line} of ${path} has no end.`,
      'Put its last line back in the file, or correct "to" in the plan',
    ),
  "syntax-broken": ({ path, shell, line }) =>
    refusal(
      `${path} would no longer pass ${shell} -n without the lines, of which the first is line ${line}.`,
      'Take the whole command that they are part of, with "from" and "to"',
    ),
  "syntax-broken/continued": ({ path, line }) =>
    refusal(
      `Line ${line} of ${path} is part of a command that spans several lines, and the rest of it would stay.`,
      'Take the whole command, with "from" and "to"',
    ),
  "parked-altered/merged": ({ path }) =>
    say(`The original of ${path} was altered while it was parked. Only its retired lines go back.`, "Check them"),
  "target-absent/lines": ({ path, selector }) => {
    if ("from" in selector) return `No block in ${path} starts with "${selector.from}"; skipped.`;
    const test = "equals" in selector ? `is "${selector.equals}"` : `contains "${selector.contains}"`;
    return `No line of ${path} ${test}; skipped.`;
  },
  "lines-merged": ({ path, added, preview }) =>
    added
      ? `${path} has been edited since the retirement. The edits stay, and the lines ${preview ? "would be" : "are"} merged in.`
      : `${path} has the retired lines already, and stays as it is.`,
  "file-recreated": ({ path }) =>
    say(
      `${path} has been deleted since the retirement, so the whole original goes back.`,
      "Check that its other lines are still wanted",
    ),
  "back-in-place/lines": ({ path }) => `A retired line is back in ${path}.`,
  "occupant-parked/original": ({ path, from, id }) =>
    say(
      `${from} has a retired job again, in other words or at another time, so that job was not doubled. The original is kept at ${path}.`,
      "Compare the two. To delete the original",
      ["discard", `uid:${id}`, "--force"],
    ),
  "occupant-parked/edit": ({ path, from }) =>
    say(
      `Another version of ${from} is kept at ${path}, since it may have an edit that the file lacks.`,
      "Compare the two, and copy over whatever is missing",
    ),
};
