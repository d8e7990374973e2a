// Asks the proxy, and fills the page's header and its list of frameworks.

import {ask, textOf} from "./api.js";
import {cards} from "./cards.js";
import {keyed, make, show} from "./dom.js";
import {describe} from "./explanation.js";
import {
  TONES, addressWith, ago, clipped, count, folded, frameworkLink, keyOf, number, place, roleText, tag,
} from "./parts.js";

/** @import {mpp} from "report" */
/** @import {Child} from "./dom.js" */
/** @typedef {mpp.report.IStatus} Status */

const REFRESH_MS = 5000;
/** @type {Record<string, string>} */
const LAPSES = {
  file: "The policy file is not in force, and the last good one still is",
  frameworks: "The policy does not govern every framework yet",
  view: "The cluster's agents and tasks are unknown",
  quotas: "A quota is not in force",
  reservations: "A reservation is not in force",
};

const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));

/** @type {(key: string, tone: string, title: string, text: string) => HTMLElement} */
function notice(key, tone, title, text) {
  return keyed(key, make(`div.alert.${tone}`, make("b", title),
    folded(text.split("\n").map((line) => make("div", line)))));
}

/** @type {(status: Status) => void} */
function showHeader(status) {
  const policy = status.policy;
  show("health",
    !status.active && tag("standby", "warn"),
    status.master_up ? tag("master up", "good") : tag("master down", "bad"),
    !policy.in_force && tag("policy not fully in force", "bad"),
    policy.in_force && status.active && tag("policy in force", "good"),
    status.active && ("agents" in status ? tag(count(status.agents, "agent")) : tag("agents unknown", "warn")));
  show("policy", policy.file && [make("code", policy.file), ` \u00b7 ${count(policy.rules, "rule")} \u00b7 `,
    make("code", policy.hash.slice(0, 12)), " \u00b7 loaded ", ago(policy.loaded, status.time)]);
  show("alerts",
    !status.active && notice("standby", "warn", "This proxy is a standby",
      `It sends frameworks to the active proxy${status.active_proxy ? ` on ${status.active_proxy}` : ""}, whose page shows them.`),
    !status.master_up && notice("master", "bad", "The proxy cannot reach a leading master",
      "No framework gets offers through it until it can. Running tasks are left alone."),
    policy.file_missing && notice("missing", "warn", "The policy file has been deleted",
      `The policy that was loaded from ${policy.file} stays in force until a file of that name is there again.`),
    policy.stale && notice("stale", "warn", "This host's policy file is stale", policy.stale),
    policy.lapses?.map(({kind, text}) => notice(kind, "bad", LAPSES[kind], text)));
}

/** @type {(framework: mpp.report.IFramework, chosen: string) => HTMLElement} */
function frameworkRow(framework, chosen) {
  const {state, roles = [], rule} = framework;
  const rules = new Set([rule, ...roles.map((role) => role.rule)].filter(Boolean));
  /** @type {(texts: string[]) => Child} */
  const firstOf = (texts) => [texts.slice(0, 3).map((text) => clipped("div", text)),
    texts.length > 3 && make("div.quiet", `and ${texts.length - 3} more`)];
  return keyed(keyOf(framework), make(keyOf(framework) === chosen ? "tr.chosen" : "tr",
    make("td", frameworkLink(framework)),
    make("td", tag(state, TONES[state])),
    make("td", firstOf([...rules]), framework.former_policy && clipped("div.quiet", "former policy")),
    make("td", firstOf(roles.map(roleText)))));
}

/** @type {(status: Status, chosen: string) => void} */
function showFrameworks(status, chosen) {
  const frameworks = status.frameworks ?? [];
  show("states", Object.keys(TONES).filter((state) => status.states?.[state])
    .map((state) => keyed(state, tag(`${number(status.states[state])} ${state}`, TONES[state]))));
  show("frameworks", frameworks.map((framework) => frameworkRow(framework, chosen)));
  const unlisted = (status.matches ?? 0) - frameworks.length;
  const none = status.states ? "No framework fits the filter." : "No framework has subscribed.";
  show("unlisted", unlisted > 0 && `${number(unlisted)} more: use the filter.`,
    !frameworks.length && (status.active ? none : "A standby knows no frameworks."));
}

/** @type {(path: string, query: Record<string, string>) => Promise<any>} */
const get = async (path, query) => (await ask(path, query, {signal: AbortSignal.timeout(2 * REFRESH_MS)})).json();

/** @type {(key: string) => Promise<Child>} */
async function explain(key) {
  if (key === undefined) return make("p.quiet", "A framework's explanation appears here.");
  try {
    /** @type {mpp.report.IExplanations} */
    const {explanations, time} = await get("api/explain", {framework: key});
    return explanations.map((explanation) => describe(explanation, time));
  } catch (error) {
    return make("p.quiet", textOf(error));
  }
}

// Changes the address without a new entry in the browser's history.
/** @type {(name: string, value: string) => void} */
function amendAddress(name, value) {
  history.replaceState(null, "", addressWith(name, value));
}

// The framework that the page has put into the address itself. It is kept while it is listed, however the order changes.
/** @type {string} */
let byDefault;

/** @type {(status: Status) => string} */
function choose(status) {
  const keys = (status.frameworks ?? []).map(keyOf);
  const chosen = place().get("framework");
  if (chosen !== null && (chosen !== byDefault || keys.includes(chosen))) return chosen;
  byDefault = keys[0];
  amendAddress("framework", byDefault);
  return byDefault;
}

let justChosen = place().has("framework");

function revealExplanation() {
  const section = document.getElementById("explanation");
  const {top} = section.getBoundingClientRect();
  const liesBelowList = top > section.previousElementSibling.getBoundingClientRect().top;
  document.documentElement.style.scrollPaddingTop = `${document.getElementById("alerts").offsetHeight}px`;
  if (liesBelowList || top < 0) section.scrollIntoView();
  section.focus({preventScroll: true});
  justChosen = false;
}

let turn = 0;
let timer = 0;

export async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const mine = ++turn;
  try {
    const status = await get("api/status", {filter: filter.value});
    if (mine !== turn) return;
    const chosen = choose(status);
    const explanation = await explain(chosen);
    if (mine !== turn) return;
    showHeader(status);
    showFrameworks(status, chosen);
    show("cards", cards(status));
    show("explanation", explanation);
    if (justChosen) revealExplanation();
  } catch (error) {
    if (mine !== turn) return;
    show("health", tag("no answer", "bad"));
    show("alerts", notice("proxy", "bad", "The proxy does not answer, so what follows is out of date", textOf(error)));
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_MS);
}

function followAddress() {
  filter.value = place().get("filter") ?? "";
  refresh();
}

filter.addEventListener("input", () => {
  amendAddress("filter", filter.value);
  clearTimeout(timer);
  timer = setTimeout(refresh, 200);
});
document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (target.closest(".back")) /** @type {HTMLElement} */ (document.querySelector("tr.chosen a") ?? filter).focus();
  const link = target.closest("a.framework");
  if (!(link instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();  // the link's own address lacks what has been typed since the last refresh
  justChosen = true;
  byDefault = undefined;
  location.hash = addressWith("framework", link.dataset.key);
  refresh();
});
addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", refresh);
followAddress();
