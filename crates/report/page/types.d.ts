// What the page is told: `Data` in ../data.rs. `Info`, `Step` and `Finding` are those of
// docs/json.md, and only the keys that the page reads are here.

interface Data {
  halscope: string;
  name: string;
  info: Info;
  totals: Record<"buffers" | "kernels" | "devices" | "executables" | "scopes" | "files", number>;
  errors: number;
  warnings: number;
  findings: Finding[];
  kernels: Kernel[];
  buffers: Lifetime[];
  scopes: ScopeBar[][];
  /** The stretch in which the selector chose steps. */
  chosen: Stretch | null;
  cells: Cell[];
  values: Values | null;
  against: Against | null;
}

interface Info {
  version: string;
  size: number;
  records: number;
  steps: number;
  dispatches: number;
  devices: number[];
  executables: { id: number; device: number; format: string; size: number }[];
  scopes: { name: string; count: number; steps: number; dispatches: number }[];
  transfers: Record<string, Sum>;
  inputs: Sum & { ranges: (Span & { step: number })[] };
  constant_writes: Sum;
  host_reads: Info["inputs"];
  files: { id: number; path: string | null; size: number; reference: string }[];
  peak_bytes: number;
  peak_step: number | null;
  peak_buffer_count: number;
  records_releases: boolean;
  bytes: Record<string, number>;
  failed_calls: { count: number; record: number; operation: string; status: string } | null;
  can_replay: boolean;
  obstacles: string[];
}

/** From `start` up to `end`. */
type Stretch = { start: number; end: number };
/** NaN and the infinities are text. */
type Real = number | string;
type Sum = { count: number; bytes: number };
type Span = { buffer: number; offset: number; length: number };
type SourceLine = { file: string; line: number; node?: string; unsure?: true };
type Place = { record: number; step: number | null; message: string };
type Finding = Place & { code: string; severity: "error" | "warning"; other: Place | null };
type Lifetime = { id: number; size: number; allocated: number; released: number | null };
type ScopeBar = { name: number | null; start: number; end: number; count: number };

interface Kernel {
  name: string;
  dispatches: number;
  source_line: SourceLine | null;
  format: string | null;
  registers: number | null;
  shared_memory: number | null;
  first_step: number;
  workgroups: number;
}

interface Step {
  step: number;
  kind: string;
  record: number;
  submission: number | null;
  device: number;
  scope: string | null;
  buffer?: number;
  size?: number;
  memory_type?: string[];
  source?: Span;
  target?: Span;
  file?: { id: number; path: string | null; offset: number };
  pattern?: string;
  dispatch?: number;
  kernel?: string;
  workgroups?: number[] | null;
  workgroups_from?: Span | null;
  workgroup_size?: number[];
  constants?: number[];
  bindings?: Span[];
  source_line?: SourceLine | null;
}

type Part = [device: number, kind: string, kernel: number | null, count: number];

/** One step in full, or a group of steps that are only counted. */
interface Cell {
  start: number;
  end: number;
  live: number;
  live_step: number;
  parts: Part[];
  step?: Step;
  read_only?: (boolean | null)[];
  range?: ValueRange;
  writes?: Write[];
  error?: WorstError;
  pairs?: Pair[];
  /** Of a group: the steps that involve its oldest buffers, and the lowest and highest id of the rest. */
  buffers?: { counted: [id: number, steps: number][]; others: [number, number] | null };
}

/** `min`, `max` and `mean` are of the finite values. */
interface ValueRange {
  min: number | null;
  max: number | null;
  mean: number | null;
  count: number;
  nan: number;
  inf: number;
}

type Write = Span & ValueRange & { type: string; note: string | null; heat: Heat | null };

/** A tensor as a matrix, in blocks of elements. `cells` is base64 of f32 or, by `width`, bf16. */
interface Heat {
  shape: number[];
  count: number;
  /** Places in row-major order. */
  first_nan?: number;
  first_inf?: number;
  rows: number;
  columns: number;
  block: [rows: number, columns: number];
  width: 2 | 4;
  cells: string;
}

/** `largest` is null if an element is finite on one side only. */
type WorstError = { largest: number | null; differs: boolean };

interface Values {
  first_nan: number | null;
  first_inf: number | null;
  notes: string[];
}

type Side = "a" | "b";
type Located = {
  step: number;
  dispatch?: number;
  kernel?: string;
  source_line?: SourceLine | null;
};
type Landmark = Located & { b: Located; pair: number };
type Jump = Landmark & { noise: Real; noise_before: Real; suspects: Record<Side, Located[]> };
type ResultPair = { a: number; agrees: boolean; difference: Difference | null };
type Unpaired = Located & { computes: boolean | null };

interface Difference {
  dtype: string;
  shape: number[];
  count: number;
  differing: number;
  max_error: Real;
  cosine: Real;
  snr: Real;
  worst: { index: number[]; reference: Real; value: Real } | null;
}

/** `kernel` is B's if it is not A's. The rest is there unless the two are equal. */
interface Pair {
  b: [step: number, dispatch: number];
  kernel?: string;
  agrees?: boolean;
  healed?: boolean;
  transposed?: boolean;
  noise?: Real;
  difference?: Difference;
}

interface Against {
  name: string;
  agrees: boolean;
  verdict: "agrees" | "differs" | "unfinished" | "nothing_compared";
  inputs_differ: boolean;
  cause: Jump | null;
  first: number | null;
  first_unequal: Landmark | null;
  judged_as: string | null;
  first_noisy: number | null;
  given: [atol: number | null, rtol: number | null];
  tolerances: Record<string, [atol: number, rtol: number]>;
  paired: number;
  differing: number;
  healed: number;
  dispatch_counts: [number, number];
  devices: [string[], string[]];
  unpaired: [Unpaired[], Unpaired[]];
  unpaired_count: number;
  results: ResultPair[];
  result_count: number;
  notes: string[];
}

// Shared between the page's modules.

type Child = Node | string | null | undefined | false | Child[];

/** Neighbouring cells that are drawn as one, from `x` to `x + width`. */
type Column = { x: number; width: number; cells: Cell[] };

/** A chart that shares the timeline's axis. */
interface Lane {
  title?: string;
  note?: string;
  height: number;
  draw(plot: import("./plot.js").Plot): void;
  /** Draws what must not be covered by the selection. */
  drawFlag?(plot: import("./plot.js").Plot): void;
  /** What to add to the tooltip at a point of the lane. */
  tip?(cell: Cell, step: number, y: number): Child;
}

interface TableColumn<Row> {
  title: string;
  /** What the column sorts by. A column in which this is always null is left out. */
  key(row: Row): number | string | null;
  show(row: Row): Child;
  style?: "number" | "wide";
}

/** A word of a search, or a noun with its number. Numbers are a stretch, mostly of one. */
interface Term extends Stretch {
  kind: "text" | "number" | "step" | "dispatch" | "device" | "buffer" | "nan" | "inf";
  text: string;
}

interface Matcher {
  /** Whether all steps of a part match or none, or null if that is not so or not known. */
  test(cell: Cell, part: Part): boolean | null;
  /** How many steps of a group match, if that is known though `test` cannot tell. */
  count?(cell: Cell): number | null;
}

/** The parts of a cell that match or may do, and how many steps do if that is known. */
type Match = { parts: Part[]; steps: number | null };

interface HeatOptions {
  /** What it shows, for a screen reader. */
  label: string;
  /** The ends of the scale. By default they are the cells'. */
  range?: { min: number | null; max: number | null };
  /** If the cells count elements, what those are: `wrong or suspect`. */
  marks?: string;
}
