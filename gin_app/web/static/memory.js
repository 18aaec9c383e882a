// What the browser remembers: preferences for every tab, and tables for this tab alone.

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

/** A duplicated tab inherits its original's storage. Make it forget those tables. */
export async function claimTab() {
  if (!navigator.locks) return;
  const hold = (name) =>
    new Promise((resolve) => {
      // After a reload the old page needs a moment to let go.
      const patience = AbortSignal.timeout(1000);
      navigator.locks
        .request(name, { signal: patience }, () => {
          resolve(true);
          return new Promise(() => {});
        })
        .catch(() => resolve(!patience.aborted));
    });
  const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
  const name = tab.get("name");
  if (name && ((await hold(name)) || reloaded)) return;
  for (const key of ["mode", "play", "watch", "replay"]) tab.set(key, null);
  tab.set("name", crypto.randomUUID());
  await hold(tab.get("name"));
}

const MOST_MATCHES = 30;

/** Make `table` this tab's match. The browser notes it too, for when the tab is gone. */
export function holdMatch(table) {
  tab.set("play", table);
  const others = (preferences.get("matches") ?? []).filter((entry) => entry.table !== table && entry.tab !== tab.get("name"));
  preferences.set("matches", [...others, { table, tab: tab.get("name") }].slice(-MOST_MATCHES));
}

/** This browser's matches: those `held` by another open tab, and those `left` by a closed one. */
export async function knownMatches() {
  const locks = await navigator.locks?.query().catch(() => null);
  const open = new Set(locks?.held.map((lock) => lock.name));
  const tables = (held) =>
    (preferences.get("matches") ?? []).filter((entry) => open.has(entry.tab) === held).map((entry) => entry.table).join(" ");
  return { held: tables(true), left: tables(false) };
}

/** Who gives hints. A player named on the command line beats a choice made before the server started. */
export function hintAgent(options) {
  const chosen = preferences.get("hint-agent");
  const overruled = options.hint_named && preferences.get("hint-launch") !== options.launch;
  return options.players.includes(chosen) && !overruled ? chosen : options.hint;
}

export function chooseHintAgent(options, agent) {
  preferences.set("hint-agent", agent);
  preferences.set("hint-launch", options.launch);
}

const BEATS = { slow: 1500, normal: 850, fast: 350, instant: 0 };

/** Milliseconds from one computer move to the next. */
export const beat = () => BEATS[preferences.get("pace")] ?? BEATS.normal;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
