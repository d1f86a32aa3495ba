// The keyboard, and the dialog that lists what it does.

import { hasDispatch, info } from "./data.js";
import { byId, facts, h, joined } from "./dom.js";
import { search, searchBox, selectListed, selectMatch } from "./search.js";
import { fit, pan, select, selectNext, zoom } from "./state.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("keys"));

/** @typedef {[description: string, actions: Record<string, (event: KeyboardEvent) => void>]} Shortcut */

/** @type {Shortcut[]} */
const SHORTCUTS = [
  ["Previous and next step", { ArrowLeft: () => selectNext(-1), ArrowRight: () => selectNext(1) }],
  [
    "Previous and next dispatch",
    { "[": () => selectNext(-1, hasDispatch), "]": () => selectNext(1, hasDispatch) },
  ],
  ["First and last step", { g: () => select(0), G: () => select(info.steps - 1) }],
  ["The step of peak memory", { p: () => select(info.peak_step ?? 0) }],
  ["Zoom in, out and to fit", { "+": () => zoom(0.5), "-": () => zoom(2), 0: fit }],
  ["Pan left and right", { a: () => pan(-0.25), d: () => pan(0.25) }],
  ["Search, and clear the search", { "/": () => searchBox.select(), Escape: () => search("") }],
  ["Next and previous match", { n: () => selectMatch(1), N: () => selectMatch(-1) }],
  ["This list", { "?": () => dialog.showModal() }],
];

/** These have other uses elsewhere, so they work in the timeline and the list of steps only.
 * @type {Shortcut[]} */
const WIDGET_SHORTCUTS = [
  ["First and last match, or step", { Home: () => selectListed(0), End: () => selectListed(-1) }],
  [
    "Next match, or with Shift the previous",
    { Enter: (event) => selectMatch(event.shiftKey ? -1 : 1) },
  ],
];

/** Other keys for the same. */
const ALIASES = new Map(Object.entries({ "=": "+", w: "+", s: "-" }));
const CAPS = new Map(Object.entries({ ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" }));

export function startKeys() {
  const [actions, widgetActions] = [SHORTCUTS, WIDGET_SHORTCUTS].map(
    (shortcuts) => new Map(shortcuts.flatMap(([, keys]) => Object.entries(keys))),
  );
  document.addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    // Alt with an arrow is the browser's; with a character it is how many layouts type brackets.
    const modified = metaKey || (altKey ? key.length > 1 : ctrlKey);
    if (modified || target === searchBox || dialog.open) return;
    const inWidget = target instanceof Element && target.matches("[role=slider], [role=listbox]");
    const action = (inWidget && widgetActions.get(key)) || actions.get(ALIASES.get(key) ?? key);
    if (!action) return;
    event.preventDefault();
    action(event);
  });

  /** @type {[Child, Child][]} */
  const rows = [...SHORTCUTS, ...WIDGET_SHORTCUTS].map(([description, keys]) => {
    const caps = Object.keys(keys).sort((a, b) => Number(a === "0") - Number(b === "0"));
    return [
      joined(
        caps.map((key) => h("kbd", {}, CAPS.get(key) ?? key)),
        " ",
      ),
      description,
    ];
  });
  rows.push(["Shift + drag", "Zoom to a stretch"], ["Ctrl + wheel", "Zoom at the pointer"]);
  dialog.append(facts(rows));
  byId("show-keys").addEventListener("click", () => dialog.showModal());
  byId("hide-keys").addEventListener("click", () => dialog.close());
}
