import { MAX_HOME_BYTES, MAX_HOME_FILES, MAX_HOME_NAME_BYTES } from "../../base/limits.js";
import { lastPart } from "../../base/path.js";
import type { Caused } from "../../base/problems/catalogue.js";
import type { Protection, SurveyProblems } from "../../base/problems/survey.js";
import { readableSize } from "../../base/text.js";
import { say, sayOther, type Wording } from "./wording.js";

export const PROTECTIONS: Record<Protection, string> = {
  root: "it is the root",
  claim: "it is, or is inside, a claim of mothball's",
  records: "mothball keeps its records there",
  kernel: "it belongs to the kernel",
  vital: "the system cannot work without it",
  shared: "it is a shared system directory",
};

const HOME_LIMITS = {
  files: `${MAX_HOME_FILES} files`,
  bytes: readableSize(MAX_HOME_BYTES),
  names: `${readableSize(MAX_HOME_NAME_BYTES)} of names`,
};

const OWN_FILES = "Name only the notifier's own files and directories";
const LEAVE_OUT = "Leave it out of the plan";

export const surveyWords: Wording<SurveyProblems<Caused>> = {
  "protected-path": ({ path, why }) => say(`${path} cannot be retired: ${PROTECTIONS[why]}.`, OWN_FILES),
  "protected-path/holds-claim": ({ path, claim }) =>
    say(`${path} cannot be retired: it holds a claim of mothball's, ${claim}.`, OWN_FILES),
  "protected-path/shared-file": ({ path }) =>
    say(
      `${path} is shared with other programs, so it cannot be the OLD of a successor as a whole.`,
      'Say which of its lines are OLD, with "lines" in a plan, or for a crontab with --cron-lines',
    ),
  "unsupported-type": ({ path }) =>
    say(`${path} is a FIFO, socket or device; only files, links and directories can be retired.`, LEAVE_OUT),
  "limit-exceeded/path": ({ path }) => say(`${path} leads to a path that is too long.`, LEAVE_OUT),
  "io-error/frozen": ({ path }) =>
    say(`${path} is immutable or append-only, so it cannot be moved.`, "Clear the flag with chattr -ia, and try again"),
  "wrong-kind": ({ path, named, found }) =>
    say(`${path} is named as a ${named}, but it is a ${found}.`, "Correct the plan, or look at what is there"),
  "digest-mismatch": ({ path, sha256, target }) =>
    say(
      `${path} matches none of its pins: ${target === undefined ? `its digest is ${sha256}` : `it is a link to ${target}`}.`,
      "Add it to the plan's pins, or pass --if-modified keep or --if-modified retire",
    ),
  "modified-kept": ({ cause }, describe) =>
    say(
      `${describe(cause).message} The whole notifier is left alone.`,
      "Look at it, and retire it yourself if it is not wanted",
    ),
  "modified-retired": ({ cause }, describe) => `${describe(cause).message} It is parked anyway.`,
  "unrecognised-kept": ({ path }) =>
    `${path} stays: it matches no pin, and is not what was retired under this name before.`,
  "target-absent": ({ path }) => `${path} is not there; skipped.`,
  "target-absent/blank": ({ path }) =>
    say(`"${path}" is not there. It ends in a blank or a no-break space.`, "Take that off"),
  "usage/blank": ({ path }) =>
    say(`"${path}" ends in a blank or a no-break space, and only ${path.trimEnd()} is there.`, "Take that off"),
  "target-absent/unit": ({ unit }) => `${unit} has no file in the administrator's unit directories; skipped.`,
  "vendor-unit-stays": ({ path, unit }) =>
    `The packaged ${unit} at ${path} stays; naming it by path would retire it, and a mask would keep it off.`,
  "linked-file-stays": ({ path, link }) =>
    `${link} is a link; the file it leads to, ${path}, stays unless it is named by path.`,
  "drop-in-stays": ({ path }) => `The drop-in ${path} stays unless it is named by path.`,
  "mask-stays": ({ path }) => `The mask ${path} stays unless it is named by path.`,
  "directory-stays": ({ path }) =>
    `${path} cannot be renamed on this file system, so its files are parked one by one and the empty directories stay.`,
  "directory-stays/special": ({ path }) => `The special file ${path} stays.`,
  "links-not-searched": ({ path, cause }, describe) =>
    say(
      `Links under ${path} were not looked for. ${describe(cause).message}`,
      "Have that user run systemctl --user disable",
    ),
  "home-skipped": ({ path, cause }, describe) =>
    say(
      `${describe(cause).message} No home may hold up a retirement, so ${path} is skipped.`,
      "Look at that home; if the old notifier is there, retire it under another NAME",
    ),
  "modified-kept/home": ({ cause }, describe) =>
    say(
      `${describe(cause).message} The notifier is left alone in that home.`,
      "Look at it, and retire it yourself if it is not wanted",
    ),
  "unsafe-path/home": ({ path, user, leadsTo }) =>
    say(
      `${path} leads out of the home of ${user}, to ${leadsTo}, which is not theirs.`,
      "Name the target by its real path if it is meant",
    ),
  "unsafe-path/foreign-home": ({ path, user }) =>
    say(
      `${user} does not own ${path}, so it does not count as a home.`,
      "Name the target by its full path if it is meant",
    ),
  "limit-exceeded/home": ({ path, of }) =>
    say(`${path} is past the limit of ${HOME_LIMITS[of]} for what is found in a home.`, "Have its user clear it out"),
  "limit-exceeded/time": ({ path }) =>
    say(
      `${path} has a modification time too far off to record, or holds a file that has.`,
      "Give it an ordinary time, and try again",
    ),
  "target-absent/homes": ({ what }) => `${what} is in no home; skipped.`,
  "target-absent/pattern": ({ path }) =>
    say(
      `${path} is not there; skipped. It looks like a pattern, but mothball expands none: for a path in every home, start it with ~/.`,
      "Quote '~/PATH' from the shell, or let the shell expand the pattern",
    ),
  "protected-path/unit": ({ unit }) =>
    say(`${unit} cannot be masked: ${PROTECTIONS.vital}.`, "Mask only the notifier's own units"),
  "wrong-kind/alias": ({ unit, real }) =>
    say(`${unit} is only an alias, and a mask on it would not keep ${real} from starting.`, `Mask ${real} instead`),
  "protected-path/foreign": ({ path, user }) =>
    say(
      `The account ${user} may not change ${path}, or could not put it back as it is.`,
      "Name only its own files, or run the same command with sudo",
    ),
  "protected-path/crontab": ({ user }) =>
    say(`The crontab program does not show the account ${user} its crontab.`, "Find out why with crontab -l"),
  "target-absent/system": ({ unit }) =>
    say(
      `This account has no ${unit}. The system has one, which is left alone.`,
      "If that is the one, run the same command with sudo",
    ),
  "wrong-kind/predecessor": ({ unit, real }) =>
    say(`${unit} only stands for ${real}, whose state is not handed over.`, `Name ${real} as an OLD too`),
  "mask-stays/discarded": ({ path }) =>
    sayOther(`The mask ${path} outlasts the discard.`, "To let the unit run again", (_, root) => [
      "systemctl",
      ...(root === null ? [] : [`--root=${root}`]),
      "unmask",
      "--",
      lastPart(path),
    ]),
  "bad-root/masks": ({ path, unit }) =>
    say(
      `${unit} cannot be masked: the root has no directory ${path}.`,
      "Check that this system uses systemd, and make that directory if it does",
    ),
  "usage/mask-parked": ({ path, unit }) =>
    say(`${unit} is to be masked, but its mask ${path} is to be parked.`, "Leave out one of the two"),
  "target-absent/mask": ({ unit }) =>
    say(
      `${unit} has no file. It is masked anyway, in case a package brings one.`,
      "Check the name if the unit should be there",
    ),
  "mask-stays/already": ({ path, unit }) =>
    `${unit} is masked already. The mask ${path} is not this retirement's, so a restore leaves it.`,
  "mask-stays/shared": ({ path, name }) => `The mask ${path} stays, since ${name} masks that unit too.`,
  "back-in-place/unmasked": ({ path }) =>
    say(`The mask ${path} is gone, so its unit can run again.`, "If that is not meant, mask and stop the unit again"),
  "occupant-kept/mask": ({ path }) =>
    say(
      `${path} has taken the mask's place. It stays, and hides the packaged unit.`,
      "Remove it if the packaged unit should run",
    ),
};
