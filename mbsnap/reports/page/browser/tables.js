// Small tables of text, such as what a recording holds.

import { byId, element, plural } from "./dom.js";

// Returns a table under its title, with a count of any rows that were left out.
export function tableOf({ title, headings, rows, leftOut }) {
  const head = headings.map((text) => element("th", { scope: "col" }, [text]));
  const row = (cells) =>
    element(
      "tr",
      {},
      cells.map((text) => element("td", {}, [text])),
    );
  return element("div", { className: "table" }, [
    element("table", {}, [
      element("caption", {}, [title]),
      head.length && element("thead", {}, [element("tr", {}, head)]),
      element("tbody", {}, rows.map(row)),
    ]),
    leftOut && element("p", { className: "muted" }, [`${plural(leftOut, "other")} not shown.`]),
  ]);
}

// Shows cards above the findings, each with its tables.
export function showCards(cards) {
  const card = (tables) =>
    element("section", { className: "card", tabIndex: 0 }, tables.map(tableOf));
  byId("top").replaceChildren(...cards.map(card));
  byId("top").hidden = false;
}
