// Requests to the proxy.

import {make, show} from "./dom.js";

/** @import {Child} from "./dom.js" */

const PATIENCE_MS = 30000;

export class Refusal extends Error {
  /** @param {number} status @param {string} text */
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

/** @type {(error: unknown) => string} */
export const textOf = (error) => (error instanceof Error ? error.message : String(error));

// Throws a Refusal if the proxy says no.
/** @type {(path: string, query?: Record<string, string>, options?: RequestInit) => Promise<Response>} */
export async function ask(path, query = {}, options = {}) {
  // fetch() refuses an address that holds a password, as the page's own may.
  const url = new URL(path, location.origin + location.pathname);
  url.search = new URLSearchParams(query).toString().replaceAll("+", "%20");
  const response = await fetch(url, {signal: AbortSignal.timeout(PATIENCE_MS), redirect: "manual", ...options}).catch(() => {
    throw new Error(`The browser gets no answer from ${location.host}.`);
  });
  if (response.type === "opaqueredirect") throw new Refusal(307, "This proxy is a standby. Open the page of the active one.");
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

// Shows in the element `id` what `draw` makes of the answer to `request`, or else the error: now, and then again and
// again while the page can be seen. The function that it returns does so once more.
/** @type {(id: string, milliseconds: number, request: () => Promise<Response>, draw: (answer: any) => Child) => () => Promise<void>} */
export function keepShowing(id, milliseconds, request, draw) {
  let turn = 0;
  const refresh = async () => {
    const mine = ++turn;
    try {
      const answer = await (await request()).json();
      if (mine === turn) show(id, draw(answer));
    } catch (error) {
      if (mine === turn) show(id, make("p.quiet", textOf(error)));
    }
  };
  const ifVisible = () => document.hidden || refresh();
  setInterval(ifVisible, milliseconds);
  document.addEventListener("visibilitychange", ifVisible);
  ifVisible();
  return refresh;
}
