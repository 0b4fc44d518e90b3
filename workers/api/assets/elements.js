// Builds the page's parts. Strings only ever become text nodes, so no id or title is markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export const badge = (word) => element("span", `badge ${word}`, word);

export function link(text, onclick) {
  return Object.assign(element("button", "link", text), { onclick });
}

// What has not changed is left in place, with its selection and focus.
export function show(id, ...children) {
  const holder = byId(id);
  const fresh = holder.cloneNode();
  fresh.append(...children);
  if (!fresh.isEqualNode(holder)) holder.replaceChildren(...fresh.childNodes);
}

// `columns` maps each heading to the class of its cells.
export function showTable(id, columns, rows, whenEmpty) {
  if (!rows.length) return show(id, element("p", "empty", whenEmpty));
  const classes = Object.values(columns);
  const line = (tag, cells) =>
    element("tr", "", ...cells.map((content, at) => cell(tag, classes[at], content)));
  const head = element("thead", "", line("th", Object.keys(columns)));
  const body = element("tbody", "", ...rows.map((row) => line("td", row)));
  show(id, element("table", "", head, body));
}

function cell(tag, className, content) {
  const made = element(tag, className, content);
  if (className.includes("clipped")) made.title = made.textContent;
  return made;
}
