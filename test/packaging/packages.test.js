/** The packages are built once, and then put to use. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { COMMANDS, FLAGS } from "#src/cli/table";
import { at } from "../../scripts/project.js";
import { DEBIAN_ROOT } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { attempt, MOTHBALL, scratchDirectory, sh } from "../support/scratch.js";
import { DPKG_STEPS } from "./dpkg-steps.js";
import { runInstallScript, runPacman, runRpm } from "./recipe-steps.js";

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
  const [deb, rpm, tarball] = [".deb", ".rpm", ".tar.gz"].map(
    (ending) => `${output}/${readdirSync(output).find((name) => name.startsWith("mothball") && name.endsWith(ending))}`,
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
    sh("cmp", MOTHBALL[0], `${unpacked}/usr/bin/mothball`);
    assert.match(readFileSync(shipped("licenses/mothball/LICENSE.node"), "utf8"), /Node\.js[\s\S]*OpenSSL/);
  });

  await check(["lintian"], "lintian reports no error", () => sh("lintian", "--allow-root", "--fail-on", "error", deb));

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
      ].map((argv) => attempt(argv, { env: home, timeout: 60_000 }).output.split(/\s/)[0]);
      assert.deepEqual(answers, [expected, expected, expected]);
    }
  });

  for (const [sentence, steps] of Object.entries(DPKG_STEPS))
    await check(IN_A_ROOT, `dpkg: ${sentence}`, (own) => steps(own, deb));
  await check(IN_A_ROOT, "the install.sh recipe, with mothball from the tarball", (own) =>
    runInstallScript(own, { tarball }),
  );
  await check([...IN_A_ROOT, "rpm"], "the rpm recipe, with mothball from the .rpm", (own) => runRpm(own, { rpm }));
  await check([...IN_A_ROOT, "pacman"], "the pacman recipe", (own) => runPacman(own, { tarball }));
});
