// A deal's moves, with what each cost and the mistakes marked.

import { $, button, html, keepingFocus, put } from "./dom.js";
import { cost, moveLabel, name } from "./words.js";

/** `frames` are those before each move, and `moves` their reviews, once those have come. */
export function drawMoves({ frames, moves, seats, open, names, index }, show) {
  const row = (frame, place) => {
    const seat = frame.to_move;
    const review = moves[place];
    // Any card that is thrown later may now be in a hidden hand.
    const secret = place > index ? open.length < 2 : place === index && !open.includes(seat);
    const better = review?.mistake && open.includes(seat) && !secret && html("small", {}, "Mistake: better to ", moveLabel(review.best));
    const attributes = { "data-key": place, class: review?.mistake ? "mistake" : null, "aria-current": place === index ? "step" : null };
    return seats.includes(seat) && html("li", {}, button(
      attributes,
      () => show(place),
      html("span", { class: "number" }, place + 1),
      html("span", { class: `key seat-${seat}` }, name(names[seat])),
      html("span", { class: "move" }, moveLabel(frame.played, secret)),
      html("span", { class: "cost" }, review?.cost >= 0.05 && cost(review.cost)),
      better,
    ));
  };
  const list = $("moves");
  keepingFocus(list, () => put(list, frames.map(row)));
  // `scrollIntoView` would scroll the page too, and a phone would lose sight of the table.
  const current = list.querySelector("[aria-current]");
  if (current) list.scrollTop = Math.min(Math.max(list.scrollTop, current.offsetTop + current.offsetHeight - list.clientHeight), current.offsetTop);
}
