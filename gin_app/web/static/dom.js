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

/** Redraw `node`, and give the focus back to the control with the same `data-key`. */
export function keepingFocus(node, redraw) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  redraw();
  if (key) node.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
}

export function button(attributes, action, ...children) {
  const node = html("button", { type: "button", ...attributes }, children);
  node.onclick = action;
  return node;
}
