// The small pieces that all sections of the page use.

import {keyed, make} from "./dom.js";

/** @import {mpp} from "report" */
/** @import {Child} from "./dom.js" */

/** @type {Record<string, string>} */
export const TONES = {
  starved: 'bad',
  barred: 'bad',
  rejected: 'bad',
  held: 'warn',
  waiting: 'warn',
  ungoverned: 'warn',
  away: 'warn',
  subscribed: 'good',
  suppressed: '',
};

/** @type {(value: number) => string} */
export const number = (value) => value.toLocaleString("en-US");
/** @type {(value: number, noun: string) => string} */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
/** @type {(text: string, tone?: string) => HTMLElement} */
export const tag = (text, tone = "") => make(`span.tag.${tone}`, text);
/** @type {(...parts: (string | false | 0)[]) => string} */
export const dotted = (...parts) => parts.filter(Boolean).join(" \u00b7 ");

// Mesos counts memory and disk in megabytes.
/** @type {(resource: string) => string} */
export const withUnit = (resource) => (resource === "mem" || resource === "disk" ? `MB ${resource}` : resource);

/** @type {(exact: number) => string} */
export function duration(exact) {
  const seconds = Math.max(0, Math.floor(exact));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** @type {(time: number, now: number) => string} */
export const ago = (time, now) => `${duration(now - time)} ago`;

// One line, however long the text. The whole of it shows under the pointer.
/** @type {(spec: string, text: string) => HTMLElement} */
export function clipped(spec, text) {
  const element = make(`${spec}.clipped`, text);
  element.title = text;
  return element;
}

// Each layer is [class, amount], and later ones lie on top.
/** @type {(whole: number, ...layers: [string, number][]) => HTMLElement} */
export function bar(whole, ...layers) {
  return make("div.bar", layers.filter(([, amount]) => amount > 0).map(([kind, amount]) => {
    const layer = make(`div.${kind}`);
    layer.style.width = `${Math.min(100, Math.max(1, 100 * amount / whole))}%`;
    return layer;
  }));
}

// Of a long list, all but the first `shown` elements are folded away.
/** @type {(elements: Child[], shown?: number) => Child[]} */
export function folded(elements, shown = 3) {
  if (elements.length <= shown + 1) return elements;
  return [elements.slice(0, shown),
    make("details", make("summary", `${number(elements.length - shown)} more`), elements.slice(shown))];
}

/** @type {(role: mpp.report.IRole) => string} */
export const roleText = ({asked, given}) => asked + (given && given !== asked ? ` \u2192 ${given}` : "");

// What follows the "#": the chosen `framework` and the `filter`.
export const place = () => new URLSearchParams(location.hash.slice(1));

/** @type {(name: string, value: string) => string} */
export function addressWith(name, value) {
  const changed = place();
  if (value) changed.set(name, value);
  else changed.delete(name);
  return `#${changed}`;
}

// A framework that was rejected has no id, and a driver that failed to authenticate has no name either.
/** @type {(framework: mpp.report.IFramework) => string} */
export const keyOf = ({id, name, principal, source}) => id || name || principal || source;

/** @type {(framework: mpp.report.IFramework) => HTMLElement} */
export function frameworkLink(framework) {
  const link = clipped("a.framework", framework.name || framework.id || "(no name)");
  link.setAttribute("href", addressWith("framework", keyOf(framework)));
  return keyed(keyOf(framework), link);
}
