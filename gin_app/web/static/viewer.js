// Steps back and forth through a match that agents are playing, or that a record holds.

import { writeAddress } from "./address.js";
import { adviceFor } from "./advice.js";
import * as api from "./api.js";
import { draw } from "./board.js";
import { $, html, offer, put } from "./dom.js";
import { playerChoices, seatNames } from "./labels.js";
import { MatchList } from "./match-list.js";
import { beat, tab } from "./memory.js";
import { notify } from "./notice.js";
import { copyPython } from "./python.js";
import { Review } from "./review.js";
import { openSheet } from "./sheet.js";
import { moveLabel, name, percent } from "./words.js";

// A deal's result has more to read than a move, so it stays for this many beats.
const RESULT_BEATS = 5;

export class Viewer {
  active = false;
  running = false;
  hasRecord = true;
  /** Where this tab is: `mode`, `table`, `served`, `borrowed`, `matches`, `match`, `deal`, `index`, `hands`, `adviser`. */
  place = null;
  /** The deal on show: its `frames`, `players`, `rules`, `sheet`, whether it is the `last`, and any `failure`. */
  deal = null;
  advice = null;
  timer = null;
  requests = 0;

  /** `onEnter(mode)` is called just before the viewer takes over the page. */
  constructor(options, onEnter) {
    this.options = options;
    this.onEnter = onEnter;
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
    $("open-matches").onclick = byHand(() => list.show(this.place));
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
    return seatNames(this.deal.players);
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
      if (error.status !== 404) throw error;
      if (table === own?.table) tab.set(mode, null);
      return false;
    }
  }

  opening(mode) {
    return { mode, match: 1, deal: 1, index: 0, hands: "01", adviser: mode === "replay" ? this.options.hint : "" };
  }

  /** Show a table that has just been opened, from its start or from `place`. */
  async start(mode, { table }, place = {}) {
    const earlier = tab.get(mode);
    await this.enter({ ...this.opening(mode), ...place, table });
    // A table that came from an address may still be open in another tab.
    if (!earlier?.borrowed) api.leave(earlier?.table);
    this.run(mode === "watch");
    $("run").focus({ preventScroll: true });
  }

  /** A deal in which a player failed comes as far as it went. */
  async fetchDeal({ table, match, deal }) {
    try {
      return await api.get(`tables/${table}/deal`, { match, deal });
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

  async go(change) {
    const place = { ...this.place, ...change };
    const request = ++this.requests;
    clearTimeout(this.timer);
    $("table").setAttribute("aria-busy", true);
    try {
      const deal = await this.fetchDeal(place);
      if (request === this.requests) this.accept(place, deal);
    } catch (error) {
      if (request !== this.requests) return;
      this.run(false);
      this.accept(this.place, this.deal);
      notify(error.message);
    }
  }

  accept(place, deal) {
    this.place = place;
    this.deal = deal;
    if (deal.failure) {
      place.index = Infinity;
      notify(deal.failure, () => this.go({}));
    }
    offer($("hands"), [["01", "Both shown"], ["0", "Bottom only"], ["1", "Top only"], ["", "Hidden"]], place.hands);
    offer($("adviser"), [["", "Nobody"], ...playerChoices(this.options)], place.adviser);
    const matches = deal.matches.toLocaleString("en");
    place.matches = deal.matches;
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
      for await (const advice of adviceFor(this.options, table, "advice", { match, deal, move: index + 1 }, agent)) {
        if (!wanted()) return;
        this.advice = advice;
        this.render();
      }
    } catch (error) {
      if (wanted()) notify(error.message);
    }
  }

  /** The next move, and apart from it what the adviser thinks, so that no figure seems to be the mover's. */
  prompt(names) {
    const { frame, advice } = this;
    const mover = name(names[frame.to_move]);
    if (!frame.played) return this.deal.failure ? [mover, " could not move here."] : [];
    const secret = !this.place.hands.includes(frame.to_move);
    const played = html("span", { id: "played" }, "Next: ", mover, " will ", moveLabel(frame.played, secret));
    if (!advice) return played;
    const agrees = advice.preferred === frame.played;
    const chance = (move) => percent(advice.probabilities[move]);
    const verdict = agrees
      ? ` agrees (${chance(frame.played)})`
      : [` gives that ${chance(frame.played)}, and would `, moveLabel(advice.preferred), ` (${chance(advice.preferred)})`];
    return [played, " ", html("span", { id: "preferred", class: agrees ? "agrees" : "differs" }, name(advice.title), verdict)];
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
    $("copy-python").disabled = !frame.python;
    Object.assign($("position"), { max: frames.length - 1, value: place.index });
    $("back").disabled = $("previous-deal").disabled = place.deal === 1 && place.index === 0;
    $("step").disabled = $("next-deal").disabled = $("run").disabled = this.atEnd;
  }

  showSheet() {
    this.run(false);
    openSheet(this.deal.sheet, this.names, (deal) => this.jump({ deal, index: 0 }));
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
