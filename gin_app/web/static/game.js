// A person's match against the computer. The server holds it; this paces it and takes the input.

import * as api from "./api.js";
import { badge, draw, knockNote } from "./board.js";
import { $, dismiss, notify, onTap, put } from "./dom.js";
import { beat, pause, preferences, tab } from "./memory.js";
import { preference } from "./words.js";

const NAMES = ["You", "Computer"];

export class Game {
  state = null;
  active = false;
  busy = false;
  knocking = false;
  hinting = false;
  advice = null;

  /** `onEnter(mode)` is called just before the game takes over the page. */
  constructor(options, onEnter) {
    this.options = options;
    this.onEnter = onEnter;
    for (const move of ["stock", "upcard", "pass", "big gin"]) onTap($(move.replace(" ", "-")), () => this.play(move));
    onTap($("hand"), (event) => {
      const card = event.target.closest("[data-slot]")?.dataset.slot;
      if (card) this.play(`${this.knocking ? "knock" : "discard"} ${card}`);
    });
    onTap($("knock"), () => this.knock());
    onTap($("hint"), () => this.toggleHint());
    onTap($("continue"), () => this.proceed());
  }

  get hasRecord() {
    return this.state?.finished_deals > 0;
  }

  get hintAgent() {
    const chosen = preferences.get("hint-agent");
    return this.options.players.includes(chosen) ? chosen : this.options.hint;
  }

  /** Show this tab's match, or deal one if it has none. */
  async open() {
    const { rules, opponent } = this.options;
    if (!tab.get("play")) return this.start(rules, opponent);
    try {
      this.enter(await api.get(`tables/${tab.get("play")}`));
    } catch (error) {
      if (error.status !== 404) throw error;
      await this.start(rules, opponent);
      notify("The server no longer has your earlier match, so here is a new one.");
    }
  }

  async start(rules, opponent) {
    const state = await api.post("games", { rules, opponent });
    api.leave(tab.get("play"));
    tab.set("play", state.table);
    this.enter(state);
  }

  enter(state) {
    this.onEnter("play");
    this.active = true;
    this.accept(state, state.frame.turn?.length === 0);
    this.exchange(async () => {});
  }

  close() {
    this.active = false;
  }

  accept(state, moved) {
    this.state = state;
    this.knocking = false;
    this.advice = null;
    this.render(moved);
    if (state.warning) notify(state.warning);
    if (!this.active) return;
    if (state.frame.result || state.frame.sheet) $("continue").focus({ preventScroll: true });
    this.advise();
  }

  /** Run `request`, then let the computer move. No input is taken until both are done. */
  async exchange(request) {
    if (this.busy) return;
    this.setBusy(true);
    try {
      await request();
      while (this.active && this.state.frame.to_move === 1) {
        await pause(beat());
        if (this.active && this.state.frame.to_move === 1) await this.send("advance");
      }
    } catch (error) {
      notify(error.message, error.status === 422 ? null : () => this.open().catch((again) => notify(again.message)));
    } finally {
      this.setBusy(false);
    }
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
    this.start(this.state.rules.name, this.state.opponent).catch((error) => notify(error.message));
  }

  toggleHint() {
    this.hinting = !this.hinting;
    this.advice = null;
    this.render();
    this.advise();
  }

  async advise() {
    const { state, hintAgent: agent } = this;
    if (!this.hinting || !state.legal.length) return;
    try {
      const advice = await api.get(`tables/${state.table}/hint`, { agent, step: state.step });
      if (this.state !== state || !this.hinting) return;
      this.advice = advice;
    } catch (error) {
      // 409: a move overtook the request, and the next position asks afresh.
      if (this.state !== state || error.status === 409) return;
      this.hinting = false;
      notify(error.message);
    }
    this.render();
  }

  task() {
    const { legal, frame, gin } = this.state;
    if (frame.to_move === 1) return "Computer’s turn…";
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
    const { frame, rules, legal, gin, best, opponent, after_discard: after } = this.state;
    const { advice, knocking } = this;
    draw(frame, {
      rules, legal, advice, knocking, moved,
      playing: true,
      names: NAMES,
      labels: ["Score", "Computer"],
      notes: [after === null ? knockNote(frame) : `${after} after best discard`, opponent],
      prompt: advice && !knocking ? preference(advice) : this.task(),
      newBest: this.state.new_best,
    });
    put($("best"), best ?? "–");

    const canKnock = legal.some((move) => move.startsWith("knock"));
    put($("knock"), gin ? "Gin" : "Knock");
    $("knock").disabled = !canKnock;
    $("knock").classList.toggle("lit", canKnock);
    $("knock").setAttribute("aria-pressed", knocking);
    $("hint").setAttribute("aria-pressed", this.hinting);
    for (const [id, move, label] of [["pass", "pass", "Pass"], ["big-gin", "big gin", "Big gin"]]) {
      $(id).hidden = !legal.includes(move);
      put($(id), label, badge(advice, move));
    }
    put($("continue"), frame.sheet ? "Play again" : this.state.finished ? "Score sheet" : "Next deal");
    $("result-download").hidden = !frame.sheet;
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
