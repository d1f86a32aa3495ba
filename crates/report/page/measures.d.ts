// What the IR, `--time`, `--verify` and `--reference` add to the types of types.d.ts.

interface Data {
  /** Base64 of gzip of `Listings`, if there is IR. */
  ir: string | null;
  time: Time | null;
  verify: Verdicts | null;
  reference: Layers | null;
  /** What was asked for and could not be measured, and why. */
  missing: [what: string, why: string][];
}

/** `kernels` gives the place in `texts` by `executable:ordinal`. */
type Listings = { texts: string[]; kernels: Record<string, number | undefined> };

type StepTensor = Span & { dtype: string; shape: number[]; parameter?: string; tiling?: object };

/** A step, and which of its results. */
type Writer = [step: number, write: number];

interface Step {
  executable?: number;
  ordinal?: number;
  reads?: StepTensor[];
  writes?: StepTensor[];
  /** For each of `reads`, or else of the bindings or the source. */
  writers?: Writer[][];
}

interface Cell {
  /** In nanoseconds. `sum` is of the steps' own times, and only a dispatch has a spread. */
  time?: [start: number, end: number, sum: number, spread: number | null];
  verdicts?: Partial<Record<Verdict, number>>;
  grounds?: { lines: string[]; heat: Heat | null }[];
}

interface Time {
  source: string;
  notes: string[];
  total: number;
  dispatches: number;
  transfers: number;
  gaps: number;
  longest: number | null;
  untimed: number;
  kernels: { name: string; dispatches: number; nanoseconds: number; gflops: number | null }[];
}

type Verdict = "wrong" | "suspect" | "unchecked" | "rounding" | "exact";

interface Verdicts {
  counts: Record<Verdict, number>;
  first: Partial<Record<Verdict, number>>;
  first_overflow: number | null;
  first_wild_index: number | null;
  unbounded_elements: number;
  complete: boolean;
  failure: string | null;
}

interface Layers {
  name: string;
  verdict: "agrees" | "differs" | "unfinished" | "nothing_compared";
  summary: string;
  first: number | null;
  first_layer: string | null;
  last_agreeing: string | null;
  suspects: number[];
  doubts: string[];
  judged_as: string | null;
  failure: string | null;
  layers: (Layer | ComparedLayer)[];
  total: number;
}

interface Layer {
  name: string;
  status: "agrees" | "departs" | "hidden" | "unmatched" | "input";
}

interface ComparedLayer extends Layer {
  step: number;
  dispatch: number;
  difference: {
    max_error: Real;
    relative_error: Real;
    cosine: Real;
    snr: Real;
    worst: { index: number[]; value: Real; reference: Real } | null;
  };
  transposed: boolean;
  ambiguous: boolean;
}

interface Lane {
  /** The step at a point, if the lane has an axis of its own. It then marks the selection itself. */
  stepAt?(x: number, y: number): number | undefined;
}
