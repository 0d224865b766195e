/** Processes that no unit accounts for. They are found and signalled only inside containers. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { until } from "../support/concurrent.js";
import { picture } from "../support/picture.js";
import { codesOf, statesOf } from "../support/scratch.js";
import { DAEMON, messageOf, onEachSystemd, script, warningsOf } from "../support/units.js";

const LOOP = "while :; do sleep 1d & wait; done";
const numerically = (pids) => [...pids].sort((a, b) => a - b);
const pidsOf = (report, code) => numerically(warningsOf(report, code).map(({ pid }) => pid));
const lives = (box, pid) => box.attempt(`ps -o stat= -p ${pid} | grep -qv Z`).status === 0;

/** Starts each in the background, and waits until they have all gone to sleep. */
async function launch(box, commands) {
  const lines = commands.map((command) => `(${command}) </dev/null >/dev/null 2>&1 & echo $!`);
  const pids = box.sh(lines.join("\n")).split("\n").map(Number);
  const seen = () => box.sh(`ps -o stat=,args= -p ${pids.join()}`);
  await until(() => {
    const now = seen();
    return /^(?:S.*\n?)+$/.test(now) && now === seen();
  });
  assert.equal(seen().split("\n").length, commands.length);
  return numerically(pids);
}

onEachSystemd("what survives a retirement is named", {
  async "every way of executing a retired file is found, and nothing that only has it open or names it"(box) {
    box.root.plant({
      "/opt/a/loop": script(LOOP),
      "/opt/a/wander": script(`cd /; ${LOOP}`),
      "/opt/a/by-env": { mode: 0o755, text: `#!/usr/bin/env bash\n${LOOP}\n` },
      "/opt/a/pl": "sleep;\n",
      "/opt/a/odd": { mode: 0o755, text: "#!/usr/bin/tail -f\n" },
      "/opt/a-other/loop": script(LOOP),
      "/usr/local/bin/a": { link: "/opt/a/loop" },
      "/usr/local/bin/a-sleep": { link: "/bin/sleep" },
    });
    box.sh("cp /bin/sleep /opt/a/bin && cp /bin/sleep /opt/a/upgraded && ln /opt/a/bin /opt/a-other/hard");
    const executing = await launch(box, [
      "exec /opt/a/loop",
      "exec bash -eu -o pipefail /opt/a/loop",
      "cd /opt/a && exec ./wander",
      "exec /opt/a/by-env",
      "cd /opt && exec perl -w a/pl",
      "exec /opt/a/odd",
      "exec a",
      "exec /opt/a/bin 1d",
      "exec /opt/a/upgraded 1d",
      "exec unshare --mount /opt/a/loop",
    ]);
    const innocent = await launch(box, [
      "exec tail -f /opt/a/loop",
      "exec sleep 1d </opt/a/loop",
      `exec sh -c '${LOOP}' /opt/a/loop`,
      "exec perl -e sleep /opt/a/pl",
      "exec /opt/a-other/loop /opt/a/loop",
      "cd /opt/a-other && exec sh loop",
      "exec /opt/a-other/hard 1d",
      "exec a-sleep 1d",
      ...["loop", "bin 1d"].map(
        (command) =>
          `exec unshare --mount sh -c 'cp -a /opt/a /run/a$$; mount --bind /run/a$$ /opt/a; exec /opt/a/${command}'`,
      ),
    ]);
    box.sh("cp /bin/sleep /opt/a/next && mv /opt/a/next /opt/a/upgraded");
    const retire = "retire-notifier a /opt/a /usr/local/bin/a /usr/local/bin/a-sleep";
    assert.deepEqual(pidsOf(box.mothball(0, `${retire} --dry-run --if-running stop`), "process-ended"), executing);
    const report = box.mothball(0, `${retire} --if-running warn`);
    assert.deepEqual(pidsOf(report, "still-running"), executing);
    assert.equal(
      warningsOf(report, "still-running").find(({ pid }) => pid === executing[0]).command,
      "/bin/sh /opt/a/loop",
    );
    assert.deepEqual(codesOf(box.mothball(0, "restore a")), []);

    assert.deepEqual(pidsOf(box.mothball(0, retire), "process-ended"), executing);
    assert.deepEqual(
      [...executing, ...innocent].filter((pid) => lives(box, pid)),
      innocent,
    );
    assert.match(messageOf(box.mothball(0, "restore a"), "not-restarted"), /\/opt\/a\//);
  },

  async "a process that only may be the notifier's is named and never ended, and one that hides is found"(box) {
    const perl = (text, line = "/usr/bin/perl") => ({ mode: 0o755, text: `#!${line}\n${text}; sleep;\n` });
    box.root.plant({
      "/opt/b/main.pl": perl("1"),
      "/opt/b/titled": perl('$0 = "notifier: idle"'),
      "/opt/b/titled-by-env": perl('$0 = "notifier: idle"', "/usr/bin/env perl"),
      "/opt/b/wander": perl('chdir "/"'),
      "/opt/b/split": perl("1", "/usr/bin/env -S A=1 perl -l"),
      "/opt/b-other/main.pl": perl('chdir "/opt/b"'),
      "/opt/b-other/stay.pl": perl("1"),
      "/opt/b-other/titled": perl('$0 = "other: idle"'),
      "/usr/local/bin/b-current": { link: "/opt/b-other/stay.pl" },
      "/usr/local/bin/b": { link: "/opt/b/main.pl" },
    });
    const innocent = await launch(box, ["exec /opt/b-other/titled", "cd /opt/b && exec /opt/b-other/stay.pl main.pl"]);
    const certain = await launch(box, ["exec /opt/b/titled", "exec /opt/b/split", "exec /opt/b/wander", "exec b"]);
    const doubtful = await launch(box, [
      "cd /opt/b-other && exec ./main.pl",
      "exec b-current",
      "cd /opt/b && exec ./wander",
      "cd /opt/b && exec ./titled",
      "exec /opt/b/titled-by-env",
    ]);
    box.sh("ln -sfn /opt/b/main.pl /usr/local/bin/b-current");
    for (const flag of ["--dry-run", ""]) {
      const report = box.mothball(0, `retire-notifier b /opt/b /usr/local/bin/b --if-running stop ${flag}`);
      assert.deepEqual([pidsOf(report, "process-ended"), pidsOf(report, "still-running")], [certain, doubtful]);
      assert.match(messageOf(report, "still-running"), /not certain/);
    }
    assert.deepEqual(
      [...innocent, ...certain, ...doubtful].filter((pid) => lives(box, pid)),
      [...innocent, ...doubtful],
    );
  },

  async "refuse writes nothing while a loop from @reboot runs, and with --root no process is looked at"(box) {
    box.root.plant({ "/opt/boot-loop": script(LOOP), "/etc/cron.d/boot-loop": "@reboot root /opt/boot-loop\n" });
    box.sh("rm -f /run/crond.reboot && systemctl restart cron");
    const pid = Number(await until(() => box.attempt("pgrep -x boot-loop").stdout));
    const retire = "retire-notifier boot-loop /opt/boot-loop /etc/cron.d/boot-loop --if-running";
    const state = () => ["/opt", "/var/lib/mothball"].map((path) => picture({ path: box.root.at(path) }));
    const before = state();
    const { error } = box.mothball(2, `${retire} refuse`);
    assert.deepEqual([error.code, error.pid, state()], ["still-running", pid, before]);
    box.sh("mkdir -p /mnt/image/opt && ln /opt/boot-loop /mnt/image/opt/");
    assert.ok(!codesOf(box.mothball(0, `${retire} stop --root /mnt/image`)).includes("process-ended"));
    assert.deepEqual(pidsOf(box.mothball(0, `${retire} stop`), "process-ended"), [pid]);
    assert.deepEqual([lives(box, pid), box.states("cron")], [false, "active"]);
  },

  async "stop sends SIGTERM and then SIGKILL, both through a pidfd"(box) {
    box.root.plant({ "/opt/stubborn": script(`trap 'touch /run/termed' TERM; ${LOOP}`) });
    const [pid] = await launch(box, ["exec /opt/stubborn"]);
    box.sh(
      "strace -o /run/signals -e trace=kill,pidfd_send_signal mothball retire-notifier stubborn /opt/stubborn --if-running stop",
    );
    assert.deepEqual(box.sh("grep -Eo '^\\w+|SIG(TERM|KILL)' /run/signals").split("\n"), [
      "pidfd_send_signal",
      "SIGTERM",
      "pidfd_send_signal",
      "SIGKILL",
    ]);
    assert.deepEqual([lives(box, pid), box.attempt("test -e /run/termed").status], [false, 0]);
  },

  async "a process that gets the ID of one that was found is not signalled"(box) {
    box.root.plant({ "/opt/brief": script(LOOP) });
    const [pid] = await launch(box, ["exec /opt/brief"]);
    // With no systemctl to wait for, the first pidfd is the one for the signal. The stop comes just before it.
    const tracer = "strace -o /run/paused -e trace=pidfd_open -e inject=pidfd_open:delay_enter=1500000:when=1";
    box.sh(`${tracer} mothball retire-notifier brief /opt/brief --if-running stop >/run/brief 2>&1 & sleep 0`);
    await until(() => box.attempt("grep -q pidfd_open /run/paused").status === 0);
    const reuse = `kill -9 ${pid}; while [ -e /proc/${pid} ]; do :; done; echo ${pid - 1} >/run/proc/sys/kernel/ns_last_pid`;
    box.sh("mkdir -p /run/proc && mount -t proc proc /run/proc");
    assert.equal(Number(box.sh(`${reuse}; sleep 1d >/dev/null 2>&1 & echo $!`)), pid);
    await until(() => box.attempt("grep -q exited /run/paused").status === 0);
    assert.deepEqual([lives(box, pid), existsSync(box.root.at("/opt/brief"))], [true, false]);
  },

  "the installer that calls mothball is named and never ended, nor is the other end of its pipe"(box) {
    box.root.plant({
      "/opt/updater": script(
        "mothball --json retire-notifier updater /opt/updater --if-running stop | while read -r line; do printf '%s\\n' \"$line\"; done",
      ),
    });
    const report = JSON.parse(box.sh("/opt/updater"));
    assert.deepEqual([...new Set(codesOf(report))], ["still-running"]);
  },

  async "a process left in a stopped unit's control group is named, refused or ended"(box) {
    box.install({
      "leaky.service": "[Service]\nKillMode=process\nExecStart=/bin/sh -c 'sleep 7d & exec sleep infinity'\n",
    });
    const leaked = () =>
      numerically(box.attempt("pgrep -fx 'sleep 7d'").stdout.split("\n").filter(Boolean).map(Number));
    box.sh("systemctl start leaky");
    await until(() => leaked().length === 1);
    const refused = box.mothball(1, "retire-notifier leaky leaky.service --if-running refuse");
    assert.deepEqual(
      [refused.error.code, statesOf(refused), box.states("leaky")],
      ["still-running", ["rolled-back"], "active"],
    );
    await until(() => leaked().length === 2);
    assert.deepEqual(
      pidsOf(box.mothball(0, "retire-notifier leaky leaky.service --if-running warn"), "still-running"),
      leaked(),
    );
    box.mothball(0, "restore leaky");
    box.mothball(0, "retire-notifier leaky leaky.service --if-running stop");
    assert.deepEqual(leaked(), []);
  },

  "refuse lets a unit's own processes pass, since the stop takes them"(box) {
    box.install({
      "tidy.service": "[Service]\nExecStart=/opt/tidy\n",
      "/opt/tidy": script(LOOP),
      "bystander.service": DAEMON,
    });
    box.sh("systemctl start tidy bystander");
    assert.deepEqual(codesOf(box.mothball(0, "retire-notifier tidy tidy.service /opt/tidy --if-running refuse")), []);
  },

  async "recover ends the processes of a retirement that was killed after its commit"(box) {
    box.root.plant({ "/opt/late": script(LOOP) });
    const [pid] = await launch(box, ["exec /opt/late"]);
    box.attempt(
      "strace -o /dev/null -e inject=pidfd_open:signal=KILL mothball retire-notifier late /opt/late --if-running stop",
    );
    box.root.plant({ "/opt/late": script(`: new; ${LOOP}`) });
    const [replacement] = await launch(box, ["exec /opt/late"]);
    assert.deepEqual(pidsOf(box.mothball(0, "recover"), "process-ended"), [pid]);
    assert.equal(lives(box, replacement), true);
  },
});
