/** The stories of installs, once as root and once as an ordinary account. Each is its name, itself and its checker. */

import { isTaken } from "../support/share.js";

const [ofRoot, ofAccount] = await Promise.all([import("./guard-stories.js"), import("./guard-stories.js?account")]);

const storiesOf = ({ STORIES, GuardChecker }, suffix) =>
  Object.entries(STORIES).map(([name, story]) => [name + suffix, story, GuardChecker]);

export const [ROOTS, ACCOUNTS] = [storiesOf(ofRoot, ""), storiesOf(ofAccount, ", without root,")];

/** Only a crontab takes another way for an account, so `npm test` has a share of its other stories. */
export const EVERY_STORY = [
  ...ROOTS,
  ...ACCOUNTS.filter(([name], at) => /crontab|places/.test(name) || isTaken(at, 1, 8)),
];
