// Players' names, shortened so that those that differ still do when the page cuts off their ends.

const ALWAYS_FITS = 10;
const LEAD = 6;

function sharedStart(one, other) {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length += 1;
  return length;
}

/** Each name, less the start that it shares with a rival. What is left begins at a word if it can. */
export function apart(names) {
  return names.map((name) => {
    const shared = names.filter((other) => other !== name).map((other) => sharedStart(name, other));
    const difference = Math.min(...shared.filter((length) => length >= LEAD));
    if (name.length <= ALWAYS_FITS || difference === Infinity) return name;
    const word = name.slice(difference - LEAD, difference).search(/[/\\]|[_ (,](?=..)/);
    return `…${name.slice(difference - LEAD + word + 1)}`;
  });
}

/** The names of the two seats. */
export const seatNames = (players) => apart(players[0] === players[1] ? players.map((player, seat) => `${player} ${seat + 1}`) : players);

/** The players on offer, as [value, label] pairs for a select. */
export function playerChoices({ players, titles }) {
  const labels = apart(players.map((player) => titles[player]));
  return players.map((player, index) => [player, labels[index]]);
}

export const titleOf = (options, player) => new Map(playerChoices(options)).get(player) ?? player;
