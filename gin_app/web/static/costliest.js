// A person's costliest moves, under the score sheet of their match.

import * as api from "./api.js";
import { $, button, html, put } from "./dom.js";
import { moveLabel } from "./words.js";

let shownFor = null;

function item(move, open) {
  const price = html("b", { class: move.mistake ? "mistake" : "" }, `${move.cost.toFixed(1)} points`);
  const text = html("span", {}, `Deal ${move.deal}: you chose to `, moveLabel(move.played), "; better to ", moveLabel(move.best), ".");
  return html("li", {}, button({}, () => open(move.deal, move.move), text, html("span", {}, price, !move.mistake && html("small", {}, "close call"))));
}

/** Show them for a finished `table`, or hide them if it is null. `open(deal, move)` replays one. */
export async function showCostliest(table, open) {
  $("costliest").hidden = !table;
  if (!table || table === shownFor) return;
  shownFor = table;
  const say = (...content) => table === shownFor && put($("costliest"), html("h3", {}, "Your costliest moves"), content);
  const aside = (text) => html("p", { class: "aside" }, text);
  say(aside("Reviewing the match…"));
  try {
    const { moves } = await api.get(`tables/${table}/costliest`);
    say(moves.length ? html("ol", {}, moves.map((move) => item(move, open))) : aside("The review found no better move."));
  } catch (error) {
    say(aside(error.message));
    if (table === shownFor) shownFor = null;
  }
}
