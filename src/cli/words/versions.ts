import { MAX_LISTED } from "../../base/limits.js";
import type { Caused } from "../../base/problems/catalogue.js";
import type { VersionProblems } from "../../base/problems/versions.js";
import { readableSize } from "../../base/text.js";
import { detailsOf, listed } from "./guards.js";
import type { Wording, Words } from "./wording.js";
import { EXIT, say } from "./wording.js";

function others({ name, present, versions }: VersionProblems<Caused>["unknown-version"], sentence: string): Words {
  const kept =
    versions.length === 0 ? "no other is kept" : `${versions.join(", ")} ${versions.length === 1 ? "is" : "are"} kept`;
  return say(`${sentence} Version ${present} is in service, and ${kept}.`, "To list them", ["history", name]);
}

export const versionWords: Wording<VersionProblems<Caused>> = {
  "unknown-product": ({ name, similar }) =>
    say(
      `No mothball run has installed a version of ${name} that is in service.${similar}`,
      "To see what is on record",
      ["status"],
    ),
  "unknown-product/uninstalled": ({ name, isFinal }) =>
    say(`${name} is uninstalled.`, "To bring it back", ["restore", name, ...(isFinal ? ["--sealed"] : [])]),
  "unknown-version": (facts) => others(facts, `${facts.name} has no version ${facts.version}.`),
  "version-not-kept": (facts) => others(facts, `Version ${facts.version} of ${facts.name} has been let go.`),
  "version-not-kept/none": ({ name, present, hasParked }) =>
    hasParked
      ? say(
          `No version of ${name} before ${present} is kept, but what that replaced is parked.`,
          "To bring that back",
          ["restore", name, "--sealed", "--replace"],
        )
      : say(`No version of ${name} but ${present} is kept.`, "To take it out of service", ["uninstall", name]),
  "version-not-kept/data": ({ name, version }) =>
    say(`No data was copied when version ${version} of ${name} left service.`, "Leave out --with-data"),
  "version-not-kept/packaged": ({ name, paths }) => ({
    ...say(
      `A package has installed ${listed(paths)}, so no earlier version of ${name} is kept whole.`,
      "Install the earlier package again, through the same mothball run line",
    ),
    details: detailsOf(paths),
  }),
  "version-not-kept/no-room": ({ name, version, cause }, describe) =>
    `Version ${version} of ${name} could not be kept for a rollback. ${describe(cause).message}`,
  "version-damaged": ({ name, version, path, at, isMissing }) =>
    say(
      `Version ${version} of ${name} is damaged: ${at}, its copy of ${path}, ${isMissing ? "is missing" : "no longer matches its digest"}.`,
      "Install that release again with mothball run, or choose another version. To list them",
      ["history", name],
    ),
  "version-damaged/verify": ({ cause, id }, describe) => ({
    ...say(describe(cause).message, "To let that version go", ["discard", `uid:${id}`]),
    exit: EXIT.attention,
  }),
  "versions-kept/spare": ({ bytes }) =>
    `A copy of mothball itself takes ${readableSize(bytes)}. Rescue units run it after a power cut, and gc frees it.`,
  "versions-kept": ({ name, versions, bytes }) => ({
    message: `${name} can be rolled back to version ${versions.join(" or ")}. That takes ${readableSize(bytes)}.`,
    details: { name, versions },
  }),
  "path-in-use/data": ({ path }) =>
    say(
      `The data at ${path} cannot be replaced: a process that is not the product's writes it.`,
      "Stop that process, or leave out --with-data",
    ),
  "protected-path/packaged": ({ name, path }) =>
    say(`${name} cannot be uninstalled: a package owns ${path}.`, "Remove that package instead"),
  "already-open/uninstalled": ({ name }) =>
    say(`${name} is uninstalled, and that can still be undone.`, "To make it final", ["seal", name]),
  uninstalled: ({ name, paths, preview }) => ({
    ...say(
      `${name} ${preview ? "would be" : "is"} uninstalled.${paths.length === 0 ? "" : ` Data, edited settings and other files stay: ${listed(paths, MAX_LISTED)}.`}`,
      preview ? undefined : "To undo it",
      preview ? undefined : ["restore", name],
    ),
    details: detailsOf(paths),
  }),
  "nothing-to-do/rollback": ({ name, version }) => ({ message: `${name} has version ${version} in service already.` }),
  "nothing-to-do/uninstall": ({ name }) => `${name} is uninstalled already.`,
};
