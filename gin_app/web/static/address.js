// The position in the page's address, as in #match=3&deal=2&move=7.
// The record from the command line needs no table there, so its addresses outlive the server.

const count = (text) => (/^[1-9]\d{0,11}$/.test(text) ? Number(text) : 1);

export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const mode = fields.has("watch") ? "watch" : "replay";
  const table = fields.get(mode)?.replace(/[^\w-]/g, "") || null;
  if (!table && !["match", "deal", "move"].some((field) => fields.has(field))) return null;
  return { mode, table, match: count(fields.get("match")), deal: count(fields.get("deal")), index: count(fields.get("move")) - 1 };
}

/** `place` is null while the person plays. */
export function writeAddress(place) {
  const table = place && !place.served && { [place.mode]: place.table };
  const fields = place && new URLSearchParams({ ...table, match: place.match, deal: place.deal, move: place.index + 1 });
  try {
    history.replaceState(null, "", fields ? `#${fields}` : location.pathname);
  } catch {
    // Safari refuses more than a few changes a second. The next step writes it again.
  }
}
