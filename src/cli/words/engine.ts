import { MAX_NAMES_PER_CALL, MAX_RECORD_BYTES } from "../../base/limits.js";
import { lastPart, parentOf, type RootedPath } from "../../base/path.js";
import type { Caused } from "../../base/problems/catalogue.js";
import type { Damage, EngineProblems } from "../../base/problems/engine.js";
import type { Problem } from "../../base/result.js";
import { counted } from "../../base/text.js";
import { EXIT, type OtherCommand, say, sayOther, type Wording } from "./wording.js";

const DAMAGE = {
  checksum: "does not match its checksum",
  syntax: "is not JSON",
  fields: "does not have the fields of its format",
  missing: "is missing",
  foreign: "belongs to another transaction",
  misnamed: "is not named as its manifest says",
  disordered: "has records out of order",
  unclaimed: "has an entry that no claim covers",
  orphaned: "has a marker for it, but its records are missing",
};

const COURSES = {
  erase: "retirement: nothing had moved, so its records go",
  "roll-back": "retirement: it was not committed, so it goes back",
  "finish-retire": "retirement: it was committed, so it is finished",
  "finish-restore": "restore: it is finished",
  "finish-discard": "discard: it is finished",
  "undo-run": "run: it was not sealed, so the version before comes back",
  settle: "command: its files were in place, and the rest is done",
};

function damageIn(why: Damage): string {
  if (typeof why === "string") return DAMAGE[why];
  return why.markers.length === 1
    ? `has a marker that makes no sense, ${why.markers[0]}`
    : `has ${why.markers.length} markers`;
}

const skippedAdvice = ({ is }: Problem): string =>
  is === "parked-missing" || is === "parked-missing/claim"
    ? "If it cannot be found, get it from a backup or its package. To see what is left"
    : "To see what stays parked, and how to get it out";

const claimOf = (parked: string): string => parentOf(parked as RootedPath);

export const findClaims =
  (id: string): OtherCommand =>
  (at) => ["find", at("/"), "-name", `.mothball-${id}*`, "-prune"];

/** It stays hidden, so that nothing starts to run what is in it. */
export const keepAsOwn =
  (claim: string): OtherCommand =>
  (at) => ["mv", "-i", at(claim), at(claim.replace(/\.mothball-([\w.]+)$/, ".parked-$1"))];

export const transactionWords = (id: string, name: string | null): string =>
  `Transaction ${id}${name === null ? "" : ` (${name})`}`;

export const engineWords: Wording<EngineProblems<Caused>> = {
  "cause/unfinished"({ cause, wayOut }, describe) {
    const words = describe(cause);
    return { ...words, command: words.other ? undefined : (words.command ?? wayOut), exit: EXIT.attention };
  },
  "cause/undone": ({ cause }, describe) => ({ ...describe(cause), exit: EXIT.failed }),
  "cause/blocked": ({ cause, wayOut }, describe) => ({ ...describe(cause), command: wayOut }),
  "cause/skipped"({ cause, name, outOf }, describe) {
    const words = { ...describe(cause), advice: skippedAdvice(cause), command: ["status", name], exit: EXIT.attention };
    if (outOf === null) return words;
    return {
      ...words,
      message: `${words.message} All but ${counted(outOf, "entry", "entries")} could be restored.`,
    };
  },
  "record-damaged": ({ id, path, why }) =>
    say(`Transaction ${id} is left untouched: ${path} ${damageIn(why)}.`, undefined, ["recover", "--abandon", id]),
  "record-damaged/stray": ({ path }) =>
    sayOther(
      `${path} is not a record that this mothball knows; it is left as it is.`,
      "If no newer mothball wrote it",
      (at) => ["mv", at(path), at(path.replace(/[^/]+\/([^/]+)$/, "stray.$1"))],
    ),
  "newer-format": ({ id, path, version }) =>
    say(
      `Transaction ${id} is left untouched: ${path} has format ${version}, from a newer mothball.`,
      "Upgrade mothball",
      ["recover"],
    ),
  "limit-exceeded/manifest": () =>
    say(
      `The manifest would be past the limit of ${MAX_RECORD_BYTES} bytes.`,
      "Retire it in parts, under several names",
    ),
  "unsafe-path/state": ({ path, why }) =>
    why === "shared"
      ? say(
          `State cannot be kept in ${path}: another user can write to it.`,
          "Check what is in it, then give it to root with mode 0700",
        )
      : say(`State cannot be kept in ${path}: it is not a directory.`, "Move what is there out of the way"),
  "lock-busy": ({ path, holder }) =>
    say(
      `${holder ?? "Another process"} holds the lock ${path}.`,
      "Try again when it has finished, or allow longer with --wait SECONDS",
    ),
  "io-error/immovable": ({ path }, describe) => describe({ is: "io-error", errno: "EXDEV", action: "move", path }),
  "lock-busy/run": ({ id, name }) =>
    say(`mothball run, or its command, is still at work on ${name} (${id}).`, "Try again when it has finished"),
  "run-in-progress": ({ id, name }) =>
    `${transactionWords(id, name)} belongs to a mothball run that is still at work, and is left to it.`,
  "cause/back"({ cause, name, again, kind, paths }, describe) {
    const { message, code, path = "" } = describe(cause);
    const words = { message: `${message} ${name} had retired it.`, code, path, exit: EXIT.attention };
    if (kind === "lines")
      return {
        ...words,
        advice: "Take the lines out, and stop whatever adds them",
        command: ["verify", name, "--strict"],
      };
    const targets = kind === "mask" ? ["--mask", lastPart(path)] : paths.slice(0, MAX_NAMES_PER_CALL);
    return {
      ...words,
      advice: "To retire it again",
      command: ["retire-notifier", again, "--again", ...targets],
    };
  },
  "back-in-place/live": ({ unit, manager, name }) =>
    sayOther(`${unit} is running, although ${name} retired it.`, "To stop it", () => [
      "systemctl",
      ...(manager === "system" ? [] : ["--user", `--machine=${manager}@`]),
      "stop",
      "--",
      unit,
    ]),
  "package-changed"({ path, was, now }) {
    const release = (owner: typeof was): string => [owner?.name, owner?.version].filter(Boolean).join(" ");
    const then = `is from ${release(was)}, but`;
    if (now === null)
      return say(`${path} ${then} no installed package has that file any more.`, "Check that it should come back");
    return say(
      `${path} ${was === null ? "now belongs to" : `${then} the path now belongs to`} ${release(now)}, which does not expect the old file.`,
      "Reinstall that package if it misbehaves",
    );
  },
  "path-occupied/lines": ({ path }) =>
    say(
      `The retired lines cannot go back into ${path}: it is now a link, hard-linked or not text, or no place in it has the settings or the nesting that they had.`,
      "Add them by hand (mothball cat prints the original), and restore again. To set the file aside and put the whole original back instead",
    ),
  signalled: () => say("A signal ended the retirement before it was committed.", "Run it again"),
  "not-mounted": ({ path, mountPoint }) =>
    say(
      `${path} was parked on the file system at ${mountPoint}, which is not mounted as it was.`,
      `Mount ${mountPoint}`,
    ),
  "not-mounted/for-good": ({ id }) =>
    say("A file system that will not return has taken its parked files with it.", "If it is gone for good", [
      "recover",
      "--abandon",
      id,
    ]),
  "claim-foreign": ({ path, parked, reclaimable }) =>
    `${claimOf(parked)}, where ${path} was parked, ${reclaimable ? "belongs to another user, or others can write to it" : "is not the claim that mothball made"}.`,
  "parked-missing/claim": ({ path, id }) =>
    `The parked copy of ${path} is missing, and so is its claim. If its directory was moved, it is in one named .mothball-${id} there.`,
  "parked-missing/moved": ({ path, parked }) =>
    say(
      `The parked copy of ${path} has moved with its directory, and is safe at ${parked}.`,
      `If you do not move that directory back to ${claimOf(path)}`,
    ),
  "parked-missing/lost": ({ path, name, id, abandoned }) => ({
    message: `${path} did not come back from ${name}, or has changed since. If its directory was moved, it is still parked there, in .mothball-${id}.`,
    ...(abandoned
      ? { advice: "To look for it", other: findClaims(id) }
      : { advice: "If it is gone for good", command: ["discard", `uid:${id}`, "--force"] }),
  }),
  "parked-altered/forced": ({ path }) =>
    say(`${path} was altered while it was parked, and goes back as it is.`, "Check it"),
  "path-occupied/above": ({ path, blockedAt }) =>
    say(
      `${path} cannot go back: ${blockedAt} is no longer a directory that mothball may enter.`,
      "If you do not move that out of the way",
    ),
  "reclaimed/from-quadlet": ({ path }) =>
    `A claim that Quadlet's generator could see into is now ${path}, which it skips.`,
  "back-in-place/exposed": ({ path }) =>
    say(`Quadlet's generator can see into ${path}, and runs what is parked there.`, "To put it out of reach", [
      "recover",
    ]),
  "path-in-use/mask": ({ path, id, name }) =>
    say(
      `${path} cannot go back while ${name} (${id}) masks that unit.`,
      `Restore ${name} first. To restore the rest and leave this parked instead`,
    ),
  "path-in-use/held": ({ path, id, name }) =>
    say(
      `${path} is held by the mothball run of ${name} (${id}), which is still at work.`,
      "Try again when it has finished",
    ),
  "path-in-use/claim": ({ path, claim }) =>
    say(
      claim === path
        ? `What is at ${path} is too large to be searched for claims, so it is not moved.`
        : `${path} cannot go back: that would move ${claim}, which holds files that another transaction has parked.`,
      "If you do not restore or discard that one first",
    ),
  "link-rebuilt/stale": ({ path }) => `The link at ${path} leads to nothing, so the original takes its place.`,
  reclaimed: ({ path, from, preview }) =>
    `${path} ${preview ? "would be" : "is"} ${from === path ? "mothball's alone again" : `brought back from ${from}`}.`,
  "left-in-claim/original": ({ path, id }) =>
    say(`${path} stays parked, and may be an only copy.`, "To see how to get it out", ["status", `uid:${id}`]),
  "left-in-claim/entry": ({ path, original, altered, wayOut }) =>
    say(
      `${original} is still parked at ${path}${altered ? ", and has been altered" : ""}.`,
      `To put it back${altered ? " as it is" : ""}`,
      wayOut,
    ),
  "left-in-claim/by-hand": ({ path, original }) =>
    sayOther(
      `A copy of ${original} is still parked at ${path}, and what is at its path stays.`,
      "To take it out",
      (at) => ["mv", "-i", at(path), at(`${claimOf(original)}/.${lastPart(original)}.parked`)],
    ),
  "left-in-claim/displaced": ({ path, name, id, reclaimable }) =>
    reclaimable
      ? say(`${path} holds files that ${name} parked, but has been moved or opened to others.`, "To take it back", [
          "reclaim",
          `uid:${id}`,
        ])
      : sayOther(
          `${path} holds files that ${name} parked, and mothball cannot take it back.`,
          "To make it an ordinary directory",
          keepAsOwn(path),
        ),
  "interrupted/preview": ({ wayOut }) =>
    say(
      "This preview is not complete: the real run first moves files, and goes on from what it then finds.",
      "To take that first step alone",
      wayOut,
    ),
  "parked-missing": ({ path, parked }) => `The parked copy of ${path} is missing from ${claimOf(parked)}.`,
  "parked-missing/link": ({ path }) => `The parked link ${path} is gone; a restore makes it again from the manifest.`,
  "parked-altered": ({ path, parked }) => `The parked copy of ${path} has been altered; it is at ${parked}.`,
  "path-occupied": ({ path }) => `Something else is now at ${path}, and mothball never overwrites.`,
  "link-rebuilt": ({ path }) => `The parked link ${path} is gone; the manifest has all it takes to make it again.`,
  "occupant-kept": ({ path, identical }) =>
    `What is at ${path} stays, since it ${identical ? "is identical" : "enables the same unit"}.`,
  "occupant-parked": ({ id, path, from }) =>
    say(
      `What ${from === null ? "a restore set aside" : `was at ${from}`} is kept at ${path}.`,
      "When it is not needed",
      ["discard", `uid:${id}`, "--force"],
    ),
  "occupant-parked/preview": ({ path }) => `What is at ${path} would be moved aside and kept.`,
  "metadata-changed": ({ path }) => say(`The mode or owner of ${path} changed while it was parked.`, "Check them"),
  "metadata-changed/parked": ({ path }) => `The mode or owner of the parked ${path} has changed.`,
  "back-in-place": ({ path }) => `The original is back at ${path}.`,
  "replacement-present": ({ path }) => `Something else is now at ${path}.`,
  "replacement-present/repeat": ({ path }) => `What is at ${path} now is taken to be the replacement, and stays.`,
  "left-in-claim": ({ path }) =>
    say(`${path} stays: it is not something that mothball may delete.`, "Look at it, then move or delete it yourself"),
  recovered: ({ id, name, course }) => `${transactionWords(id, name)} is an interrupted ${COURSES[course]}.`,
  "unknown-transaction": ({ id }) => say(`There is no transaction ${id}.`, undefined, ["status"]),
  "already-open": ({ name, what }) =>
    say(
      `${name} has an open retirement that does not cover ${what}.`,
      "Use another NAME for it, or undo the open retirement first",
      ["restore", name],
    ),
  "already-retired": ({ name }) => `${name} is retired already; nothing moves.`,
  more: ({ count, of }) => `${count} more ${of} are not listed.`,
  "more/remarks": ({ count, code }) => `${count} more with the code ${code} are not listed.`,
};
