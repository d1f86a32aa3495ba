// A kernel's IR: a part of the panel, and the same in a dialog that is wide enough for its lines.

import { button, code, dim, fill, h, part } from "./dom.js";

/** An operation's name, or its properties. */
const IR_TOKEN = /((?<=^\s*|= )"[\w.]+"(?=\()|<\{.*\}>)/;

/** @type {Promise<Listings> | undefined} */
let listings;

/** @param {string} packed @returns {Promise<Listings>} */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/** @param {string} line */
function irLine(line) {
  const pieces = line.split(IR_TOKEN).map((piece, at) => {
    if (at % 2 === 0) return piece;
    return piece.startsWith("<") ? dim(piece) : h("b", {}, piece);
  });
  return h("div", {}, pieces);
}

/** @param {HTMLElement} box @param {string} text */
function showIr(box, text) {
  const lines = text.split("\n");
  fill(box, lines.map(irLine));
  // What comes before the first computation only decodes the arguments.
  const first = box.children[lines.findIndex((line) => /"(iree_)?linalg/.test(line))];
  if (first instanceof HTMLElement) box.scrollTop = first.offsetTop;
}

function irBox() {
  const box = h("pre", { class: "ir", tabindex: "0", role: "region", "aria-label": "Kernel's IR" });
  box.addEventListener("keydown", (event) => {
    if (event.key.startsWith("Arrow")) event.stopPropagation();
  });
  return box;
}

/** @param {string} kernel @param {string} text */
function openIr(kernel, text) {
  const box = irBox();
  const close = button("Close", () => dialog.close());
  const header = h("header", {}, h("h2", {}, code(kernel)), close);
  const dialog = h("dialog", { id: "wide-ir", class: "card", "aria-label": kernel }, header, box);
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  showIr(box, text);
  box.focus();
}

/** @param {string} packed @param {Step} step */
export function irPart(packed, { kernel, executable, ordinal }) {
  if (kernel === undefined) return null;
  const box = irBox();
  const widen = h("button", { type: "button", class: "aside", disabled: "" }, "Widen");
  listings ??= unpack(packed);
  listings.then(({ texts, kernels }) => {
    const text = texts[kernels[`${executable}:${ordinal}`] ?? -1];
    if (text === undefined) return box.replaceWith(dim("This report has none for this kernel."));
    widen.disabled = false;
    widen.addEventListener("click", () => openIr(kernel, text));
    if (box.isConnected) showIr(box, text);
  });
  return part([widen, "Kernel's IR", dim("without locations and layouts")], box);
}
