// A person's match against the computer. The server holds it; this paces it and takes the input.

import { adviceFor } from "./advice.js";
import * as api from "./api.js";
import { badge, draw } from "./board.js";
import { chip } from "./cards.js";
import { showCostliest } from "./costliest.js";
import { $, put } from "./dom.js";
import { titleOf } from "./labels.js";
import { beat, hintAgent, holdMatch, knownMatches, pause, tab } from "./memory.js";
import { dismiss, notify, reporting } from "./notice.js";
import { revealed } from "./presses.js";
import { openSheet } from "./sheet.js";
import { preference, tally } from "./words.js";

const NAMES = ["You", "Computer"];
const RETRY_AFTER = 2000;

export class Game {
  state = null;
  active = false;
  busy = false;
  knocking = false;
  hinting = false;
  advice = null;
  /** Whether a failure has stopped the computer's turn. */
  stalled = false;
  retryTimer = null;

  /** `onEnter(mode)` is called just before the game takes over the page. `replay(deal, move)` leaves it for one of its deals. */
  constructor(options, onEnter, replay) {
    Object.assign(this, { options, onEnter, replay });
    for (const move of ["stock", "upcard", "pass", "big gin"]) $(move.replace(" ", "-")).onclick = () => this.play(move);
    $("hand").onclick = (event) => {
      const card = event.target.closest("[data-slot]")?.dataset.slot;
      if (card) this.choose(card);
    };
    $("knock").onclick = () => this.knock();
    $("hint").onclick = () => this.toggleHint();
    $("retry").onclick = () => this.retry();
    $("continue").onclick = reporting(() => this.proceed());
  }

  get hasRecord() {
    return this.state?.finished_deals > 0;
  }

  get rules() {
    return this.state.rules;
  }

  /** Show this tab's match, or one that was left unfinished, or else deal one. */
  async open() {
    const { rules, opponent } = this.options;
    if (!tab.get("play")) {
      const saved = await api.post("games/resume", await knownMatches());
      return saved.table ? this.enter(saved) : this.start(rules, opponent);
    }
    try {
      this.enter(await api.get(`tables/${tab.get("play")}`));
    } catch (error) {
      if (error.status !== 404) throw error;
      // Forgotten and not dropped: a later server may offer its opponent again.
      tab.set("play", null);
      await this.start(rules, opponent);
      notify(`Here is a new match, as your earlier one cannot go on: ${error.body.cause ?? "the server no longer has it"}.`);
    }
  }

  async start(rules, opponent) {
    const state = await api.post("games", { rules, opponent });
    api.leave(tab.get("play"));
    this.enter(state);
  }

  enter(state) {
    holdMatch(state.table);
    this.onEnter("play");
    this.active = true;
    this.accept(state, state.frame.turn?.length === 0);
    this.exchange(async () => {});
  }

  close() {
    this.active = false;
  }

  accept(state, moved) {
    const byKeyboard = $("continue").matches(":focus-visible");
    const warned = this.state?.warning;
    Object.assign(this, { state, knocking: false, advice: null, stalled: false });
    if (state.results) this.options.results[state.opponent] = state.results;
    this.render(moved);
    if (state.warning && state.warning !== warned) notify(state.warning);
    if (!this.active) return;
    const { result, sheet } = state.frame;
    // "Play again" drops the match's record, so it never waits under the key that showed the sheet.
    const next = sheet ? $("result") : result ? $("continue") : byKeyboard && $("hand").querySelector("button");
    if (next) {
      revealed();
      next.focus({ preventScroll: true });
    }
    this.advise();
  }

  /** Run `request`, then let the computer move. No input is taken until both are done. */
  async exchange(request) {
    if (this.busy) return;
    clearTimeout(this.retryTimer);
    this.setBusy(true);
    try {
      await request();
      while (this.active && this.state.frame.to_move === 1) {
        await pause(beat());
        if (this.active && this.state.frame.to_move === 1) await this.send("advance");
      }
    } catch (error) {
      this.stall(error);
    } finally {
      this.setBusy(false);
    }
  }

  /** Report a failure. A server that does not answer is tried again, since it may be restarting. */
  stall(error) {
    if (!this.stalled || error.status) notify(error.message, error.status === 422 ? null : () => this.retry());
    this.stalled = this.state.frame.to_move === 1;
    if (this.stalled && !error.status) this.retryTimer = setTimeout(() => this.retry(), RETRY_AFTER);
    this.render();
  }

  retry() {
    if (this.active) this.exchange(() => this.open());
  }

  setBusy(busy) {
    this.busy = busy;
    if (this.active) $("table").setAttribute("aria-busy", busy);
  }

  async send(verb, fields) {
    const { table, step } = this.state;
    let state;
    try {
      state = await api.post(`tables/${table}/${verb}`, { step, ...fields });
    } catch (error) {
      if (error.status !== 409) throw error;
      state = await api.get(`tables/${table}`);
    }
    // A new match may have been dealt while the answer was on its way.
    if (this.state.table === table) this.accept(state, true);
  }

  play(move) {
    if (!this.active || this.busy || this.state.frame.to_move !== 0) return;
    if (!this.state.legal.includes(move)) return notify(this.whyNot(move));
    dismiss();
    this.exchange(() => this.send("move", { move }));
  }

  /** Throw a card, or knock with it. Giving up gin needs a second word. */
  choose(card) {
    const move = `${this.knocking ? "knock" : "discard"} ${card}`;
    const { legal, gin } = this.state;
    const best = legal.includes("big gin") ? "big gin" : gin;
    if (this.busy || !best || !legal.includes(move)) return this.play(move);
    put($("gin-question"), "Throwing ", chip(card), " is a plain discard, and the deal goes on. Gin wins it now.");
    $("gin-throw").onclick = () => this.play(move);
    $("gin-go").onclick = () => this.play(best);
    $("gin-dialog").showModal();
  }

  whyNot(move) {
    if (move.startsWith("knock")) return "Throwing that card leaves too much deadwood to knock.";
    if (move.startsWith("discard") && this.state.frame.phase === "discard") {
      return "You have just taken that card from the pile, so throw another.";
    }
    return `Not now. ${this.task()}`;
  }

  /** Gin, or the only possible knock, is played at once. Otherwise the person picks the card. */
  knock() {
    if (!this.active || this.busy) return;
    const knocks = this.state.legal.filter((move) => move.startsWith("knock"));
    if (this.state.gin) return this.play(this.state.gin);
    if (knocks.length === 1) return this.play(knocks[0]);
    this.knocking = knocks.length > 0 && !this.knocking;
    this.render();
  }

  proceed() {
    if (!this.state.frame.sheet) return this.exchange(() => this.send("advance"));
    return this.start(this.state.rules.name, this.state.opponent);
  }

  toggleHint() {
    this.hinting = !this.hinting;
    this.advice = null;
    this.render();
    this.advise();
  }

  async advise() {
    const { state, options } = this;
    const agent = hintAgent(options);
    if (!this.hinting || !state.legal.length) return;
    const wanted = () => this.state === state && this.hinting && hintAgent(options) === agent;
    try {
      for await (const advice of adviceFor(options, state.table, "hint", { step: state.step }, agent)) {
        if (!wanted()) return;
        this.advice = advice;
        this.render();
      }
    } catch (error) {
      // 409: a move overtook the request, and the next position asks afresh.
      if (!wanted() || error.status === 409) return;
      this.toggleHint();
      notify(error.message);
    }
  }

  task() {
    const { legal, frame, gin } = this.state;
    if (frame.to_move === 1) return this.stalled ? "The computer could not move." : "Computer’s turn…";
    if (this.knocking) return "Choose the card to knock with.";
    if (legal.includes("big gin")) return "All eleven cards meld: big gin!";
    if (gin) return "You have gin!";
    if (legal.includes("pass")) return "Take the upcard, or pass.";
    if (legal.includes("upcard")) return "Take the upcard, or draw a card.";
    if (legal.includes("stock")) return "Draw from the stock.";
    return legal.some((move) => move.startsWith("knock")) ? "Throw a card, or knock." : "Choose a card to throw.";
  }

  render(moved = false) {
    if (!this.active) return;
    const { frame, rules, legal, gin, best, results, after_discard: after } = this.state;
    const { advice, knocking } = this;
    const opponent = titleOf(this.options, this.state.opponent);
    draw(frame, {
      rules, legal, advice, knocking, moved,
      playing: true,
      names: NAMES,
      labels: ["Score", "Computer"],
      notes: [after !== null && `${after} after best discard`, opponent],
      prompt: advice && !knocking ? preference(advice) : this.task(),
      ribbons: [this.state.new_best && "A new best score", results && `Against ${opponent}: ${tally(results)}`].filter(Boolean),
      openDeal: this.replay,
    });
    showCostliest(frame.sheet && this.state.table, this.replay);
    put($("best"), best ?? "–");

    const canKnock = legal.some((move) => move.startsWith("knock"));
    put($("knock"), gin ? "Gin" : "Knock");
    $("knock").disabled = !canKnock;
    $("knock").classList.toggle("lit", canKnock);
    $("knock").setAttribute("aria-pressed", knocking);
    $("hint").setAttribute("aria-pressed", this.hinting);
    $("retry").hidden = !this.stalled;
    $("knock").hidden = this.stalled;
    for (const [id, move, label] of [["pass", "pass", "Pass"], ["big-gin", "big gin", "Big gin"]]) {
      $(id).hidden = !legal.includes(move);
      put($(id), label, badge(advice, move));
    }
    put($("continue"), frame.sheet ? "Play again" : this.state.finished ? "Score sheet" : "Next deal");
    $("result-download").hidden = !frame.sheet;
  }

  showSheet() {
    openSheet(this.state.sheet, NAMES, this.replay);
  }

  download() {
    return api.download(this.state.table);
  }

  /** Act on a key press, and say whether it meant anything. */
  key(key) {
    if (!$("result").hidden) return false;
    const button = $({ s: "stock", u: "upcard", p: "pass", b: "big-gin", k: "knock", h: "hint" }[key]);
    if (button && !button.hidden) button.click();
    else if (key === "escape" && this.knocking) this.knock();
    else if (key === "arrowleft" || key === "arrowright") {
      const slots = [...$("hand").querySelectorAll("button")];
      const index = slots.indexOf(document.activeElement);
      slots.at(key === "arrowleft" ? Math.max(index, 0) - 1 : (index + 1) % slots.length).focus();
    } else return false;
    return true;
  }
}
