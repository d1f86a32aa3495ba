// A table that sorts by any column and follows the search.

import { button, card, dim, fill, h } from "./dom.js";
import { count } from "./format.js";
import { on, state } from "./state.js";

const PAGE_OF_ROWS = 100;
const COLLATOR = new Intl.Collator("en", { numeric: true });

/** Absent values count as the least. @param {number | string | null} a @param {typeof a} b */
function order(a, b) {
  if (a === null || b === null) return Number(b === null) - Number(a === null);
  return typeof a === "number" && typeof b === "number" ? a - b : COLLATOR.compare(`${a}`, `${b}`);
}

/**
 * @template Row
 * @param {string} title @param {(row: Row) => number | null} key
 * @param {(value: number, row: Row) => Child} format
 * @returns {TableColumn<Row>}
 */
export function numberColumn(title, key, format = count) {
  const show = (/** @type {Row} */ row) => {
    const value = key(row);
    return value === null ? dim("–") : format(value, row);
  };
  return { title, key, show, style: "number" };
}

/**
 * @template Row
 * @param {object} table
 * @param {string} table.title
 * @param {Row[]} table.rows
 * @param {number} table.total How many rows there would be if none were left out of the report.
 * @param {TableColumn<Row>[]} table.columns
 * @param {[column: string, direction: 1 | -1]} table.sort
 * @param {() => (row: Row) => boolean} table.filter Makes the test for the rows, after each search.
 * @param {string} table.empty What to say if there are no rows.
 */
export function sortableTable({ title, rows, total, columns, sort, filter, empty }) {
  const id = title.toLowerCase();
  if (rows.length === 0) return card(id, title, empty);
  const shown = columns.filter((column) => rows.some((row) => column.key(row) !== null));
  let sorted = shown.find((column) => column.title === sort[0]) ?? shown[0];
  let [direction, limit] = [sort[1], PAGE_OF_ROWS];

  const heads = shown.map((column) => {
    const choose = () => {
      const flip = direction > 0 ? -1 : 1;
      direction = column === sorted ? flip : column.style === "number" ? -1 : 1;
      sorted = column;
      update();
    };
    return h("th", { scope: "col", class: column.style ?? "" }, button(column.title, choose));
  });
  const [note, body] = [h("span", {}), h("tbody", {})];
  const showMore = () => {
    limit += 5 * PAGE_OF_ROWS;
    update();
  };
  const more = button("Show more", showMore, { class: "more" });
  const table = h("table", {}, h("thead", {}, h("tr", {}, heads)), body);
  const scroller = h("div", { class: "scroll" }, table, more);

  function update() {
    const found = state.matches ? rows.filter(filter()) : [...rows];
    found.sort((a, b) => direction * order(sorted.key(a), sorted.key(b)));
    const cellsOf = (/** @type {Row} */ row) =>
      shown.map((column) => h("td", { class: column.style ?? "" }, column.show(row)));
    fill(
      body,
      found.slice(0, limit).map((row) => h("tr", {}, cellsOf(row))),
    );
    heads.forEach((head, at) => {
      head.ariaSort = shown[at] !== sorted ? null : direction > 0 ? "ascending" : "descending";
    });
    more.hidden = found.length <= limit;
    scroller.hidden = found.length === 0;
    fill(
      note,
      found.length < rows.length && `${count(found.length)} matching, of `,
      count(rows.length),
      rows.length < total && ` listed; the capture has ${count(total)}`,
    );
  }
  on(["search"], update);
  update();
  return card(id, title, note, scroller);
}
