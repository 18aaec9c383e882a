// Steps back and forth through a match that agents are playing, or that a record holds.

import { writeAddress } from "./address.js";
import { REVIEW, adviceFor, adviserAmong, adviserChoices, verdict } from "./advice.js";
import * as api from "./api.js";
import { draw } from "./board.js";
import { $, html, offer, put } from "./dom.js";
import { seatNames } from "./labels.js";
import { MatchList } from "./match-list.js";
import { beat, tab } from "./memory.js";
import { dismiss, notify, report } from "./notice.js";
import { copyPython } from "./python.js";
import { Review } from "./review.js";
import { openSheet } from "./sheet.js";
import { HANDS, moveLabel, name } from "./words.js";

// A deal's result has more to read than a move, so it stays for this many beats.
const RESULT_BEATS = 5;
const OWN_MATCH = "own.";

const isGone = (error) => [404, 410].includes(error.status);

/** A duplicated tab inherits its original's tables, and must not close them. */
function disownInheritedTables() {
  if (performance.getEntriesByType("navigation")[0]?.type === "reload") return;
  for (const mode of ["watch", "replay"]) {
    if (tab.get(mode)) tab.set(mode, { ...tab.get(mode), borrowed: true });
  }
}

export class Viewer {
  active = false;
  running = false;
  hasRecord = true;
  /** Where this tab is: `mode`, `table`, `borrowed`, `match`, `deal`, `index`, `hands`, `adviser`. */
  place = null;
  /** The deal on show: its `frames`, `players`, `rules`, whether it is the `last`, and any `failure`. */
  deal = null;
  advice = null;
  timer = null;
  requests = 0;

  /** `onEnter(mode)` is called just before the viewer takes over the page. `askForNew(mode)` offers another table. */
  constructor(onEnter, askForNew) {
    Object.assign(this, { onEnter, askForNew });
    disownInheritedTables();
    this.review = new Review(this);
    const list = new MatchList((match) => this.jump({ match, deal: 1, index: 0 }));
    const byHand = (action) => () => {
      this.run(false);
      action();
    };
    $("run").onclick = () => this.run(!this.running);
    $("step").onclick = byHand(() => this.step(1));
    $("back").onclick = byHand(() => this.step(-1));
    $("position").oninput = () => this.jump({ index: $("position").valueAsNumber });
    $("open-matches").onclick = byHand(() => list.show(this.place, this.deal));
    $("copy-python").onclick = byHand(() => copyPython(this.frame.python));
    $("next-deal").onclick = () => (this.deal.last ? this.show(Infinity) : this.go({ deal: this.place.deal + 1, index: 0 }));
    $("previous-deal").onclick = () => (this.place.index > 0 ? this.show(0) : this.go({ deal: this.place.deal - 1, index: 0 }));
    $("match").onchange = () => this.go({ match: Number($("match").value), deal: 1, index: 0 });
    for (const id of ["hands", "adviser"]) {
      $(id).onchange = () => {
        this.place[id] = $(id).value;
        this.show(this.place.index);
      };
    }
  }

  get frame() {
    return this.deal.frames[this.place.index];
  }

  get names() {
    const { players } = this.deal;
    return seatNames(this.place.table.startsWith(OWN_MATCH) ? ["You", players[1]] : players);
  }

  /** The seats whose hands are shown. */
  get openSeats() {
    return [...this.place.hands].map(Number);
  }

  get rules() {
    return this.deal.rules;
  }

  get atEnd() {
    return this.deal.last && this.place.index === this.deal.frames.length - 1;
  }

  /** Go back to this tab's table for `mode`, or to that of `address`, and say whether there still is one. */
  async resume(mode, address = null) {
    const own = tab.get(mode);
    const table = address?.table ?? own?.table;
    if (!table) return false;
    try {
      await this.enter({ ...(table === own?.table ? own : { ...this.opening(mode), borrowed: true }), ...address, table });
      return true;
    } catch (error) {
      if (!isGone(error)) throw error;
      if (table === own?.table) tab.set(mode, null);
      return false;
    }
  }

  opening(mode) {
    return { mode, match: 1, deal: 1, index: 0, hands: "01", adviser: mode === "replay" ? (api.options.hint ?? REVIEW) : "" };
  }

  /** Show a table that has just been opened, from its start or from `place`. */
  async start(mode, table, place) {
    const earlier = tab.get(mode);
    await this.enter({ ...this.opening(mode), ...place, table });
    // A table that came from an address may still be open in another tab.
    if (earlier && !earlier.borrowed && earlier.table !== table) api.leave(earlier.table);
    this.run(mode === "watch");
    $("run").focus({ preventScroll: true });
  }

  /** A deal in which a player failed comes as far as it went. */
  async fetchDeal({ table, match, deal }) {
    try {
      return await api.fromTable(table, "deal", { match, deal });
    } catch (error) {
      if (!error.body?.deal) throw error;
      return { ...error.body.deal, failure: error.message };
    }
  }

  async enter(place) {
    const deal = await this.fetchDeal(place);
    this.onEnter(place.mode);
    this.active = true;
    this.accept(place, deal);
  }

  close() {
    this.run(false);
    this.active = false;
    this.requests += 1;
  }

  /** Pause, and move to another `match`, `deal` or `index`. */
  jump(change) {
    const { match, deal } = { ...this.place, ...change };
    this.run(false);
    if (match === this.place.match && deal === this.place.deal) this.show(change.index);
    else this.go(change);
  }

  /** Go to a move that the review named, and mark the review's best move there. */
  showReviewed(deal, move) {
    this.place.adviser = REVIEW;
    $("adviser").value = REVIEW;
    this.jump({ deal, index: move - 1 });
  }

  async go(change) {
    const place = { ...this.place, ...change };
    const request = ++this.requests;
    clearTimeout(this.timer);
    $("table").setAttribute("aria-busy", true);
    try {
      const deal = await this.fetchDeal(place);
      if (request !== this.requests) return;
      // A hand may have been hidden, or an adviser chosen, while the deal was on its way.
      const { hands, adviser } = { ...this.place, ...change };
      this.accept(Object.assign(place, { hands, adviser }), deal);
    } catch (error) {
      if (request !== this.requests) return;
      this.run(false);
      $("table").setAttribute("aria-busy", false);
      $("match").value = this.place.match;
      this.fail(error, error.status === 400 ? null : () => this.go(change));
    }
  }

  /** A record that the server still has, or that this page can send again, never gets here after a restart. */
  fail(error, retry) {
    const { mode } = this.place;
    if (!isGone(error)) return report(error, retry);
    if (mode === "watch") return notify("The server no longer has this match.", () => this.askForNew(mode), "Watch another");
    const message = error.status === 410 ? error.message : `${this.deal.record} has changed, or this server does not have it.`;
    notify(message, () => this.askForNew(mode), "Open a record");
  }

  accept(place, deal) {
    this.place = place;
    this.deal = deal;
    if (deal.failure) place.index = Infinity;
    const advisers = [["", "Nobody"], ...adviserChoices(deal)];
    place.adviser = adviserAmong(advisers, place.adviser);
    offer($("hands"), HANDS, place.hands);
    offer($("adviser"), advisers, place.adviser);
    put($("record-name"), deal.record);
    const matches = deal.matches.toLocaleString("en");
    $("match-picker").hidden = $("open-matches").hidden = deal.matches === 1;
    Object.assign($("match"), { max: deal.matches, value: place.match });
    put($("match-count"), `(of ${matches})`);
    put($("open-matches"), `All ${matches} matches`);
    this.review.load();
    $("table").setAttribute("aria-busy", false);
    this.show(place.index, place.index === 0);
  }

  step(by) {
    const { index, deal } = this.place;
    if (this.deal.frames[index + by]) this.show(index + by, by > 0);
    else if (by > 0 && !this.deal.last) this.go({ deal: deal + 1, index: 0 });
    else if (by < 0 && deal > 1) this.go({ deal: deal - 1, index: Infinity });
  }

  show(index, moved = false) {
    this.place.index = Math.min(index, this.deal.frames.length - 1);
    tab.set(this.place.mode, this.place);
    writeAddress(this.place);
    put($("copy-python"), "Copy as Python");
    dismiss();
    if (this.deal.failure) notify(this.deal.failure, () => this.go({}));
    this.advice = null;
    this.render(moved);
    this.run(this.running);
    this.advise();
  }

  run(running) {
    clearTimeout(this.timer);
    this.running = running && !this.atEnd;
    put($("run"), this.running ? "Pause" : "Play");
    if (this.running) this.timer = setTimeout(() => this.step(1), Math.max(beat(), 40) * (this.frame.result ? RESULT_BEATS : 1));
  }

  /** A hidden hand gets no advice, since the probabilities would name its cards. */
  async advise() {
    const { table, match, deal, index, adviser: agent, hands } = this.place;
    const { frame } = this;
    if (!agent || !frame.played || !hands.includes(frame.to_move)) return;
    const wanted = () => this.active && this.frame === frame && this.place.adviser === agent && this.place.hands === hands;
    try {
      const place = { match, deal, move: index + 1 };
      for await (const advice of adviceFor({ table, route: "advice", place, agent, rules: this.rules })) {
        if (!wanted()) return;
        this.advice = advice;
        this.render();
      }
    } catch (error) {
      if (wanted()) this.fail(error, () => this.go({}));
    }
  }

  /** The next move, and apart from it what the adviser thinks, so that no figure seems to be the mover's. */
  prompt(names) {
    const { frame, advice } = this;
    if (!frame.hands) return null;
    const mover = name(names[frame.to_move]);
    if (!frame.played) return [mover, " could not move here."];
    if (!this.openSeats.includes(frame.to_move)) return html("span", { id: "played" }, "Next: ", mover, " to move");
    const played = html("span", { id: "played" }, "Next: ", mover, " will ", moveLabel(frame.played));
    if (!advice) return played;
    const agrees = advice.preferred === frame.played;
    return [played, " ", html("span", { id: "preferred", class: agrees ? "agrees" : "differs" }, verdict(advice, frame.played))];
  }

  render(moved = false) {
    if (!this.active) return;
    const { frame, advice, place, names } = this;
    const { rules, frames } = this.deal;
    const shown = (seat) => place.hands.includes(seat);
    const hands = frame.hands?.map((hand, seat) => (shown(seat) ? hand : frame.public_hands[seat]));
    const turn = frame.turn?.map((move) => (move.kind === "stock" && !shown(move.seat) ? { ...move, card: null } : move));
    draw({ ...frame, hands, turn }, {
      rules, names, advice, moved,
      labels: names,
      notes: [null, hands && shown(1) ? `deadwood ${hands[1].deadwood}` : ""],
      prompt: this.prompt(names),
      openDeal: (deal) => this.jump({ deal, index: 0 }),
    });
    this.review.render();
    const secret = frame.python && !shown(frame.to_move);
    $("copy-python").disabled = !frame.python || secret;
    $("copy-python").title = secret ? "The mover’s hand is hidden." : "";
    Object.assign($("position"), { max: frames.length - 1, value: place.index });
    $("back").disabled = $("previous-deal").disabled = place.deal === 1 && place.index === 0;
    $("step").disabled = $("next-deal").disabled = $("run").disabled = this.atEnd;
  }

  /** With a hand hidden, the sheet goes only as far as the position. */
  async showSheet() {
    this.run(false);
    const { table, match, deal } = this.place;
    const reached = Math.min(this.frame.played ? deal - 1 : deal, this.deal.deals);
    const deals = this.openSeats.length < 2 ? reached : this.deal.deals;
    try {
      const sheet = deals > 0 && (await api.fromTable(table, "sheet", { match, deals }));
      openSheet(() => sheet, this.names, (number) => this.jump({ deal: number, index: 0 }));
    } catch (error) {
      this.fail(error, null);
    }
  }

  download() {
    return api.download(this.place.table, { match: this.place.match });
  }

  /** Act on a key press, and say whether it meant anything. */
  key(key) {
    const button = $({ arrowleft: "back", arrowright: "step", " ": "run", m: "next-mistake" }[key]);
    button?.click();
    return Boolean(button);
  }
}
