/** A spec file with the guide's macros, built by real rpmbuild and installed by real rpm under a real systemd. */
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { recipe } from "../support/guide.js";
import { PATH } from "../support/needs.js";
import { attempt, MOTHBALL, plant, scratchDirectory, sh } from "../support/scratch.js";
import { Booted, GONE, OFF, ON } from "./booted.js";
import { FAIL_IF } from "./target.js";
import { stampOf, timerAndService } from "./units.js";

const TIMERS = ["old.timer", "new.timer"];

/** What systemd's own macros do. Debian does not ship them. */
export const SYSTEMD_MACROS = `%define systemd_post() if [ $1 -eq 1 ]; then systemctl --no-reload preset %*; fi
%define systemd_preun() if [ $1 -eq 0 ]; then systemctl --no-reload disable --now %*; fi
`;

/** Gives rpmbuild's result, and the package's path as `file`. `lines` are what the guide adds to a spec. */
export function buildRpm(
  t,
  macros,
  version,
  lines,
  sources = {},
  name = "sample",
  units = version === 1 ? {} : timerAndService("new"),
) {
  const work = scratchDirectory(t);
  const [dependencies, ...scriptlets] = lines.split("\n\n");
  const head = `Name: ${name}\nVersion: ${version}\nRelease: 1\nSummary: x\nLicense: MIT\nBuildArch: noarch\n${dependencies}\n%description\nx\n`;
  const files = `%install\ncp -r ${work}/tree/. %{buildroot}\n%files\n${Object.keys(units).length === 0 ? "" : "/usr/lib/systemd/system/*"}\n`;
  plant(`${work}/tree/usr/lib/systemd/system`, { ".": null, ...units });
  plant(work, { ...sources, "sample.spec": `${SYSTEMD_MACROS}${head}${files}${scriptlets.join("\n\n")}\n` });
  const places = [`_topdir ${work}`, `_dbpath ${work}/db`, `_sourcedir ${work}`].flatMap((one) => ["--define", one]);
  const ran = attempt(["rpmbuild", "--quiet", "--nodeps", "--load", macros, ...places, "-bb", "sample.spec"], {
    cwd: work,
    env: { PATH: `${dirname(MOTHBALL[0])}:${PATH}` },
  });
  return { ...ran, file: `${work}/RPMS/noarch/${name}-${version}-1.noarch.rpm` };
}

/** The container has no rpm, so it gets this machine's, with the loader and libraries that go with it. */
export function lendRpm(root) {
  const program = sh("sh", "-c", "command -v rpm").trim();
  const libraries = sh("ldd", program).match(/\/\S+(?= \(0x)/g);
  root.plant({ "/opt/rpm": null });
  sh("cp", "--dereference", program, ...libraries, root.at("/opt/rpm"));
  sh("cp", "-r", "/usr/lib/rpm", root.at("/usr/lib"));
  const loader = libraries.find((path) => /\/ld[-.6]/.test(path)).replace(/.*\//, "");
  return `/opt/rpm/${loader} --library-path /opt/rpm /opt/rpm/rpm --dbpath /var/lib/rpm --noplugins`;
}

async function machine(t, { macros }, choice, lines = recipe("rpm-macros")) {
  const box = new Booted(t);
  const failing = `%pre\n${FAIL_IF("pre")}\n\n%post\n`;
  const spec = lines.replace("%post\n", failing).replace("\n\n%preun", `\n${FAIL_IF("post")}\n\n%preun`);
  for (const version of [1, 2, 3]) {
    const built = buildRpm(t, macros, version, version === 1 ? "" : spec);
    assert.equal(built.status, 0, built.output);
    sh("cp", built.file, box.root.at(`/sample${version}.rpm`));
  }
  const rpm = lendRpm(box.root);
  await box.bootWith(choice);
  // The preset goes against the administrator's choice.
  box.root.plant({ "/etc/systemd/system-preset/all.preset": choice === "enable" ? "disable *\n" : "enable *\n" });
  // On a distribution that uses rpm, systemd's package reloads after every transaction.
  const transact = (words) => box.attempt(`${rpm} --nodeps ${words}; systemctl daemon-reload`).output;
  const install = (version) => transact(`--upgrade --oldpackage --replacepkgs /sample${version}.rpm`);
  return {
    box,
    install,
    transact,
    erase: () => transact("--erase sample"),
    failIn: (scriptlet, version) =>
      assert.match(
        box.target.failing(scriptlet, () => install(version)),
        /scriptlet failed/,
      ),
  };
}

async function wholeLife(t, packages, choice) {
  const { box, install, erase, failIn } = await machine(t, packages, choice);
  const chosen = choice === "enable" ? ON : OFF;
  box.walk(TIMERS, [
    ["a failing %pre", () => failIn("pre", 2), "home", chosen, GONE],
    ["a failing %post", () => failIn("post", 2), "home", chosen, OFF],
    ["an erase", erase, "home", chosen, GONE],
    ["an install", () => install(2), "sealed", GONE, chosen],
    ["a later upgrade whose %post fails", () => failIn("post", 3), "sealed", GONE, chosen],
    ["a reinstall", () => assert.doesNotMatch(install(3), /old/), "sealed", GONE, chosen],
    ["a downgrade", () => install(2), "sealed", GONE, chosen],
    ["an erase, which restores", erase, "home", chosen, GONE],
    ["an install from before the replacement", () => install(1), "home", chosen, GONE],
    ["an upgrade", () => install(2), "sealed", GONE, chosen],
  ]);
  assert.equal(box.has(stampOf("new")), choice === "enable", "whether the successor was ever started");
}

export const RPM_STEPS = {
  "an enabled timer stays enabled against the preset, through install, failures, upgrade, downgrade and erase": (
    t,
    packages,
  ) => wholeLife(t, packages, "enable"),

  "a disabled timer stays disabled through the same, and its successor is never started": (t, packages) =>
    wholeLife(t, packages, "disable"),

  async "a successor that will not start brings the old notifier back, and --discard-on-purge acts at the erase"(
    t,
    packages,
  ) {
    const lines = recipe("rpm-macros").replace("--restore-on-remove", "--discard-on-purge");
    const { box, install, erase } = await machine(t, packages, "enable", lines);
    box.install({ "new.timer.d/broken.conf": "[Unit]\nAssertPathExists=/nowhere\n" });
    box.walk(TIMERS, [["an install", () => assert.match(install(2), /scriptlet failed/), "home", ON, OFF]]);
    box.sh("rm -r /etc/systemd/system/new.timer.d");
    box.walk(TIMERS, [
      ["an upgrade", () => install(3), "sealed", GONE, ON],
      ["an erase", erase, null, GONE, GONE],
    ]);
    assert.equal(box.sh("find /etc /usr/local /usr/bin -name '.mothball-*'"), "");
  },

  async "a package that obsoletes another keeps what is parked, until it is erased itself"(t, packages) {
    for (const [option, state, old] of [
      ["--restore-on-remove", "home", ON],
      ["--discard-on-purge", null, GONE],
    ]) {
      const lines = recipe("rpm-macros").replace("--restore-on-remove", option);
      const { box, install, transact } = await machine(t, packages, "enable", lines);
      const renamed = buildRpm(t, packages.macros, 3, `Obsoletes: sample\n${lines}`, {}, "sample-ng");
      sh("cp", renamed.file, box.root.at("/renamed.rpm"));
      install(2);
      transact("--upgrade /renamed.rpm");
      box.target.expect("sealed", option);
      assert.equal(box.states("old.timer"), "inactive");
      box.walk(TIMERS, [["an erase", () => transact("--erase sample-ng"), state, old, GONE]]);
      assert.equal(box.sh("find /etc /usr/local /usr/bin -name '.mothball-*'"), "");
    }
  },
};

export function checkRpmLines(t, { macros }) {
  const plan = JSON.stringify({ schemaVersion: 1, scripts: ["/opt/%{name} $x\\"] });
  const spec = (line) => `Source1: plan.json\n\n%post\n${line}`;
  const good = buildRpm(t, macros, 2, spec("%mothball_post a --mask x.timer /opt/it's&so --plan %{SOURCE1}"), {
    "plan.json": `\ufeff${plan}\r\n`,
  });
  assert.equal(good.status, 0, good.output);
  const scripts = sh("rpm", "--dbpath", scratchDirectory(t), "-qp", "--scripts", good.file);
  assert.ok(
    scripts.includes(
      `a --mask x.timer '/opt/it'"'"'s&so' --plan - -- "$@" <<'MOTHBALL_PLAN'\n${plan}\nMOTHBALL_PLAN\n`,
    ),
    scripts,
  );
  const jobs = buildRpm(
    t,
    macros,
    2,
    spec(`%mothball_post a 'cron:/opt/task clean' --successor="cron:/opt/task poll=a.timer" cron:b$\{Space}c`),
    { "plan.json": "" },
  );
  assert.match(
    sh("rpm", "--dbpath", scratchDirectory(t), "-qp", "--scripts", jobs.file),
    / a 'cron:\/opt\/task clean' '--successor=cron:\/opt\/task poll=a.timer' 'cron:b c' -- /,
  );
  for (const [line, reason] of [
    ["%mothball_post a 'cron:b c", /quote is not closed/],
    ["%mothball_post a relative/path", /"relative\/path"/],
    ["%mothball_post a /opt/a --dry-run", /--dry-run has no place/],
    ["%mothball_post", /start with a NAME/],
    ["%mothball_post a --plan %{SOURCE1}", /plan\.json/],
    ["%mothball_postun a --discard", /no option --discard/],
  ]) {
    const { status, stderr } = buildRpm(t, macros, 2, spec(line), { "plan.json": "{" });
    assert.notEqual(status, 0, line);
    assert.match(stderr, /sample\.spec:\d+: /);
    assert.match(stderr, reason);
  }
}
