// The costliest moves of a match: the person's under their score sheet, and both players' in a replay.

import { $, button, html, put } from "./dom.js";
import { ReviewedMatch } from "./reviewed.js";
import { betterMove, moveLabel, name, winningChance } from "./words.js";

const aside = (text) => html("p", { class: "aside" }, text);
const scale = () => aside("The figures are what each move was expected to lose against the best move by that measure.");

/** `open(deal, move)` goes to one of them. */
function list(moves, open) {
  const item = (move) => {
    const text = html("span", {}, `Deal ${move.deal}: chose to `, moveLabel(move.played), "; ", betterMove(move), ".");
    const chance = move.match_cost !== null && html("small", {}, winningChance(move.match_cost));
    const lost = html("span", { class: "lost" }, html("b", {}, `${move.cost.toFixed(1)} points`), chance);
    return html("li", {}, button({}, () => open(move.deal, move.move), text, lost));
  };
  return moves.length ? html("ol", {}, moves.map(item)) : aside("No move lost any chance of winning the match.");
}

export function openCostliest(reviewed, names, open) {
  const leaveFor = (deal, move) => {
    $("costliest-dialog").close();
    open(deal, move);
  };
  const section = (seat) => html("section", { "data-seat": seat }, html("h3", {}, name(names[seat])), list(reviewed.costliest(seat), leaveFor));
  put($("costliest-body"), [0, 1].map(section), scale());
  $("costliest-dialog").showModal();
}

let shownFor = null;

/** Show the person's for a finished `table` of so many `deals`, or hide them if it is null. */
export async function showCostliest(table, deals, open) {
  $("costliest").hidden = !table;
  if (!table || table === shownFor) return;
  shownFor = table;
  const say = (...content) => table === shownFor && put($("costliest"), html("h3", {}, "Your costliest moves"), content);
  say(aside("Reviewing the match…"));
  try {
    const reviewed = new ReviewedMatch(table);
    while (reviewed.through < deals) await reviewed.extend();
    const moves = reviewed.costliest(0);
    say(list(moves, open), moves.length > 0 && scale());
  } catch (error) {
    say(aside(error.message));
    if (table === shownFor) shownFor = null;
  }
}
