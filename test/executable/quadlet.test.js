/** What is parked is out of reach of a reader that descends into hidden directories. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { picture } from "../support/picture.js";
import { codesOf, scratchRoot, sh } from "../support/scratch.js";

const TREE = "/etc/containers/systemd";
const APP = "[Container]\nImage=app\n";

/** What Quadlet's generator would read. Before Podman 5.3 it skipped no directory at all. */
const reachable = (root, skips) =>
  readdirSync(root.path, { recursive: true }).filter(
    (path) => path.endsWith(".container") && !(skips && path.includes(".d/")),
  );

test("a Quadlet file or directory is hidden wherever it lies, and every command still finds it", (t) => {
  for (const [target, file] of [
    [`${TREE}/app.container`],
    [`${TREE}/web/app.container`],
    ["/srv/linked-to/app.container"],
    [`${TREE}/web`, `${TREE}/web/app.container`],
  ]) {
    const root = scratchRoot(t, { [file ?? target]: APP });
    const before = picture(root);
    const [{ parkedAt }] = root.ok("retire-notifier", "old", target).transactions[0].entries;
    assert.deepEqual(reachable(root, file !== undefined), []);
    assert.equal(readFileSync(root.at(file ? `${parkedAt}/app.container` : parkedAt), "utf8"), APP);
    assert.deepEqual(
      [root.ok("cat", "old", file ?? target).content, codesOf(root.ok("verify", "--strict"))],
      [APP, []],
    );
    root.ok("doctor");
    root.ok("restore", "old");
    assert.deepEqual(picture(root), before);
  }
});

test("what a failed installer wrote there is hidden too, and a shielded claim that was moved is taken back", (t) => {
  const path = `${TREE}/web/app.container`;
  const root = scratchRoot(t, { [path]: APP });
  root.exits(1, "run", "old", path, "--", "sh", "-c", 'echo new >"$0"; exit 1', root.at(path));
  assert.deepEqual(reachable(root, false), [path.slice(1)]);
  root.ok("discard", "old", "--force");
  root.ok("retire-notifier", "old", path);
  sh("mv", root.at(`${TREE}/web`), root.at(`${TREE}/moved`));
  root.ok("restore", "old", "--reclaim");
  assert.deepEqual([readFileSync(root.at(path), "utf8"), readdirSync(root.at(`${TREE}/moved`))], [APP, []]);
});
