// The panel beside a watched or replayed deal: its curve, its moves, and the ways to the costly ones.

import { openCostliest } from "./costliest.js";
import { drawCurve } from "./curve.js";
import { $, offer, put } from "./dom.js";
import { drawMoves } from "./move-list.js";
import { ReviewedMatch } from "./reviewed.js";
import { plural, winningChance } from "./words.js";

/** While the end of a deal is to stay unknown, the curve grows by this many moves at a time. */
const CURVE_STEP = 20;

export class Review {
  reviewed = null;
  problem = null;
  /** The player whose moves are listed, and their seat when they were chosen; or null for both. */
  chosen = null;

  constructor(viewer) {
    this.viewer = viewer;
    $("seat-filter").onchange = () => {
      const [seat, other] = this.seats;
      this.chosen = other === undefined ? { player: viewer.deal.players[seat], seat } : null;
      this.render();
    };
    $("next-mistake").onclick = () => viewer.jump({ deal: this.nextMistake.deal, index: this.nextMistake.move - 1 });
    $("open-costliest").onclick = () => {
      viewer.run(false);
      openCostliest(this.reviewed, viewer.names, (deal, move) => viewer.showReviewed(deal, move));
    };
  }

  get seats() {
    return [...$("seat-filter").value].map(Number);
  }

  get nextMistake() {
    const { place, openSeats } = this.viewer;
    const seats = this.seats.filter((seat) => openSeats.includes(seat));
    const later = (move) => move.deal > place.deal || (move.deal === place.deal && move.move > place.index + 1);
    return this.reviewed.moves.find((move) => move.mistake && seats.includes(move.seat) && later(move));
  }

  /** The filter follows a player who changes seats from one match to the next. */
  offerPlayers() {
    const { deal, names } = this.viewer;
    const { player, seat } = this.chosen ?? {};
    const now = deal.players[seat] === player ? seat : deal.players.indexOf(player);
    offer($("seat-filter"), [["01", "Both players"], ["0", names[0]], ["1", names[1]]], String(now));
  }

  /** Follow the viewer to another deal. */
  async load() {
    const { place, deal } = this.viewer;
    this.offerPlayers();
    if (this.reviewed?.table !== place.table || this.reviewed.match !== place.match) {
      this.reviewed = new ReviewedMatch(place.table, place.match);
    }
    const { reviewed } = this;
    this.problem = deal.rules.reviewed ? null : "The review has no move values for these rules.";
    while (reviewed === this.reviewed && !this.problem && reviewed.through < deal.deals) {
      const problem = await reviewed.extend().catch((error) => error.message);
      if (reviewed !== this.reviewed) return;
      this.problem = problem;
      if (this.viewer.active) this.render();
    }
  }

  render() {
    const { place, deal, names, frame, openSeats } = this.viewer;
    const hiding = openSeats.length < 2;
    const frames = deal.frames.filter((each) => each.played);
    // With a hand hidden, what is still to come would give it away.
    const suspense = hiding && Boolean(frame.played);
    const known = suspense ? place.index + openSeats.includes(frame.to_move) : frames.length;
    const moves = this.reviewed.moves.filter((move) => move.deal === place.deal && move.move <= known && openSeats.includes(move.seat));
    const points = deal.frames.find((each) => each.result)?.result.points;
    const scene = { moves, names, index: place.index };
    const show = (index) => this.viewer.jump({ index });
    drawCurve({
      ...scene,
      length: suspense ? CURVE_STEP * Math.ceil((place.index + 1) / CURVE_STEP) : frames.length,
      result: points && !suspense ? points[0] - points[1] : null,
      seats: this.seats.filter((seat) => openSeats.includes(seat)),
    }, show);
    const complete = this.reviewed.through >= deal.deals;
    // The note comes first, as its length decides how many moves are in sight.
    put($("review-note"), this.problem ?? (complete ? this.scale() : "Reviewing…"));
    drawMoves({ ...scene, seats: this.seats, frames: frames.slice(0, known), mistake: this.leastMistake }, show);

    $("review").classList.toggle("unreviewed", !deal.rules.reviewed);
    $("next-mistake").disabled = !this.nextMistake;
    $("open-costliest").disabled = hiding || !complete || !deal.deals;
    $("open-costliest").title = hiding ? "These would name hidden cards. Show both hands first." : "";
  }

  /** The cost from which a move of this deal can be a mistake. */
  get leastMistake() {
    return this.reviewed.mistake * (this.viewer.deal.frames[0].doubled ? 2 : 1);
  }

  scale() {
    const least = this.leastMistake;
    const { grave } = this.reviewed;
    const chance = grave ? ` and some winning chance, or else ${winningChance(grave)}` : "";
    const marks = ` A mistake loses ${plural(least, "point")} or more (${2 * least} at a knock)${chance}.`;
    return `Figures are expected points lost.${least ? marks : ""}`;
  }
}
