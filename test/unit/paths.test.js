/** Node's own path functions are the reference. */
import assert from "node:assert/strict";
import { posix } from "node:path";
import { test } from "node:test";
import { groupByParent } from "#src/base/group";
import { isInside, lastPart, parentOf } from "#src/base/path";

const NAMES = ["a", "ab", "b", "é\udce9"];
const below = (parents) => parents.flatMap((parent) => NAMES.map((name) => `${parent}/${name}`));
const PATHS = [below([""]), below(below([""])), below(below(below([""])))].flat();

test("a path splits where node:path splits it", () => {
  for (const path of PATHS)
    assert.deepEqual([parentOf(path), lastPart(path)], [posix.dirname(path), posix.basename(path)]);
  assert.deepEqual(["name", "", "a/"].map(lastPart), ["name", "", ""]);
});

test("a shared prefix does not put a path in a directory", () => {
  for (const path of PATHS) {
    for (const directory of ["/", ...PATHS]) {
      assert.equal(parentOf(path) === directory, posix.dirname(path) === directory, `${path} ${directory}`);
      assert.equal(isInside(path, directory), /^[^.]/.test(posix.relative(directory, path)), `${path} ${directory}`);
    }
  }
});

test("grouping by directory keeps the order, whether or not neighbours share one", () => {
  for (const paths of [PATHS, PATHS.toSorted(), PATHS.toReversed()]) {
    const items = paths.map((path) => ({ path }));
    const expected = [...new Set(paths.map(posix.dirname))].map((directory) => [
      directory,
      items.filter(({ path }) => posix.dirname(path) === directory),
    ]);
    assert.deepEqual([...groupByParent(items)], expected);
  }
});
