#!/bin/sh
# What npm links into its bin directory. npm may not have run the build, so the first call does it.
set -e
package=$(readlink -f -- "$0")
package=${package%/scripts/*}
[ "${0##*/}" != retire-notifier ] || set -- retire-notifier "$@"
executable=$package/dist/mothball
[ -x "$executable" ] || executable=$(node "$package/scripts/first-run.js" </dev/null)
exec "$executable" "$@"
