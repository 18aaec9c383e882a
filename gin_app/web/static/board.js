// Draws one frame from the server. It knows no rules: what is legal comes with the frame.

import { back, cardName, chip, face, layHand } from "./cards.js";
import { $, html, put } from "./dom.js";
import { animate } from "./motion.js";
import { scoreSheet, showdown } from "./results.js";
import { percent, story } from "./words.js";

export const phone = matchMedia("(max-width: 520px)");

export function badge(advice, move, prefix = "") {
  const probability = advice?.probabilities[move];
  if (probability === undefined) return null;
  const kind = move === advice.preferred ? "preferred" : probability < 0.005 ? "unlikely" : "";
  return html("span", { class: `badge ${kind}`, "data-move": move }, prefix, percent(probability));
}

const badges = (...items) => html("span", { class: "badges" }, items);

function drawScoreboard(frame, { labels, rules }) {
  const { scores } = frame;
  put($("score-label"), labels[0]);
  put($("rival-label"), labels[1]);
  put($("score"), scores[0]);
  put($("rival-score"), scores[1]);
  put($("rules-name"), rules.name.replaceAll("_", " "), rules.target && `, to ${rules.target}`);
  const doubled = frame.doubled && html("small", {}, " doubled");
  put($("progress"), `Deal ${frame.deal}`, rules.deals && ` of ${rules.deals}`, doubled);
}

function drawMiddle(frame, { legal, advice }) {
  const upcard = frame.pile.at(-1);
  const buried = frame.pile.slice(0, -1);
  put($("stock"), back(), badges(badge(advice, "stock")));
  // The card beneath keeps the pile from blinking empty while a discard is in the air.
  put($("upcard"), frame.pile.slice(-2).map(face), badges(badge(advice, "upcard")));
  put($("stock-count"), frame.stock);
  put($("discards"), buried.map((card) => html("li", {}, chip(card))));
  $("stock").setAttribute("aria-label", `Stock, ${frame.stock} cards`);
  $("upcard").setAttribute("aria-label", upcard ? `Upcard, ${cardName(upcard)}` : "No upcard");
  for (const move of ["stock", "upcard"]) $(move).setAttribute("aria-disabled", !legal.includes(move));
}

function drawHands(frame, { names, notes, legal, advice, playing, knocking }) {
  const latest = frame.turn.at(-1);
  const dress = (slot, card) => {
    slot.classList.toggle("fresh", card === latest?.card);
    slot.append(badges(badge(advice, `knock ${card}`, html("small", {}, "knock")), badge(advice, `discard ${card}`)));
  };
  const dressOwn = (slot, card) => {
    dress(slot, card);
    slot.dataset.slot = card;
    slot.setAttribute("aria-disabled", !legal.includes(`${knocking ? "knock" : "discard"} ${card}`));
    slot.setAttribute("aria-label", cardName(card) + (slot.matches(".melded") ? ", melded" : ""));
  };
  const focused = $("hand").contains(document.activeElement) && document.activeElement.dataset.slot;
  layHand($("top-hand"), frame.hands[1], { dress });
  layHand($("hand"), frame.hands[0], playing ? { tag: "button", twoRows: phone.matches, dress: dressOwn } : { dress });
  if (focused) $("hand").querySelector(`[data-slot="${focused}"]`)?.focus();
  $("hand").classList.toggle("knocking", knocking);
  $("hand").setAttribute("aria-label", playing ? "Your hand" : `Hand of ${names[0]}`);

  put($("top-name"), names[1]);
  put($("bottom-name"), names[0]);
  put($("top-note"), notes[1]);
  put($("count-note"), notes[0]);
  put($("deadwood"), frame.hands[0].deadwood ?? "?");
  $("board").dataset.toMove = frame.to_move;
}

export const knockNote = (frame) => (frame.knock_limit ? `knock at ${frame.knock_limit} or less` : "gin only");

/**
 * Draw `frame`. `scene` holds `rules`, `names`, score `labels`, hand `notes` and the `prompt`,
 * and may add `legal` moves, `advice`, and the flags `playing`, `knocking`, `moved` and `newBest`.
 */
export function draw(frame, scene) {
  scene = { legal: [], knocking: false, ...scene };
  drawScoreboard(frame, scene);
  put($("help"), scene.rules.help.map(([topic, text]) => [html("dt", {}, topic), html("dd", {}, text)]));
  const over = Boolean(frame.sheet || frame.result);
  $("result").hidden = !over;
  $("board").hidden = over;
  if (over) {
    put($("result-body"), frame.sheet ? scoreSheet(frame.sheet, scene.names, scene.newBest) : showdown(frame.result, scene.names));
    return;
  }
  const redraw = () => {
    drawMiddle(frame, scene);
    drawHands(frame, scene);
    put($("story"), story(frame.turn, scene.names));
    put($("prompt"), scene.prompt);
  };
  if (scene.moved) animate(frame.turn.at(-1), redraw);
  else redraw();
}
