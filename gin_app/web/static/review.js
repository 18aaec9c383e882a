// The panel beside a watched or replayed deal: its curve, its moves, and the way to the next mistake.

import * as api from "./api.js";
import { drawCurve } from "./curve.js";
import { $, offer, put } from "./dom.js";
import { drawMoves } from "./move-list.js";
import { plural } from "./words.js";

export class Review {
  /** The reviewed moves of the whole match, as far as it has been played. */
  moves = [];
  /** The cost from which a move is a mistake, in a deal that is not doubled. */
  mistake = 0;
  note = "";
  /** The table, match and number of deals that `moves` are for. */
  subject = null;

  constructor(viewer) {
    this.viewer = viewer;
    $("seat-filter").onchange = () => this.render();
    $("next-mistake").onclick = () => viewer.jump({ deal: this.nextMistake.deal, index: this.nextMistake.move - 1 });
  }

  get seats() {
    return [...$("seat-filter").value].map(Number);
  }

  get nextMistake() {
    const { deal, index } = this.viewer.place;
    const later = (move) => move.deal > deal || (move.deal === deal && move.move > index + 1);
    return this.moves.find((move) => move.mistake && this.seats.includes(move.seat) && later(move));
  }

  /** Follow the viewer to another deal. */
  async load() {
    const { place, deal, names } = this.viewer;
    offer($("seat-filter"), [["01", "Both players"], ["0", names[0]], ["1", names[1]]], $("seat-filter").value);
    const subject = `${place.table} ${place.match} ${deal.sheet?.deals.length}`;
    if (subject === this.subject) return;
    Object.assign(this, { subject, moves: [], note: deal.failure ? "" : "Reviewing…" });
    if (deal.failure) return;
    const found = await api.get(`tables/${place.table}/review`, { match: place.match }).then(
      ({ moves, mistake }) => ({ moves, mistake, note: null }),
      (error) => ({ subject: null, note: error.message }),
    );
    if (subject !== this.subject) return;
    Object.assign(this, found);
    if (this.viewer.active) this.render();
  }

  render() {
    const { place, deal, names } = this.viewer;
    const open = [...place.hands].map(Number);
    const moves = this.moves.filter((move) => move.deal === place.deal);
    const points = deal.frames.find((frame) => frame.result)?.result.points;
    const result = points && open.length === 2 ? points[0] - points[1] : null;
    const show = (index) => this.viewer.jump({ index });
    const scene = { moves, names, index: place.index };
    drawCurve({ ...scene, result, seats: this.seats.filter((seat) => open.includes(seat)) }, show);
    drawMoves({ ...scene, open, seats: this.seats, frames: deal.frames.filter((frame) => frame.played) }, show);
    const least = plural(this.mistake * (deal.frames[0].doubled ? 2 : 1), "point");
    put($("review-note"), this.note ?? `Figures are points lost against the best move. A mistake loses ${least} or more, and twice that at a knock.`);
    $("next-mistake").disabled = !this.nextMistake;
  }
}
