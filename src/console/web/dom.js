// Everything is built from nodes, and nothing from markup.

export const byId = (id) => document.getElementById(id);

// `kind` is a tag, perhaps with classes: "span.faint". A string child is text.
export function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return made;
}

export function link(hash, ...children) {
  return Object.assign(element("a", children), { href: hash });
}

// Leaves alone what has not changed, so that a refresh does not undo a selection.
export function fill(id, ...children) {
  const target = byId(id);
  const fresh = target.cloneNode();
  fresh.append(...element("div", children).childNodes);
  if (!fresh.isEqualNode(target)) target.replaceChildren(...fresh.childNodes);
}

// `columns` maps each title to what makes its cell. One that starts with # is of numbers.
export function grid(items, columns, whenEmpty) {
  if (items.length === 0) return element("p.empty", whenEmpty);
  const row = (tag, content) =>
    element("tr", Object.keys(columns).map((title) => element(title[0] === "#" ? `${tag}.number` : tag, content(title))));
  return element(
    "table",
    element("thead", row("th", (title) => title.replace("#", ""))),
    element("tbody", items.map((item, i) => row("td", (title) => columns[title](item, i)))),
  );
}

export const cssValue = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();

// Clears a canvas, which is then drawn on in CSS pixels.
export function surface(id) {
  const canvas = byId(id);
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${cssValue("font-family")}`;
  return { pen, width, height };
}
