// Small DOM helpers. Strings only ever become text nodes, so no name can turn into markup.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const put = (node, ...children) => node.replaceChildren(...present(children));

/** Fill a select from values or [value, label] pairs. */
export function offer(select, choices, chosen) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  put(select, pairs.map(([value, label]) => html("option", { value }, label)));
  if (pairs.some(([value]) => value === chosen)) select.value = chosen;
}

let lastTap = null;

/** Not every phone counts taps in `detail`, so a finger's are told apart by time and place. */
function isRepeat(event) {
  const before = lastTap;
  lastTap = event;
  if (event.pointerType !== "touch" || !before) return event.detail > 1;
  return event.timeStamp - before.timeStamp < 300 && Math.hypot(event.x - before.x, event.y - before.y) < 12;
}

/** Listen for clicks, but not for the second half of a double click. */
export function onTap(node, action) {
  node.addEventListener("click", (event) => {
    if (!isRepeat(event)) action(event);
  });
}

export function notify(message, retry = null) {
  $("notice-text").textContent = message.charAt(0).toUpperCase() + message.slice(1);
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
