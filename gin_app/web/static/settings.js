// The Options dialog: pace, hints, and the person's results against each opponent.

import { $, html, offer, put } from "./dom.js";
import { playerChoices } from "./labels.js";
import { chooseHintAgent, hintAgent, preferences } from "./memory.js";
import { name } from "./words.js";

function resultsTable(options) {
  const met = playerChoices(options).filter(([player]) => options.results[player]);
  const row = ([player, label]) => {
    const { won, lost, drawn } = options.results[player];
    return html("tr", {}, html("th", { scope: "row" }, name(label)), [won, lost, drawn].map((count) => html("td", {}, count)));
  };
  const head = ["Your matches", "Won", "Lost", "Drawn"].map((text) => html("th", { scope: "col" }, text));
  return met.length > 0 && html("table", { class: "sheet" }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, met.map(row)));
}

export function openSettings(options, hasRecord, onHintAgent) {
  $("pace").value = preferences.get("pace") ?? "normal";
  $("pace").onchange = () => preferences.set("pace", $("pace").value);
  offer($("hint-agent"), playerChoices(options), hintAgent(options));
  $("hint-agent").onchange = () => {
    chooseHintAgent(options, $("hint-agent").value);
    onHintAgent();
  };
  put($("results"), resultsTable(options));
  $("download").disabled = !hasRecord;
  $("settings-dialog").showModal();
}
