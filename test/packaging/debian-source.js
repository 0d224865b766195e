/** A source package made of the guide's lines, built by real dpkg-buildpackage with dh-mothball from its .deb. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { recipe } from "../support/guide.js";
import { PATH } from "../support/needs.js";
import { attempt, plant, scratchDirectory, sh } from "../support/scratch.js";
import { FAIL_IF } from "./target.js";
import { CRON_JOB, daemon, TWO_JOBS, timerAndService } from "./units.js";

export const DEBHELPER = ["dpkg-buildpackage", "dh", "make"];

const MAINTAINER = "Sample Maintainer <sample@mothball.dev>";

const under = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${directory}/${name}`, text]));

/** Each binary package's files under debian/. Version 1 is from before the replacement, and has no line. */
function binaries(version) {
  const units = (name, files, directory = "lib/systemd/system") => ({
    ...under(`units/${name}`, files),
    [`${name}.install`]: `debian/units/${name}/* ${directory}\n`,
  });
  if (version === 1) {
    return {
      sample: {},
      renamed: units("renamed", { "old-daemon.service": daemon("old") }),
      report: { "report.cron.d": CRON_JOB },
      namesake: {},
      app: { ...units("app", { "app.service": daemon("old") }), "app.cron.d": CRON_JOB },
      tool: units("tool", { "tool.service": daemon("old") }),
      poller: { "poller.cron.d": TWO_JOBS },
    };
  }
  return {
    sample: {
      ...units("sample", timerAndService("new")),
      "sample.mothball": recipe("debhelper"),
      "sample.preinst": `#!/bin/sh\nset -e\n#DEBHELPER#\n${FAIL_IF("preinst")}\n`,
      "sample.postinst": `#!/bin/sh\nset -e\n[ "$1" != configure ] || { ${FAIL_IF("postinst")}; }\n#DEBHELPER#\n`,
    },
    renamed: { ...units("renamed", { "new-daemon.service": daemon("new") }), "renamed.mothball": recipe("rename") },
    report: {
      ...units("report", timerAndService("report")),
      "report.mothball": recipe("conffile").replace("\n", " --discard-on-purge\n"),
    },
    "app-ng": {
      ...units("app-ng", { "app-ng.service": daemon("new") }),
      "app-ng.mothball": `${recipe("rename-package")}app-job --successor /etc/cron.d/app=app-job.timer\n`,
      ...under("units/app-ng", timerAndService("app-job")),
      control: recipe("conflicts"),
    },
    tool: { control: "Recommends: tool-ng\n" },
    "tool-ng": {
      ...units("tool-ng", { "tool-ng.service": daemon("new") }),
      "tool-ng.mothball": recipe("rename-package").replaceAll("app", "tool"),
      control: recipe("breaks").replaceAll("app", "tool"),
    },
    poller: {
      ...units("poller", { ...timerAndService("app-poll"), ...timerAndService("app-clean") }),
      "poller.mothball": recipe("jobs"),
    },
    desktop: {
      ...units("desktop", timerAndService("tray"), "usr/lib/systemd/user"),
      "desktop.mothball": "tray --successor /etc/systemd/user/old-tray.timer=tray.timer\n",
    },
    namesake: {
      ...units("namesake", { "app.service": daemon("new") }),
      "namesake.mothball": "app app.service --successor app.service=app.service --restore-on-remove\n",
    },
  };
}

/** `packages` maps each binary package's name to its files under debian/. Its `control` is added to its stanza. */
export function sourceTree(t, version, packages, preDepends = recipe("pre-depends")) {
  const stanzas = Object.keys(packages).map(
    (name) =>
      `Package: ${name}\nArchitecture: all\n${version === 1 ? "" : preDepends}${packages[name].control ?? ""}Depends: \${misc:Depends}\nDescription: notifier for the case ${name}\n It stands for a package that replaces an old notifier.\n`,
  );
  const head = `Source: sample\nSection: admin\nPriority: optional\nMaintainer: ${MAINTAINER}\nStandards-Version: 4.6.2\nRules-Requires-Root: no\n`;
  const source = `${scratchDirectory(t)}/sample`;
  plant(`${source}/debian`, {
    ...Object.assign({}, ...Object.values(packages)),
    control: [head + recipe("build-depends"), ...stanzas].join("\n"),
    changelog: `sample (${version}) unstable; urgency=medium\n\n  * Release.\n\n -- ${MAINTAINER}  Mon, 01 Jan 2024 00:00:00 +0000\n`,
    copyright: "Copyright 2024 The mothball authors. MIT licence.\n",
    rules: { mode: 0o755, text: "#!/usr/bin/make -f\n%:\n\tdh $@\n" },
    "source/format": "3.0 (native)\n",
  });
  return source;
}

/** Runs programs as if the two packages were installed, without installing them on this machine. */
export function buildMachine(t, { deb, addOn }) {
  const tools = scratchDirectory(t);
  const stanzas = [deb, addOn].map((file) => {
    sh("dpkg-deb", "--extract", file, tools);
    return `${sh("dpkg-deb", "--field", file)}Status: install ok installed\n`;
  });
  plant(tools, { "dpkg/status": [readFileSync("/var/lib/dpkg/status", "utf8"), ...stanzas].join("\n") });
  const env = {
    PATH: `${tools}/usr/bin:${PATH}`,
    PERL5LIB: `${tools}/usr/share/perl5`,
    DH_AUTOSCRIPTDIR: `${tools}/usr/share/debhelper/autoscripts`,
  };
  const run = (cwd, ...argv) => attempt(argv, { cwd, env });
  const options = ["--no-sign", "--no-pre-clean", "--ignore-builtin-builddeps", `--admindir=${tools}/dpkg`];
  return { run, build: (source) => run(source, "dpkg-buildpackage", "--build=binary", ...options) };
}

/** A directory of NAME_VERSION_all.deb, in versions 1 to 3. */
export function buildSamples(t, machine) {
  const output = scratchDirectory(t);
  for (const version of [1, 2, 3]) {
    const source = sourceTree(t, version, binaries(version));
    const built = machine.build(source);
    assert.equal(built.status, 0, built.output);
    assert.doesNotMatch(built.output, /dh_mothball: warning/);
    const debs = readdirSync(`${source}/..`).filter((name) => name.endsWith(".deb"));
    sh("cp", ...debs.map((name) => `${source}/../${name}`), output);
  }
  return output;
}
