// Numbers and names, written as the command line writes them.

const GROUPED = new Intl.NumberFormat("en-US");
const TENTHS = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
  roundingMode: "halfEven",
  useGrouping: false,
});

/** `2,002`. @param {number} number */
export const count = (number) => GROUPED.format(number);

/** `1 kernel`, `2,002 dispatches`, `3 copies`. @param {number} number @param {string} noun */
export function plural(number, noun) {
  const many = `${noun.replace(/(?<=ch)$/, "e").replace(/y$/, "ie")}s`;
  return `${count(number)} ${number === 1 ? noun : many}`;
}

/** `640 B`, `2.9 MiB`. @param {number} bytes */
export function size(bytes) {
  let [text, value] = [`${bytes} B`, bytes];
  for (const unit of ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]) {
    if (value < 1023.95) break;
    value /= 1024;
    text = `${TENTHS.format(value)} ${unit}`;
  }
  return text;
}

/** A tensor's element. @param {number | null} value */
export function real(value, digits = 4) {
  if (value === null) return "none";
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  const magnitude = Math.abs(value);
  if (Number.isInteger(value) && magnitude < 1e5) return String(value);
  const rounded = Number(value.toPrecision(digits));
  const plain = magnitude >= 1e-3 && magnitude < 1e5;
  return plain ? String(rounded) : rounded.toExponential().replace("+", "");
}

/** JSON has no NaN or infinity, so they come as text. @param {Real} value */
export const toNumber = (value) => Number(String(value).replace("inf", "Infinity"));

/** `49.8%`, `<0.1%`: never rounded to none or all. @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = (100 * part) / Math.max(whole, 1);
  if (share === 0 || share === 100) return `${share}%`;
  if (share < 0.1) return "<0.1%";
  return `${TENTHS.format(share < 100 ? Math.min(share, 99.9) : Math.max(share, 100.1))}%`;
}

/** `b12[64..640]`. @param {Span} span */
export const spanText = ({ buffer, offset, length }) =>
  buffer === 0 ? "unbound" : `b${buffer}[${offset}..${offset + length}]`;

/** `model.mlir:12`, without the file's folders. @param {SourceLine} source */
export const sourceText = ({ file, line, node, unsure }) =>
  [`${file.split(/[/\\]/).at(-1)}:${line}`, node, unsure && "or another use"]
    .filter(Boolean)
    .join(" ");

/** `file read` for `file_read`. @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/** What a kernel does, without the function and number that IREE puts first. @param {string} name */
export const shortName = (name) => name.replace(/^.*?dispatch_\d+_(?=.)/, "");

/** A file's name as one word of a shell command. @param {string} name */
export function shellWord(name) {
  const path = name.startsWith("-") ? `./${name}` : name;
  return /^[\w./+-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}
