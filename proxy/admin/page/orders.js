// Lists the orders, and lets an operator sign in, give one and lift one.

import {Refusal, ask, keepShowing, textOf} from "./api.js";
import {keyed, make, show} from "./dom.js";
import {clipped, count, dotted} from "./parts.js";
import {refresh as refreshStatus} from "./status.js";

/** @import {mpp} from "report" */
/** @import {Child} from "./dom.js" */

const REFRESH_MS = 5000;
const MOST_TASKS_AT_FIRST = 200;

// Each field of an order: its key in the request, its label, an example, and the kinds that take it.
/** @type {[string, string, string, string[]][]} */
const FIELDS = [
  ["selector", "Whom", "principal=ann, framework=ID, agent=HOST", ["hold", "evict"]],
  ["role", "Role", "ml", ["reserve"]],
  ["each", "Each", "agent, or cpus:4;mem:16384", ["reserve"]],
  ["count", "Count", "1", ["reserve"]],
  ["constraints", "Constraints, one a line", "rack == r1", ["reserve"]],
  ["from", "From", "2027-02-01T08:00", ["reserve"]],
  ["evict_after", "Evict after", "1h", ["reserve"]],
  ["duration", "For", "2h", ["hold", "evict", "reserve"]],
  ["until", "Or until", "2027-02-01T18:00", ["hold", "evict", "reserve"]],
  ["name", "Name", "optional", ["hold", "evict", "reserve"]],
  ["reason", "Reason", "users see it", ["hold", "evict", "reserve"]],
];

/** @type {<K extends keyof HTMLElementTagNameMap>(name: K, properties: Partial<HTMLElementTagNameMap[K]>, ...children: Child[]) => HTMLElementTagNameMap[K]} */
const element = (name, properties, ...children) =>
  Object.assign(/** @type {any} */ (make(name, children)), properties);

const principal = element("input", {name: "principal", required: true, autocomplete: "username"});
const secret = element("input", {name: "secret", type: "password", required: true, autocomplete: "current-password"});
const signIn = element("form", {id: "sign-in"},
  make("label", "Operator", principal), make("label", "Secret", secret), make("button", "Sign in"));
const signedIn = make("span");
const signOut = element("button", {type: "button"}, "Sign out");
const session = element("p", {id: "operator", hidden: true}, signedIn, " ", signOut);

const kind = element("select", {name: "kind"}, ["hold", "evict", "reserve"].map((name) => make("option", name)));
const inputs = FIELDS.map(([name, , placeholder]) => (name === "constraints" ?
  element("textarea", {name, placeholder, rows: 1}) :
  element("input", {name, placeholder, autocomplete: "off", required: ["selector", "role", "each", "reason"].includes(name)})));
const submit = make("button");
const form = element("form", {id: "give-order", hidden: true, ariaLabel: "Give an order"}, make("label", "Order", kind),
  inputs.map((input, index) => make("label", FIELDS[index][1], input)), submit);

const listing = element("div", {id: "listing", hidden: true, tabIndex: -1, role: "group", ariaLabel: "Tasks to end"});
const outcome = element("div", {id: "order-outcome", role: "status"});
const list = element("div", {id: "order-list"});
document.getElementById("orders").append(make("div.heading", make("h2", "Orders"), signIn, session), list, form, listing, outcome);

// Only this variable holds the secret, so the browser never sends it unasked, and forgets it with the page.
let authorization = "";

/** @type {(method: string, path: string, body?: mpp.IOrderRequest) => Promise<Response>} */
const send = (method, path, body) => ask(path, {}, {
  method,
  body: body && JSON.stringify(body),
  headers: {"Authorization": authorization, "Content-Type": "application/json"},
  credentials: "omit",  // or a 401 makes the browser ask for a password of its own
});

/** @type {(order: mpp.IOrder) => HTMLElement} */
function orderEntry({name, effect, ends, until, author, reason, tasks_left: left}) {
  const lift = authorization && element("button", {type: "button", value: name, ariaLabel: `Lift ${name}`}, "Lift");
  return keyed(name, make("div.entry.order",
    make("div", clipped("b", name), `It ${effect}: `, make("q", reason),
      make("div.quiet", dotted(`by ${author}`, `ends ${until ? "at " : ""}${ends}`, left > 0 && `${count(left, "task")} left`))),
    lift));
}

const refresh = keepShowing(list.id, REFRESH_MS, () => ask("api/orders"),
  ({orders}) => (orders.length ? orders.map(orderEntry) : make("p.quiet", "No order stands.")));

/** @type {(name: string) => void} */
function showOperator(name) {
  if (!name) authorization = "";
  signedIn.textContent = name && `Signed in as ${name}.`;
  signIn.hidden = Boolean(name);
  session.hidden = form.hidden = !name;
  listing.hidden = true;
  (name ? kind : principal).focus();
}

let busy = false;

// Runs one action of the operator's at a time, and shows the text that it gives, or its error.
/** @type {(action: () => Promise<string>) => Promise<void>} */
async function act(action) {
  if (busy) return;
  busy = true;
  show(outcome.id);
  try {
    const text = await action();
    show(outcome.id, text && make("p.alert.good", text));
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) showOperator("");
    show(outcome.id, make("p.alert.bad", textOf(error),
      !(error instanceof Refusal) && " See in the list whether the order stands."));
  }
  busy = false;
  await Promise.all([refresh(), refreshStatus()]);
}

function showFieldsOfKind() {
  for (const [index, input] of inputs.entries()) {
    input.disabled = input.parentElement.hidden = !FIELDS[index][3].includes(kind.value);
  }
  submit.textContent = {hold: "Hold", evict: "List the tasks", reserve: "Reserve"}[kind.value];
}

/** @type {() => mpp.IOrderRequest} */
function requestInForm() {
  const given = [...new FormData(form)].map(([key, value]) => [key, String(value).trim()]).filter(([, value]) => value);
  const {constraints, count: sets, ...texts} = Object.fromEntries(given);
  if (sets && !/^\d{1,9}$/.test(sets)) throw new Refusal(400, "The count must be a whole number.");
  return {...texts, count: sets && Number(sets), constraints: constraints?.split(/\s*\n\s*/)};
}

/** @type {(request: mpp.IOrderRequest) => Promise<string>} */
async function give(request) {
  /** @type {mpp.IOrderAnswer} */
  const {order, selects} = await (await send("POST", "api/orders", request)).json();
  for (const input of inputs) input.value = "";
  return `Order ${order.name} stands. It selects ${selects}.`;
}

/** @type {(request: mpp.IOrderRequest) => Promise<string>} */
async function listTasks(request) {
  /** @type {mpp.IOrderAnswer} */
  const {tasks = [], selects, listing: id} = await (await send("POST", "api/orders", {...request, preview: true})).json();
  const rows = tasks.map((task) => make("div.item", dotted(task.id, task.framework, task.agent, task.note)));
  const close = () => {
    listing.hidden = true;
    kind.focus();
  };
  const confirm = () => act(() => give({...request, listing: id}).finally(close));
  listing.replaceChildren(make("div",
    make("p", `This selects ${selects}.`),
    make("div.scroll", rows.slice(0, MOST_TASKS_AT_FIRST), rows.length > MOST_TASKS_AT_FIRST &&
      make("details", make("summary", "The rest"), rows.slice(MOST_TASKS_AT_FIRST))),
    make("p", element("button", {type: "button", onclick: close}, "Cancel"), " ",
      element("button", {type: "button", className: "bad", onclick: confirm},
        tasks.length ? `End ${count(tasks.length, "task")}` : "Hold"))));
  listing.hidden = false;
  listing.focus();
  return "";
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  act(async () => {
    const bytes = new TextEncoder().encode(`${principal.value}:${secret.value}`);
    authorization = `Basic ${btoa(String.fromCharCode(...bytes))}`;
    secret.value = "";
    await send("POST", "api/sign-in").catch((error) => {
      authorization = "";
      throw error;
    });
    showOperator(principal.value);
    return "";
  });
});
signOut.addEventListener("click", () => act(async () => {
  showOperator("");
  return "";
}));
kind.addEventListener("change", showFieldsOfKind);
form.addEventListener("input", () => {
  listing.hidden = true;  // it was for what the form said before
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  act(async () => (kind.value === "evict" ? listTasks : give)(requestInForm()));
});
list.addEventListener("click", ({target}) => {
  if (!(target instanceof HTMLButtonElement)) return;
  act(async () => {
    await send("DELETE", `api/orders/${encodeURIComponent(target.value)}`);
    kind.focus();  // the button is about to go
    return `Order ${target.value} is lifted.`;
  });
});

showFieldsOfKind();
