export type LinesProblems = Record<never, never>;
