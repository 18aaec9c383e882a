// Starts the page, and switches between playing, watching and replaying.

import { readAddress, writeAddress } from "./address.js";
import * as api from "./api.js";
import { phone } from "./board.js";
import { $, put } from "./dom.js";
import { Game } from "./game.js";
import { openHelp } from "./help.js";
import { listenToKeys } from "./keys.js";
import { claimTab, hintAgent, tab } from "./memory.js";
import { askForMatch } from "./new-match.js";
import { dismiss, notify, reporting } from "./notice.js";
import { RecordOpener } from "./open-record.js";
import { guardPresses } from "./presses.js";
import { openSettings } from "./settings.js";
import { Viewer } from "./viewer.js";

const MODES = ["play", "watch", "replay"];

let options, game, viewer, records;
let mode = "play";
const current = () => (mode === "play" ? game : viewer);

function enter(next) {
  game.close();
  viewer.close();
  dismiss();
  mode = next;
  tab.set("mode", mode);
  if (mode === "play") writeAddress(null);
  document.body.dataset.mode = mode;
  for (const each of MODES) $(`mode-${each}`).setAttribute("aria-pressed", each === mode);
  put($("open-new").lastChild, mode === "replay" ? " replay" : " match");
}

async function switchTo(next) {
  if (next === "play") await game.open();
  else if (next === mode || !(await viewer.resume(next))) askForNew(next);
}

function askForNew(wanted) {
  if (wanted === "replay") records.ask();
  else if (wanted === "play") askForMatch(options, game.state, null, ({ rules, top }) => game.start(rules, top));
  else askForMatch(options, game.state, hintAgent(options), async (fields) => viewer.start("watch", await api.post("watches", fields)));
}

/** Go to the position that the address names. */
async function follow({ mode: wanted, table, ...place }) {
  if ((table || tab.get(wanted)?.served) && (await viewer.resume(wanted, { ...place, table }))) return;
  if (!table && options.record) return records.served(place);
  await showHome();
  if (wanted === "watch") return notify("The server no longer has the match in that address.");
  records.ask(place);
  put($("replay-limit"), `Open the record again to go to match ${place.match}, deal ${place.deal}. ${records.limitText}`);
}

async function showHome() {
  if (current().active) return;
  const earlier = tab.get("mode");
  if (earlier && earlier !== "play" && (await viewer.resume(earlier))) return;
  await (options.record && earlier !== "play" ? records.served() : game.open());
}

/** An address that leads nowhere, such as to a match past the record's end, still leaves a table. */
async function arrive() {
  const address = readAddress();
  if (!address) return showHome();
  try {
    await follow(address);
  } catch (error) {
    await showHome();
    notify(error.message);
  }
}

function listen() {
  for (const each of MODES) $(`mode-${each}`).onclick = reporting(() => switchTo(each));
  for (const id of ["download", "result-download"]) $(id).onclick = reporting(() => current().download());
  for (const button of document.querySelectorAll("[data-close]")) button.addEventListener("click", () => button.closest("dialog").close());
  $("open-new").onclick = () => askForNew(mode);
  $("open-help").onclick = () => current().active && openHelp(current().rules);
  $("open-sheet").onclick = () => current().active && current().showSheet();
  $("open-settings").onclick = () => openSettings(options, current().hasRecord, () => game.advise());
  $("notice-close").onclick = dismiss;
  phone.onchange = () => current().render();
  window.onhashchange = reporting(arrive);
  guardPresses();
  listenToKeys(current);
}

async function start() {
  [options] = await Promise.all([api.get("options"), claimTab()]);
  game = new Game(options, enter, reporting((deal, move) => records.own(deal, move)));
  viewer = new Viewer(options, enter);
  records = new RecordOpener(options, game, viewer);
  listen();
  await arrive();
}

start().catch((error) => notify(error.message, () => location.reload()));
