// The sortable list of a record's matches. Results come first, and points lost as the server reviews them.

import * as api from "./api.js";
import { $, button, html, keepingFocus, put } from "./dom.js";
import { seatNames } from "./labels.js";
import { name } from "./words.js";

const PAGE = 200;

export class MatchList {
  table = null;
  order = { column: 0, sign: 1 };
  loading = false;

  /** `open(match)` is called when a row is chosen. */
  constructor(open) {
    this.open = open;
    $("matches-more").onclick = () => {
      this.limit += PAGE;
      this.render();
    };
  }

  show({ table, match }, { matches, record }) {
    if (table !== this.table) Object.assign(this, { table, record, total: matches, rows: [], lost: [], limit: PAGE });
    Object.assign(this, { current: match, problem: null });
    this.render();
    $("matches-dialog").showModal();
    if (!this.loading) this.load();
  }

  /** Fetch what is missing, for as long as the list is open. */
  async load() {
    this.loading = true;
    while ($("matches-dialog").open && !this.problem && this.lost.length < this.total) {
      const [route, found] = this.rows.length < this.total ? ["matches", this.rows] : ["losses", this.lost];
      try {
        found.push(...(await api.fromTable(this.table, route, { start: found.length + 1 })).rows);
      } catch (error) {
        this.problem = error.message;
      }
      // Redrawing between a press and its release would lose the click.
      while ($("matches").matches(":active")) await new Promise(requestAnimationFrame);
      this.render();
    }
    this.loading = false;
  }

  /** Two players who swap seats keep their columns. Among more, the columns are the seats. */
  get sides() {
    const pair = this.rows[0]?.players ?? [];
    const same = pair[0] !== pair[1] && this.rows.every(({ players }) => pair.every((player) => players.includes(player)));
    return same && pair.length ? pair : null;
  }

  entries(sides) {
    return this.rows.map(({ players, winner, finished, totals }, index) => {
      const names = seatNames(players);
      const seats = sides?.map((player) => players.indexOf(player)) ?? [0, 1];
      const verdict = winner === null ? (finished ? "a draw" : "unfinished") : names[winner];
      const lost = seats.map((seat) => this.lost[index]?.[seat] ?? null);
      return { names, values: [index + 1, verdict, totals[seats[0]] - totals[seats[1]], ...lost] };
    });
  }

  heading(label, column) {
    const sorted = this.order.column === column;
    const sort = () => {
      this.order = { column, sign: sorted ? -this.order.sign : column > 2 ? -1 : 1 };
      this.render();
    };
    const direction = sorted ? (this.order.sign > 0 ? "ascending" : "descending") : null;
    return html("th", { scope: "col", "aria-sort": direction }, button({ "data-key": `sort-${column}`, "data-repeats": "" }, sort, label));
  }

  row({ names, values: [match, verdict, margin, ...lost] }, sides) {
    const missing = match > this.lost.length ? "…" : "no review";
    const node = html(
      "tr",
      { "aria-current": match === this.current ? "true" : null },
      html("th", { scope: "row" }, button({ class: "link", "data-key": match }, null, match)),
      html("td", {}, name(verdict), !sides && html("small", {}, name(names[0]), " against ", name(names[1]))),
      html("td", {}, margin > 0 ? `+${margin}` : String(margin).replace("-", "−")),
      lost.map((points) => html("td", {}, points?.toFixed(1) ?? missing)),
    );
    node.onclick = () => {
      $("matches-dialog").close();
      this.open(match);
    };
    return node;
  }

  render() {
    const { sides, total } = this;
    const { column, sign } = this.order;
    const compare = (one, other) => (one === null) - (other === null) || sign * ((one > other) - (one < other));
    const entries = this.entries(sides).sort((one, other) => compare(one.values[column], other.values[column]));
    const owners = (sides ? seatNames(sides) : ["bottom", "top"]).map((owner) => (label) => [label, html("small", {}, name(owner))]);
    const labels = ["Match", "Winner", owners[0]("Margin"), owners[0]("Points lost"), owners[1]("Points lost")];
    keepingFocus($("matches"), () => put(
      $("matches"),
      html("thead", {}, html("tr", {}, labels.map((label, index) => this.heading(label, index)))),
      html("tbody", {}, entries.slice(0, this.limit).map((entry) => this.row(entry, sides))),
    ));
    $("matches-more").hidden = entries.length <= this.limit;
    const progress = this.rows.length < total ? `Reading: ${this.rows.length} of ${total}…` : `Reviewing: ${this.lost.length} of ${total}…`;
    put($("matches-title"), `${total.toLocaleString("en")} matches in ${this.record}`);
    put($("matches-note"), this.problem ?? (this.lost.length < total ? progress : "Points lost is what a player’s moves cost over the whole match."));
  }
}
