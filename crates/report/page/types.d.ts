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
  error?: Difference;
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
  rows: number;
  columns: number;
  block: [rows: number, columns: number];
  width: 2 | 4;
  cells: string;
}

/** `largest` is null if an element is finite on one side only. */
type Difference = { largest: number | null; differing: number; count: number };

interface Values {
  first_nan: number | null;
  first_inf: number | null;
  notes: string[];
}

interface Against {
  name: string;
  first: number | null;
  paired: number;
  agrees: boolean;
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
