/**
 * One seeded history of several names on overlapping paths, with crashes, and an administrator who
 * changes the machine in between. Nothing predicts the outcome. After every step these must hold:
 *
 * 1. Only `discard` and `gc` of a name delete what it parked, and no other name moves its claims.
 * 2. `status` shows all that is parked anywhere, and following its advice gets it out.
 * 3. Exit 0 vouches only for what is there. Exit 2 follows no write. A preview ends as the real run does.
 * 4. Following the command that an exit 3 names gets out of it.
 */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { Administrator, CRONTAB, FILES, LINKS } from "./administrator.js";
import { isWriting, KILLED, Machine } from "./machine.js";

const NAMES = ["a", "b", "c"];
const TIMER = "/etc/systemd/system/t.timer";
/** A history keeps to one part of the tree, so that its steps meet. */
const FOCUSES = ["/", "/opt/old", "/opt/old", "/opt/a", "/opt/"];
const MAX_ADVICE = 8;

const digest = (text) => createHash("sha256").update(text, "latin1").digest("hex");
const claimIdOf = (path) => [...path.matchAll(/\/\.mothball-([0-9a-f]{16})(?=\/|$)/g)].at(-1)?.[1];
const linesOf = ({ data = "" }) => data.split("\n").filter((line) => line.startsWith("text"));

/** The empty lock file is never synced, so any command may have to make it again. */
const keyOf = (machine) => machine.key().replace(/\/var\/lib\/mothball\/lock \d+\n/, "");

/** Where every line of text is, and whose claims there are. */
function stock(machine) {
  const found = { names: new Map(), claims: [], parked: [], visible: new Set(), all: new Set(), pending: [] };
  for (const [path, inode] of machine.storage.walk()) {
    const record = /^\/var\/lib\/mothball\/(?:transactions\/\d+\.(\w+)\.(\w+)|pending\/(\w+)\.([\w-]+).*)$/.exec(path);
    if (record?.[1]) found.names.set(record[1], record[2]);
    if (record?.[3]) found.pending.push({ id: record[3], phase: record[4] });
    // The scratch name only ever holds a draft.
    if (path.startsWith("/var/") || path.endsWith("/.mothball-scratch")) continue;
    const id = claimIdOf(path);
    if (id !== undefined && path.endsWith(id)) found.claims.push({ id, path });
    for (const line of linesOf(inode)) {
      found.all.add(line);
      if (id === undefined) found.visible.add(line);
      else found.parked.push({ id, path, line });
    }
  }
  return found;
}

function checkNothingTaken(before, after, [verb, subject]) {
  const isSubject = (id) => subject === before.names.get(id) || subject === `uid:${id}`;
  const phaseOf = (id) => before.pending.find((one) => one.id === id)?.phase;
  for (const { id, path, line } of before.parked) {
    const mayDelete = verb === "gc" || (verb === "discard" && isSubject(id)) || phaseOf(id) === "discarding";
    assert.ok(mayDelete || after.all.has(line), `rule 1: ${path} was deleted`);
  }
  for (const { id, path } of before.claims) {
    const mayMove = verb === "gc" || isSubject(id) || phaseOf(id) !== undefined;
    assert.ok(mayMove || after.claims.some((one) => one.path === path), `rule 1: ${path} was moved`);
  }
}

/** The inode at a path, through links to directories. */
function inodeAt(inodes, path) {
  let at = "";
  for (const name of path.split("/").slice(1)) at = `${inodes.get(at)?.target ?? at}/${name}`;
  return inodes.get(at);
}

function checkVouching(machine, [verb], report) {
  const inodes = new Map(machine.storage.walk());
  const holds = (path, sha256) => digest(inodeAt(inodes, path)?.data ?? "none") === sha256;
  // One command may recover a file, and then move it aside for the name that it was asked about.
  const isWarnedOf = (path) =>
    report.warnings.some(({ code, message, path: about }) =>
      code === "occupant-parked" ? message.includes(`${path} `) : about === path && code.startsWith("parked-"),
    );
  for (const { id, state, entries } of report.transactions) {
    const isBack = ["restored", "rolled-back"].includes(state) && ["restore", "recover"].includes(verb);
    const isParked = ["retired", "sealed"].includes(state) && ["status", "verify"].includes(verb);
    for (const { path, kind, sha256 } of entries.filter((entry) => entry.kind === "script" || entry.kind === "unit")) {
      const parked = path.replace(/[^/]+$/, `.mothball-${id}/$&`);
      const onlySettled = report.warnings.some(
        ({ message }) => message.includes(id) && message.includes("only its marker"),
      );
      if (isBack && !onlySettled)
        assert.ok(holds(path, sha256) || isWarnedOf(path), `rule 3: the ${kind} ${path} is not back`);
      if (isParked) assert.ok(holds(parked, sha256) || holds(path, sha256), `rule 3: the ${kind} ${path} is nowhere`);
    }
  }
}

/** Runs the command that a problem names. `mv` is the only other program that it may be. */
function follow(machine, { next }) {
  const [program, ...words] = (/(?:^|run: )((?:mothball|mv) .*)$/.exec(next ?? "")?.[1] ?? "").split(" ");
  assert.ok(program, `rule 4: no command in "${next}"`);
  if (program === "mothball") return machine.run(words);
  machine.move(...words.slice(-2));
  return { status: 0, warnings: [] };
}

/** A file system that was copied onto another looks like one that is not mounted, and never will be. */
function getOut(machine, first) {
  const trail = [];
  for (let report = first; report.status !== 0; ) {
    const forGood = report.warnings.find(({ code, next }) => code === "not-mounted" && next.includes("--abandon"));
    const problem = report.error.code === "not-mounted" ? forGood : report.error;
    trail.push(`exit ${report.status}: ${report.error.message} ${problem?.next}`);
    assert.ok(trail.length <= MAX_ADVICE && problem, `rule 4: the advice leads nowhere\n${trail.join("\n")}`);
    report = follow(machine, problem);
  }
}

/** Gives a status that exits 0. */
function calm(machine) {
  for (let tries = 0; ; tries++) {
    const status = machine.run("status");
    if (status.status === 0) return status;
    assert.ok(tries < MAX_ADVICE, `rule 4: status stays at ${status.error.message}`);
    getOut(machine, status);
  }
}

/** Restores all that `status` lists, and follows every advice but that to delete. */
function checkAllComesOut(machine) {
  const isAdvice = ({ code, next }) =>
    ["left-in-claim", "abandoned"].includes(code) && /run: (?:mothball re|mv)/.test(next);
  const start = stock(machine);
  const discarding = new Set(start.pending.filter(({ phase }) => phase === "discarding").map(({ id }) => id));
  const failed = new Set();
  for (let rounds = 0; ; rounds++) {
    const { transactions, warnings } = calm(machine);
    const retired = transactions.findLast(({ state }) => state === "retired" || state === "sealed");
    const advice = warnings.findLast((one) => isAdvice(one) && !failed.has(one.next));
    if (retired === undefined && advice === undefined) {
      const { parked, visible } = stock(machine);
      for (const { id, path, line } of parked.filter((one) => !visible.has(one.line) && !discarding.has(one.id))) {
        const shown = warnings.filter(
          (one) => one.path !== null && `${path}/`.startsWith(`${one.path}/`) && one.path.includes(id),
        );
        const wasOnlyAside = (one) => one.code === "occupant-parked" || one.next.startsWith("Look at it");
        assert.ok(
          shown.some(wasOnlyAside),
          `rule 2: ${line} is ${shown.length > 0 ? "stranded" : "hidden"} at ${path}`,
        );
      }
      return;
    }
    assert.ok(rounds < 40, `rule 2: no end to ${advice?.next}`);
    const before = machine.key();
    getOut(machine, retired ? machine.run(`restore uid:${retired.id} --sealed`) : follow(machine, advice));
    // Another name's leftovers may be in the way, so advice that moved nothing is tried again after any that did.
    if (machine.key() === before) failed.add(advice?.next);
    else failed.clear();
  }
}

/** The most forceful restore of the oldest retirement is what is likeliest to harm the later ones. */
function checkOldestHarmsNone(machine) {
  const before = stock(machine);
  if (new Set(before.claims.map(({ id }) => id)).size < 2) return;
  const oldest = before.claims.map(({ id }) => id).sort()[0];
  const command = ["restore", `uid:${oldest}`, "--sealed", "--replace"];
  machine.run(command);
  checkNothingTaken(before, stock(machine), command);
}

function randomCommand(random, pool, ids) {
  const name = random.pick(NAMES);
  const subject = ids.length > 0 && random.chance(0.2) ? `uid:${random.pick(ids)}` : name;
  const some = (odds, ...words) => words.filter(() => random.chance(odds));
  const targets = Array.from({ length: 1 + random.below(3) }, () => random.pick(pool));
  const retire = ["retire-notifier", name, "--again", ...targets, ...some(0.15, "--plan=lines", "--mask=m.timer")];
  const restore = [
    "restore",
    subject,
    ...some(0.35, "--sealed", "--replace"),
    ...some(0.1, "--partial", "--force", "--reclaim"),
  ];
  return random.pick([
    ...[retire, retire, retire, retire, restore, restore, restore],
    ["seal", subject],
    ["discard", subject, ...some(0.7, "--force")],
    ["gc", "--older-than", "0s", "--apply"],
    ["recover", ...some(0.2, "--replace")],
    ids.length > 0 && random.chance(0.3) ? ["recover", "--abandon", random.pick(ids)] : ["reclaim", subject],
    [random.pick(["status", "verify"])],
  ]);
}

/** Of the transaction that the command has just taken to its end. */
function checkTimer(machine, [verb], { transactions, warnings }) {
  const { state, entries = [], units = [] } = transactions.at(-1) ?? {};
  if (warnings.some(({ code }) => code === "recovered") || !entries.some(({ path }) => path === TIMER)) return;
  const runs = "t.timer" in machine.systemd.running();
  if (verb === "retire-notifier" && state === "retired") assert.ok(!runs, "rule 3: a retired timer runs");
  const ran = units.some(({ name, active }) => name === "t.timer" && active);
  if (verb === "restore" && state === "restored" && ran && !warnings.some(({ code }) => code === "start-failed"))
    assert.ok(runs, "rule 3: a restored timer does not run");
}

function runChecked(machine, command, killAt) {
  const [before, key] = [stock(machine), keyOf(machine)];
  const preview = machine.run([...command, "--dry-run"]);
  assert.ok(keyOf(machine) === key, "rule 3: a preview wrote");
  let writes = 0;
  const report = machine.run(command, (call, args) => {
    if (isWriting(call, args) && writes++ === killAt) throw KILLED;
  });
  checkNothingTaken(before, stock(machine), command);
  if (report.status === null) return;
  if (report.status === 0) checkVouching(machine, command, report);
  if (report.status === 0 && report.changed) checkTimer(machine, command, report);
  if (report.status === 2) assert.ok(keyOf(machine) === key, `rule 3: exit 2 after a write: ${report.error.message}`);
  const said = ({ status, error }) => `${status} ${error?.code}`;
  const admitsIgnorance = preview.warnings.some(
    ({ code, message }) => code === "interrupted" && message.includes("preview"),
  );
  if (!admitsIgnorance)
    assert.equal(
      said(preview),
      said(report),
      `rule 3: the preview differs: ${report.error?.message ?? preview.error?.message}`,
    );
  if (report.status === 3) getOut(machine.fork(), report);
}

/** Gives the number of states that it checked. */
export function playAdministered(random) {
  const focus = random.pick(FOCUSES);
  const administrator = new Administrator(random, focus);
  const pool = [...FILES, ...LINKS, "/opt/old", "/opt/old/sub", "/opt/a"].filter((path) => path.startsWith(focus));
  pool.push(random.pick(["t.timer", "/usr/local/bin/s"]), ...pool.filter((path) => path === focus));
  const tree = {
    ...Object.fromEntries([...FILES, TIMER].map((path) => [path, administrator.text()])),
    ...Object.fromEntries(LINKS.map((path) => [path, { link: "/nowhere" }])),
    "/etc/systemd/system/timers.target.wants/t.timer": { link: TIMER },
    "/usr/lib/systemd/system/m.timer": administrator.text(),
    [CRONTAB]: `${administrator.text()}text of the old job\n${administrator.text()}`,
  };
  const plans = { lines: { lines: [{ path: CRONTAB, contains: "old job" }] } };
  let machine = Machine.with(tree, { plans, mounts: random.chance(0.3) ? ["/usr"] : [] }).boot();
  const log = [];
  try {
    for (let left = 6 + random.below(10); left > 0; left--) {
      if (log.length > 0 && random.chance(0.45)) {
        const acted = administrator.act(machine);
        machine = acted.machine;
        log.push(`(${acted.deed})`);
      } else {
        const command = randomCommand(random, pool, [...stock(machine).names.keys()]);
        const killAt = random.chance(0.35) ? random.below(random.pick([12, 40])) : -1;
        log.push(`${command.join(" ")}${killAt < 0 ? "" : ` (killed at write ${killAt})`}`);
        runChecked(machine, command, killAt);
        if (random.chance(0.3))
          machine = machine
            .afterPowerCut(machine.storage.afterPowerCut(machine.storage.fates().map(random.pick)))
            .boot();
      }
      checkOldestHarmsNone(machine.fork());
      checkAllComesOut(machine.fork());
    }
  } catch (error) {
    error.message = `${log.join("\n")}\n${error.message}`;
    throw error;
  }
  return log.length;
}
