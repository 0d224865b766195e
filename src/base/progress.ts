/** Tells how far a long piece of work has come. `bytes` is the size of the piece about to be worked on. */
export type Progress = (doing: string, done: number, total: number, bytes: number) => void;
