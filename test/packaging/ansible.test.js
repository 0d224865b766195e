import assert from "node:assert/strict";
import { recipe } from "../support/guide.js";
import { testWith } from "../support/needs.js";
import { everything } from "../support/picture.js";
import { attempt, MOTHBALL, plant, SAMPLE, scratchDirectory, scratchRoot, statesOf } from "../support/scratch.js";

testWith(
  ["ansible-playbook"],
  "the guide's playbook reports changes truly, writes nothing in check mode, and does not seal a failure",
  (t) => {
    const work = scratchDirectory(t);
    const root = scratchRoot(t, { ...SAMPLE, "/etc/systemd/system/old.service.d": null });
    plant(work, {
      "/play.yml": recipe("ansible"),
      "/mothball": { mode: 0o755, text: `#!/bin/sh\nexec ${MOTHBALL.join(" ")} --root ${root.path} "$@"\n` },
    });
    const play = (...flags) => {
      const argv = [
        "ansible-playbook",
        "-i",
        "localhost,",
        "-c",
        "local",
        "-e",
        "ansible_python_interpreter=/usr/bin/python3",
        ...flags,
        `${work}/play.yml`,
      ];
      const { output } = attempt(["sh", "-c", '"$@" 2>&1 </dev/null | cat', "sh", ...argv], {
        env: { PATH: `${work}:/usr/bin:/bin`, HOME: work, LC_ALL: "C.UTF-8", ANSIBLE_REMOTE_TEMP: work },
      });
      return /changed=\d+|$/.exec(output)[0] + (/failed=0/.test(output) ? "" : " failed");
    };
    const before = everything(root);
    assert.deepEqual([play("--check"), everything(root)], ["changed=1", before]);
    attempt(["sh", "-c", 'mv "$0" "$0.aside" && mkfifo "$0"', root.at("/usr/bin/old-notify")]);
    assert.deepEqual(
      [play(), root.ok("status").warnings.map(({ code }) => code)],
      ["changed=0 failed", ["nothing-to-do"]],
    );
    attempt(["sh", "-c", 'mv "$0.aside" "$0"', root.at("/usr/bin/old-notify")]);
    assert.deepEqual([play(), statesOf(root.ok("status"))], ["changed=1", ["sealed"]]);
    assert.equal(play(), "changed=0");
    root.plant(SAMPLE);
    assert.deepEqual([play(), statesOf(root.ok("status"))], ["changed=1", ["sealed", "sealed"]]);
  },
);
