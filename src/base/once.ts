/** For what many runs never need: `make` is called at the first use, and its value kept. */
export function once<T extends object | number>(make: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= make();
    return value;
  };
}
