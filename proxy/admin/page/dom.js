// Names, roles and messages are chosen by frameworks, so they reach the page only as text nodes.

/** @typedef {Node | string | false | 0 | undefined | {[index: number]: Child, flat: Function}} Child
 *  A list of children is a child too. Falsy ones are left out. */

/** @type {(children: Child[]) => (Node | string)[]} */
const nodesOf = (children) => children.flatMap((child) =>
  (Array.isArray(child) ? nodesOf(child) : /** @type {Node | string} */ (child) || []));

// As in make("td.number", ...children).
/** @type {(spec: string, ...children: Child[]) => HTMLElement} */
export function make(spec, ...children) {
  const [name, ...classes] = spec.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  element.append(...nodesOf(children));
  return element;
}

// Among its siblings, an element with a key stays the same one from refresh to refresh, wherever it moves.
/** @type {(key: string, element: HTMLElement) => HTMLElement} */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

// Changes only what differs, so that the focus, a selection, open folds and scroll positions stay.
/** @type {(id: string, ...children: Child[]) => void} */
export function show(id, ...children) {
  patchChildren(document.getElementById(id), make("div", children));
}

// Replaces the part of `from` that differs from `to`. `from` lies at `offset` in the node.
/** @type {(node: Text, offset: number, from: string, to: string) => void} */
function replaceDifference(node, offset, from, to) {
  const most = Math.min(from.length, to.length);
  let start = 0;
  let end = 0;
  while (start < most && from[start] === to[start]) ++start;
  while (end < most - start && from.at(-1 - end) === to.at(-1 - end)) ++end;
  node.replaceData(offset + start, from.length - start - end, to.slice(start, to.length - end));
}

// Goes word by word where it can, so that a selection between two changing figures stays.
/** @type {(node: Text, text: string) => void} */
function patchText(node, text) {
  const [from, to] = [node.data, text].map((whole) => whole.split(/(?<= )/));
  if (from.length !== to.length) return replaceDifference(node, 0, node.data, text);
  let offset = 0;
  for (const [index, word] of to.entries()) {
    if (word !== from[index]) replaceDifference(node, offset, from[index], word);
    offset += word.length;
  }
}

/** @type {(old: HTMLElement, fresh: HTMLElement) => void} */
function patchElement(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (name === "style") old.style.cssText = value;  // the Content-Security-Policy forbids the attribute
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

/** @type {(old: Node, fresh: Node) => Node} */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (old instanceof Text) patchText(old, fresh.textContent);
  else patchElement(/** @type {HTMLElement} */ (old), /** @type {HTMLElement} */ (fresh));
  return old;
}

// Moving such a node would take the focus or the selection from it.
/** @type {(node: Node) => boolean} */
const isInUse = (node) => node.contains(document.activeElement) || getSelection().containsNode(node, true);

/** @type {(parent: HTMLElement, fresh: HTMLElement) => void} */
function patchChildren(parent, fresh) {
  /** @type {(node: Node) => string} */
  const kindOf = (node) => `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key ?? "" : ""}`;
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    if (!spare.has(kindOf(node))) spare.set(kindOf(node), []);
    spare.get(kindOf(node)).push(node);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const old = spare.get(kindOf(node))?.shift();
    return old ? patch(old, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const node of wanted) {
    const liesAhead = () =>
      node.parentNode === parent && next?.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (node === next || (liesAhead() && isInUse(node))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
