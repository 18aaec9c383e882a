// The end of a deal, with both hands laid out, and the score sheet of a match.

import { layHand } from "./cards.js";
import { html } from "./dom.js";
import { name } from "./words.js";

function headline({ outcome, knocker }, names) {
  if (outcome === "wash") return "A wash";
  if (outcome === "undercut") return [name(names[knocker]), " knocked and got undercut"];
  return [name(names[knocker]), outcome === "knock" ? " knocked" : ` went ${outcome}`];
}

function shownHand(hand, owner, seat) {
  const count = html("span", {}, "Deadwood ", html("b", { class: "deadwood" }, hand.deadwood));
  return html(
    "div",
    { class: "shown", "data-seat": seat },
    html("p", {}, html("b", {}, name(owner)), count),
    layHand(html("div", { class: "hand small" }), hand),
  );
}

function sum({ terms, points }, names) {
  const scorer = points[0] > 0 ? 0 : 1;
  const term = (sign, value, label, kind = "") => [
    sign && html("span", { class: "sign" }, { "-": "−", x: "×" }[sign] ?? sign),
    html("span", { class: `term ${kind}` }, html("b", {}, value), html("small", {}, label)),
  ];
  const owned = (seat, label) => (names[seat] === "You" ? `your ${label}` : [name(names[seat]), `’s ${label}`]);
  return html(
    "p",
    { id: "sum" },
    terms.map(({ sign, value, label, seat }) => term(sign, value, seat === null ? label : owned(seat, label))),
    term("=", points[scorer], points[scorer] ? owned(scorer, "points") : "no points", "total"),
  );
}

export function showdown(result, names) {
  return [
    html("h2", {}, headline(result, names)),
    [1, 0].map((seat) => shownHand(result.hands[seat], names[seat], seat)),
    result.wash ? html("p", { id: "wash" }, `Nobody scores: ${result.wash}.`) : sum(result, names),
  ];
}

export function scoreSheet(sheet, names, newBest) {
  const row = (label, values, kind) =>
    html("tr", { class: kind }, html("th", { scope: "row" }, label), values.map((value) => html("td", {}, value || "–")));
  let title = "A draw";
  if (!sheet.finished) title = "The record ends here";
  else if (sheet.winner !== null) title = [name(names[sheet.winner]), " won the match"];
  return [
    html("h2", {}, title),
    newBest && html("p", { class: "ribbon" }, "A new best score"),
    html(
      "table",
      { id: "sheet" },
      html("thead", {}, html("tr", {}, html("td"), names.map((text) => html("th", { scope: "col" }, name(text))))),
      html(
        "tbody",
        {},
        sheet.deals.map(({ outcome, points }, index) => row([`Deal ${index + 1} `, html("small", {}, outcome)], points, "deal")),
        sheet.bonuses.length > 0 && row("Points", sheet.points, "subtotal"),
        sheet.bonuses.map(({ label, points }) => row(label, points, "bonus")),
      ),
      html("tfoot", {}, row("Total", sheet.totals.map(String), "total")),
    ),
  ];
}
