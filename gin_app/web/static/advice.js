// What an agent would do in a position, and what the review says each move costs.

import * as api from "./api.js";
import { html } from "./dom.js";
import { playerChoices } from "./labels.js";
import { cost, moveLabel, name, percent, winningChance } from "./words.js";

/** Stands for the review where an agent is chosen. No player's label begins with a slash. */
export const REVIEW = "/review";

/** Who can advise at a table, as [value, label] pairs. */
export const adviserChoices = ({ rules, advisers }) => [...(rules.reviewed ? [[REVIEW, "The review"]] : []), ...playerChoices(advisers)];

/** The first of `wanted` that is among these `adviserChoices`, or else the best that the rules allow. */
export const adviserAmong = (choices, ...wanted) =>
  [...wanted, REVIEW, "pretrained-v3", "expert"].find((player) => choices.some(([adviser]) => adviser === player));

/**
 * Yields the advice without its `costs` and `best` move, and then with them, as they take longer the first time.
 * `place` names the position. An agent that only chooses has null for its `probabilities`.
 */
export async function* adviceFor({ table, route, place, agent, rules }) {
  if (agent === REVIEW) {
    const review = await api.fromTable(table, "costs", place);
    yield { ...review, title: "The review", preferred: review.best, probabilities: null, onlyReview: true };
    return;
  }
  const advice = { ...(await api.fromTable(table, route, { ...place, agent })), title: api.options.titles[agent] };
  yield advice;
  if (rules.reviewed) yield { ...advice, ...(await api.fromTable(table, "costs", place)) };
}

/** The figures for one move: the agent's above the review's. There are none for an illegal move. */
export function badge(advice, move) {
  if (!advice) return null;
  const probability = advice.probabilities?.[move];
  const lost = advice.costs?.[move];
  const preferred = move === advice.preferred;
  if (probability === undefined && lost === undefined && !preferred) return null;
  const knocks = move.startsWith("knock");
  const node = html(
    "span",
    { class: "badge", "data-move": move },
    knocks && html("small", {}, "knock"),
    probability !== undefined && html("span", { class: "chance" }, percent(probability)),
    preferred && !advice.probabilities && !advice.onlyReview && html("span", { class: "chance" }, "★"),
    lost !== undefined && html("span", { class: "cost" }, move === advice.best ? "best" : cost(lost)),
  );
  node.classList.toggle("knocks", knocks);
  node.classList.toggle("preferred", preferred);
  node.classList.toggle("best", move === advice.best);
  node.classList.toggle("unlikely", probability < 0.005);
  return node;
}

/** Near the end of a match, the best move may not be the one with the most points. */
function tradeOff({ costs, best, chance_gained: gained }) {
  return gained > 0 && `The best move pays ${costs[best].toFixed(1)} points for ${winningChance(gained)}. `;
}

/** Whose each figure is. */
export function legend(advice) {
  if (!advice) return null;
  const moves = Object.keys(advice.costs ?? advice.probabilities ?? {});
  const owners = () => [
    [advice.probabilities ? "Percentages: " : "★ Choice: ", name(advice.title), ". "],
    advice.costs && ["Points lost: the review, whose best move is to ", moveLabel(advice.best), ". "],
  ];
  return [
    advice.onlyReview ? "Figures are expected points lost. " : owners(),
    tradeOff(advice),
    moves.some((move) => move.startsWith("knock")) && html("span", { class: "knock-key" }, "Purple: a knock."),
  ];
}

const withChance = (advice, move) => [moveLabel(move), advice.probabilities && ` (${percent(advice.probabilities[move])})`];

export const preference = (advice) => [name(advice.title), " would ", withChance(advice, advice.preferred)];

/** What the adviser thinks of the move that was `played`. */
export function verdict(advice, played) {
  const chance = advice.probabilities && percent(advice.probabilities[played]);
  if (advice.preferred === played) return [name(advice.title), " agrees", chance && ` (${chance})`];
  if (!chance) return preference(advice);
  return [name(advice.title), ` gives that ${chance}, and would `, withChance(advice, advice.preferred)];
}
