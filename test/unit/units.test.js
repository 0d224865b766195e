/** systemd's own rules for where units are and what their specifiers mean. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { isUnitDirectory } from "#src/base/names";
import { ALL_USERS, homeScope, inPrecedence, SYSTEM } from "#src/units/directories";
import { expandInScope } from "#src/units/specifiers";
import { parseUnitFile, splitValue } from "#src/units/unit-file";
import { testWith } from "../support/needs.js";
import { attempt } from "../support/scratch.js";

const ANN = homeScope(1000, "/home/ann");

testWith(["systemd-analyze"], "every lasting directory that systemd reads is read, in systemd's order", () => {
  for (const [scope, flag] of [
    [SYSTEM, "--system"],
    [ANN, "--user"],
  ]) {
    const listed = attempt(["systemd-analyze", flag, "unit-paths"], { env: { HOME: "/home/ann" } }).stdout;
    // With a merged /usr, /lib is the same directory, and only some builds of systemd list it.
    const comparable = (paths) => paths.filter((path) => !/^\/lib\/|generator|^$/.test(path));
    const theirs = listed.split("\n");
    assert.ok(
      theirs.every((path) => path === "" || isUnitDirectory(path)),
      listed,
    );
    assert.deepEqual(comparable(inPrecedence(scope).map(({ path }) => path)), comparable(theirs));
  }
});

test("a specifier stands for the system's directory or the user's, and stays where the user is unknown", () => {
  assert.deepEqual(
    [SYSTEM, ANN, ALL_USERS].map((scope) => expandInScope("%E %S %t %h %T %j %f %%E", "a-b@c-d.service", scope)),
    [
      "/etc /var/lib /run /root /tmp b /c/d %E",
      "/home/ann/.config /home/ann/.local/state /run/user/1000 /home/ann /tmp b /c/d %E",
      "%E %S %t %h /tmp b /c/d %E",
    ],
  );
});

test("a command that is continued over half a million lines is read whole", () => {
  const [{ value }] = parseUnitFile(`[Service]\nExecStart=/bin/a \\\n${"'b' \\\n".repeat(500_000)}end\n`);
  assert.equal(splitValue(value)[0].length, 500_002);
});
