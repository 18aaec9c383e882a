// Starts the page, switches between playing, watching and replaying, and runs the dialogs.

import * as api from "./api.js";
import { phone } from "./board.js";
import { $, dismiss, notify, offer, onTap, put } from "./dom.js";
import { Game } from "./game.js";
import { claimTab, preferences, tab } from "./memory.js";
import { Viewer } from "./viewer.js";

const MODES = ["play", "watch", "replay"];

let options, game, viewer;
let mode = "play";
const current = () => (mode === "play" ? game : viewer);

/** Wrap a handler so that a failure shows as a notice. */
const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    notify(error.message);
  }
};

function enter(next) {
  game.close();
  viewer.close();
  dismiss();
  mode = next;
  tab.set("mode", mode);
  document.body.dataset.mode = mode;
  for (const each of MODES) $(`mode-${each}`).setAttribute("aria-pressed", each === mode);
  put($("open-new").lastChild, mode === "replay" ? " replay" : " match");
}

async function switchTo(next) {
  if (next === "play") await game.open();
  else if (next === mode || !(await viewer.resume(next))) askForNew(next);
}

function askForNew(wanted) {
  if (wanted === "replay") return askForRecord();
  const watching = wanted === "watch";
  put($("new-title"), watching ? "Watch two agents" : "New match");
  $("new-bottom-row").hidden = !watching;
  const presets = Object.keys(options.presets).map((preset) => [preset, preset.replaceAll("_", " ")]);
  offer($("new-rules"), presets, game.state?.rules.name ?? options.rules);
  offer($("new-bottom"), options.players, game.hintAgent);
  offer($("new-opponent"), options.players, game.state?.opponent ?? options.opponent);
  $("new-rules").onchange = () => put($("new-summary"), options.presets[$("new-rules").value]);
  $("new-rules").onchange();
  $("new-dialog").onsubmit = reporting(async () => {
    const [rules, bottom, top] = ["new-rules", "new-bottom", "new-opponent"].map((id) => $(id).value);
    if (watching) await viewer.start("watch", await api.post("watches", { rules, bottom, top }));
    else await game.start(rules, top);
  });
  $("new-dialog").showModal();
}

function askForRecord() {
  $("replay-own").hidden = !game.hasRecord;
  $("replay-served").hidden = !options.record;
  put($("replay-served"), options.record?.name);
  put($("replay-limit"), `Up to ${options.upload_limit / 1e6} MB. Open a larger one with: gin-rummy replay FILE --browser`);
  $("replay-file").value = "";
  $("replay-dialog").showModal();
}

async function replayFile(file) {
  $("replay-dialog").close();
  if (file.size > options.upload_limit) throw new Error(`That file is too large. ${$("replay-limit").textContent}`);
  await viewer.start("replay", await api.upload("replays", file));
}

async function replayServed() {
  $("replay-dialog").close();
  await viewer.start("replay", await api.post("replays/served"), options.record.match);
}

function openSettings() {
  $("pace").value = preferences.get("pace") ?? "normal";
  offer($("hint-agent"), options.players, game.hintAgent);
  $("download").disabled = !current().hasRecord;
  $("settings-dialog").showModal();
}

function onKey(event) {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || !current().active) return;
  if (document.querySelector("dialog[open]") || event.target.matches("input, select")) return;
  if (event.key === "?") $("help-dialog").showModal();
  else if (current().key(event.key.toLowerCase())) event.preventDefault();
}

function listen() {
  for (const each of MODES) onTap($(`mode-${each}`), reporting(() => switchTo(each)));
  for (const id of ["download", "result-download"]) onTap($(id), reporting(() => current().download()));
  for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
  $("open-new").onclick = () => askForNew(mode);
  $("open-help").onclick = () => $("help-dialog").showModal();
  $("open-settings").onclick = openSettings;
  $("notice-close").onclick = dismiss;
  $("pace").onchange = () => preferences.set("pace", $("pace").value);
  $("hint-agent").onchange = () => {
    preferences.set("hint-agent", $("hint-agent").value);
    game.advise();
  };
  $("replay-file").onchange = reporting(() => replayFile($("replay-file").files[0]));
  $("replay-own").onclick = reporting(async () => replayFile(await api.record(game.state.table)));
  $("replay-served").onclick = reporting(replayServed);
  phone.onchange = () => current().render();
  document.addEventListener("keydown", onKey);
}

async function start() {
  [options] = await Promise.all([api.get("options"), claimTab()]);
  game = new Game(options, enter);
  viewer = new Viewer(options, enter);
  listen();
  const earlier = tab.get("mode");
  if (earlier && earlier !== "play" && (await viewer.resume(earlier))) return;
  await (options.record && earlier !== "play" ? replayServed() : game.open());
}

start().catch((error) => notify(error.message, () => location.reload()));
