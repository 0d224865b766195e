/**
 * Closes the executable to the settings of Node and of the libraries inside it.
 *
 * Node reads its variables, and OpenSSL its configuration, before any of mothball runs. They can stop it from starting, or
 * load code into a process that runs as root, and Node has no switch against most of them. So the build's copy of Node has
 * the first letter of each name changed, and looks for settings that nobody has. The environment itself is untouched, so
 * children inherit all of it. Some releases also act on an option of theirs wherever it stands among the arguments, and such an
 * option is renamed too. Which names those are is learnt from the finished executable, which then proves that they are closed.
 */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { compiler } from "./addon.js";
import { KEY_CALLS } from "./jitless.js";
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

/** For an option, which has to keep its dashes. No keyboard has it. */
const OPTION_MARK = 0x7f;

/** On x86-64 the widest is 16 bytes, and on arm64 a pair of them is loaded at once. */
const REGISTER_BYTES = [8, 16, 32];

let hasWitness = false;

/**
 * Runs a program, and gives its result and the runtime's settings that it asked for.
 * @param {string} program
 * @param {readonly string[]} args
 * @param {Record<string, string>} env
 */
export function witness(program, args, env = {}) {
  const library = "./build/witness.so";
  if (!hasWitness) tool(compiler, ["-shared", "-fPIC", "-o", library, "scripts/witness.c", "-ldl"]);
  hasWitness = true;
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
  return {
    status,
    printed: `${stdout}${stderr}`,
    wasWatched: asked.size > 0,
    settings,
    makesCode: asked.has("PROT_EXEC"),
  };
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
 * Changes each C string that is the option, and each beginning of it that the compiler has cut off to fit a register, for
 * comparing in place. Another option that begins alike stays.
 * @param {Buffer} image
 * @param {string} option
 */
export function renameOption(image, option) {
  const head = option.slice(0, REGISTER_BYTES[0]);
  for (let found = image.indexOf(head); found >= 0; found = image.indexOf(head, found + 1)) {
    const text = image.toString("latin1", found, found + option.length + "=\0".length);
    const isWhole = text.startsWith(`${option}\0`) || text === `${option}=\0`;
    const isCut = REGISTER_BYTES.includes([...option].findIndex((letter, index) => letter !== text[index]));
    if (isWhole || isCut) image[found + "--".length] = OPTION_MARK;
  }
}

/**
 * The names that this Node obeys when it has nothing to do.
 * @param {string} node
 */
export function settingsOf(node) {
  const variables = witness(node, ["-e", "0"]).settings.filter((name) => /^\w+$/.test(name));
  return [...new Set([...variables, ...READ_LATER, CONFIGURATION_FILE, ...KEY_CALLS])];
}

/**
 * @param {string} path Node, or its library.
 * @param {Iterable<string>} names
 */
export function closedCopyOf(path, names) {
  const image = readFileSync(path);
  for (const name of names) (name.startsWith("--") ? renameOption : rename)(image, name);
  return image;
}

/**
 * Those of Node's options that it acts on, or takes away, when they are among the arguments of the COMMAND of `run`.
 * @param {string} executable
 * @param {string} node
 * @param {string} root
 */
function optionsObeyed(executable, node, root) {
  /** @param {readonly string[]} options */
  const pass = (options) => {
    const words = options.flatMap((option) => [option, `${option}=${join(root, "none")}`]);
    const command = ["run", "words", "--guard", "/none", "--", "/bin/sh", "-c", 'printf "%s\\n" "$@"', "sh", ...words];
    const { status, printed } = witness(executable, ["--quiet", "--root", root, ...command]);
    return status === 0 && printed === `${words.join("\n")}\n`;
  };
  /** @type {(options: readonly string[]) => readonly string[]} */
  const failing = (options) => {
    if (pass(options)) return [];
    const half = options.length >> 1;
    const found = half === 0 ? [] : [options.slice(0, half), options.slice(half)].flatMap(failing);
    return found.length > 0 ? found : options;
  };
  return failing([...new Set(witness(node, ["--help"]).printed.match(/(?<![\w-])--?[a-z][\w-]*/gi))]);
}

/**
 * What is wrong with an executable, as the end of the sentence "The executable …", and the names to close for that.
 * @typedef {{ fault: string, names: readonly string[] }} Leak
 */

/**
 * Null if it is closed.
 * @param {string} executable
 * @param {string} node The one inside it.
 * @returns {Leak | null}
 */
export function leakOf(executable, node) {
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
  const preview = ["--root", root, "--dry-run", "retire-notifier", "old", ...SAMPLE_TARGETS];
  const [clean, hostile] = [witness(executable, preview), witness(executable, preview, fatal)];
  if (clean.status !== 0 || !clean.printed.startsWith("would retire"))
    return { fault: `cannot preview a retirement (${clean.printed.trim()})`, names: [] };
  if (!clean.wasWatched)
    return { fault: "cannot be shown to ignore Node's variables, because LD_PRELOAD has no effect on it", names: [] };
  if (clean.makesCode) return { fault: "makes memory executable, so it would not start in a hardened unit", names: [] };
  const settings = [...new Set([...clean.settings, ...hostile.settings])];
  if (settings.length > 0)
    return { fault: `still reads ${settings.join(", ")}`, names: settings.map((one) => basename(one)) };
  if (hostile.status !== 0 || clean.printed !== hostile.printed)
    return { fault: `still obeys one of ${Object.keys(fatal).join(", ")}`, names: [] };
  const options = optionsObeyed(executable, node, root);
  return options.length === 0
    ? null
    : { fault: `acts on ${options.join(", ")} among the arguments of a COMMAND`, names: options };
}

/**
 * Has `make` build with more names closed, until nothing leaks or nothing more is learnt. Gives what is still wrong then, or null.
 * @param {string} node
 * @param {(names: ReadonlySet<string>) => Leak | null} make
 */
export function closeAll(node, make) {
  const names = new Set(settingsOf(node));
  for (;;) {
    const [leak, known] = [make(names), names.size];
    for (const name of leak?.names ?? []) names.add(name);
    if (names.size === known) return leak?.fault ?? null;
  }
}
