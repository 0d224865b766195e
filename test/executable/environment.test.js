/** The settings of Node, OpenSSL, libuv and ICU, which a caller may have for programs of its own. */

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { leakOf, rename, renameOption } from "../../scripts/closure.js";
import { defaultNode } from "../../scripts/compile.js";
import { testWith } from "../support/needs.js";
import { picture } from "../support/picture.js";
import { MOTHBALL, plant, SAMPLE, SAMPLE_TARGETS, scratchDirectory, scratchRoot, sh } from "../support/scratch.js";

const RETIRE = ["--quiet", "retire-notifier", "old", ...SAMPLE_TARGETS];

/** Files for the settings to name. Code from any of them leaves a file in `traces`. */
function bait(t) {
  const at = scratchDirectory(t);
  plant(at, {
    "/traces": null,
    "/code.cjs": `require("node:fs").writeFileSync("${at}/traces/node", "");`,
    "/code.c": `int creat(const char *, unsigned);\n__attribute__((constructor)) static void run(void) { creat("${at}/traces/openssl", 0600); }`,
    "/broken.cnf": "[unclosed\n",
    "/provider.cnf": `nodejs_conf = start\nopenssl_conf = start\n[start]\nproviders = all\n[all]\nbait = bait\n[bait]\nmodule = ${at}/code.so\nactivate = 1\n`,
  });
  sh(process.env.CC || "cc", "-shared", "-fPIC", "-o", `${at}/code.so`, `${at}/code.c`);
  return at;
}

const SETTINGS = {
  "a flag of a newer Node": () => ({ NODE_OPTIONS: "--flag-of-a-newer-node" }),
  "a module to preload": (at) => ({ NODE_OPTIONS: `--require=${at}/code.cjs`, NODE_PATH: at }),
  "a broken OpenSSL configuration": (at) => ({ OPENSSL_CONF: `${at}/broken.cnf` }),
  "an OpenSSL provider to load": (at) => ({ OPENSSL_CONF: `${at}/provider.cnf`, OPENSSL_MODULES: at }),
  "certificates that are missing": (at) => ({ NODE_EXTRA_CA_CERTS: `${at}/none`, SSL_CERT_FILE: `${at}/none` }),
  "the channel of a parent Node": () => ({ NODE_CHANNEL_FD: "x", NODE_UNIQUE_ID: "1" }),
  "debugging output": () => ({ NODE_DEBUG: "*", NODE_DEBUG_NATIVE: "SEA,CODE_CACHE,MKSNAPSHOT" }),
  "a directory for coverage": (at) => ({ NODE_V8_COVERAGE: `${at}/traces`, NODE_COMPILE_CACHE: `${at}/traces` }),
  "other ICU data and an unknown locale": (at) => ({ NODE_ICU_DATA: at, ICU_TIMEZONE_FILES_DIR: at, LC_ALL: "xx_@=;" }),
  "processor features that are not there": () => ({ OPENSSL_ia32cap: "-1:-1", SIMDUTF_FORCE_IMPLEMENTATION: "none" }),
  "settings for libuv": () => ({ UV_THREADPOOL_SIZE: "1024", UV_USE_IO_URING: "1" }),
};

function checkUnaffected(t, at, wrapper, env) {
  const root = scratchRoot(t, SAMPLE);
  const before = picture(root);
  root.wrapper = wrapper;
  for (const args of [RETIRE, ["--quiet", "restore", "old"]]) {
    const { status, output } = root.text(args, { env });
    assert.deepEqual([status, output], [0, ""]);
  }
  assert.match(root.text(["--version"], { env }).output, /^mothball \S+\n$/);
  assert.deepEqual(picture(root), before);
  assert.deepEqual(readdirSync(`${at}/traces`), []);
}

for (const [what, settings] of Object.entries(SETTINGS)) {
  testWith(["executable"], `an environment with ${what} changes nothing`, (t) => {
    const at = bait(t);
    checkUnaffected(t, at, [], settings(at));
  });
}

testWith(["executable"], "the command of run inherits every one of those settings", (t) => {
  const at = bait(t);
  const env = Object.assign({}, ...Object.values(SETTINGS).map((settings) => settings(at)));
  const { status, stdout } = scratchRoot(t, SAMPLE).text(["--quiet", "run", "old", "old.timer", "--", "env"], { env });
  assert.equal(status, 0);
  for (const [name, value] of Object.entries(env)) assert.ok(stdout.split("\n").includes(`${name}=${value}`), name);
});

testWith(["executable", "mount", "unshare"], "the machine's own OpenSSL configuration is not read", (t) => {
  const at = bait(t);
  const script = 'mount -t tmpfs none /etc/ssl && cp "$0" /etc/ssl/openssl.cnf && exec "$@"';
  for (const file of ["broken.cnf", "provider.cnf"])
    checkUnaffected(t, at, ["unshare", "--mount", "--propagation", "private", "sh", "-c", script, `${at}/${file}`], {});
});

testWith(["executable"], "the build's proof fails for an executable that reads one setting", (t) => {
  const closed = readFileSync(MOTHBALL[0]);
  const copy = `${scratchDirectory(t)}/mothball`;
  for (const name of ["NODE_PENDING_DEPRECATION", "openssl.cnf"]) {
    const [image, renamed] = [Buffer.from(closed), `$${name.slice(1)}`];
    for (let found = image.indexOf(renamed); found >= 0; found = image.indexOf(renamed, found))
      image.write(name, found);
    writeFileSync(copy, image, { mode: 0o755 });
    const { fault, names } = leakOf(copy, defaultNode);
    assert.match(fault, new RegExp(`^still reads \\S*${name}`));
    // A machine's openssl.cnf may include further files.
    assert.deepEqual(
      names.filter((one, at) => at === 0 || !(name.endsWith(".cnf") && one.endsWith(".cnf"))),
      [name],
    );
  }
});

test("a name is changed in each form that Node keeps it in, and a longer name is not", () => {
  const forms = (name) =>
    Buffer.concat([
      Buffer.from(`\0${name}\0env.${name};NODE_AB\0\x06\0\0\0${name}X`),
      Buffer.from(`${name};NODE_AB`, "utf16le"),
    ]);
  const image = forms("NODE_A");
  rename(image, "NODE_A");
  assert.deepEqual(image, forms("$ODE_A"));
});

test("an option is changed where it is whole or cut to fit a register, and one that begins alike is not", () => {
  const forms = (mark) =>
    Buffer.from(
      [
        `--${mark}xperimental-config\0`,
        `--${mark}xperiH3`,
        `--${mark}xperimental-c`,
        "--experimental-config-b\0--experimental-b\0",
      ].join(""),
    );
  const image = forms("e");
  renameOption(image, "--experimental-config");
  assert.deepEqual(image, forms("\x7f"));
});

testWith(
  ["executable"],
  "the build's proof fails for an executable that cannot preview, or that drops an argument",
  (t) => {
    const at = scratchDirectory(t);
    const dropping = `for word; do shift; [ "$word" = --watch ] || set -- "$@" "$word"; done; exec ${MOTHBALL[0]} "$@"`;
    plant(at, {
      "/failing": { mode: 0o755, text: "#!/bin/sh\nexit 1\n" },
      "/dropping": { mode: 0o755, text: `#!/bin/sh\n${dropping}\n` },
    });
    assert.match(leakOf(`${at}/failing`, defaultNode).fault, /^cannot preview/);
    plant(at, { "/node": { mode: 0o755, text: "#!/bin/sh\necho '  -e, --eval, --watch'\n" } });
    assert.deepEqual(leakOf(`${at}/dropping`, `${at}/node`).names, ["--watch"]);
  },
);

test("an option that arm64 compares 32 bytes at a time is renamed there too", () => {
  const option = "--experimental-default-config-file";
  const image = Buffer.from(`${option.slice(0, 32)}\x01\x02`, "latin1");
  renameOption(image, option);
  assert.equal(image.toString("latin1", 0, 4), "--\x7fx");
});
