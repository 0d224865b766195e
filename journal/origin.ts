/** Who retired, and when. A reader that does not know these keys ignores them, so they need no new format. */

import { either, isText, isUserId, objectOf, oneOf, optional, upTo } from "./formats/shape.js";

export type By = { readonly uid: number | null; readonly sudoUser: string | null; readonly package: string | null };

export type Origin = {
  /** In milliseconds since 1970. */
  readonly retiredAt?: number;
  readonly by?: By;
  /** `run` made it, so recovery restores it unless it is sealed. That does need format 2. */
  readonly run?: true;
};

/** The latest time that a `Date` can hold. */
const END_OF_TIME = 8.64e15;
const isTextOrNull = either(isText, oneOf(null));

export const isOrigin = objectOf<Origin>({
  retiredAt: optional(upTo(END_OF_TIME)),
  by: optional(objectOf<By>({ uid: either(isUserId, oneOf(null)), sudoUser: isTextOrNull, package: isTextOrNull })),
  run: optional(oneOf(true)),
});
