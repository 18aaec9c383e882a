// Moves and probabilities, put into words.

import { chip } from "./cards.js";
import { html } from "./dom.js";

export const name = (text) => html("bdi", { class: "name" }, text);

export function percent(probability) {
  if (probability > 0 && probability < 0.005) return "<1%";
  return `${Math.round(probability * 100)}%`;
}

/** A move text such as "discard Kd", with its card as a picture. */
export function moveLabel(move) {
  const [kind, card] = move.split(" ");
  if (kind === "discard") return ["throw ", chip(card)];
  if (kind === "knock") return ["knock with ", chip(card)];
  return { stock: "draw from the stock", upcard: "take the upcard", pass: "pass" }[kind] ?? move;
}

function deed({ kind, card }) {
  if (kind === "upcard") return html("mark", {}, "took the upcard ", chip(card));
  if (kind === "stock") return card ? ["drew ", chip(card), " from the stock"] : "drew from the stock";
  if (kind === "discard") return ["threw ", chip(card)];
  if (kind === "knock") return ["knocked with ", chip(card)];
  return kind === "pass" ? "passed" : "went big gin";
}

/** The latest turn, as far as it has gone. */
export function story(turn, names) {
  if (!turn.length) return [];
  return [name(names[turn[0].seat]), " ", turn.map((move, index) => [index > 0 && " and ", deed(move)]), "."];
}

export const preference = (advice) => [
  name(advice.agent),
  " would ",
  moveLabel(advice.preferred),
  ` (${percent(advice.probabilities[advice.preferred])})`,
];
