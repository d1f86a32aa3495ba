// What `halscope info` says, apart from what has a table or a chart of its own.

import { data, formatsOf, info } from "./data.js";
import { card, code, dim, facts, h, joined, listing, MAX_LINES, stepLink } from "./dom.js";
import { count, percent, plural, size, spanText, words } from "./format.js";

/** @param {number} id */
function deviceLine(id) {
  const loaded = info.executables.filter(({ device }) => device === id);
  const formats = formatsOf(id).slice(0, MAX_LINES);
  const bytes = loaded.reduce((all, executable) => all + executable.size, 0);
  const executables = `${plural(loaded.length, "executable")}, ${size(bytes)}`;
  return [`device ${id} `, joined(formats.map((format) => code(format))), " ", dim(executables)];
}

/** @param {Info["scopes"][0]} scope */
const scopeLine = ({ name, count: times, steps, dispatches }) => [
  code(name),
  " ",
  dim(
    times > 1 && `entered ${count(times)} times, `,
    plural(steps, "step"),
    dispatches > 0 && `, ${plural(dispatches, "dispatch")}`,
  ),
];

/** @param {Info["inputs"]} host @param {string} noun */
function hostLine({ count: times, bytes, ranges }, noun) {
  if (times === 0) return dim("none");
  const first = ranges.slice(0, 6).map((range) => stepLink(range.step, code(spanText(range))));
  return [
    `${plural(times, noun)} (${size(bytes)}): `,
    joined([...first, ranges.length > 6 && "…"]),
  ];
}

/** @param {Info["files"][0]} file */
const fileLine = ({ id, path, size: bytes, reference }) => [
  code(path ?? `file ${id}`),
  " ",
  dim(`${size(bytes)}, ${words(reference)}`),
];

export function overview() {
  const transfers = Object.entries(info.transfers).map(
    ([kind, sum]) => `${plural(sum.count, words(kind))} (${size(sum.bytes)})`,
  );
  const shares = Object.entries(info.bytes)
    .filter(([, bytes]) => bytes > 0)
    .sort((a, b) => b[1] - a[1])
    .map(([what, bytes]) => [
      `${words(what)} `,
      dim(size(bytes), `, ${percent(bytes, info.size)}`),
    ]);
  const replay = info.can_replay
    ? h("span", { class: "good" }, "yes")
    : listing(info.obstacles, (why) => [h("span", { class: "error" }, "no: "), why]);
  const { count: constants, bytes } = info.constant_writes;
  const rows = facts([
    ["Devices", listing(info.devices, deviceLine, data.totals.devices)],
    ["Scopes", listing(info.scopes, scopeLine, data.totals.scopes)],
    ["Transfers", transfers.join(", ") || dim("none")],
    ["Inputs", hostLine(info.inputs, "host write")],
    ["Constants", constants > 0 && `${plural(constants, "host write")} (${size(bytes)})`],
    ["Host reads", hostLine(info.host_reads, "read")],
    ["Files", listing(info.files, fileLine, data.totals.files)],
    ["Bytes", listing(shares, (share) => share)],
    ["Replays as it is", replay],
  ]);
  return card("overview", "Overview", null, rows);
}
