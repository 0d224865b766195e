/** Random shell files that call a notifier in many ways, among lines that tell what they see; and real shells to run them. */
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { attempt, plant, scratchDirectory } from "./scratch.js";

export const SHELLS = ["sh", "bash"];

/** A directory with the notifier in it, which notes each call in the file `calls`, and fails if it is told to. */
export function workshop(t) {
  const directory = scratchDirectory(t);
  const notifier = `${directory}/old-notify`;
  plant(directory, {
    "old-notify": { mode: 0o755, text: `#!/bin/sh\necho "$*" >>${directory}/calls\n[ "$1" != fail ]\n` },
    "site.env": "X=site\n",
    sub: null,
  });
  /** What the other lines print, and the notifier's calls. */
  const run = (shell, text) => {
    writeFileSync(`${directory}/file`, text);
    writeFileSync(`${directory}/calls`, "");
    // The pipe stays open until whatever runs in the background has ended.
    const { stdout } = attempt([shell, "file"], { cwd: directory, input: "" });
    const calls = readFileSync(`${directory}/calls`, "utf8").split("\n").slice(0, -1).sort();
    rmSync(`${directory}/log`, { force: true });
    return { stdout, calls };
  };
  return { directory, notifier, run };
}

/** Whole commands that do nothing but call it. */
export const plainCalls = (N) => [
  N,
  `${N} fail`,
  `${N} &`,
  `nohup ${N} >log 2>&1 &`,
  `[ -x ${N} ] && ${N}`,
  `test -e /nowhere || X=1 ${N} "$X"`,
  `(cd sub && ${N}) &`,
  `sleep 0 && ${N} | cat >/dev/null # why`,
  `if [ -x ${N} ]; then ${N}; fi`,
  `${N} fail || true`,
];

/** Each line looks like a call, and something else depends on it. */
const TRAPS = (N) => [
  `cd sub && ${N}`,
  `ulimit -n 99; ${N}`,
  `umask 077; ${N}`,
  `X=set; ${N}`,
  `export X=exported && ${N}`,
  `. ./site.env; ${N}`,
  `${N} \${X:=default}`,
  `${N} $((Y = 7))`,
  `${N} fail || exit`,
  `exec ${N}`,
  `set -f; ${N}`,
  `${N}; echo also`,
  `${N} fail\necho "status $?"`,
  `${N} fail\n# comment\n\ncase $? in 0) echo zero ;; *) echo other ;; esac`,
  `${N} fail\nreport`,
  `${N} fail\ncat <<END\n$?\nEND`,
  `if :; then\n:\n${N} fail\nfi\necho "after $?"`,
  `${N} fail &\n:\nwait $!; echo "job $?"`,
  `${N} fail &\nawait`,
  `cat <<!\n${N}\n!`,
  `cat <<-"E N D"; echo same\n\t${N}\n\tE N D`,
  `cat <<A <<B\nA\n${N}\nB`,
  `echo "\n${N}\n"`,
  `echo '\n${N}\n'`,
  `echo \\\n${N}`,
  `echo \${Z:-\n${N}\n}`,
  `false &&\n${N}\necho reached`,
  `echo "$(\n:\n${N} fail\n)" $?`,
  `if\n${N} fail\nthen echo yes; else echo no; fi`,
  `f() {\n:\n${N} fail\n}\nf || echo failed`,
  `{\n:\n${N} fail\n} || echo failed`,
  `case ${N} in\n${N}|\\\nx) echo matched ;;\nesac`,
  `[ -z "$BASH" ] || eval 'a=(\n${N}\n); echo \${#a[@]}'`,
];

/** Only bash runs a file that has one. */
export const BASH_TRAPS = (N) => [
  `a=(\n${N}\n)\necho \${#a[@]}`,
  `${N} word\necho "$_"`,
  `[[ -n x &&\n${N} &&\n-n y ]] && echo yes`,
];

const PRELUDE = 'report() { echo "last $?"; }\nawait() { wait $!; echo "waited $?"; }\n';
const SEES = 'echo "$PWD $X $Y $- $(umask) $(ulimit -n)"';

export function randomShellFile(random, N, more = []) {
  let serial = 0;
  const traps = [...TRAPS(N), ...more];
  const list = (depth) => Array.from({ length: 1 + random.below(4) }, () => item(depth)).join("\n");
  const item = (depth) => {
    if (random.chance(0.3)) return random.pick(plainCalls(N));
    if (random.chance(0.3)) return `${random.pick(traps)}\n${SEES}`;
    if (depth === 2 || random.chance(0.6)) return `echo line ${serial++}`;
    return random.pick([
      () => `if [ -x ${N} ]; then\n${list(depth + 1)}\nfi`,
      () => `if false; then\n${list(depth + 1)}\nelse\n${list(depth + 1)}\nfi`,
      () => `for i in 1 2; do\n${list(depth + 1)}\ndone`,
      () => `case x in\nx)\n${list(depth + 1)}\n;;\nesac`,
      () => `{\n${list(depth + 1)}\n}`,
      () => `g${serial}() {\n${list(depth + 1)}\n}\ng${serial++}`,
    ])();
  };
  const body = `${list(0)}\n${list(0)}\n${SEES}\n`;
  const used = PRELUDE.split(/(?<=\n)/).filter((line) => body.includes(`\n${line.split("(")[0]}\n`));
  return `#!/bin/sh\n${used.join("")}${body}`;
}
