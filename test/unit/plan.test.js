import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { describe } from "#src/cli/words/describe";
import { parseJson } from "#src/plan/json";
import { EMPTY_PLAN, joinPlans, parseMask, parseSuccessor } from "#src/plan/plan";
import { readPlan as readPlanFacts, SECTIONS } from "#src/plan/read-plan";
import { planDocument } from "#src/plan/write-plan";
import { at } from "../../scripts/project.js";
import { seeded } from "../support/random.js";

const PIN = "0123456789abcdef".repeat(4);
const CLEAN = `{
  "schemaVersion": 1,
  "units": ["old.timer", {"name": "old.service", "sha256": ["${PIN}"]}],
  "scripts": [{"path": "/usr/local/bin/café", "sha256": ["${PIN}"]}],
  "symlinks": [{"path": "/usr/bin/old", "target": "../local/bin/old"}],
  "directories": ["/opt/old"]
}
`;
const FULL = `{
  "schemaVersion": 1,
  "units": ["~/.config/systemd/user/old.timer"],
  "scripts": [{"path": "~ann//bin/./old"}],
  "lines": [
    {"path": "/etc/rc.local", "equals": "\\t/opt/old/loop & \\r"},
    {"path": "~/.bashrc", "contains": " old.env", "description": "its settings"},
    {"path": "/etc/profile", "from": "# >>> old ", "to": " # <<< old"}
  ],
  "cronLines": true,
  "masks": ["apticron.timer"],
  "guards": ["/etc//new/", "~/.config/new"],
  "settle": 2.5,
  "successors": {
    "old.timer": "new.timer",
    "/etc/cron.d/old": "new.timer"
  }
}
`;
const LONG = JSON.stringify(
  { schemaVersion: 1, scripts: Array.from({ length: 40 }, (_, number) => `/a/${number}`) },
  null,
  1,
);
/** A failure comes as the CLI words it. */
function readPlan(bytes, path) {
  const plan = readPlanFacts(bytes, path);
  return plan.ok ? plan : { ok: false, error: describe(plan.error) };
}

const read = (text) => readPlan(Buffer.from(text), "plan.json");
const utf16 = (text) => Buffer.from(text, "utf16le");

test("a clean plan gives its targets", () => {
  assert.deepEqual(read(CLEAN).value.targets, [
    { what: "old.timer", kind: "unit", digests: [], linkTargets: [] },
    { what: "old.service", kind: "unit", digests: [PIN], linkTargets: [] },
    { what: "/usr/local/bin/café", kind: "script", digests: [PIN], linkTargets: [] },
    { what: "/usr/bin/old", kind: "symlink", digests: [], linkTargets: ["../local/bin/old"] },
    { what: "/opt/old", kind: "directory", digests: [], linkTargets: [] },
  ]);
  assert.deepEqual(read(JSON.stringify(planDocument(read(CLEAN).value))), read(CLEAN));
});

for (const [how, saved] of Object.entries({
  "a BOM": `\ufeff${CLEAN}`,
  CRLF: CLEAN.replaceAll("\n", "\r\n"),
  "bare CR and tabs": CLEAN.replaceAll("\n", "\r\t"),
  "upper-case digests": CLEAN.replaceAll(PIN, PIN.toUpperCase()),
  "a sha256: prefix": CLEAN.replace(PIN, `sha256:${PIN}`).replace(`"${PIN}`, `"SHA256:${PIN}`),
  "one digest instead of a list": CLEAN.replaceAll(`["${PIN}"]`, `"${PIN}"`),
  "doubled, dotted and trailing slashes": CLEAN.replace("/opt/old", "//opt/./old/").replace(
    "/usr/local",
    "/usr//local",
  ),
  "escaped slashes and bytes": CLEAN.replace("/opt/old", "\\/opt\\/old").replace("é", "\\udcc3\\udca9"),
  $schema: CLEAN.replace("{", '{"$schema": "plan.schema.json",'),
})) {
  test(`a plan saved with ${how} reads as a clean one`, () => assert.deepEqual(read(saved), read(CLEAN)));
}

for (const [what, text, line, says] of [
  ["a comment", CLEAN.replace('  "scripts"', '  // scripts\n  "scripts"'), 4, /no comments/],
  ["a repeated key", CLEAN.replace('"symlinks"', '"scripts"'), 5, /"scripts" is repeated/],
  ["a repeated key spelt with an escape", CLEAN.replace('"target"', '"p\\u0061th"'), 5, /"path" is repeated/],
  ["a trailing comma", CLEAN.replace('"/opt/old"]', '"/opt/old"],'), 6, /no comma before/],
  ["a missing comma, with CRLF", CLEAN.replace("1,", "1").replaceAll("\n", "\r\n"), 3, /expected a comma/],
  ["curly quotes", CLEAN.replace('"old.timer"', "“old.timer”"), 3, /U\+201C/],
  ["a misspelt sha256", CLEAN.replace('"sha256"', '"sha265"'), 3, /Did you mean sha256\?/],
  ["a key in another case", CLEAN.replace('"scripts"', '"Scripts"'), 4, /Did you mean scripts\?/],
  ["a short digest", CLEAN.replace(PIN, PIN.slice(1)), 3, /64 hexadecimal/],
  ["an empty list of pins", CLEAN.replace(`["${PIN}"]`, "[]"), 3, /pins nothing/],
  ["a relative path", CLEAN.replace("/opt/old", "opt/old"), 6, /not absolute/],
  ["a relative path far down a list", LONG.replace("/a/30", "a/30"), 34, /not absolute/],
  ["a comma at the end of a long list", LONG.replace('39"', '39",'), 43, /no comma before/],
  ["a NUL in a path", CLEAN.replace("/opt/old", "/opt/\\u0000"), 6, /NUL/],
  ["a path past the limit", CLEAN.replace("/opt/old", "/ab".repeat(1400)), 6, /4096 bytes/],
  ["a unit with no suffix", CLEAN.replace("old.timer", "old"), 3, /full unit name/],
  ["a newer version", CLEAN.replace(": 1,", ': 2, "novelty": 1,'), 2, /newer mothball/],
  ["no version", "{}", 1, /schemaVersion/],
  ["Latin-1 text", Buffer.from(CLEAN, "latin1"), 4, /not UTF-8/],
  ["UTF-16 and a BOM", utf16(`\ufeff${CLEAN}`), 1, /not UTF-8 \(convert it with iconv/],
  ["UTF-16 of ASCII, and no BOM", utf16("{}").swap16(), 1, /not UTF-8/],
  ["a second document", CLEAN + CLEAN, 8, /end of the file/],
  ["its end cut off", CLEAN.slice(0, -3), 6, /it ends where/],
  ["nothing in it", " \n", 1, /empty/],
  ["a home alone", FULL.replace("~/.bashrc", "~/"), 7, /whole home/],
  ["a way out of a home", FULL.replace("~/.bashrc", "~/../x"), 7, /leave the home/],
  ["a pattern for a user", FULL.replace("~ann", "~*"), 4, /~\/ or ~USER\//],
  ["a blank selector", FULL.replace('" old.env"', '" "'), 7, /blank/],
  ["a selector of two lines", FULL.replace(" old.env", "a\\nb"), 7, /one line/],
  ["no selector", FULL.replace('"contains": " old.env", ', ""), 7, /"equals", "contains", or "from" with "to"/],
  ["two selectors", FULL.replace('"description"', '"equals"'), 7, /"equals", "contains", or "from" with "to"/],
  ["a block with no end", FULL.replace(', "to": " # <<< old"', ""), 8, /"from" with "to"/],
  ["a misspelt selector", FULL.replace('"contains"', '"contain"'), 7, /Did you mean contains\?/],
  ["lines with no path", FULL.replace('"path": "/etc/profile", ', ""), 8, /needs "path"/],
  ["cronLines in quotes", FULL.replace("true", '"false"'), 10, /true or false/],
  ["a mask with no suffix", FULL.replace("apticron.timer", "apticron"), 11, /full unit name/],
  ["a list of successors", '{"schemaVersion": 1, "successors": ["a.timer=b.timer"]}', 1, /must be an object/],
  [
    "a successor whose path is in no unit directory",
    FULL.replace('"new.timer"', '"/etc/new"'),
    15,
    /not that of a unit in/,
  ],
  ["a template with a successor", FULL.replace('"old.timer"', '"old@.timer"'), 15, /template/],
  ["no successor in a list", FULL.replace('"new.timer"', "[]"), 15, /empty list/],
  ["a job with a pipe", '{"schemaVersion": 1,\n"jobs": ["a | b"]}', 2, /no pipe/],
  [
    "a job with its times",
    '{"schemaVersion": 1,\n"successors": {"cron:@daily a": "a.timer"}}',
    2,
    /without its schedule/,
  ],
  ["a quoted keepSchedule", '{"schemaVersion": 1,\n"keepSchedule": "true"}', 2, /true or false/],
  ["a masked successor", FULL.replace("apticron", "new"), 15, /masked/],
  ["endless nesting", "[".repeat(1e6), 1, /nests deeper/],
]) {
  test(`a plan with ${what} is refused with its line`, () => {
    const { error } = read(text);
    assert.deepEqual([error.code, error.exit], ["plan-invalid", 2]);
    assert.match(error.message, new RegExp(`plan.json, line ${line}: `));
    assert.match(error.message, says);
  });
}

test("100,000 entries are read, and one more is refused, in one list or across two", () => {
  const paths = (count) => Array.from({ length: count }, (_, number) => `/a/${number}`);
  const plan = (scripts, symlinks) =>
    read(JSON.stringify({ schemaVersion: 1, scripts: paths(scripts), symlinks: paths(symlinks) }));
  assert.equal(plan(100_000, 0).value.targets.length, 100_000);
  assert.deepEqual([plan(100_001, 0).error.code, plan(100_000, 1).error.code], ["limit-exceeded", "limit-exceeded"]);
});

test("the limit on values counts every string of a long list", () => {
  const lists = (last) => JSON.stringify([...Array(9).fill(99_999), last].map((length) => Array(length).fill("")));
  assert.equal(parseJson(lists(99_998)).ok, true);
  assert.match(parseJson(lists(99_999)).error.why, /limit of 1000000 values/);
});

test("under seeded fuzzing the reader never throws, and agrees with JSON.parse on what is JSON", () => {
  const random = seeded(3);
  const pieces = [...'{}[]",:\\/ \n\0-+.0e19tu', "true", "null", "\\u12", "\\ud800", "1e999", '"a":1,'];
  const plain = ({ value }) =>
    value instanceof Map
      ? Object.fromEntries([...value].map(([key, item]) => [key, plain(item)]))
      : Array.isArray(value)
        ? value.map(plain)
        : value;
  let accepted = 0;
  for (let round = 0; round < 20_000; round++) {
    let text = [CLEAN, LONG, FULL][round % 3];
    for (let edits = 1 + random.below(3); edits > 0; edits--) {
      const position = random.below(text.length);
      text = text.slice(0, position) + random.pick(["", ...pieces]) + text.slice(position + random.below(4));
    }
    const bytes = Buffer.from(text);
    if (random.chance(0.2)) bytes[random.below(4)] = random.below(256);
    assert.ok([undefined, 2].includes(readPlan(bytes, "fuzz").error?.exit));
    const parsed = parseJson(text);
    if (parsed.ok) assert.deepEqual(plain(parsed.value), JSON.parse(text));
    else if (!parsed.error.why.includes("repeated")) assert.throws(() => JSON.parse(text), SyntaxError, text);
    accepted += Number(parsed.ok);
  }
  assert.ok(accepted > 1000);
});

test("the JSON Schema has the reader's sections, and its patterns accept what the reader does", () => {
  const { properties, definitions } = JSON.parse(readFileSync(at("docs", "plan.schema.json"), "utf8"));
  assert.deepEqual(
    Object.keys(properties).sort(),
    [
      "$schema",
      "description",
      "schemaVersion",
      ...Object.values(SECTIONS),
      "lines",
      "cronLines",
      "jobs",
      "masks",
      "successors",
      "keepSchedule",
      "guards",
      "data",
      "settle",
      "keep",
      "stopFirst",
      "check",
      "checkTimeout",
    ].sort(),
  );
  const accepts = (entry) => read(JSON.stringify({ schemaVersion: 1, units: [entry] })).ok;
  for (const name of ["a.timer", "a@.service", "a@b\\x2d.socket", "a", "a b.service", "@a.service", "a.conf"])
    assert.equal(new RegExp(definitions.unitName.pattern).test(name), accepts(name), name);
  for (const sha256 of [PIN, `SHA256:${PIN.toUpperCase()}`, PIN.slice(1), `md5:${PIN}`])
    assert.equal(new RegExp(definitions.digest.pattern).test(sha256), accepts({ name: "a.timer", sha256 }), sha256);
});

test("a plan gives its homes, lines, masks and successors, and is written back the same", () => {
  const { targets, ...rest } = read(FULL).value;
  assert.deepEqual(
    targets.map(({ what }) => what),
    ["~/.config/systemd/user/old.timer", "~ann/bin/old"],
  );
  assert.deepEqual(rest, {
    description: null,
    lines: [
      { path: "/etc/rc.local", selector: { equals: "/opt/old/loop &" } },
      { path: "~/.bashrc", selector: { contains: " old.env" } },
      { path: "/etc/profile", selector: { from: "# >>> old", to: "# <<< old" } },
    ],
    cronLines: true,
    masks: ["apticron.timer"],
    guards: ["/etc/new", "~/.config/new"],
    data: [],
    settle: 2.5,
    check: null,
    checkTimeout: null,
    keep: null,
    stopFirst: false,
    jobs: [],
    keepSchedule: false,
    successors: [
      { old: "old.timer", new: "new.timer" },
      { old: "/etc/cron.d/old", new: "new.timer" },
    ],
  });
  assert.deepEqual(read(JSON.stringify(planDocument(read(FULL).value))), read(FULL));
});

test("a plan that uses none of those keys is written without them, so that an older mothball reads it", () => {
  assert.deepEqual(Object.keys(planDocument(read(CLEAN).value)), ["schemaVersion", ...Object.values(SECTIONS)]);
});

test("the command line joins a plan, and what both say counts once", () => {
  const plan = read(FULL).value;
  const successors = ["old.timer=new.timer", "/etc/cron.daily/a=b=new.timer"].map((text) => parseSuccessor(text).value);
  const masks = ["apticron.timer", "a@.service"].map((text) => parseMask(text).value);
  assert.deepEqual(joinPlans(plan, { ...EMPTY_PLAN, lines: plan.lines, masks, successors }).value, {
    ...plan,
    masks,
    successors: [...plan.successors, { old: "/etc/cron.daily/a=b", new: "new.timer" }],
  });
});

test("a bad or contradictory --mask or --successor is refused, with the cause", () => {
  const joined = (more) => joinPlans(read(FULL).value, { ...EMPTY_PLAN, ...more });
  for (const [outcome, says] of [
    [parseMask("apticron"), /full unit name/],
    [parseMask("/lib/systemd/system/a.timer"), /full unit name/],
    [parseSuccessor("old.timer"), /OLD=NEW/],
    [parseSuccessor("old=new.timer"), /neither a unit name nor/],
    [parseSuccessor("old.timer=/etc/cron.d/new"), /not that of a unit in/],
    [parseSuccessor("old@.timer=new@.timer"), /template/],
    [parseSuccessor("cron:a; b=new.timer"), /second command/],
    [joined({ masks: ["new.timer"] }), /masked/],
  ]) {
    const { code, message } = describe(outcome.error);
    assert.equal(code, "usage");
    assert.match(message, says);
  }
});

test("a plan gives its jobs and its lists of successors, and is written back the same", () => {
  const fields = {
    data: ["/var/lib/new"],
    jobs: ["/opt/task clean"],
    successors: { "cron:/opt/task --at=1": ["a.timer", "b.timer"] },
    keepSchedule: true,
  };
  const plan = read(JSON.stringify({ schemaVersion: 1, ...fields })).value;
  assert.deepEqual(
    [plan.jobs, plan.successors[1]],
    [["cron:/opt/task clean"], parseSuccessor("cron:/opt/task --at=1=b.timer").value],
  );
  assert.deepEqual(planDocument(plan), { ...planDocument(EMPTY_PLAN), ...fields });
});
