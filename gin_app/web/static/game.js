// A person's match against the computer. The server holds it; this paces it and takes the input.

import { REVIEW, adviceFor, adviserChoices, badge, preference } from "./advice.js";
import * as api from "./api.js";
import { draw } from "./board.js";
import { chip } from "./cards.js";
import { showCostliest } from "./costliest.js";
import { updateDialogs } from "./dialogs.js";
import { $, put } from "./dom.js";
import { titleOf } from "./labels.js";
import { beat, hintAgent, pause, tab } from "./memory.js";
import { dismiss, notify, report, reporting } from "./notice.js";
import { revealed } from "./presses.js";
import { offerSaved, savedMatches } from "./saved-matches.js";
import { openSheet } from "./sheet.js";
import { name, tally } from "./words.js";

const NAMES = ["You", "Computer"];
const { options } = api;

export class Game {
  state = null;
  active = false;
  busy = false;
  knocking = false;
  hinting = false;
  advice = null;
  /** Whether a failure has stopped the computer's turn. */
  stalled = false;

  /** `onEnter(mode)` is called just before the game takes over the page. `replay(place)` leaves it for one of its deals. */
  constructor(onEnter, replay) {
    Object.assign(this, { onEnter, replay });
    for (const move of ["stock", "upcard", "pass"]) $(move).onclick = () => this.play(move);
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

  /** Show this tab's match. If it has none, deal one, and offer those that were left unfinished. */
  async open() {
    const table = tab.get("play");
    if (!table) {
      const saved = await savedMatches();
      await this.start(options.rules, options.opponent);
      return offerSaved(saved, (chosen) => this.resume(chosen));
    }
    try {
      await this.resume(table);
    } catch (error) {
      if (error.status !== 404) throw error;
      await this.start(options.rules, options.opponent);
      notify(`Here is a new match, as your earlier one cannot go on: ${error.body.cause ?? "the server no longer has it"}.`);
    }
  }

  async resume(table) {
    this.enter(await api.get(`tables/${table}`));
  }

  async start(rules, opponent) {
    this.enter(await api.post("games", { rules, opponent }));
  }

  enter(state) {
    if (tab.get("play") !== state.table) api.leave(tab.get("play"));
    tab.set("play", state.table);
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
    if (state.results) options.results[state.opponent] = state.results;
    if (!this.active) return;
    dismiss();
    this.render(moved);
    updateDialogs();
    if (state.warning && state.warning !== warned) notify(state.warning);
    if (!this.focusWayOn() && byKeyboard) {
      revealed();
      $("hand").querySelector("button").focus({ preventScroll: true });
    }
    this.advise();
  }

  /** At the end of a deal, let Enter go on, and say whether it is one. */
  focusWayOn() {
    if (!this.active || $("result").hidden) return false;
    revealed();
    // "Play again" leaves the sheet for good, so it never waits under the key that showed the sheet.
    $(this.state.frame.sheet ? "result" : "continue").focus({ preventScroll: true });
    return true;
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
      this.stall(error);
    } finally {
      this.setBusy(false);
    }
  }

  stall(error) {
    report(error, error.status === 422 ? null : () => this.retry());
    this.stalled = this.state.frame.to_move === 1;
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
    let overtaken = false;
    try {
      state = await api.post(`tables/${table}/${verb}`, { step, ...fields });
    } catch (error) {
      if (error.status !== 409) throw error;
      overtaken = true;
      state = await api.get(`tables/${table}`);
    }
    // A new match may have been dealt while the answer was on its way.
    if (this.state.table !== table) return;
    this.accept(state, true);
    if (overtaken && verb === "move") notify("Your move was not played, as the match had already gone on. This is how it stands.");
  }

  play(move) {
    if (!this.active || this.busy || this.state.frame.to_move !== 0) return;
    if (!this.state.legal.includes(move)) return notify(this.whyNot(move));
    dismiss();
    this.exchange(() => this.send("move", { move }));
  }

  /** Throw a card, or knock with it. A throw that gives up gin, or a knock that the hint shows on that card, asks first. */
  choose(card) {
    const move = `${this.knocking ? "knock" : "discard"} ${card}`;
    const { legal, gin } = this.state;
    const knock = `knock ${card}`;
    const instead = gin ?? (!this.knocking && badge(this.advice, knock) && knock);
    if (this.busy || !instead || !legal.includes(move)) return this.play(move);
    put($("throw-title"), gin ? `You have ${this.goingOut().toLowerCase()}` : "Knock, or throw?");
    put($("throw-question"), "Throwing ", chip(card), ` is a plain discard, and the deal goes on. ${this.goingOut()} ${gin ? "wins" : "ends"} it now.`);
    put($("throw-not"), gin ? `Go ${this.goingOut().toLowerCase()}` : "Knock");
    $("throw-anyway").onclick = () => this.play(move);
    // With gin, the Knock button plays that, so any other knock is offered here.
    $("throw-knock").hidden = knock === instead || !legal.includes(knock);
    $("throw-knock").onclick = () => this.play(knock);
    $("throw-not").onclick = () => this.play(instead);
    $("throw-dialog").showModal();
  }

  /** The best way to end the deal, as its button reads. */
  goingOut() {
    const { gin } = this.state;
    if (!gin) return "Knock";
    return gin === "big gin" ? "Big gin" : "Gin";
  }

  whyNot(move) {
    if (move.startsWith("knock")) return "Throwing that card leaves too much deadwood to knock.";
    if (move.startsWith("discard") && this.state.frame.phase === "discard") {
      return "You have just taken that card from the pile, so throw another.";
    }
    return `Not now. ${this.task()}`;
  }

  /** Gin, big gin or the only possible knock, is played at once. Otherwise the person picks the card. */
  knock() {
    if (!this.active || this.busy) return;
    const knocks = this.state.legal.filter((move) => move.startsWith("knock"));
    if (this.state.gin) return this.play(this.state.gin);
    if (knocks.length === 1) return this.play(knocks[0]);
    this.knocking = knocks.length > 0 && !this.knocking;
    dismiss();
    this.render();
  }

  proceed() {
    if (!this.state.frame.sheet) return this.exchange(() => this.send("advance"));
    return this.start(this.state.rules.name, this.state.opponent);
  }

  toggleHint() {
    this.hinting = !this.hinting;
    if (this.hinting && !this.stalled) dismiss();
    this.advice = null;
    this.render();
    this.advise();
  }

  async advise() {
    const { state } = this;
    if (!this.hinting || !state.legal.length) return;
    const agent = hintAgent(adviserChoices(state));
    const wanted = () => this.state === state && this.hinting && hintAgent(adviserChoices(state)) === agent;
    try {
      for await (const advice of adviceFor({ table: state.table, route: "hint", place: { step: state.step }, agent, rules: state.rules })) {
        if (!wanted()) return;
        this.advice = advice;
        this.render();
      }
    } catch (error) {
      // 409: a move overtook the request, and the next position asks afresh.
      if (!wanted() || error.status === 409) return;
      this.toggleHint();
      report(error);
    }
  }

  task() {
    const { legal, frame, gin } = this.state;
    if (frame.to_move === 1) return this.stalled ? "The computer could not move." : "Computer’s turn…";
    if (this.knocking) return "Choose the card to knock with.";
    if (gin === "big gin") return "All your cards meld: big gin!";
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
    const opponent = titleOf(this.state.opponent);
    draw(frame, {
      rules, legal, advice, knocking, moved,
      playing: true,
      names: NAMES,
      labels: ["Score", "Computer"],
      notes: [after !== null && `${after} after best discard`, name(opponent)],
      prompt: advice && !knocking ? preference(advice) : this.task(),
      ribbons: [this.state.new_best && "A new best score", results && `Against ${opponent}: ${tally(results)}`].filter(Boolean),
      openDeal: (deal) => this.replay({ deal }),
    });
    const openMove = (deal, move) => this.replay({ deal, index: move - 1, adviser: REVIEW });
    showCostliest(frame.sheet && rules.reviewed && this.state.table, this.state.finished_deals, openMove);
    put($("best"), best ?? "–");

    const canKnock = Boolean(gin) || legal.some((move) => move.startsWith("knock"));
    put($("knock"), this.goingOut(), gin === "big gin" && badge(advice, gin));
    $("knock").disabled = !canKnock;
    $("knock").classList.toggle("lit", canKnock);
    $("knock").setAttribute("aria-pressed", knocking);
    $("hint").setAttribute("aria-pressed", this.hinting);
    $("retry").hidden = !this.stalled;
    // These three share one place, so that Hint never moves.
    $("pass").hidden = !legal.includes("pass");
    $("knock").hidden = this.stalled || legal.includes("pass");
    put($("pass"), "Pass", badge(advice, "pass"));
    put($("continue"), frame.sheet ? "Play again" : this.state.finished ? "Score sheet" : "Next deal");
    $("result-download").hidden = !frame.sheet;
  }

  showSheet() {
    openSheet(() => this.state.sheet, NAMES, (deal) => this.replay({ deal }));
  }

  download() {
    return api.download(this.state.table);
  }

  /** Act on a key press, and say whether it meant anything. */
  key(key) {
    if (!$("result").hidden) return false;
    const button = $({ s: "stock", u: "upcard", p: "pass", k: "knock", h: "hint" }[key]);
    if (button && !button.hidden) button.click();
    else if (key === "b" && this.state.legal.includes("big gin")) this.play("big gin");
    else if (key === "escape" && this.knocking) this.knock();
    else if (key === "arrowleft" || key === "arrowright") {
      const slots = [...$("hand").querySelectorAll("button")];
      const index = slots.indexOf(document.activeElement);
      slots.at(key === "arrowleft" ? Math.max(index, 0) - 1 : (index + 1) % slots.length).focus();
    } else return false;
    return true;
  }
}
