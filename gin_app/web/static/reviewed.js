// The reviewed moves of one match. They come a few deals at a time, and no deal is reviewed twice.

import * as api from "./api.js";

const COSTLIEST = 3;

export class ReviewedMatch {
  moves = [];
  /** The number of the last deal that has been reviewed. */
  through = 0;
  /** The cost from which a move is a mistake, in a deal that is not doubled. */
  mistake = 0;
  /** The loss of winning chance that is a mistake at any cost, if the match has such chances. */
  grave = null;
  fetching = null;

  constructor(table, match = 1) {
    this.table = table;
    this.match = match;
  }

  /** Review some more deals. */
  extend() {
    this.fetching ??= this.fetch().finally(() => (this.fetching = null));
    return this.fetching;
  }

  async fetch() {
    const { moves, through, mistake, grave } = await api.fromTable(this.table, "review", { match: this.match, deal: this.through + 1 });
    this.moves.push(...moves);
    Object.assign(this, { through, mistake, grave });
  }

  /** A seat's moves that lost the most winning chance, or the most points in a match that has no such chances. */
  costliest(seat) {
    const own = this.moves.filter((move) => move.seat === seat && move.harmful);
    const loss = (move) => move.match_cost ?? move.cost;
    return own.sort((one, other) => loss(other) - loss(one)).slice(0, COSTLIEST);
  }
}
