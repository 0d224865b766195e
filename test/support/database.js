/** A real SQLite database under a continuous writer, and the rule that no acknowledged write is lost. */
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { scratchDirectory, sh } from "./scratch.js";

/** Shell text that writes rows for ever through one connection, and notes each in `acks` once it is committed. */
export const writing = (database, mode, acks, tag) => `{
  echo "pragma journal_mode=${mode}; create table if not exists t(row text);"
  n=0; while :; do n=$((n + 1)); echo "insert into t values('${tag}-$$-$n'); select 'ack ${tag}-$$-$n';" || exit; sleep 0.01; done
} | sqlite3 -bail -cmd '.timeout 20000' ${database} >>${acks}`;

/** The same, but it opens the database anew for each row. */
export const writingBriefly = (database, mode, acks, tag) => `n=0; while :; do n=$((n + 1))
  sqlite3 -bail -cmd '.timeout 20000' ${database} "pragma journal_mode=${mode}; create table if not exists t(row text); insert into t values('${tag}-$n'); select 'ack ${tag}-$n';" >>${acks}
done`;

export const acksIn = (file) =>
  existsSync(file) ? (readFileSync(file, "utf8").match(/(?<=^ack ).+(?=\n)/gm) ?? []) : [];

/** Of a database that nobody is writing, which must be whole. It reads a copy, so that no log is played into the original. */
export function rowsIn(t, database) {
  const copy = scratchDirectory(t);
  const names = readdirSync(dirname(database)).filter((name) => name.startsWith(basename(database)));
  sh("cp", ...names.map((name) => `${dirname(database)}/${name}`), copy);
  const [check, ...rows] = sh(
    "sqlite3",
    `${copy}/${basename(database)}`,
    "pragma integrity_check; create table if not exists t(row text); select row from t",
  )
    .trim()
    .split("\n");
  assert.equal(check, "ok", database);
  return rows;
}

/** Every database of this name in the places that these reports name. */
export function keptDatabases(root, reports, name) {
  return reports
    .flatMap(({ warnings }) =>
      warnings.flatMap(({ keptAt, code, paths }) => keptAt ?? (code === "data-kept" ? paths : [])),
    )
    .flatMap((path) => sh("find", root.at(path), "-name", `*${name}`).split("\n").filter(Boolean));
}

/** Gives the acknowledged rows that are not in the live database. Each must be in a place that a report names. */
export function accountFor(t, root, database, acks, reports) {
  const live = new Set(rowsIn(t, root.at(database)));
  const kept = new Set(keptDatabases(root, reports, basename(database)).flatMap((path) => rowsIn(t, path)));
  const acknowledged = acksIn(acks);
  assert.ok(acknowledged.length > 0);
  const aside = acknowledged.filter((row) => !live.has(row));
  assert.deepEqual(
    aside.filter((row) => !kept.has(row)),
    [],
    "acknowledged rows are lost",
  );
  return aside;
}
