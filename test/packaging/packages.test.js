/** The packages are built once, and then put to use. */

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { COMMANDS, FLAGS } from "#src/cli/table";
import { at } from "../../scripts/project.js";
import { CONTAINER } from "../support/container.js";
import { DEBIAN_ROOT } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { attempt, MOTHBALL, scratchDirectory, sh } from "../support/scratch.js";
import { isSoak, shareOf } from "../support/share.js";
import { DEBHELPER_BUILD_STEPS } from "./debhelper-build-steps.js";
import { DEBHELPER_STEPS } from "./debhelper-steps.js";
import { buildMachine, buildSamples, DEBHELPER } from "./debian-source.js";
import { DPKG_STEPS } from "./dpkg-steps.js";
import { checkDependencies, onOldest } from "./oldest-steps.js";
import {
  runImageBuild,
  runInstallScript,
  runPacman,
  runRpm,
  runUpgradeAndUninstall,
  runVendored,
} from "./recipe-steps.js";
import { APT_RENAMES, renameWithRpm } from "./rename-steps.js";
import { checkRpmLines, RPM_STEPS } from "./rpm-steps.js";

const IN_A_ROOT = [...DEBIAN_ROOT, "chroot"];
const SHIPPED = [
  "bin/mothball",
  "bin/retire-notifier",
  "sysinit.target.wants/mothball-recover.service",
  "man8/mothball.8.gz",
  "completions/mothball",
  "/_mothball",
  "mothball.fish",
  "plan.schema.json",
  "mothball/LICENSE",
  "LICENSE.node",
];

testWith(["executable", "dpkg-deb", "rpmbuild"], "npm run package", async (t) => {
  const output = scratchDirectory(t);
  const built = attempt([process.execPath, at("scripts", "package.js"), output], { env: process.env });
  assert.equal(built.status, 0, built.output);
  const [deb, addOn, rpm, macros, tarball] = [/^mothball_/, /^dh-/, /\.rpm$/, /^macros/, /\.tar\.gz$/].map(
    (pattern) => `${output}/${readdirSync(output).find((name) => pattern.test(name))}`,
  );
  const unpacked = scratchDirectory(t);
  sh("dpkg-deb", "--extract", deb, unpacked);
  const shipped = (path) => `${unpacked}/usr/share/${path}`;
  const check = (needs, sentence, body) => testWith(needs, sentence, body, t);

  await check([], "each package holds everything, matches its checksum, and has the executable unchanged", () => {
    for (const listing of [
      sh("dpkg-deb", "--contents", deb),
      sh("rpm", "--dbpath", scratchDirectory(t), "-qlp", rpm),
      sh("tar", "-tf", tarball),
    ]) {
      assert.deepEqual(
        SHIPPED.filter((path) => !listing.includes(path)),
        [],
      );
    }
    assert.equal(sh("sh", "-c", 'cd "$0" && sha256sum --check SHA256SUMS', output).match(/: OK$/gm).length, 5);
    assert.match(sh("rpm", "--dbpath", scratchDirectory(t), "-qlp", rpm), /macros\.d\/macros\.mothball/);
    sh("cmp", MOTHBALL[0], `${unpacked}/usr/bin/mothball`);
    assert.match(readFileSync(shipped("licenses/mothball/LICENSE.node"), "utf8"), /Node\.js[\s\S]*OpenSSL/);
  });

  // It unpacks and reads all of Node.
  if (isSoak)
    await check(["lintian"], "lintian reports no error", () =>
      sh("lintian", "--allow-root", "--fail-on", "error", deb),
    );

  await check(["man"], "the man page renders without a warning, and has every command and flag", () => {
    const { stdout, stderr } = attempt(["man", "--warnings", "--local-file", shipped("man/man8/mothball.8.gz")], {
      env: { MANWIDTH: "200", LC_ALL: "C" },
    });
    assert.deepEqual(
      [
        stderr,
        [...Object.keys(COMMANDS), ...Object.keys(FLAGS).map((name) => `--${name}`)].filter(
          (word) => !stdout.includes(word),
        ),
      ],
      ["", []],
    );
  });

  await check(["bash", "zsh", "fish", "script"], "bash, zsh and fish complete commands, flags and choices", () => {
    const home = { HOME: scratchDirectory(t), TERM: "dumb" };
    const bash = 'source "$0"; COMP_WORDS=($1); COMP_CWORD=$(($(wc -w <<<"$1") - 1)); _mothball; echo "$COMPREPLY"';
    const zsh = `zmodload zsh/zpty; zpty shell zsh -f; zpty -w shell "fpath=($0 \\$fpath); autoload compinit; compinit -uD; mothball() { echo got \\$@[-1] .; }"
      zpty -w shell "$1"$'\\t'; zpty -r shell line '*got [-a-z]*.*'; print -r -- "\${line##*got }"`;
    for (const [line, expected] of [
      ["mothball rest", "restore"],
      ["mothball restore x --part", "--partial"],
      ["mothball maintscript x --if-modified k", "keep"],
      ["mothball run x --successor a=b --succ", "--successor"],
      ["mothball run x old.timer -- sha256s", "sha256sum"],
    ]) {
      const answers = [
        ["bash", "-c", bash, shipped("bash-completion/completions/mothball"), line],
        ["zsh", "-fc", zsh, shipped("zsh/vendor-completions"), line],
        [
          "fish",
          "--no-config",
          "-c",
          "source $argv[1]; complete -C $argv[2]",
          shipped("fish/vendor_completions.d/mothball.fish"),
          line,
        ],
      ].map((argv) => attempt(argv, { env: home, timeout: 60_000 }).output.split(/\s/)[0].replace(/=$/, ""));
      assert.deepEqual(answers, [expected, expected, expected]);
    }
  });

  for (const [sentence, steps] of shareOf(Object.entries(DPKG_STEPS), 1, 2))
    await check(IN_A_ROOT, `dpkg: ${sentence}`, (own) => steps(own, deb));

  await check(DEBHELPER, "debhelper", async (parent) => {
    const machine = buildMachine(parent, { deb, addOn });
    for (const [sentence, steps] of Object.entries(DEBHELPER_BUILD_STEPS))
      await testWith([], sentence, (own) => steps(own, machine), parent);
    const samples = buildSamples(parent, machine);
    const withLines = readdirSync(samples).filter((name) => name.includes("_2_") && !name.startsWith("tool_"));
    const lintian = ["lintian", "--allow-root", "--fail-on", "error,warning"];
    const lint = () => sh(...lintian, addOn, ...withLines.map((name) => `${samples}/${name}`));
    await testWith(["lintian"], "lintian has no warning for dh-mothball, or for what is built with it", lint, parent);
    for (const [sentence, steps] of shareOf(Object.entries({ ...DEBHELPER_STEPS, ...APT_RENAMES }), 0, 5))
      await testWith(CONTAINER, sentence, (own) => steps(own, { deb, samples }), parent);
  });

  await check([], "rpm macros: words and plans are embedded as written, and a bad line fails the build", (own) =>
    checkRpmLines(own, { macros }),
  );
  for (const [sentence, steps] of shareOf(Object.entries(RPM_STEPS), 0, 4))
    await check([...CONTAINER, "rpm", "ldd"], `rpm macros: ${sentence}`, (own) => steps(own, { macros }));

  await check(
    [...CONTAINER, "rpm", "ldd"],
    "rpm macros: a package that obsoletes another takes over from an enabled, a disabled and a masked service",
    (own) => renameWithRpm(own, { macros }),
  );

  await check(CONTAINER, "a vendored copy undoes a run that is killed, and its advice can be pasted", runVendored);
  await check(["rpm"], "the packages ask for the glibc that Node needs, and no newer", (own) =>
    checkDependencies(own, { deb, rpm }),
  );
  await check(CONTAINER, "on Debian 11, with its rpm 4.16: a retirement, a handover and a rollback", (own) =>
    onOldest(own, { deb, macros }),
  );
  await check(CONTAINER, "the recipes for an upgrade and an uninstall", runUpgradeAndUninstall);
  await check(["systemctl"], "the image recipe hands the state over, and leaves nothing parked", runImageBuild);
  await check(IN_A_ROOT, "the install.sh recipe, with mothball from the tarball", (own) =>
    runInstallScript(own, { tarball }),
  );
  await check([...IN_A_ROOT, "rpm"], "the rpm recipe, with mothball from the .rpm", (own) => runRpm(own, { rpm }));
  await check([...IN_A_ROOT, "pacman"], "the pacman recipe", (own) => runPacman(own, { tarball }));
});
