/** The installer of a rollback: it writes a kept version over the one in service. */

import { pathsOfData } from "../../../journal/data.js";
import type { Manifest } from "../../../journal/manifest.js";
import type { Transaction } from "../../../journal/store.js";
import type { KeptVersion } from "../../../journal/version.js";
import { coveredBy } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { expect, fail, OK, ok } from "../../base/result.js";
import { KeptContent } from "../../changes/versions/content.js";
import type { FileChange } from "../../changes/versions/files.js";
import { changesBetween, Extent, filesInService, filesOf } from "../../changes/versions/files.js";
import { PutInPlace } from "../../changes/versions/put-in-place.js";
import { NO_TESTIMONY } from "../../os/witness.js";
import type { StartInstaller } from "../install/installer.js";
import type { State } from "../state/access.js";
import { withState } from "../state/access.js";
import type { Rollback } from "./plan-rollback.js";

/** With the product stopped and its data copied. A set is replaced whole, and never under a writer. */
function changesToData(
  { context: { root, host }, store }: State,
  manifest: Manifest,
  { data }: KeptVersion,
): Outcome<FileChange[]> {
  const record = store.data(manifest);
  if (!record.ok) return record;
  const quiet = new Set(record.value?.sets.filter(({ writers }) => writers === "none").map(({ path }) => path));
  const busy = data.find(({ path }) => coveredBy(quiet, path) === undefined);
  if (busy !== undefined) return fail({ is: "path-in-use/data", path: busy.path });
  const extent = new Extent(
    pathsOfData(data).map((path) => ({ path, whole: true })),
    (path) => !path.endsWith("/lost+found"),
  );
  const live = filesInService(root, extent, host.progress);
  return live.ok ? ok(changesBetween(live.value, filesOf(data), extent)) : live;
}

function install(state: State, transaction: Transaction, { kept, files, changes }: Rollback): Outcome<void> {
  const { root, host } = state.context;
  const manifest = state.store.manifest(transaction);
  if (!manifest.ok) return manifest;
  const { guards, entries, data, run, name } = manifest.value;
  const [guarded, exempt] = [new Set([...guards, ...entries].map(({ path }) => path)), new Set(pathsOfData(data))];
  const own = changes.filter(({ path }) => coveredBy(exempt, path) === undefined);
  const loose = own.find(({ path }) => coveredBy(guarded, path) === undefined);
  if (loose !== undefined) return fail({ is: "not-guarded/read-only", path: loose.path });
  const ofData = run?.rollsBack === "data" ? changesToData(state, manifest.value, kept) : ok([]);
  if (!ofData.ok) return ofData;
  using content = new KeptContent(state.context, name);
  const writer = new PutInPlace(expect(state.owner, "a run writes").root, root, host, content, kept.version, files);
  return writer.apply([...own, ...ofData.value]);
}

export function keptInstaller(rollback: Rollback): StartInstaller {
  return ({ context }, transaction) =>
    ok({
      testimony: NO_TESTIMONY,
      run: (go) =>
        go
          ? withState({ ...context, waitSeconds: Number.POSITIVE_INFINITY }, "own", (state) =>
              install(state, transaction, rollback),
            )
          : OK,
      endSteps: () => OK,
      [Symbol.dispose]() {},
    });
}
