/**
 * A sample is a whole root as a release left it, kept as JSON because git holds neither modes nor
 * empty directories. Samples are never edited. To write those that the current format lacks: node test/formats/samples.js
 */
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { FORMAT_VERSION } from "#journal/envelope";
import { KILLED, Machine } from "../simulation/machine.js";

const TREE = {
  "/etc/systemd/system/old.timer": "[Timer]\n",
  "/etc/systemd/system/timers.target.wants/old.timer": { link: "../old.timer" },
  "/usr/local/bin/caf\udce9": { text: "#!/bin/sh\n", mode: 0o755 },
  "/opt/old/lib/data": "data",
};
const TARGETS = "old.timer /usr/local/bin/caf\udce9 /opt/old";

export const CRONTAB = "/etc/crontab";
const SHARED = {
  [CRONTAB]: "# caf\xe9\r\nold\n# stays\n<\nblock\n>\n",
  "/usr/lib/systemd/system/packaged.timer": "[Timer]\n",
  "/etc/systemd/system/packaged.timer": "[Timer]\n# the administrator's\n",
};
const plans = {
  shared: {
    lines: [
      { path: CRONTAB, equals: "old" },
      { path: CRONTAB, from: "<", to: ">" },
    ],
    masks: ["packaged.timer"],
  },
};

/** A step that runs a command, and kills it once a path matches `pattern`, or just after it has made that call. */
const until = (pattern, line) => (machine) => {
  let last = "";
  machine.run(
    line,
    (call) => {
      if (pattern.test(last) || machine.find(pattern).length > 0) throw KILLED;
      last = call;
    },
    { DPKG_MAINTSCRIPT_NAME: "preinst" },
  );
};
const NEVER = /(?!)/;
const whole = (line) => until(NEVER, line);

const append = (text) => (machine) =>
  machine.alter(CRONTAB, { data: machine.find(/^\/etc\/crontab$/)[0][1].data + text });

/**
 * For each sample: its steps; the state that status shows and its exit code, the state after recover, and whether a
 * restore can then give all back; what has been added to the crontab; and whether a restore must take a successor back.
 */
function everyState(retire, midway) {
  const [retired, killed] = [whole(retire), until(midway, retire)];
  return {
    preparing: { steps: [until(/\/manifest\.json$/, retire)], expected: ["retiring", 3, undefined, true] },
    retiring: { steps: [killed], expected: ["retiring", 3, "rolled-back", true] },
    "retired-pending": { steps: [until(/\.retired\./, retire)], expected: ["retired", 3, "retired", true] },
    retired: { steps: [retired], expected: ["retired", 0, "retired", true] },
    sealed: { steps: [retired, whole("seal old")], expected: ["sealed", 0, "sealed", true] },
    "rolled-back": { steps: [killed, whole("recover")], expected: ["rolled-back", 0, "rolled-back", true] },
    restoring: {
      steps: [retired, until(/^\/opt\/old$/, "restore old --replace")],
      expected: ["restoring", 3, "restored", true],
    },
    restored: { steps: [retired, whole("restore old")], expected: ["restored", 0, "restored", true] },
    discarding: {
      steps: [retired, until(/^remove$/, "discard old --force")],
      expected: ["discarding", 3, "discarded", false],
    },
    discarded: { steps: [retired, whole("discard old --force")], expected: ["discarded", 0, "discarded", false] },
    abandoned: {
      steps: [retired, whole("recover --abandon aaaaaaaaaaaaaaa1")],
      expected: ["abandoned", 0, "abandoned", false],
    },
  };
}

const RETIRE_2 = `maintscript old ${TARGETS} --plan shared -- upgrade 1 2`;
const EDIT = "# edited\n";

const RUN = `run old ${TARGETS} --plan shared --successor old.timer=new.timer -- install`;

export const SUCCESSOR = { "/usr/lib/systemd/system/new.timer": "[Timer]\n[Install]\nWantedBy=timers.target\n" };
const failingStart = (call) =>
  call === "start"
    ? { ok: false, error: { is: "systemd-failed", manager: "system", request: [call], how: "failed" } }
    : undefined;

const WITH_EVERY_KIND = {
  original: () => Machine.with({ ...TREE, ...SHARED }, { plans, programs: { install: () => 0 } }),
  entries: 7,
  claims: 5,
  samples: {
    ...everyState(RETIRE_2, /^exchange$/),
    "retiring-overtaken": {
      steps: [
        until(/^exchange$/, RETIRE_2),
        (machine) => {
          const [[path, { data }]] = machine.find(/\.mothball-swap-/);
          machine.alter(path, { data: data + EDIT });
        },
      ],
      expected: ["retiring", 3, "rolled-back", true],
      added: EDIT,
    },
    "restoring-unexchanged": {
      steps: [whole(RETIRE_2), until(/\.mothball-swap-/, "restore old")],
      expected: ["restoring", 3, "restored", true],
    },
    "restoring-merged": {
      steps: [whole(RETIRE_2), append(EDIT), until(/^exchange$/, "restore old")],
      expected: ["restoring", 3, "restored", true],
      added: EDIT,
    },
    "retired-with-successor": {
      steps: [whole(RETIRE_2.replace(" -- ", " --successor old.timer=new.timer -- "))],
      expected: ["retired", 0, "retired", true],
      handsOver: true,
    },
    "run-killed": {
      steps: [until(/\/command\./, RUN)],
      expected: ["retired", 3, "restored", true],
      handsOver: true,
    },
    "run-sealed-pending": {
      steps: [until(/\/seals\/./, RUN)],
      expected: ["retired", 3, "sealed", true],
      handsOver: true,
    },
    "run-sealed": { steps: [whole(RUN)], expected: ["sealed", 0, "sealed", true], handsOver: true },
    "restoring-unmasked": {
      steps: [whole(RETIRE_2), until(/\.mothball-mask-/, "restore old")],
      expected: ["restoring", 3, "restored", true],
    },
  },
};

const WITH_SUCCESSOR = {
  ...WITH_EVERY_KIND,
  original: () => WITH_EVERY_KIND.original().plant(SUCCESSOR).settle().boot(),
  samples: {
    ...WITH_EVERY_KIND.samples,
    "handover-killed": {
      steps: [until(/wants\/new\.timer$/, RUN)],
      expected: ["retired", 3, "restored", true],
      handsOver: true,
    },
    "restored-units-down": {
      steps: [whole(RETIRE_2), (machine) => Object.assign(machine, { onManager: failingStart }), whole("restore old")],
      expected: ["restored", 3, "restored", true],
    },
  },
};

export const FORMATS = {
  1: {
    original: () => Machine.with(TREE),
    entries: 4,
    claims: 4,
    samples: everyState(`maintscript old ${TARGETS} -- upgrade 1 2`, /\.mothball-\w+\/old\.timer$/),
  },
  2: WITH_EVERY_KIND,
  3: WITH_SUCCESSOR,
  4: WITH_SUCCESSOR,
};

function textOf(machine) {
  const rows = machine.storage.walk().map(([path, { type, mode, mtime, data, target }]) => {
    const content = type === "directory" ? { directory: true } : type === "link" ? { link: target } : { text: data };
    return `${JSON.stringify(path)}: ${JSON.stringify({ mode, mtime, ...content })}`;
  });
  return `{\n${rows.join(",\n")}\n}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { original, samples } = FORMATS[FORMAT_VERSION];
  const folder = new URL(`v${FORMAT_VERSION}/`, import.meta.url);
  mkdirSync(folder, { recursive: true });
  for (const [name, { steps }] of Object.entries(samples)) {
    const machine = original();
    for (const step of steps) step(machine);
    const file = new URL(`${name}.json`, folder);
    if (!existsSync(file)) writeFileSync(file, textOf(machine));
  }
}
