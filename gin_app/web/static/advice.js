// An agent's probabilities for a position, then each move's cost, which takes longer the first time.

import * as api from "./api.js";
import { titleOf } from "./labels.js";

/** Yields the advice once without its `costs`, and once with them. `place` names the position. */
export async function* adviceFor(options, table, route, place, agent) {
  const advice = { ...(await api.get(`tables/${table}/${route}`, { ...place, agent })), title: titleOf(options, agent) };
  yield advice;
  yield { ...advice, ...(await api.get(`tables/${table}/costs`, place)) };
}
