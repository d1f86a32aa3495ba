// Which of the framework's layers each cell was compared with.

import { cellAt, data } from "./data.js";

/** @param {Layer} layer @returns {layer is ComparedLayer} */
export const isCompared = (layer) => "step" in layer;

export const comparedLayers = data.reference?.layers.filter(isCompared) ?? [];

const layersByCell = Map.groupBy(comparedLayers, ({ step }) => cellAt(step));

/** @param {Cell | undefined} cell */
export const layersIn = (cell) => layersByCell.get(cell) ?? [];
