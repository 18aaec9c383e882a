// Moves and probabilities, put into words.

import { chip } from "./cards.js";
import { html } from "./dom.js";

export const HANDS = [["01", "Both shown"], ["0", "Bottom only"], ["1", "Top only"], ["", "Both hidden"]];

/** A player's name: a text, or one of `seatNames`, whose spare start is cut first when room is short. */
export function name(player) {
  const text = String(player);
  if (!player.spare) return html("bdi", { class: "name", title: text }, text);
  const parts = [text.slice(0, player.spare), text.slice(player.spare)];
  return html("bdi", { class: "name parted", title: text }, parts.map((part) => html("span", {}, part)));
}

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const signed = (points, digits = 1) => {
  const size = Math.abs(points).toFixed(digits);
  return Number(size) ? `${points < 0 ? "−" : "+"}${size}` : size;
};

/** The points that a move loses against the best one. */
export const cost = (points) => signed(-points, points < 9.95 ? 1 : 0);

export const knockNote = (frame) => (frame.knock_limit ? `knock at ${frame.knock_limit} or less` : "gin only");

const WASH_NOTICE = 4;

export function washWarning({ wash_in: left }) {
  if (left.draws > WASH_NOTICE && left.turns > WASH_NOTICE) return null;
  if (left.draws === 0 || left.turns === 1) return "Last turn before a wash.";
  return `A wash is near: ${left.draws <= left.turns ? plural(left.draws, "draw") : plural(left.turns, "turn")} left.`;
}

export const tally = ({ won, lost, drawn }) => `${won} won, ${lost} lost${drawn ? `, ${drawn} drawn` : ""}`;

export function percent(probability) {
  if (probability > 0 && probability < 0.005) return "<1%";
  return `${Math.round(probability * 100)}%`;
}

/** A difference between two chances of winning the match. */
export const winningChance = (difference) => `${percent(difference)} winning chance`;

/** A move text such as "discard Kd", with its card as a picture. */
export function moveLabel(move) {
  const [kind, card] = move.split(" ");
  if (kind === "discard") return ["throw ", chip(card)];
  if (kind === "knock") return ["knock with ", chip(card)];
  return { stock: "draw from the stock", upcard: "take the upcard", pass: "pass" }[kind] ?? "go big gin";
}

/** What the review would have done in place of a move. */
export function betterMove({ played, advised }) {
  const [kind, card] = played.split(" ");
  if (kind === "knock" && advised === `discard ${card}`) return "better not to knock";
  if (kind === "knock" && advised.startsWith("discard")) return ["better not to knock, and to ", moveLabel(advised)];
  if (kind === "discard" && advised === `knock ${card}`) return "better to knock with it";
  return ["better to ", moveLabel(advised)];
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
