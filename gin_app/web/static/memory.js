// What the browser remembers: preferences for every tab, and tables for this tab alone.

import { adviserAmong } from "./advice.js";
import { options } from "./api.js";

function store(area) {
  const prefix = "gin-v1-";
  // Storage throws where the browser blocks it; the page then remembers until it is closed.
  const fallback = new Map();
  return {
    get(key) {
      try {
        return JSON.parse(window[area].getItem(prefix + key));
      } catch {
        return fallback.get(key) ?? null;
      }
    },
    set(key, value) {
      fallback.set(key, value);
      try {
        window[area].setItem(prefix + key, JSON.stringify(value));
      } catch {}
    },
  };
}

export const preferences = store("localStorage");
export const tab = store("sessionStorage");

/** Who gives hints, of these `adviserChoices`. One named on the command line beats a choice made before the server started. */
export function hintAgent(choices) {
  const overruled = options.hint && preferences.get("hint-launch") !== options.launch;
  return adviserAmong(choices, !overruled && preferences.get("hint-agent"), options.hint);
}

export function chooseHintAgent(agent) {
  preferences.set("hint-agent", agent);
  preferences.set("hint-launch", options.launch);
}

const BEATS = { slow: 1500, normal: 850, fast: 350, instant: 0 };

/** Milliseconds from one computer move to the next. */
export const beat = () => BEATS[preferences.get("pace")] ?? BEATS.normal;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
