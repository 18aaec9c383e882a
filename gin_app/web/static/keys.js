// The keyboard. Its keys do the same wherever the focus is, except while a match number is being typed.

import { $ } from "./dom.js";

/** `current()` is the game or the viewer, whose `key(name)` says whether it used a key. */
export function listenToKeys(current) {
  let taken = null;
  document.addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    taken = null;
    if (event.ctrlKey || event.metaKey || event.altKey || !current().active || document.querySelector("dialog[open]")) return;
    if (event.target.matches('[type="number"]') && key !== " " && event.target.value !== String(current().place.match)) return;
    const opener = $({ "?": "open-help", t: "open-sheet" }[key]);
    opener?.click();
    if (!opener && !current().key(key)) return;
    taken = event.key;
    event.preventDefault();
  });
  // Firefox presses the focused button when Space comes up.
  document.addEventListener("keyup", (event) => {
    if (event.key === taken) event.preventDefault();
  });
}
