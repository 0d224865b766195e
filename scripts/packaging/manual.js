/** The man page, from the table of commands. */
import { COMMANDS, EXIT_CODES, flagOf, GLOBAL_FLAGS, TAGLINE } from "#src/cli/table";

/** @param {string} text */
const roff = (text) =>
  text.replaceAll("\\", "\\e").replaceAll("-", "\\-").replaceAll('"', "\\(dq").replace(/^[.']/gm, "\\&$&");
/** @type {(term: string, text: string) => string[]} */
const item = (term, text) => [".TP", `\\fB${roff(term)}\\fR`, roff(text)];

/** @param {readonly import("#src/cli/table").FlagName[]} names */
const flagItems = (names) =>
  names.flatMap((name) => {
    const { value = "", help, repeats } = flagOf(name);
    return item(`--${name} ${value}`.trim(), repeats ? `${help} (may be repeated)` : help);
  });

/**
 * @param {string} version
 * @param {string} date
 */
export function manPage(version, date) {
  const commands = Object.entries(COMMANDS).flatMap(([name, { operands, flags, summary, description, example }]) => [
    `.SS "${roff(`${name} ${operands}`.trim())}"`,
    roff(`${summary.charAt(0).toUpperCase()}${summary.slice(1)}. ${description}`),
    ...flagItems(flags),
    ".PP",
    `Example: \\fB${roff(example)}\\fR`,
  ]);
  return [
    `.TH MOTHBALL 8 ${date} "mothball ${version}" "System Administration"`,
    ".nh",
    ".ad l",
    ".SH NAME",
    roff(`mothball, retire-notifier - ${TAGLINE}`),
    ".SH SYNOPSIS",
    "\\fBmothball\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]",
    ".br",
    "\\fBretire\\-notifier\\fR \\fINAME\\fR [\\fITARGET\\fR...]",
    ".SH DESCRIPTION",
    "A notifier is what an older installer left behind to run something on a schedule or an event.",
    "Mothball retires all of it or none of it, keeps it beside where it was, and can put it back exactly.",
    "In place of an existing \\fINAME\\fR, \\fBuid:\\fIID\\fR selects one transaction.",
    ".SH COMMANDS",
    ...commands,
    ".SH OPTIONS",
    ...flagItems(GLOBAL_FLAGS),
    '.SH "EXIT STATUS"',
    ...EXIT_CODES.flatMap(([code, meaning]) => item(String(code), meaning)),
    ".SH ENVIRONMENT",
    ...item("DPKG_ROOT", "The root, if --root is not given."),
    ...item("DPKG_MAINTSCRIPT_NAME", "Tells maintscript which maintainer script is calling. dpkg sets it."),
    ...item("NO_COLOR", "Turns colours off."),
    ...item("SYSTEMD_OFFLINE", "If true, no service is stopped, started or reloaded."),
    ".SH FILES",
    ...item("/var/lib/mothball", "The lock, and the records of every transaction."),
    ...item(".mothball-ID", "A claim: the hidden directory, beside the originals, that they are parked in."),
    ...item("/usr/share/doc/mothball", "The plan format, the packager's guide and the guarantees."),
    '.SH "SEE ALSO"',
    "\\fBsystemctl\\fR(1), \\fBdh_mothball\\fR(1), \\fBdpkg\\-maintscript\\-helper\\fR(1)",
    "",
  ].join("\n");
}
