/**
 * Closes the executable to the settings of Node and of the libraries inside it.
 *
 * Node reads its variables, and OpenSSL its configuration, before any of mothball runs. They can stop it from starting, or
 * load code into a process that runs as root, and Node has no switch against most of them. So the build's copy of Node has
 * the first letter of each name changed, and looks for settings that nobody has. The environment itself is untouched, so
 * children inherit all of it. That this works is proved on every build, on the finished executable.
 */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compiler } from "./addon.js";
import { at, temporaryDirectory, tool } from "./project.js";
import { plant, SAMPLE, SAMPLE_TARGETS } from "./sample.js";

const RUNTIME_SETTING = /^(?:NODE|OPENSSL|SSL|UV|ICU|V8|SIMDUTF|WATCH_REPORT)_|\.cnf$/;

/** What an empty program does not ask for, but a longer one may. The rest is learnt from the Node at hand. */
const READ_LATER = [
  "NODE_DISABLE_COLORS",
  "NODE_UNIQUE_ID",
  "OPENSSL_CONF_INCLUDE",
  "OPENSSL_ENGINES",
  "OPENSSL_MODULES",
  "SSL_CERT_DIR",
  "SSL_CERT_FILE",
  "UV_THREADPOOL_SIZE",
  "UV_USE_IO_URING",
];

const CONFIGURATION_FILE = "openssl.cnf";

/** The one character that can begin a name in Node's JavaScript, and none that a shell exports. */
const MARK = "$";

/**
 * Runs a program, and gives its result and the runtime's settings that it asked for.
 * @param {string} program
 * @param {readonly string[]} args
 * @param {Record<string, string>} env
 */
export function witness(program, args, env = {}) {
  const library = "./build/witness.so";
  tool(compiler, ["-shared", "-fPIC", "-o", library, "scripts/witness.c", "-ldl"]);
  const { status, output } = spawnSync(program, args, {
    cwd: at(),
    env: { ...env, LD_PRELOAD: library },
    stdio: ["ignore", "pipe", "pipe", "pipe"],
    encoding: "utf8",
    timeout: 60_000,
  });
  const [, stdout, stderr, log] = output ?? [];
  const asked = new Set(log?.split("\n").filter((name) => name !== ""));
  const settings = [...asked].filter((name) => RUNTIME_SETTING.test(name) && !name.includes(MARK));
  return { status, printed: `${stdout}${stderr}`, wasWatched: asked.size > 0, settings };
}

/**
 * Changes every copy of a name: in C strings, in the source of Node's own modules, and in their compiled form, where its
 * length goes before it and anything may follow. A longer name that only begins with it stays.
 * @param {Buffer} image
 * @param {string} name
 */
export function rename(image, name) {
  for (const encoding of /** @type {const} */ (["latin1", "utf16le"])) {
    const bytes = Buffer.from(name, encoding);
    for (let found = image.indexOf(bytes); found >= 0; found = image.indexOf(bytes, found + 1)) {
      const goesOn = /\w/.test(String.fromCharCode(image[found + bytes.length] ?? 0));
      const isCounted = found >= 4 && image.readUInt32LE(found - 4) === name.length;
      if (isCounted || !goesOn) image.write(MARK, found, "latin1");
    }
  }
}

/**
 * The names that this Node would obey.
 * @param {string} node
 */
export function settingsOf(node) {
  const variables = witness(node, ["-e", "0"]).settings.filter((name) => /^\w+$/.test(name));
  return [...new Set([...variables, ...READ_LATER, CONFIGURATION_FILE])];
}

/** @param {string} node */
export function closedCopyOf(node) {
  const image = readFileSync(node);
  for (const name of settingsOf(node)) rename(image, name);
  return image;
}

/**
 * Gives null if an executable is closed, or else what is wrong, as the end of the sentence "The executable …".
 * @param {string} executable
 */
export function leakOf(executable) {
  const root = temporaryDirectory("closure");
  plant(root, { ...SAMPLE, "/broken": "[neither a configuration nor a certificate\n" });
  const broken = join(root, "broken");
  // A Node that read its environment without the C library would pass the witness, but not these.
  const fatal = {
    NODE_OPTIONS: "--no-such-flag",
    NODE_CHANNEL_FD: "x",
    NODE_EXTRA_CA_CERTS: broken,
    OPENSSL_CONF: broken,
  };
  const version = witness(executable, ["--version"]);
  if (version.status !== 0) return `does not start (${version.printed.trim()})`;
  if (!version.wasWatched) return "cannot be shown to ignore Node's variables, because LD_PRELOAD has no effect on it";
  const preview = ["--root", root, "--dry-run", "retire-notifier", "old", ...SAMPLE_TARGETS];
  const [clean, hostile] = [witness(executable, preview), witness(executable, preview, fatal)];
  const settings = new Set([...clean.settings, ...hostile.settings]);
  if (settings.size > 0) return `still reads ${[...settings].join(", ")}`;
  const isSame = clean.status === hostile.status && clean.printed === hostile.printed;
  return isSame ? null : `still obeys one of ${Object.keys(fatal).join(", ")}`;
}
