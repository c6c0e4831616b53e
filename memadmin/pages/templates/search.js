// Filters the store's list. It only hides and shows rows, and never makes HTML from text.
"use strict";
const [search, found, list, more] = ["search", "found", "memories", "more"].map((id) =>
  document.getElementById(id),
);
const rows = [...list.children];
const atFirst = Number(list.dataset.atFirst);
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const partsOf = (row) => [...row.querySelectorAll("h3, small, p, pre")];
const textOf = (row) => [row.dataset.id, ...partsOf(row).map((part) => part.textContent)].join(" ");
let texts; // made at the first search
let matches = rows;
let shown = rows.slice(0, atFirst);

function show(most) {
  for (const row of shown) row.hidden = true;
  shown = matches.slice(0, most);
  for (const row of shown) row.hidden = false;
  more.hidden = shown.length === matches.length;
  const [some, all] = [shown, matches].map((each) => each.length.toLocaleString("en"));
  const what = search.value.trim() ? " that match" : "";
  found.textContent = matches.length
    ? `Showing ${some} of ${all}${what}, newest first.`
    : "No memory matches.";
}

search.addEventListener("input", () => {
  texts ??= rows.map((row) => folded(textOf(row)));
  const words = folded(search.value).split(/\s+/);
  matches = rows.filter((_, at) => words.every((word) => texts[at].includes(word)));
  show(atFirst);
});

more.addEventListener("click", () => {
  const next = matches[shown.length];
  show(shown.length * 4);
  next.tabIndex = -1; // so that the keyboard goes on from the first new row
  next.focus();
});

show(atFirst);
