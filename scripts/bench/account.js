/** The same upgrade of a small service, as root and as an ordinary account. It needs root, to boot the container. */

import { plant } from "../sample.js";
import { onBootedSystem } from "./booted.js";
import { ratio, takeTurns } from "./measure.js";

/** `install TOP UNITS TARGET` */
const INSTALL = `#!/bin/sh -e
mkdir -p "$1" "$2"
printf '#!/bin/sh\\n# %s\\nexec sleep infinity\\n' $$ >"$1/new"; chmod 755 "$1/new"; mv "$1/new" "$1/daemon"
printf '[Service]\\nExecStart=%s/daemon\\nStartLimitInterval=0\\n[Install]\\nWantedBy=%s\\n' "$1" "$3" >"$2/acme.service"
`;

export const account = () =>
  onBootedSystem((container, enter) => {
    plant(container.root.path, { "/srv/install": { mode: 0o755, text: INSTALL }, "/var/lib/systemd/linger/ann": "" });
    container.sh("useradd -m ann; systemctl start user@$(id -u ann)");
    /** @type {(user: string, top: string, ...rest: string[]) => () => import("./measure.js").Command} */
    const upgrade =
      (user, top, ...rest) =>
      () => ({
        enter: [...enter, "setpriv", "--reuid", user, "--regid", user, "--clear-groups"],
        argv: [
          "mothball",
          "-q",
          "run",
          "acme",
          top,
          "--successor",
          "acme.service=acme.service",
          "--settle",
          "0",
          "--",
          "/srv/install",
          top,
          ...rest,
        ],
      });
    const runs = takeTurns(15, {
      root: upgrade("root", "/opt/acme", "/etc/systemd/system", "multi-user.target"),
      account: upgrade("ann", "/home/ann/.local/share/acme", "/home/ann/.config/systemd/user", "default.target"),
    });
    ratio("An upgrade as an account / as root", runs.account, runs.root, 1);
  });
