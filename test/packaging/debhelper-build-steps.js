/** What dh_mothball makes of good and bad lines. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { version } from "../../scripts/project.js";
import { attempt, plant, scratchDirectory } from "../support/scratch.js";
import { sourceTree } from "./debian-source.js";

const sourceWith = (t, files, preDepends) => sourceTree(t, 2, { sample: files }, preDepends);

/** What preinst's snippets pass to mothball, as the shell reads them: each argument on a line, then standard input. */
function callsOf(t, source) {
  const tools = scratchDirectory(t);
  plant(tools, { mothball: { mode: 0o755, text: '#!/bin/sh\nprintf "%s\\n" "$@"\ncat\n' } });
  const env = { PATH: `${tools}:/usr/bin:/bin` };
  return attempt(["sh", `${source}/debian/sample.preinst.debhelper`, "install"], { env, input: "" }).output;
}

export const DEBHELPER_BUILD_STEPS = {
  "a bad line fails dpkg-buildpackage, with its file and line"(t, machine) {
    const built = machine.build(sourceWith(t, { "sample.mothball": "# Old.\n\ngood /opt/a\nbad relative/path\n" }));
    assert.notEqual(built.status, 0);
    assert.match(built.stderr, /dh_mothball: error: debian\/sample\.mothball:4: .*"relative\/path"/);
  },

  "each kind of bad line is refused with its reason"(t, machine) {
    for (const [line, reason] of [
      ["/opt/a", /is not a NAME/],
      ["--cron-lines a /opt/a", /starts with its NAME/],
      ["a", /No target was given/],
      ["good /opt/b", /taken by debian\/sample\.mothball:1/],
      ["a /etc/passwd", /cannot be retired/],
      ["a /opt/a --restore-on-remov", /Did you mean --restore-on-remove/],
      ["a old.timer --successor old.timer=/opt/new", /\/opt\/new/],
      ["a old.timer --successor new.timer", /OLD=NEW/],
      ['a /opt/a -- "$@"', /-- has no place/],
      ["a /opt/a --root=/mnt", /--root=\/mnt has no place/],
      ["a 'cron:/opt/task poll", /quote is not closed/],
      ["a /opt/a -n", /-n has no place/],
      ["a --plan -", /file of the source tree/],
      ["a --plan debian/absent.json", /no such file/],
      ["a --plan debian/bad.json", /debian\/bad\.json.*"unit"/],
    ]) {
      const files = { "sample.mothball": `good /opt/a\n${line}\n`, "bad.json": '{"schemaVersion":1,"unit":[]}' };
      const { status, stderr } = machine.run(sourceWith(t, files), "dh_mothball");
      assert.notEqual(status, 0, line);
      assert.match(stderr, /debian\/sample\.mothball:2: /, line);
      assert.match(stderr, reason);
    }
  },

  "the dependency is versioned, and a package that would not get it fails to build"(t, machine) {
    const files = {
      "sample.mothball": "a old.timer ~/.old ~nobody/x --mask other.timer --successor old.timer=typo.timer\n",
    };
    const source = sourceWith(t, files);
    const { status, stderr } = machine.run(source, "dh_mothball");
    assert.equal(status, 0, stderr);
    assert.match(stderr, /warning: debian\/sample\.mothball:1: .*successor typo\.timer/);
    const variables = readFileSync(`${source}/debian/sample.substvars`, "utf8");
    assert.equal(variables, `misc:Pre-Depends=mothball (>= ${version})\n`);
    const without = machine.run(sourceWith(t, files, ""), "dh_mothball");
    assert.deepEqual([without.status === 0, /needs: Pre-Depends/.test(without.stderr)], [false, true]);
  },

  "a file as an editor or a web page leaves it gives the same words"(t, machine) {
    const source = sourceWith(t, {
      "sample.mothball": `\ufeff# Not \${x}.\na\u00a0/opt/a 'cron:/opt/task poll' /opt/b\u00a0 \t\n`,
    });
    const { status, stderr } = machine.run(source, "dh_mothball");
    assert.equal(status, 0, stderr);
    const words = ["maintscript", "a", "/opt/a", "cron:/opt/task poll", "/opt/b", "--", "install"];
    assert.equal(callsOf(t, source), `${words.join("\n")}\n`);
  },

  "words and plans reach mothball as they were written, whatever the shell would make of them"(t, machine) {
    const odd = "/opt/a&b;'c\"$(d)`e`*\\#PLAN#é";
    const plan = JSON.stringify({ schemaVersion: 1, scripts: [odd] }, null, 1);
    const windows = `\ufeff${plan.replaceAll("\n", "\r\n")}`;
    const source = sourceWith(t, {
      "sample.mothball": `\ufeff# Old.\r\na ${odd} /opt/x\${Space}y\r\nb --plan=debian/plan.json\r\n`,
      "plan.json": windows,
    });
    const { status, stderr } = machine.run(source, "dh_mothball");
    assert.equal(status, 0, stderr);
    const first = ["maintscript", "a", odd, "/opt/x y", "--", "install"];
    const second = ["maintscript", "b", "--plan", "-", "--", "install", plan];
    assert.equal(callsOf(t, source), `${[...first, ...second].join("\n")}\n`);

    const files = {
      "sample.mothball": "b --plan=debian/plan.json\n",
      "plan.json": { text: Buffer.from(windows, "utf16le") },
    };
    const refused = machine.run(sourceWith(t, files), "dh_mothball");
    assert.deepEqual([refused.status === 0, /not UTF-8/.test(refused.stderr)], [false, true]);
  },
};
