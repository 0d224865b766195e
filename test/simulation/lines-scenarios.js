/** The situations that a shared file is put through. The fields are those of scenarios.js. */
import { Machine } from "./machine.js";

export const CRONTAB = "/etc/crontab";
const SCRIPT = "/usr/bin/old-notify";
export const JOB = "old\n";
const textWith = (middle) => `a\n${middle}b\n`;
export const [WHOLE, LEFT] = [textWith(JOB), textWith("")];
const NESTED = textWith("<\nold\n>\n");

const [SPELT, RESPELT] = [`0 4 * * * root ${SCRIPT}\n`, `30 4 * * *\troot ${SCRIPT}\n`];

const plans = {
  job: { lines: [{ path: CRONTAB, contains: SCRIPT }] },
  lines: { lines: [{ path: CRONTAB, equals: "old" }] },
  both: { lines: [{ path: CRONTAB, equals: "old" }], scripts: [SCRIPT] },
  block: { lines: [{ path: CRONTAB, from: "<", to: ">" }] },
};

export const RETIRE_LINES = "retire-notifier old --plan lines";

export const crontab = (text) => ({ text, mode: 0o640, uid: 3, gid: 7, attributes: { "user.note": "kept" } });
export const withCrontab = (text = WHOLE, fields = {}) =>
  Machine.with({ [CRONTAB]: crontab(text), [SCRIPT]: "#!/bin/sh\n" }, { mounts: ["/usr"], plans, ...fields });
const retired = () => withCrontab().must(RETIRE_LINES);
const retiredThen = (file) => () =>
  retired()
    .remove(CRONTAB)
    .plant(file === null ? {} : { [CRONTAB]: file })
    .settle();

const restore = { original: withCrontab, command: "restore old", gone: [], parked: 0 };

export const LINES_SCENARIOS = {
  "a retire of lines and a script": {
    original: withCrontab,
    start: withCrontab,
    command: "retire-notifier old --plan both",
    variant: true,
    gone: [SCRIPT],
    rewritten: { [CRONTAB]: LEFT },
    parked: 2,
  },
  "a restore of lines": { ...restore, start: retired },
  "a restore that merges lines": {
    ...restore,
    start: retiredThen(crontab(`${LEFT}c\n`)),
    rewritten: { [CRONTAB]: `${WHOLE}c\n` },
  },
  "a restore of lines that are back already": {
    ...restore,
    start: retiredThen(crontab(LEFT + JOB)),
    rewritten: { [CRONTAB]: LEFT + JOB },
  },
  "a restore of a job that is back in other words": {
    ...restore,
    start: () =>
      withCrontab(textWith(SPELT))
        .must("retire-notifier old --plan job")
        .remove(CRONTAB)
        .plant({ [CRONTAB]: crontab(textWith(RESPELT)) })
        .settle(),
    rewritten: { [CRONTAB]: textWith(RESPELT) },
    parked: 1,
  },
  "a restore of a block around another name's line": {
    ...restore,
    start: () =>
      withCrontab(NESTED)
        .alter(CRONTAB, { attributes: {} })
        .must("retire-notifier other --plan lines", "retire-notifier old --plan block", "restore other"),
    original: () => withCrontab().alter(CRONTAB, { attributes: {} }),
    rewritten: { [CRONTAB]: NESTED },
  },
  "a restore of lines whose file is gone": { ...restore, start: retiredThen(null) },
  "a restore --replace of lines whose file is now a link": {
    ...restore,
    start: retiredThen({ link: "elsewhere" }),
    command: "restore old --replace",
    parked: 1,
  },
  "a discard of lines": {
    ...restore,
    start: () => retired().must("seal old"),
    command: "discard old --force",
    rewritten: { [CRONTAB]: LEFT },
  },
};
