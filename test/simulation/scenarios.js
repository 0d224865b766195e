/** The situations that the exhaustive and error suites put a small notifier through, over two file systems. */
import { createHash } from "node:crypto";
import { LINES_SCENARIOS } from "./lines-scenarios.js";
import { Machine } from "./machine.js";
import { MASK_SCENARIOS } from "./mask-scenarios.js";

const TIMER = "/etc/systemd/system/old.timer";
const WANTS = "/etc/systemd/system/timers.target.wants";
export const SCRIPT = "/usr/local/bin/old-notify";
export const SCRIPT_TEXT = "#!/bin/sh\n";
const QUADLET = "/etc/containers/systemd/old.container";

const TREE = {
  [TIMER]: "[Timer]\n",
  [WANTS]: { directory: true, mode: 0o750, gid: 7 },
  [`${WANTS}/old.timer`]: { link: TIMER, uid: 3 },
  [SCRIPT]: { text: SCRIPT_TEXT, mode: 0o755 },
  "/usr/local/bin/bystander": "stays",
  "/opt/old": { directory: true, mode: 0o750, attributes: { "user.note": "kept" } },
  "/opt/old/lib/data": "data",
  "/srv/links/old": { link: SCRIPT },
};

const pin = (text) => createHash("sha256").update(text).digest("hex");
const plans = {
  small: {
    units: [{ name: "old.timer", sha256: pin("[Timer]\n") }],
    scripts: [{ path: SCRIPT, sha256: pin(SCRIPT_TEXT) }],
  },
  link: { symlinks: ["/srv/links/old"] },
  tree: { directories: ["/opt/old"] },
};

export const RETIRE = "retire-notifier old --plan small";
const RETIRE_TREE = "retire-notifier old --plan tree";
const RETIRE_LINK = "retire-notifier old --plan link";
const RETIRE_QUADLET = `retire-notifier old ${QUADLET}`;
const ENTRIES = [TIMER, `${WANTS}/old.timer`, SCRIPT];

export const fresh = (fields) => Machine.with(TREE, { mounts: ["/usr"], plans, ...fields });
const booted = () => fresh().boot();
const retired = (fields) => fresh(fields).must(RETIRE);
const withQuadlet = () => Machine.with({ [QUADLET]: "[Container]\n" }, { plans });
const nfs = { quirks: { noReplace: false } };
const inLowerLayer = (machine) =>
  machine.alter(machine.find(/^\/opt\/(?:\.mothball-\w+\/)?old$/)[0][0], { lower: true }).settle();

/**
 * `gone` is what should be missing from the original tree once the command is done, `parked` how many
 * files and links should then be in claims, `claimed` whether there is a claim all the same, `rewritten` the text of each
 * file that has been built anew, and `via` the commands that give its other legal outcomes.
 * A `variant` of a first retire writes its records the same way, so the kills among them are not repeated.
 */
export const SCENARIOS = {
  "a first retire": { start: booted, command: RETIRE, gone: ENTRIES, parked: 3 },
  "a retire --again": {
    start: () => retired().must("seal old", "restore old --sealed"),
    command: `${RETIRE} --again`,
    variant: true,
    gone: ENTRIES,
    parked: 3,
  },
  "a retire without RENAME_NOREPLACE": {
    start: () => fresh(nfs),
    command: RETIRE,
    variant: true,
    gone: ENTRIES,
    parked: 3,
  },
  "a retire of a lower-layer directory": {
    start: () => inLowerLayer(fresh()),
    command: RETIRE_TREE,
    variant: true,
    gone: ["/opt/old/lib/data"],
    parked: 1,
  },
  "a retire into a shielded claim": {
    original: withQuadlet,
    start: withQuadlet,
    command: RETIRE_QUADLET,
    variant: true,
    gone: [QUADLET],
    parked: 1,
  },
  "a restore from a shielded claim": {
    original: withQuadlet,
    start: () => withQuadlet().must(RETIRE_QUADLET),
    command: "restore old",
    variant: true,
    gone: [],
    parked: 0,
  },
  "a seal": { start: () => booted().must(RETIRE), command: "seal old", gone: ENTRIES, parked: 3 },
  "a seal of nothing": { start: fresh, command: "seal old", gone: [], parked: 0 },
  "a restore": { start: () => booted().must(RETIRE), command: "restore old", gone: [], parked: 0 },
  "a restore --sealed": {
    start: () => booted().must(RETIRE, "seal old"),
    command: "restore old --sealed",
    gone: [],
    parked: 0,
  },
  "a restore without RENAME_NOREPLACE": { start: () => retired(nfs), command: "restore old", gone: [], parked: 0 },
  "a restore --replace": {
    start: () =>
      booted()
        .must(RETIRE)
        .plant({ [SCRIPT]: "the replacement" })
        .settle(),
    command: "restore old --replace",
    gone: [],
    parked: 1,
  },
  "a restore that rebuilds a link and its directory": {
    start: () => retired().remove(WANTS).settle(),
    command: "restore old",
    gone: [],
    parked: 0,
    rebuilt: WANTS,
  },
  "a restore --replace without RENAME_NOREPLACE": {
    start: () =>
      retired(nfs)
        .plant({ [SCRIPT]: "the replacement" })
        .settle(),
    command: "restore old --replace",
    gone: [],
    parked: 1,
  },
  "a restore that rebuilds a directory far from any claim": {
    start: () => fresh().must(RETIRE_LINK).remove("/srv/links").settle(),
    command: "restore old",
    gone: [],
    parked: 0,
    rebuilt: "/srv/links",
  },
  "a restore --replace of a link whose claim is gone": {
    start: () => fresh().must(RETIRE_LINK).remove("/srv/links").plant({ "/srv/links/old": "the replacement" }).settle(),
    command: "restore old --replace",
    gone: [],
    parked: 1,
  },
  "a restore of an emptied directory": {
    // On a real file system, taking the files out has moved the directory's mtime.
    start: () =>
      inLowerLayer(fresh())
        .must(RETIRE_TREE)
        .alter("/opt/old/lib", { mtime: [3000, 0] })
        .settle(),
    command: "restore old",
    gone: [],
    parked: 0,
  },
  "a restore of a directory parked in a lower layer": {
    start: () => inLowerLayer(fresh().must(RETIRE_TREE)),
    command: "restore old",
    gone: [],
    parked: 0,
  },
  "a discard": { start: retired, command: "discard old", via: ["seal old"], gone: ENTRIES, parked: 0 },
  "a discard of a directory": {
    start: () => fresh().must(RETIRE_TREE, "seal old"),
    command: "discard old --force",
    gone: ["/opt/old"],
    parked: 0,
  },
  "a discard that must leave a stranger": {
    start() {
      const machine = retired().must("seal old");
      return machine.plant({ [`${machine.find(/bin\/\.mothball-\w+$/)[0][0]}/stranger`]: "not ours" }).settle();
    },
    command: "discard old",
    gone: ENTRIES,
    parked: 1,
  },
  "a gc": { start: () => retired().must("seal old"), command: "gc --older-than 0s --apply", gone: ENTRIES, parked: 0 },
  "an abandon": {
    start: retired,
    command: "recover --abandon aaaaaaaaaaaaaaa1",
    via: ["seal old"],
    gone: ENTRIES,
    parked: 3,
  },
  ...MASK_SCENARIOS,
  ...LINES_SCENARIOS,
};
