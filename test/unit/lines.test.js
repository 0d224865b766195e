/** Selecting, cutting and merging lines, by example and over seeded random files and edits. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { SECTIONS } from "#src/changes/lines/merge/dialects";
import { merges } from "#src/changes/lines/merge/merge";
import { absenteesOf } from "#src/changes/lines/select/absentees";
import { Choice, cut, marksOf, recognise, select } from "#src/changes/lines/select/select";
import { encode, Lines, readLines } from "#src/changes/lines/text";
import { seeded } from "../support/random.js";

const binary = (text) => Buffer.from(text, "latin1");
const BLOCK = { from: "<", to: ">" };

/** What a retirement leaves, and how it merges into a later version. `earlier` is another name's parked original. */
function retire(bytes, selectors, earlier = null) {
  const lines = readLines(bytes);
  const choice = new Choice(lines);
  const endless = select(choice, selectors);
  const pieces = choice.pieces();
  const absentees = earlier === null ? [] : absenteesOf(readLines(earlier), lines);
  const into = (edited) => {
    const now = readLines(edited, lines.encoding);
    const [{ plain }] = merges({ lines, pieces, absentees }, now, SECTIONS);
    return encode(plain, now.encoding);
  };
  return { lines, pieces, endless, left: cut(lines, pieces), into };
}

const fileOf = (words) => binary(words.replaceAll(/ |$/g, "\n").replaceAll("_", " "));

for (const [sentence, original, selector, left] of [
  ["every match goes", "a\nx\nb\nx\n", { equals: "x" }, "a\nb\n"],
  ["blanks and a carriage return at either end do not count", "a\r\n \tx \r\nx y\r\n", { equals: "x" }, "a\r\nx y\r\n"],
  ["a last line needs no end", "a\nx", { equals: "x" }, "a\n"],
  ["a last line that stays gains no end", "x\na", { equals: "x" }, "a"],
  ["a byte order mark stays when the first line goes", "\xef\xbb\xbfx\na\n", { equals: "x" }, "\xef\xbb\xbfa\n"],
  ["bytes that are not UTF-8 stay", "\xe9\xa0\nx\n\x85\n", { equals: "x" }, "\xe9\xa0\n\x85\n"],
  ["a selector can name bytes that are not UTF-8", "caf\xe9\ncaf\xc3\xa9\n", { contains: "\udce9" }, "caf\xc3\xa9\n"],
  ["carriage returns alone end lines", "a\rxx\rb\r", { contains: "x" }, "a\rb\r"],
  ["a selector is no pattern", "a.c\nabc\n", { contains: "a.c" }, "abc\n"],
  ["each block goes, and what is between them stays", "<\n1\n>\na\n<\n>\n>\n", BLOCK, "a\n>\n"],
  ["a block may end as it starts", "=\n1\n=\na\n=\n=\n", { from: "=", to: "=" }, "a\n"],
]) {
  test(sentence, () => {
    const retired = retire(binary(original), [selector]);
    assert.equal(retired.endless, null);
    assert.equal(retired.left.toString("latin1"), left);
    assert.equal(retired.into(retired.left).toString("latin1"), original);
  });
}

test("a block has no end if the file ends first, or the block starts again", () => {
  assert.equal(retire(fileOf("< > a < b"), [BLOCK]).endless, 3);
  assert.equal(retire(fileOf("a < theirs < b >"), [BLOCK]).endless, 1);
});

test("a file with a NUL, as UTF-16 has, is not text", () => {
  for (const bytes of ["a\0b\n", "\xff\xfea\0\n\0"]) assert.equal(readLines(binary(bytes)), null);
});

for (const [sentence, original, edited, merged] of [
  ["a line returns below the line that was above it", "a x b", "n a m b", "n a x m b"],
  ["a line returns above the line that was below it, if the other is gone", "a x b", "A n b", "A n x b"],
  ["a line follows neighbours that have moved", "a x b c d", "c d a b", "c d a x b"],
  ["a line with no neighbours left returns at the end", "a x b", "m n", "m n x"],
  ["a line returns above a final exit", "a x b", "m exit_0 #_end", "m x exit_0 #_end"],
  ["an exit that is not the last command is no end", "a x", "if exit fi", "if exit fi x"],
  ["a line that was below the exit stays there", "exit x", "n exit", "n exit x"],
  ["a line does not split a continued command", "a x b", "n\\ b", "x n\\ b"],
  ["a line does not follow a new operator", "a x b", "n_&& b", "x n_&& b"],
  ["a line does not part a job from Ansible's name for it", "a x b", "#Ansible:_n b", "x #Ansible:_n b"],
  ["a line that is back already is not doubled", "a x b", "a b _x", "a b _x"],
  ["of two equal lines, the missing one returns", "a x b x c", "a b x c", "a x b x c"],
  ["a line returns in order among those that are back", "a x1 x2 x3 b", "x2 b", "x1 x2 x3 b"],
  ["a block that is back already is not doubled", "a < 1 > b", "a b < 1 >", "a b < 1 >"],
  ["a block that is only partly there returns whole", "a < 1 2 > b", "a < 1 > b", "a < 1 2 > < 1 > b"],
  [
    "a block's lines are not mistaken for equal ones outside it",
    "if fi < if fi > b",
    "n if fi b",
    "n if fi < if fi > b",
  ],
]) {
  test(sentence, () => {
    const { into } = retire(fileOf(original), [
      { contains: "x1" },
      { equals: "x2" },
      { equals: "x3" },
      { equals: "x" },
      BLOCK,
    ]);
    assert.equal(String(into(fileOf(edited))), String(fileOf(merged)));
  });
}

test("a line with no end gains the file's own when another follows it", () => {
  assert.equal(String(retire(binary("a\r\nx"), [{ equals: "x" }]).into(binary("a\r\nn\r\n"))), "a\r\nx\r\nn\r\n");
  assert.equal(String(retire(binary("a\nx\n"), [{ equals: "x" }]).into(binary("a"))), "a\nx\n");
});

const ENCODINGS = [binary, (text) => Buffer.from(`\ufeff${text}`)];
const COMMON = ["", "", "fi", "}", "# \xe9", "exit 0", "go \\"];

/** A file as a list of items, each a list of lines. `of` says which name's selectors take an item. */
function randomFile(random, { names, common }) {
  let serial = 0;
  const theirs = () => (random.chance(common) ? random.pick(COMMON) : `line ${serial++}`);
  const some = (most, make) => Array.from({ length: random.below(most) }, make);
  const variant = () => (common > 0 ? random.below(3) : serial++);
  const items = some(14, () => {
    const of = random.below(names);
    if (random.chance(0.55)) return { of: null, lines: [theirs()] };
    if (random.chance(0.7)) return { of, lines: [`${random.pick(["", "\t"])}job-${of} ${variant()}`] };
    return { of, lines: [`<${of}`, ...some(4, theirs), `>${of}`] };
  });
  const ends = random.pick([["\n"], ["\r\n"], ["\n", "\r\n"]]);
  const ended = (line) => line + random.pick(ends);
  for (const item of items) item.lines = item.lines.map(ended);
  const encoded = random.pick(ENCODINGS);
  return { items, newLine: () => ended(theirs()), bytesOf: (lines) => encoded(lines.join("")) };
}

const linesOf = (items) => items.flatMap(({ lines }) => lines);
const selectorsOf = (name) => [{ contains: `job-${name}` }, { from: `<${name}`, to: `>${name}` }];

function split(bytes) {
  const lines = readLines(bytes);
  return Array.from({ length: lines.count }, (_, line) => lines.slice(line, line + 1));
}

function randomEdit(random, file) {
  const items = file.items.filter(({ of }) => of === null);
  const taken = file.items.filter(({ of }) => of !== null);
  for (let edits = random.below(6); edits > 0; edits--) {
    const at = random.below(items.length + 1);
    random.pick([
      () => items.splice(at, 0, { of: null, lines: [file.newLine()] }),
      () => items.splice(at, 1, { of: null, lines: [file.newLine()] }),
      () => items.splice(at, 1 + random.below(3)),
      () => items.push(...items.splice(0, at)),
      () => items.splice(at, 0, ...taken.splice(random.below(taken.length), 1)),
    ])();
  }
  return items;
}

const RUNS = 4000;

test("cutting random files leaves exactly the other bytes, and merging them back gives the original", () => {
  for (let seed = 0; seed < RUNS; seed++) {
    const { items, bytesOf } = randomFile(seeded(seed), { names: 1, common: 0.5 });
    const { lines, pieces, left, into } = retire(bytesOf(linesOf(items)), selectorsOf(0));
    assert.deepEqual(left, bytesOf(linesOf(items.filter(({ of }) => of === null))), `seed ${seed}`);
    assert.deepEqual(into(left), bytesOf(linesOf(items)), `seed ${seed}`);
    assert.deepEqual(recognise(lines, marksOf(lines, pieces)), pieces, `seed ${seed}`);
  }
});

test("a merge into a randomly edited file loses nothing and doubles nothing", () => {
  for (let seed = 0; seed < 4 * RUNS; seed++) {
    const random = seeded(seed);
    const file = randomFile(random, { names: 1, common: 0.4 });
    const { into } = retire(file.bytesOf(linesOf(file.items)), selectorsOf(0));
    const edited = randomEdit(random, file);
    const merged = into(file.bytesOf(linesOf(edited)));

    const again = retire(merged, selectorsOf(0));
    const theirs = file.bytesOf(linesOf(edited.filter(({ of }) => of === null)));
    assert.deepEqual(again.left, theirs, `seed ${seed}: their lines, in their order, and no others`);
    const wordings = ({ lines, pieces }) =>
      pieces.map(({ line, count }) => Array.from({ length: count }, (_, at) => lines.key(line + at)).join("\n")).sort();
    const original = retire(file.bytesOf(linesOf(file.items)), selectorsOf(0));
    assert.deepEqual(wordings(again), wordings(original), `seed ${seed}: each piece, whole, as often as before`);
    assert.deepEqual(into(merged), merged, `seed ${seed}: a second merge adds nothing`);
  }
});

/** Retires for each name in turn, then restores in a random order, as the product does: exactly where it can. */
function retireAndRestore(random, original, selectors) {
  let bytes = original;
  const retired = selectors.map((own, name) => {
    const one = { before: bytes, ...retire(bytes, own, name === 0 ? null : original) };
    bytes = one.left;
    return one;
  });
  while (retired.length > 0) {
    const [{ before, left, into }] = retired.splice(random.below(retired.length), 1);
    bytes = bytes.equals(left) ? before : into(bytes);
  }
  return bytes;
}

test("names that took lines from one file restore in any order, to the byte if its lines all differ", () => {
  for (let seed = 0; seed < 2 * RUNS; seed++) {
    const random = seeded(seed);
    const [names, common] = [2 + (seed % 3), seed % 2 === 0 ? 0 : 0.5];
    const { items, bytesOf } = randomFile(random, { names, common });
    const unique = items.every(
      ({ lines }) => linesOf(items).filter((line) => line.trim() === lines[0].trim()).length === 1,
    );
    const original = bytesOf(linesOf(items));
    const restored = retireAndRestore(
      random,
      original,
      Array.from({ length: names }, (_, name) => selectorsOf(name)),
    );
    assert.deepEqual(split(restored).sort(), split(original).sort(), `seed ${seed}`);
    if (unique && common === 0) assert.deepEqual(split(restored), split(original), `seed ${seed}`);
  }
});

test("a block closes again around a line that another name took out of it", () => {
  const original = fileOf("a < 1 x 2 > b");
  for (let seed = 0; seed < 8; seed++)
    assert.deepEqual(retireAndRestore(seeded(seed), original, [[{ equals: "x" }], [BLOCK]]), original);
});

test("blocks that share their last line are each looked at only where they begin and end", () => {
  const count = 300;
  let looks = 0;
  const blocks = Array.from({ length: count }, (_, at) => ({ from: `<${at}`, to: ">" }));
  const { get } = Map.prototype;
  Map.prototype.get = function (key) {
    looks++;
    return get.call(this, key);
  };
  try {
    assert.equal(retire(fileOf(blocks.map(({ from }) => `${from} >`).join(" ")), blocks).pieces.length, count);
  } finally {
    Map.prototype.get = get;
  }
  assert.ok(looks < 20 * count, `${looks} looks`);
});

test("ten times the lines are looked at ten times as often, however alike they are", (t) => {
  const looks = (unit, selector, count) => {
    const methods = ["start", "key", "hash"].map((name) => t.mock.method(Lines.prototype, name));
    const { left, into } = retire(fileOf(Array(count).fill(unit).join(" ")), [selector]);
    into(Buffer.concat([fileOf("new"), left, fileOf("new")]));
    const calls = methods.reduce((sum, { mock }) => sum + mock.callCount(), 0);
    t.mock.reset();
    return calls;
  };
  for (const [unit, selector] of [
    ["x a", { contains: "x" }],
    ["x a\\", { equals: "x" }],
    ["< a > a", BLOCK],
  ])
    assert.ok(looks(unit, selector, 1000) <= 11 * looks(unit, selector, 100), unit);
});
