// Puts the page together, and keeps the address and the selected step in agreement.

import { cells, data, info } from "./data.js";
import { startDetail } from "./detail.js";
import { byId, fill, visible } from "./dom.js";
import { startKeys } from "./keys.js";
import { overview } from "./overview.js";
import { startTheme } from "./palette.js";
import { startSearch } from "./search.js";
import { centre, on, select, state } from "./state.js";
import { stepList } from "./step-list.js";
import { summary } from "./summary.js";
import { bufferTable, findingTable, kernelTable } from "./tables.js";
import { startTimeline } from "./timeline.js";

/** A link into a view of more steps than `FAR` zooms to `NEAR` of them. */
const [FAR, NEAR] = [2000, 100];

/**
 * Selects the step that `#step=12` or `#dispatch=3` names, if the address has either.
 * @param {string} address
 */
function followAddress(address) {
  const [, kind, digits] = new URL(address).hash.match(/^#(step|dispatch)=(\d+)$/) ?? [];
  const step = kind === "dispatch" ? stepOfDispatch(Number(digits)) : Number(digits);
  if (!(step < info.steps)) return false;
  select(step);
  if (state.view.end - state.view.start > FAR) centre(NEAR);
  return true;
}

/** The dispatch's step, or the first of its group. @param {number} dispatch */
function stepOfDispatch(dispatch) {
  let seen = 0;
  const cell = cells.find(({ parts }) => {
    for (const [, kind, , times] of parts) if (kind === "dispatch") seen += times;
    return seen > dispatch;
  });
  return cell?.start ?? Infinity;
}

const mostInteresting = () =>
  data.values?.first_nan ??
  data.against?.first ??
  data.findings.find(({ step }) => step !== null)?.step ??
  data.kernels[0]?.first_step ??
  0;

function startSteps() {
  startDetail();
  startTimeline();
  if (!followAddress(location.href)) select(mostInteresting());
  // By the time of the event, the timer below may have put the old step back in `location`.
  addEventListener("hashchange", ({ newURL }) => followAddress(newURL));
  // Browsers limit how often the address may change, and a held key would pass that.
  let pending = 0;
  on(["select"], () => {
    clearTimeout(pending);
    pending = setTimeout(() => history.replaceState(null, "", `#step=${state.step}`), 100);
  });
  // In one column the panel may be out of sight of the link that fills it.
  addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("#lists a[href^='#step']")) {
      byId("timeline").scrollIntoView({ block: "center" });
    }
  });
}

document.title = `${visible(data.name)} · halscope`;
fill(byId("name"), data.name);
fill(byId("summary"), summary());
const lists = [kernelTable(), info.steps > 0 && stepList(), bufferTable(), overview()];
lists.splice(data.findings.length > 0 ? 0 : -1, 0, findingTable());
fill(byId("lists"), lists);
fill(byId("footer"), `Made by halscope ${data.halscope}. Press ? for the keys.`);
startTheme();
startSearch();
startKeys();
if (info.steps > 0) startSteps();
else document.body.classList.add("stepless");
