import { MAX_GUARDED_FILES, MAX_LISTED, MAX_PATHS_SHOWN } from "../../base/limits.js";
import type { Caused } from "../../base/problems/catalogue.js";
import type { GuardProblems } from "../../base/problems/guards.js";
import { readableSize } from "../../base/text.js";
import { PROTECTIONS } from "./survey.js";
import { EXIT, say, sayOther, type Wording, type Words } from "./wording.js";

const HOLDERS = {
  package: "it is a package's",
  "other-name": "another name was at work there meanwhile",
  mount: "it is a mount point, or a system directory",
  claim: "it holds a claim of mothball's",
  writer: "a process has it open for writing",
  others: "nothing shows that this was the installer's work",
};

const OWN_FILES = "Guard only the product's own files and directories";

export function listed(paths: readonly string[], most = MAX_PATHS_SHOWN): string {
  const more = paths.length - most;
  return paths.slice(0, most).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export const detailsOf = (paths: readonly string[]): object => ({
  paths: paths.slice(0, MAX_LISTED),
  count: paths.length,
});
export const discarding = (message: string, id: string): Words =>
  say(message, "When that is not needed", ["discard", `uid:${id}`, "--force"]);

export const guardWords: Wording<GuardProblems<Caused>> = {
  "usage/guard": ({ flag, text, why }) =>
    say(`${flag} takes a path, and "${text}" ${why}.`, undefined, ["run", "--help"]),
  "protected-path/guard": ({ path, why }) => say(`${path} cannot be guarded: ${PROTECTIONS[why]}.`, OWN_FILES),
  "unsupported-type/guard": ({ path }) =>
    say(
      `${path} is a mount point or a subvolume, which no copy can replace.`,
      "Guard the files beside it or inside it instead",
    ),
  "limit-exceeded/guard": ({ path }) =>
    say(
      `With ${path}, more than ${MAX_GUARDED_FILES} files would be guarded.`,
      "Name only the directories that the installer changes",
    ),
  "no-room": ({ path, needed, free }) => ({
    ...say(
      `Guarding ${path} takes ${readableSize(needed)} for copies, and its file system has ${readableSize(free)} free.`,
      "Free some space, or guard less",
    ),
    exit: EXIT.refused,
  }),
  "not-guarded": ({ path, cause }, describe) => `${path} is not guarded. ${describe(cause).message}`,
  "put-back": ({ paths, preview }) => ({
    message: `${preview ? "Would be put" : "Put"} back as before the install: ${listed(paths, MAX_LISTED)}.`,
    details: detailsOf(paths),
  }),
  "put-back/lines": ({ path, preview }) => ({
    message: `The product's lines in ${path} ${preview ? "would be" : "are"} as before the install. The other changes there stay.`,
    details: detailsOf([path]),
  }),
  "put-back/units": ({ stopped, started }) => ({
    message: [
      ...(stopped.length > 0 ? [`Stopped: ${listed(stopped, MAX_LISTED)}.`] : []),
      ...(started.length > 0 ? [`Started again: ${listed(started, MAX_LISTED)}.`] : []),
    ].join(" "),
    details: { ...detailsOf([]), stopped, started },
  }),
  "still-differs": ({ path, heldBy }) =>
    heldBy === null
      ? say(
          `${path} has changed since the install began, and stays as it is.`,
          "If that was the installer's work, undo it yourself",
        )
      : `${path} has changed since the install began, and stays: ${HOLDERS[heldBy]}.`,
  "still-differs/packaged": ({ paths }) => ({
    message: `What packages have changed stays: ${listed(paths)}.`,
    details: detailsOf(paths),
  }),
  "occupant-parked/installer": ({ id, path, hasEarlier }) =>
    discarding(
      `The installer's versions${hasEarlier ? ", and the earlier ones of what stays," : ""} are kept below ${path}.`,
      id,
    ),
  "occupant-parked/copies": ({ id, path }) => discarding(`Copies from an install are kept below ${path}.`, id),
  "modified-kept/not-applied": ({ path, at, isEdit }) =>
    say(
      `${path} ${isEdit ? "has been changed since the last install, and stays so" : "stays as it was"}. The installer's version is at ${at}.`,
      "To let the installer's win, add --if-modified retire to the mothball run command",
    ),
  "modified-kept/deleted": ({ path }) =>
    say(
      `The installer deleted ${path}, which had been added or edited by hand. It has been put back.`,
      "To let it go, add --if-modified retire to the mothball run command",
    ),
  "modified-kept/edited": ({ path, name }) =>
    say(`${path} has been edited during the install, and stays so.`, "To see it as it was", ["cat", name, path]),
  "modified-kept/old": ({ path, at, successor }) =>
    say(
      `The installer wrote ${path} again, which would run beside its successor ${successor}. It has been moved to ${at}.`,
      "To let it stay, add --if-modified retire to the mothball run command",
    ),
  "still-running/old": ({ path, successor }) => ({
    ...say(
      `${path} is there again, and will run beside its successor ${successor}.`,
      "If it does the same work, remove it",
    ),
    details: { unit: successor },
  }),
  "not-inherited/settings": ({ path, at, name, keys }) => ({
    ...say(
      `The installer has replaced ${path}, which had other settings: ${listed(keys)}. The old file is at ${at}.`,
      "If any was your own edit, put it into a drop-in. To see them",
      ["cat", name, path],
    ),
    details: { keptAt: at },
  }),
  "only-copy/replaced": ({ name, paths }) => ({
    ...say(
      `What no earlier install had written has been replaced, so copies stay of: ${listed(paths)}.`,
      "To see one",
      ["cat", name, paths[0] ?? ""],
    ),
    details: detailsOf(paths),
  }),
  "only-copy/guarded": ({ path, at }) => `${path}, as it was before an install, is kept at ${at}.`,
  "process-ended/installer": ({ pid, command }) =>
    `Process ${pid} (${command}) ran a file of the installer's, and has been ended.`,
  "successor-failed/check": ({ line, how }) => ({
    ...say(`The check "${line}" has not passed: it ${how}.`, "Mend the successor or the check, and seal again"),
    exit: EXIT.failed,
  }),
  "interrupted/ran-on": ({ id, name }) =>
    say(
      `An install of ${name} (uid:${id}) was cut short and has not been undone. The machine has run on since, so the choice is yours.`,
      `To keep things as they are, use recover --abandon ${id}. To go back to the version before, with newer data kept aside`,
      ["recover"],
    ),
  "not-mounted/awaited": () => "The recovery goes on by itself once the file system is mounted.",
  "signalled/settle": () => say("A signal ended the wait for the successor to stay up.", "Run it again"),
  "nothing-to-do/check": ({ why }) => `The check was skipped, since ${why}.`,
  "not-guarded/read-only": ({ path }) => ({
    ...say(
      `${path} cannot be guarded: nothing can be written on its file system, so no copy could be put back.`,
      "Mount it for writing before mothball starts, or do not name it",
    ),
    exit: EXIT.refused,
  }),
  "still-differs/product": ({ paths }) => ({
    ...say(
      `A package manager has replaced files of the product, which no copy can undo: ${listed(paths)}.`,
      "Install the earlier package again, through the same mothball run line",
    ),
    details: detailsOf(paths),
    exit: EXIT.attention,
  }),
  "still-running/twice": ({ unit, successor }) => ({
    ...sayOther(
      `The installer has also enabled ${unit}, which runs the same command as ${successor}.`,
      "If one is enough",
      (_, root) => ["systemctl", ...(root === null ? ["--now"] : ["--root", root]), "disable", unit],
    ),
    details: { unit },
  }),
  "target-absent/successor": ({ unit }) => `The successor ${unit} is not installed, and had nothing to take over from.`,
  "no-boot-recovery/watcher": ({ cause }, describe) =>
    `If this run is killed, it is undone only by the next boot or by mothball recover. ${describe(cause).message}`,
  "no-boot-recovery/unit": ({ cause }, describe) =>
    say(
      `After a power cut, this run is undone only by mothball recover: no rescue unit can be written. ${describe(cause).message}`,
      "Install mothball's package, whose boot unit needs none",
    ),
  "no-boot-recovery/noexec": ({ path }) =>
    say(
      `After a power cut, mothball recover must be run by hand: ${path} may not be executed there.`,
      "Install mothball's package",
    ),
};
