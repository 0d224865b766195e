const COLOURS = { red: 31, green: 32, yellow: 33, cyan: 36 };
export type Colour = keyof typeof COLOURS;
export type Paint = (colour: Colour, text: string) => string;

export const painter =
  (coloured: boolean): Paint =>
  (colour, text) =>
    coloured ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;
