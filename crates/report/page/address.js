// Which step the page opens on, and keeping the address and the selected step in agreement.
//
// The step that the reader arrived on, by opening the page or following a link, keeps its entry in
// the history. The moves from there share one more.

import { data, info, stepOfDispatch } from "./data.js";
import { byId, fill, notice, permitted } from "./dom.js";
import { plural } from "./format.js";
import { holds } from "./query.js";
import { centre, on, select, setView, state } from "./state.js";

/** A link into a view of more steps than `FAR` zooms to `NEAR` of them. */
const [FAR, NEAR] = [2000, 100];

/** The steps that are worth opening on, the best first. */
const OPENINGS = [
  data.verify?.first.wrong,
  data.verify?.first_wild_index,
  data.verify?.first_overflow,
  data.reference?.first,
  data.against?.cause?.step,
  data.values?.first_nan,
  data.against?.first,
  ...data.findings.map(({ step }) => step),
  data.verify?.first.suspect,
  data.time?.longest,
  data.against?.first_unequal?.step,
];

/** The state of the entry that moves share. */
const MOVED = "moved";

let isArriving = false;
let pendingAddress = 0;

function showOpening() {
  const { chosen, kernels } = data;
  const among = chosen ?? { start: 0, end: info.steps };
  const best = OPENINGS.find((step) => typeof step === "number" && holds(among, step));
  select(best ?? chosen?.start ?? kernels[0]?.first_step ?? 0);
  if (chosen && info.steps > FAR) {
    const margin = Math.max(NEAR / 4 - (chosen.end - chosen.start), 0) / 2;
    setView(chosen.start - margin, chosen.end + margin);
  }
}

/** Selects what `#step=12` or `#dispatch=3` names, or says why not. @param {string} hash */
function arriveAt(hash) {
  const [, kind, digits] = hash.match(/^#(step|dispatch)=(\d+)$/) ?? [];
  const step = kind === "dispatch" ? stepOfDispatch(Number(digits)) : Number(digits);
  const exists = step < info.steps;
  clearTimeout(pendingAddress);
  isArriving = true;
  if (exists) select(step);
  else showOpening();
  isArriving = false;
  if (exists && state.view.end - state.view.start > FAR) centre(NEAR);
  if (exists || hash === "") return;

  const all = kind === "step" ? info.steps : info.dispatches;
  const [title, why] = kind
    ? [`There is no ${kind} ${digits}.`, `This capture has ${plural(all, kind)}, numbered from 0.`]
    : ["This link names no step.", "Links end like #step=8 or #dispatch=2."];
  fill(byId("astray"), notice("warning", title, why, ` Step ${state.step} is shown instead.`));
}

function recordMove() {
  const hash = `#step=${state.step}`;
  clearTimeout(pendingAddress);
  if (history.state !== MOVED) permitted(() => history.pushState(MOVED, "", hash));
  // Browsers limit how often the address may change, and a held key would pass that.
  else pendingAddress = setTimeout(() => history.replaceState(MOVED, "", hash), 100);
}

/** In a notebook's frame the browser would resolve the link against the notebook, and load that.
 * @param {MouseEvent} event */
function followLink(event) {
  const { target, ctrlKey, metaKey, shiftKey } = event;
  const hash =
    target instanceof Element && target.closest("a[href^='#step=']")?.getAttribute("href");
  if (!hash || ctrlKey || metaKey || shiftKey) return;
  event.preventDefault();
  permitted(() => {
    if (history.state === MOVED) history.replaceState(MOVED, "", `#step=${state.step}`);
    if (hash !== location.hash) history.pushState(null, "", hash);
  });
  arriveAt(hash);
}

export function startAddress() {
  on(["select"], () => {
    fill(byId("astray"));
    if (!isArriving) recordMove();
  });
  // By the time of the event, a pending address may have put the old step back in `location`.
  addEventListener("hashchange", ({ newURL }) => arriveAt(new URL(newURL).hash));
  addEventListener("click", followLink);
  arriveAt(location.hash);
}
