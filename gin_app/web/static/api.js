// Calls to the server. A refusal becomes an Error with the server's message, `status` and `body`.

import { html } from "./dom.js";
import { explainDelay } from "./waiting.js";

async function send(path, options) {
  let response;
  try {
    response = await explainDelay(fetch(`api/${path}`, options));
  } catch {
    throw new Error("The server does not answer. Is gin-rummy still running?");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.error ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status, body });
}

const withQuery = (path, query) => (query ? `${path}?${new URLSearchParams(query)}` : path);

export const get = async (path, query) => (await send(withQuery(path, query))).json();

export const upload = async (path, body) => (await send(path, { method: "POST", body })).json();

export const post = (path, fields = {}) =>
  upload(path, new Blob([JSON.stringify(fields)], { type: "application/json" }));

/** Give up a table. It may be gone already, which is as good. */
export function leave(table) {
  if (table) send(`tables/${table}`, { method: "DELETE" }).catch(() => {});
}

export const record = async (table, query) => (await send(withQuery(`tables/${table}/record`, query))).blob();

export async function download(table, query) {
  const href = URL.createObjectURL(await record(table, query));
  html("a", { href, download: "gin-match.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
