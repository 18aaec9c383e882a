// The dialog that starts a match to play or to watch.

import { $, offer, put } from "./dom.js";
import { playerChoices } from "./labels.js";
import { reporting } from "./notice.js";
import { tally } from "./words.js";

function warning({ frame }) {
  return `You are in the middle of a match (deal ${frame.deal}, ${frame.scores[0]} to ${frame.scores[1]}). Drop it and start another?`;
}

/** `state` is the person's match, if any. `start({rules, bottom, top})` gets the choices; `bottom` is given to watch. */
export function askForMatch(options, state, bottom, start) {
  const watching = Boolean(bottom);
  const dropping = !watching && state?.started && !state.finished;
  const presets = new Map(Object.entries(options.plain_presets));
  if (state && !presets.has(state.rules.name)) presets.set(state.rules.name, state.rules);
  const players = playerChoices(options).map(([player, label]) => {
    const level = options.difficulty[player]?.level;
    return [player, level ? `${label} (${level})` : label];
  });

  put($("new-title"), watching ? "Watch two agents" : "New match");
  $("new-bottom-row").hidden = !watching;
  offer($("new-rules"), [...presets].map(([preset, { choice }]) => [preset, choice]), state?.rules.name ?? options.rules);
  offer($("new-bottom"), players, bottom);
  offer($("new-opponent"), players, state?.opponent ?? options.opponent);
  put($("new-warning"), dropping ? warning(state) : null);
  put($("new-cancel"), dropping ? "Keep playing" : "Cancel");
  put($("new-start"), dropping ? "Drop it and deal" : "Deal");

  $("new-dialog").onchange = () => {
    const opponent = $("new-opponent").value;
    const results = !watching && options.results[opponent];
    put($("new-summary"), presets.get($("new-rules").value).plain);
    put($("new-about"), options.difficulty[opponent]?.style ?? options.titles[opponent], results && ` Your matches: ${tally(results)}.`);
  };
  $("new-dialog").onchange();
  $("new-dialog").onsubmit = reporting(() => start({ rules: $("new-rules").value, bottom: $("new-bottom").value, top: $("new-opponent").value }));
  $("new-dialog").showModal();
}
