/** Sweeps are slow, so `npm test` takes a share of the longest, often another on each machine. `npm run soak -- --full` takes all. */
export const isSoak = Boolean(process.env.MOTHBALL_SOAK);

export const isTaken = (at, position, shares) => isSoak || at % shares === position % shares;

export function shareOf(points, position, shares) {
  return points.filter((_, at) => isTaken(at, position, shares));
}

/** For a sweep that has to reach the state after its last point. */
export function shareWithLast(points, position, shares) {
  return [...shareOf(points.slice(0, -1), position, shares), ...points.slice(-1)];
}

/** For a sweep that counts its way through the calls. */
export const strideOf = (shares) => (isSoak ? 1 : shares);
