// Cards glide from where they were to where a redraw has put them.

import { $ } from "./dom.js";
import { beat } from "./memory.js";

const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const cardsOnTable = () => [...$("board").querySelectorAll("[data-card]")];
const lastBack = (seat) => [...$(seat ? "top-hand" : "hand").querySelectorAll(".back")].at(-1);

function glide(node, from, duration, delay = 0) {
  const to = node.getBoundingClientRect();
  if (!from?.width || !to.width || (from.x === to.x && from.y === to.y)) return;
  const start = `translate(${from.x - to.x}px, ${from.y - to.y}px) scale(${from.width / to.width})`;
  node.animate({ transform: [start, "none"] }, { duration, delay, easing: "ease-out", fill: "backwards" });
}

/** Run `redraw`, then animate what `move` did, or the dealing if there is no move yet. */
export function animate(move, redraw) {
  const duration = Math.min(380, beat() * 0.6);
  if (!duration || stillness.matches) return redraw();

  const before = new Map(cardsOnTable().map((node) => [node.dataset.card, node.getBoundingClientRect()]));
  const hiddenCard = move && lastBack(move.seat)?.getBoundingClientRect();
  redraw();
  const stock = $("stock").getBoundingClientRect();
  if (!move) {
    for (const hand of [$("top-hand"), $("hand")]) {
      hand.querySelectorAll(".card").forEach((node, index) => glide(node, stock, duration, index * 30));
    }
    return;
  }
  const source = { stock, discard: hiddenCard }[move.kind];
  const cards = cardsOnTable();
  const isMoved = (node) => node.dataset.card === move.card;
  for (const node of cards) glide(node, before.get(node.dataset.card) ?? (isMoved(node) ? source : null), duration);
  if (move.kind === "stock" && !cards.some(isMoved) && lastBack(move.seat)) glide(lastBack(move.seat), stock, duration);
}
