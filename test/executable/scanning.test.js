/** scan, the warnings before a retirement, and doctor, on scratch roots. */
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { at } from "../../scripts/project.js";
import { everything } from "../support/picture.js";
import { digest, pathsOf, SAMPLE, SAMPLE_TARGETS, scratchRoot } from "../support/scratch.js";

const ETC = "/etc/systemd/system";
const SCRIPT = "/usr/local/bin/old-notify";
const ELF = "\x7fELF";
const TOOLS = {
  "/bin": { link: "usr/bin" },
  "/usr/bin/sh": { link: "dash" },
  "/usr/bin/dash": ELF,
  "/usr/bin/env": ELF,
  "/usr/bin/python3": ELF,
  "/usr/bin/logger": "",
  "/usr/bin/exotic": ELF,
};

/** Checks that exactly `expected` is found, and that the plan retires exactly that. Gives the reason for each path left out. */
function finds(t, root, targets, expected) {
  const before = everything(root);
  const { plan, findings } = root.ok("scan", ...targets);
  assert.deepEqual(everything(root), before);
  assert.deepEqual(
    findings
      .filter(({ included }) => included)
      .map(({ path }) => path)
      .sort(),
    expected.toSorted(),
  );
  assert.deepEqual(JSON.parse(root.text(["scan", ...targets]).stdout), plan);
  assert.ok([plan.units, plan.scripts, plan.symlinks].flat().every((entry) => entry.sha256 ?? entry.target));
  assert.deepEqual(pathsOf(root.ok("retire-notifier", "old", ...root.plan(t, plan), "--dry-run")), expected.toSorted());
  return Object.fromEntries(findings.filter(({ included }) => !included).map(({ path, reason }) => [path, reason]));
}

test("from a timer, a service or the script, scan finds the units, links and every kind of hook, and leaves drop-ins out", (t) => {
  const footprint = {
    ...SAMPLE,
    "/etc/cron.d/old": `MAILTO=root\r\n# nightly\r\n0 4 * * * root test -x ${SCRIPT} && ${SCRIPT} % input\r\n@reboot root old-notify\r\n`,
    "/etc/cron.daily/old": `#!/bin/sh\nset -e\nexec /usr/bin/old-notify --daily\n`,
    "/etc/cron.weekly/old": { link: SCRIPT },
    "/etc/apt/apt.conf.d/99old": `// after each run\nDPkg::Post-Invoke {"if [ -x ${SCRIPT} ]; then ${SCRIPT}; fi";};\n`,
    "/etc/update-motd.d/90-old": `#!/bin/sh\n${SCRIPT} --motd\n`,
    "/etc/xdg/autostart/old.desktop": `[Desktop Entry]\nExec=${SCRIPT} --tray\n`,
    "/etc/init.d/old": `#!/bin/sh\nDAEMON=${SCRIPT}\nstart-stop-daemon --start --exec $DAEMON\n`,
    "/etc/rc2.d/S01old": { link: "../init.d/old" },
  };
  const bystanders = {
    [`${ETC}/old.service.d/local.conf`]: "[Service]\nNice=5\n",
    "/etc/cron.d/other": `# 0 4 * * * root ${SCRIPT}\n0 5 * * * root ${SCRIPT}-too\n`,
    [`${SCRIPT}-too`]: "x",
    "/etc/cron.d/old.dpkg-old": `0 4 * * * root ${SCRIPT}\n`,
  };
  const root = scratchRoot(t, { ...TOOLS, ...footprint, ...bystanders });
  for (const target of ["old.timer", "old.service", SCRIPT]) finds(t, root, [target], Object.keys(footprint));
});

test("scan follows Unit=, Also= and templates, and reads Exec lines through env and sh, with resets in drop-ins", (t) => {
  const footprint = {
    [`${ETC}/a.timer`]: "\ufeff[Timer]\r\nUnit=job@nightly.service\r\n[Install]\r\nAlso=helper.path\r\n",
    [`${ETC}/job@.service`]:
      "[Service]\nExecStart=/opt/replaced\nExecStartPre=-/usr/bin/env A=1 \\\n# why\n  python3 \"/opt/my app/%i.py\"\nExecStopPost=/bin/sh -c 'logger done; /opt/after; /usr/bin/exotic'\n",
    [`${ETC}/b.target.wants/job@weekly.service`]: { link: "../job@.service" },
    [`${ETC}/helper.path`]: "[Path]\nPathExists=/run/x\n",
    [`${ETC}/helper.service`]: "[Service]\nWorkingDirectory=/opt\nExecStart=/bin/sh helper.sh\n",
    ...Object.fromEntries(
      ["my app/nightly.py", "my app/weekly.py", "after", "current", "helper.sh"].map((name) => [`/opt/${name}`, name]),
    ),
  };
  const out = finds(
    t,
    scratchRoot(t, {
      ...TOOLS,
      ...footprint,
      "/opt/replaced": "x",
      [`${ETC}/job@.service.d/10.conf`]: "[Service]\nExecStart=\nExecStart=@/opt/current argv0\n",
    }),
    ["a.timer"],
    Object.keys(footprint),
  );
  for (const path of ["/usr/bin/env", "/usr/bin/sh", "/usr/bin/python3"]) assert.match(out[path], /interpreter/);
  assert.match(out["/usr/bin/logger"], /common tool/);
  assert.match(out["/usr/bin/exotic"], /compiled program/);
});

test("scan leaves out what is shared, but for its lines in crontabs, and says why", (t) => {
  const root = scratchRoot(t, {
    ...SAMPLE,
    [`${ETC}/old.service`]: `[Service]\nExecStartPre=/opt/shared\nExecStartPre=/usr/sbin/packaged\nExecStart=${SCRIPT}\n`,
    [`${ETC}/other.service`]: "[Service]\nExecStart=/opt/shared\n",
    "/usr/lib/systemd/system/old.service": "the replacement",
    "/opt/shared": "x",
    "/usr/sbin/packaged": "#!/bin/sh",
    "/var/lib/dpkg/info/tools.list": "/usr/sbin/packaged\n",
    "/etc/crontab": `# header\n0 4 * * * root ${SCRIPT}\n`,
    "/etc/cron.d/mixed": `0 1 * * * root backup\n0 4 * * * root ${SCRIPT}\n`,
    "/etc/cron.daily/chores": `#!/bin/sh\n/opt/shared\n${SCRIPT}\n`,
    "/var/spool/cron/crontabs/root": `0 4 * * * ${SCRIPT}\n`,
  });
  const out = finds(
    t,
    root,
    ["old.timer"],
    [...Object.keys(SAMPLE), "/etc/crontab", "/etc/cron.d/mixed", "/var/spool/cron/crontabs/root"],
  );
  assert.match(out["/opt/shared"], /other\.service also runs it/);
  assert.match(out["/usr/sbin/packaged"], /belongs to the package tools/);
  assert.match(out["/usr/lib/systemd/system/old.service"], /perhaps the replacement/);
  assert.match(out["/etc/cron.daily/chores"], /edit line 3 by hand: \/usr\/local\/bin\/old-notify/);
  assert.equal(root.exits(2, "scan", "absent.timer").error.code, "target-absent");
});

test("scan --merge adds another release's digests, and keeps what only the first release had", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const [, file] = root.plan(t, { ...root.ok("scan", "old.timer").plan, description: "kept" });
  writeFileSync(root.at(SCRIPT), "release 2");
  rmSync(root.at("/usr/bin/old-notify"));
  const { plan } = root.ok("scan", "old.timer", "--merge", file);
  assert.deepEqual(plan.scripts, [{ path: SCRIPT, sha256: [digest(SAMPLE[SCRIPT].text), digest("release 2")] }]);
  assert.deepEqual([plan.description, plan.symlinks.length, plan.units[0].sha256.length], ["kept", 2, 1]);
  assert.deepEqual(root.ok("scan", "--merge", file).plan, plan);
});

test("a retirement and its preview warn of what still needs it, and of files that belong to a package", (t) => {
  const root = scratchRoot(t, {
    ...SAMPLE,
    [`${ETC}/needy.service`]: "[Unit]\nRequires=old.service\n",
    [`${ETC}/runner.service`]: "[Service]\nExecStart=/bin/sh -c '/usr/bin/old-notify now'\n",
    [`${ETC}/innocent.service`]: `[Unit]\nAfter=old.service\n[Service]\n#ExecStart=${SCRIPT}\n`,
    "/etc/crontab": `0 4 * * * root ${SCRIPT}\n`,
    "/var/lib/dpkg/info/old:amd64.list": `/.\n/bin/old-notify\n${ETC}/old.service\n`,
    "/var/lib/dpkg/status": `Package: old\nStatus: install ok installed\nConffiles:\n ${ETC}/old.service ${"0".repeat(32)} obsolete\n`,
  });
  const harm = (...args) =>
    root
      .ok("retire-notifier", "old", ...args)
      .warnings.filter(({ code }) => /^(?:still|package)/.test(code))
      .map(({ code, path }) => `${code} ${path}`);
  assert.ok(
    root
      .ok("retire-notifier", "old", "old.service", "--dry-run")
      .warnings.some(({ message }) => /old\.timer .*still needs old\.service/.test(message)),
  );
  const preview = harm(...SAMPLE_TARGETS, "--dry-run");
  assert.deepEqual(preview.toSorted(), [
    `package-conffile ${ETC}/old.service`,
    "package-owned /usr/bin/old-notify",
    `still-needed ${ETC}/old.service`,
    "still-needed /usr/bin/old-notify",
    `still-needed ${SCRIPT}`,
    `still-needed ${SCRIPT}`,
  ]);
  assert.deepEqual(harm(...SAMPLE_TARGETS), preview);
});

test("doctor finds a missing or disabled boot unit and a claim with no record, each with a remedy", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const faults = (status) => {
    const before = everything(root);
    const { checks } = root.exits(status, "doctor");
    assert.deepEqual(everything(root), before);
    assert.deepEqual(
      checks.map(({ name }) => name),
      ["addon", "rename", "systemd", "boot-unit", "space", "transactions", "claims"],
    );
    return checks
      .filter(({ ok }) => !ok)
      .map(({ name, detail, remedy }) => `${name}: ${detail}: ${remedy}`)
      .join("\n");
  };
  root.ok("retire-notifier", "old", ...SAMPLE_TARGETS);
  assert.equal(faults(0), "");
  root.plant({ "/usr/lib/systemd/systemd": "" });
  assert.match(faults(3), /^boot-unit: .*not installed.*Install/);
  root.plant({
    [`${ETC}/mothball-recover.service`]: readFileSync(at("scripts/packaging/mothball-recover.service"), "utf8"),
  });
  assert.match(faults(3), /systemctl --root \S+ enable mothball-recover.service$/);
  root.plant({ [`${ETC}/sysinit.target.wants/mothball-recover.service`]: { link: "../mothball-recover.service" } });
  assert.equal(faults(0), "");
  rmSync(root.at("/var/lib/mothball"), { recursive: true });
  assert.match(faults(3), /^claims: no record of .*\/usr\/local\/bin\/\.mothball-.*Mount \/var/);
});
