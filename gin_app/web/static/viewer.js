// Steps back and forth through a match that agents are playing, or that a record holds.

import * as api from "./api.js";
import { draw, knockNote } from "./board.js";
import { $, html, notify, offer, put } from "./dom.js";
import { beat, tab } from "./memory.js";
import { moveLabel, name, percent, preference } from "./words.js";

// A deal's result has more to read than a move, so it stays for this many beats.
const RESULT_BEATS = 5;

export class Viewer {
  active = false;
  running = false;
  hasRecord = true;
  /** Where this tab is: `mode`, `table`, `matches`, `match`, `deal`, `index`, `hands`, `adviser`. */
  place = null;
  /** The deal on show: its `frames`, `players`, `rules`, and whether it is the `last`. */
  deal = null;
  advice = null;
  timer = null;
  requests = 0;

  /** `onEnter(mode)` is called just before the viewer takes over the page. */
  constructor(options, onEnter) {
    this.options = options;
    this.onEnter = onEnter;
    const byHand = (action) => () => {
      this.run(false);
      action();
    };
    $("run").onclick = () => this.run(!this.running);
    $("step").onclick = byHand(() => this.step(1));
    $("back").onclick = byHand(() => this.step(-1));
    $("position").oninput = byHand(() => this.show($("position").valueAsNumber));
    $("next-deal").onclick = () => (this.deal.last ? this.show(Infinity) : this.go({ deal: this.place.deal + 1, index: 0 }));
    $("previous-deal").onclick = () => (this.place.index > 0 ? this.show(0) : this.go({ deal: this.place.deal - 1, index: 0 }));
    $("match").onchange = () => this.go({ match: $("match").value, deal: 1, index: 0 });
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

  get atEnd() {
    return this.deal.last && this.place.index === this.deal.frames.length - 1;
  }

  /** Go back to this tab's table for `mode`, and say whether there still is one. */
  async resume(mode) {
    if (!tab.get(mode)) return false;
    try {
      await this.enter(tab.get(mode));
      return true;
    } catch (error) {
      if (error.status !== 404) throw error;
      tab.set(mode, null);
      return false;
    }
  }

  async start(mode, { table, matches }, match = 1) {
    api.leave(tab.get(mode)?.table);
    const adviser = mode === "replay" ? this.options.hint : "";
    await this.enter({ mode, table, matches, match, deal: 1, index: 0, hands: "01", adviser });
    this.run(mode === "watch");
    $("run").focus({ preventScroll: true });
  }

  async enter(place) {
    const deal = await api.get(`tables/${place.table}/deal`, { match: place.match, deal: place.deal });
    this.onEnter(place.mode);
    this.active = true;
    this.accept(place, deal);
  }

  close() {
    this.run(false);
    this.active = false;
    this.requests += 1;
  }

  async go(change) {
    const place = { ...this.place, ...change };
    const request = ++this.requests;
    clearTimeout(this.timer);
    $("table").setAttribute("aria-busy", true);
    try {
      const deal = await api.get(`tables/${place.table}/deal`, { match: place.match, deal: place.deal });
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
    offer($("hands"), [["01", "Both shown"], ["0", "Bottom only"], ["1", "Top only"], ["", "Hidden"]], place.hands);
    offer($("adviser"), [["", "Nobody"], ...this.options.players], place.adviser);
    $("match-picker").hidden = place.matches === 1;
    Object.assign($("match"), { max: place.matches, value: place.match });
    put($("match-count"), `(of ${place.matches.toLocaleString("en")})`);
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
      const advice = await api.get(`tables/${table}/advice`, { match, deal, move: index + 1, agent });
      if (!wanted()) return;
      this.advice = advice;
      this.render();
    } catch (error) {
      if (wanted()) notify(error.message);
    }
  }

  prompt(names) {
    const { frame, advice } = this;
    if (!frame.played) return [];
    const played = html(
      "span",
      { id: "played" },
      "Next: ", name(names[frame.to_move]), " will ", moveLabel(frame.played),
      advice && ` (${percent(advice.probabilities[frame.played])})`,
    );
    if (!advice) return played;
    const agrees = advice.preferred === frame.played;
    const verdict = agrees ? [name(advice.agent), " agrees"] : preference(advice);
    return [played, " ", html("span", { id: "preferred", class: agrees ? "agrees" : "differs" }, verdict)];
  }

  render(moved = false) {
    if (!this.active) return;
    const { frame, advice, place } = this;
    const { players, rules, frames } = this.deal;
    const names = players[0] === players[1] ? players.map((player, seat) => `${player} ${seat + 1}`) : players;
    const shown = (seat) => place.hands.includes(seat);
    const hands = frame.hands?.map((hand, seat) => (shown(seat) ? hand : frame.public_hands[seat]));
    const turn = frame.turn?.map((move) => (move.kind === "stock" && !shown(move.seat) ? { ...move, card: null } : move));
    draw({ ...frame, hands, turn }, {
      rules, names, advice, moved,
      labels: names,
      notes: [knockNote(frame), hands && shown(1) ? `deadwood ${hands[1].deadwood}` : ""],
      prompt: this.prompt(names),
    });
    Object.assign($("position"), { max: frames.length - 1, value: place.index });
    $("back").disabled = $("previous-deal").disabled = place.deal === 1 && place.index === 0;
    $("step").disabled = $("next-deal").disabled = $("run").disabled = this.atEnd;
  }

  download() {
    return api.download(this.place.table, { match: this.place.match });
  }

  /** Act on a key press, and say whether it meant anything. */
  key(key) {
    if (key === " " && document.activeElement.matches("button")) return false;
    const button = $({ arrowleft: "back", arrowright: "step", " ": "run" }[key]);
    button?.click();
    return Boolean(button);
  }
}
