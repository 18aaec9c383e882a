// The one-line notice above the table.

import { $ } from "./dom.js";

export function notify(message, retry = null) {
  $("notice-text").textContent = message.replace(/^(the|this|that|there|it|all|cannot|unknown) /, (word) => word[0].toUpperCase() + word.slice(1));
  $("notice-retry").hidden = !retry;
  $("notice-retry").onclick = () => {
    dismiss();
    retry();
  };
  $("notice").hidden = false;
}

export function dismiss() {
  $("notice").hidden = true;
}

/** Wrap a handler so that a failure shows as a notice. */
export const reporting = (action) => async (...values) => {
  try {
    await action(...values);
  } catch (error) {
    notify(error.message);
  }
};
