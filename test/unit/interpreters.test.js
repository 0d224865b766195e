import assert from "node:assert/strict";
import { test } from "node:test";
import { findExecuting } from "#src/os/processes/find";
import { isStartedBy, scriptOf } from "#src/os/processes/interpreters";
import { RetiredFiles } from "#src/os/processes/retired-files";

/** The executable, the process's name in the kernel, and its command line. */
const scriptIn = (line) => {
  const [executable, name, ...argv] = line.split(" ");
  return scriptOf(`/usr/bin/${executable}`, name, argv);
};

test("an interpreter's script is found behind its options, and behind any #! line", () => {
  for (const line of [
    "dash sh sh /x/job other",
    "bash bash bash -eo pipefail -- /x/job",
    "python3.11 python3 python3 -u -W ignore /x/job",
    "perl perl perl -I /lib -w /x/job",
    "mawk awk awk -v a=1 -f /x/job data",
    "java java java -Xmx1g -jar /x/job",
    "busybox sh sh /x/job",
    "busybox busybox busybox ash /x/job",
    "unheard-of job /usr/bin/unheard-of --option /x/job",
  ])
    assert.equal(scriptIn(line), "/x/job", line);
});

test("a file that is only read, checked or passed on is nobody's script", () => {
  for (const line of [
    "vim.basic vi vi /x/job",
    "tail tail tail -f /x/tail",
    "bash bash bash -n /x/job",
    "bash bash bash -c /x/job",
    "bash bash bash -s /x/job",
    "bash bash bash --rcfile /x/job",
    "python3 python3 python3 -m pylint /x/job",
    "python3 lint /usr/bin/python3 /usr/bin/lint /x/lint",
    "perl perl perl -pi -e s/a/b/ /x/job",
    "perl perl perl -c /x/job",
    "mawk awk awk {print} /x/job",
    "busybox vi vi /x/job",
    "node node node --check /x/job",
  ])
    assert.ok(!scriptIn(line)?.startsWith("/x/"), line);
});

test("a search that runs out of time counts the processes that it did not look at", () => {
  assert.ok(findExecuting(new RetiredFiles([], null), 0).unsearched > 0);
});

test("the words before a script are its own only if its env -S line has exactly those", () => {
  const line = "#!/usr/bin/env -S -i -u X A=1 node --flag 'two words'";
  assert.ok(isStartedBy(line, ["node", "--flag", "two words"]));
  for (const words of [["node"], ["--flag", "two words"], ["vi", "--flag", "two words"]])
    assert.ok(!isStartedBy(line, words), words.join());
  assert.ok(!isStartedBy("#!/usr/bin/env node", ["vi"]));
});
