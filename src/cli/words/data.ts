import { MAX_LISTED } from "../../base/limits.js";
import type { Caused } from "../../base/problems/catalogue.js";
import type { DataProblems } from "../../base/problems/data.js";
import { counted } from "../../base/text.js";
import { isoTime } from "../listing.js";
import { detailsOf, discarding, listed } from "./guards.js";
import { PROTECTIONS } from "./survey.js";
import type { Wording } from "./wording.js";
import { say } from "./wording.js";

const REASONS = {
  named: "named",
  unit: "a unit's directory",
  cache: "a unit's cache",
  open: "open for writing",
  database: "a database",
  written: "written by the service",
};

function copyWords({ at, takenAt, mayBeTorn }: DataProblems<Caused>["data-kept"]): string {
  return `Its copy of ${isoTime(takenAt)}${mayBeTorn ? ", which was being written and may be torn," : ""} is kept in ${at}.`;
}

const copyDetails = ({ at, takenAt }: DataProblems<Caused>["data-kept"]): object => ({
  keptAt: at,
  from: isoTime(takenAt),
});

export const dataWords: Wording<DataProblems<Caused>> = {
  data: ({ sets }) => ({
    message: `Taken for data: ${listed(sets.map(({ path, why }) => `${path} (${REASONS[why]})`))}.`,
    details: {
      ...detailsOf(sets.map(({ path }) => path)),
      data: sets.slice(0, MAX_LISTED).map(({ path, why }) => ({ path, why })),
    },
  }),
  "data-rewound"({ id, path, at, from, to }) {
    const seconds = Math.ceil((to - from) / 1000);
    return {
      ...discarding(
        `${path} was written during the install, and is back as it was at ${isoTime(from)}. The newer state, with ${counted(seconds, "second")} of writes, is kept in ${at}.`,
        id,
      ),
      details: { keptAt: at, from: isoTime(from), to: isoTime(to), seconds },
    };
  },
  "data-rewound/preview": ({ path, from }) => ({
    message: `${path} would go back to how it was at ${isoTime(from)}, and its newer state would be kept aside.`,
    details: { from: isoTime(from) },
  }),
  "data-returned": ({ path }) => `The installer had deleted or replaced the data at ${path}. It is back.`,
  "data-untouched": ({ path, at }) =>
    `The service has gone on writing ${path}, so that stays as it is. A copy from before the install is in ${at} until another run fails.`,
  "stopped-first": ({ path, inside }) =>
    say(
      `The service is stopped before the installer runs: it adds files to ${path}, which would be lost if the installer deleted ${inside}.`,
      "To keep it up, move that data out of the targets and guards, as StateDirectory= does",
    ),
  "stopped-first/restless": ({ path }) =>
    `The service is stopped before the installer runs: ${path} would not hold still for its copy.`,
  "data-kept": (facts) => ({
    ...discarding(
      `The data at ${facts.path} has changed during the install, and stays so. ${copyWords(facts)}`,
      facts.id,
    ),
    details: copyDetails(facts),
  }),
  "data-kept/shared": (facts) => ({
    ...discarding(`The data at ${facts.path} is not rewound, since it is still in use. ${copyWords(facts)}`, facts.id),
    details: copyDetails(facts),
  }),
  "data-kept/aside": ({ id, path, paths }) => ({
    ...discarding(`Other versions of files of ${path} are kept as ${listed(paths)}.`, id),
    details: detailsOf(paths),
  }),
  "data-kept/store": ({ id, path }) => discarding(`Data from an install is kept below ${path}.`, id),
  "not-guarded/data": ({ path, cause }, describe) =>
    say(
      `The data at ${path} is not copied, so a failure would not rewind it. ${describe(cause).message}`,
      "To refuse such an install, name it with --data",
    ),
  "protected-path/data": ({ path, why }) =>
    say(`${path} cannot be data: ${PROTECTIONS[why]}.`, "Name only what the product itself writes"),
};
