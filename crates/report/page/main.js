// Puts the page together.

import { startAddress } from "./address.js";
import { againstCards } from "./against-cards.js";
import { data, info } from "./data.js";
import { startDetail } from "./detail.js";
import { byId, fill, visible } from "./dom.js";
import { startKeys } from "./keys.js";
import { layerTable } from "./layers.js";
import { overview } from "./overview.js";
import { startTheme } from "./palette.js";
import { startSearch } from "./search.js";
import { stepList } from "./step-list.js";
import { summary } from "./summary.js";
import { bufferTable, findingTable, kernelTable } from "./tables.js";
import { startTimeline } from "./timeline.js";

function startSteps() {
  startDetail();
  startTimeline();
  startAddress();
}

document.title = `${visible(data.name)} · halscope`;
fill(byId("name"), data.name);
fill(byId("summary"), summary());
const lists = [kernelTable(), info.steps > 0 && stepList(), bufferTable(), overview()];
lists.splice(data.findings.length > 0 ? 0 : -1, 0, findingTable());
fill(
  byId("lists"),
  data.against && againstCards(data.against),
  data.reference && layerTable(data.reference),
  lists,
);
fill(byId("footer"), `Made by halscope ${data.halscope}. Press ? for the keys.`);
startTheme();
startSearch();
startKeys();
if (info.steps > 0) startSteps();
else document.body.classList.add("stepless");
