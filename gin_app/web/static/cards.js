// Pictures of cards, and hands laid out in their groups.

import { html, put, svg } from "./dom.js";

const SUITS = { s: "spades", c: "clubs", d: "diamonds", h: "hearts" };
const RANKS = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };

const columns = (...rows) => rows.flatMap((y) => [[-1, y], [1, y]]);
// Pip centres, from -1 to 1 across and down the middle of the card.
const PIPS = {
  2: [[0, -1], [0, 1]],
  3: [[0, -1], [0, 0], [0, 1]],
  4: columns(-1, 1),
  5: [...columns(-1, 1), [0, 0]],
  6: columns(-1, 0, 1),
  7: [...columns(-1, 0, 1), [0, -0.5]],
  8: [...columns(-1, 0, 1), [0, -0.5], [0, 0.5]],
  9: [...columns(-1, -1 / 3, 1 / 3, 1), [0, 0]],
  T: [...columns(-1, -1 / 3, 1 / 3, 1), [0, -2 / 3], [0, 2 / 3]],
};

const rankLabel = (card) => card[0].replace("T", "10");
const colour = (card) => ("dh".includes(card[1]) ? "red" : "black");
export const cardName = (card) => `${RANKS[card[0]] ?? card[0]} of ${SUITS[card[1]]}`;

const pip = (suit, x, y, scale, turned = false) =>
  svg("use", { href: `#suit-${suit}`, transform: `translate(${x} ${y}) scale(${turned ? -scale : scale})` });

const bothWays = (draw) => [draw(), svg("g", { transform: "rotate(180 50 70)" }, draw())];

function centre([rank, suit]) {
  if (rank === "A") return pip(suit, 50, 70, 2.2);
  if (rank in PIPS) return PIPS[rank].map(([x, y]) => pip(suit, 50 + 13 * x, 70 + 39 * y, 0.88, y > 0));
  return [
    svg("rect", { class: "frame", x: 28, y: 13, width: 44, height: 114, rx: 2 }),
    bothWays(() => svg("use", { href: `#court-${rank}` })),
  ];
}

export function face(card) {
  const squeeze = card[0] === "T" ? { textLength: 24, lengthAdjust: "spacingAndGlyphs" } : {};
  const corner = () => [svg("text", { x: 15, y: 27, ...squeeze }, rankLabel(card)), pip(card[1], 14.5, 41, 0.8)];
  return html(
    "span",
    { class: `card ${colour(card)}`, "data-card": card, role: "img", "aria-label": cardName(card) },
    svg("svg", { viewBox: "0 0 100 140", "aria-hidden": true }, centre(card), bothWays(corner)),
  );
}

export const back = () => html("span", { class: "card back" });

/** A card's rank and suit alone, to sit in a sentence or a row of discards. */
export const chip = (card) =>
  html(
    "span",
    { class: `chip ${colour(card)}`, "data-chip": card, role: "img", "aria-label": cardName(card) },
    rankLabel(card),
    svg("svg", { viewBox: "-11 -11 22 22", "aria-hidden": true }, pip(card[1], 0, 0, 1)),
  );

function groupsOf({ melds = [], loose = [], hidden = 0 }) {
  const groups = melds.map((cards) => ({ cards, kind: "melded", label: cards[0][0] === cards[1][0] ? "set" : "run" }));
  groups.push({ cards: [...Array(hidden).fill(null), ...loose], kind: "loose" });
  return groups.filter((group) => group.cards.length);
}

/** Two rows as even as they can be without breaking a meld. */
function splitRows(slots) {
  const cuts = slots.map((_, index) => index).filter((index) => slots[index].matches(".first, .loose"));
  const half = slots.length / 2;
  const cut = cuts.reduce((best, index) => (Math.abs(index - half) < Math.abs(best - half) ? index : best));
  return [slots.slice(0, cut), slots.slice(cut)].filter((row) => row.length);
}

/** Lay a hand out in `node`. `dress(slot, card)` may add to each face-up card's slot. */
export function layHand(node, hand, { tag = "span", twoRows = false, dress = () => {} } = {}) {
  const slots = groupsOf(hand).flatMap(({ cards, kind, label }) =>
    cards.map((card, index) => {
      const slot = html(tag, { class: `slot ${kind}` }, card ? face(card) : back());
      slot.classList.toggle("first", index === 0);
      slot.classList.toggle("last", index === cards.length - 1);
      if (label) slot.append(html("span", { class: "band" }, index === 0 && html("span", {}, label)));
      if (card) dress(slot, card);
      return slot;
    }),
  );
  put(node, (twoRows ? splitRows(slots) : [slots]).map((row) => html("div", { class: "row" }, row)));
  return node;
}
