// Names, roles and messages are chosen by frameworks, so they reach the page only as text nodes.

const REFRESH_MS = 5000;
const TONES = {starved: "bad", barred: "bad", rejected: "bad", ungoverned: "warn", away: "warn", subscribed: "good"};
const LAPSES = {file: "The last reload was refused, and the policy before it is in force:\n"};

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

// make("td.number", ...children). Children may be nested lists, and falsy ones are left out.
function make(spec, ...children) {
  const [name, ...classes] = spec.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Leaves what has not changed, so that a refresh takes neither a selection nor the focus.
function show(id, ...children) {
  const target = byId(id);
  const fresh = target.cloneNode();
  fresh.append(...children.flat(Infinity).filter(Boolean));
  if (!target.isEqualNode(fresh)) target.replaceChildren(...fresh.childNodes);
}

const tag = (text, tone = "") => make(`span.tag.${tone}`, text);

function ago(time, now) {
  const seconds = Math.max(0, Math.floor(now - time));
  if (seconds < 120) return `${seconds} s ago`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min ago` : `${Math.floor(seconds / 3600)} h ago`;
}

// Each layer is [class, amount], and later ones lie on top.
function bar(whole, ...layers) {
  return make("div.bar", layers.filter(([, amount]) => amount > 0).map(([kind, amount]) => {
    const layer = make(`div.${kind}`);
    layer.style.width = `${Math.min(100, Math.max(1, 100 * amount / whole))}%`;
    return layer;
  }));
}

function roles(framework) {
  return (framework.roles ?? []).map((role) =>
    role.asked + (role.given && role.given !== role.asked ? ` \u2192 ${role.given}` : "")).join(", ");
}

// A framework that was rejected has no id.
const keyOf = (framework) => framework.id || framework.name;

function showHeader(status) {
  const policy = status.policy;
  show("health",
    !status.active && tag("standby", "warn"),
    status.master_up ? tag("master up", "good") : tag("master down", "bad"),
    policy.in_force ? tag("policy in force", "good") : tag("policy not fully in force", "bad"),
    "agents" in status ? tag(count(status.agents, "agent")) : tag("agents unknown", "warn"));
  show("policy", policy.file && [make("code", policy.file),
    ` \u00b7 ${count(policy.rules, "rule")} \u00b7 `, make("code", policy.hash.slice(0, 12)),
    ` \u00b7 loaded ${ago(policy.loaded, status.time)}`]);
  show("alerts", (policy.lapses ?? []).map((lapse) => make("p.alert", LAPSES[lapse.kind], lapse.text)));
}

function showFrameworks(status, chosen) {
  const frameworks = status.frameworks ?? [];
  show("states", [...Object.keys(TONES), "suppressed"].filter((state) => status.states?.[state])
    .map((state) => tag(`${number(status.states[state])} ${state}`, TONES[state])));
  show("frameworks", frameworks.map((framework) => {
    const link = make("a", framework.name || "(no name)");
    link.href = `#${new URLSearchParams({framework: keyOf(framework)})}`;
    return make(keyOf(framework) === chosen ? "tr.chosen" : "tr",
      make("td", link), make("td", tag(framework.state, TONES[framework.state])),
      make("td", framework.rule, framework.audit && " (audit)"), make("td", roles(framework)));
  }));
  const unlisted = (status.matches ?? 0) - frameworks.length;
  const none = byId("filter").value ? "No framework fits the filter." : "No framework has subscribed.";
  show("unlisted", unlisted > 0 && `${number(unlisted)} more: use the filter.`, !frameworks.length && none);
}

function share(name, figures, graph, problem) {
  return make("div.share", make("p", make("b", name), make("span.quiet", figures)), graph,
    problem && make("p.problem", problem));
}

function showShares(status) {
  const card = (title, rows) => rows?.length && make("section", make("h2", title), rows);
  show("shares",
    card("Pools", status.pools?.map(({name, capacity, used, reserved}) => share(name,
      `${number(used)} of ${number(capacity)} used${reserved ? `, ${number(reserved)} set aside` : ""}`,
      bar(capacity, [used >= capacity ? "trouble" : "fill", used])))),
    card("Quotas", status.quotas?.map(({role, resource, consumed, guarantee, limit, problem}) => share(
      `${role}: ${resource}`,
      [`${number(consumed)} used`, guarantee && `${number(guarantee)} guaranteed`,
        limit !== undefined && `limit ${number(limit)}`].filter(Boolean).join(", "),
      bar(Math.max(consumed, limit ?? guarantee), ["behind", guarantee], [consumed >= limit ? "trouble" : "fill", consumed]),
      problem))),
    card("Reservations", status.reservations?.map(({name, role, wanted, placed, problem}) => share(
      name, `${placed} of ${wanted} placed for ${role}`, bar(wanted, ["fill", placed]), problem))));
}

function funnel({agents, usable_agents: usable, funnel: steps = [], framework}) {
  const cell = (value) => make("td.number", value !== undefined && number(value));
  const blamed = usable === 0 &&
    steps.find((step) => step.together === 0 && !(framework.audit && step.kind === "constraint"));
  const rows = agents === undefined ? steps : [{text: "in the cluster", together: agents}, ...steps];
  return rows.length && [make("h3", "Agents"), make("table.funnel",
    make("thead", make("tr", make("th.number", "Line"), make("th", "Test"), make("th.number", "Alone"),
      make("th.number", "Together"), make("th"))),
    make("tbody", rows.map((step) => make(step === blamed ? "tr.blamed" : "tr",
      make("td.number", step.line && String(step.line)),
      make("td", step.kind === "constraint" ? make("code", step.text) : step.text,
        step.note && make("div.quiet", step.note)),
      cell(step.alone), cell(step.together),
      make("td.graph", agents > 0 && bar(agents, ["behind", step.alone], ["fill", step.together]))))))];
}

function describe(explanation, now) {
  const {framework, verdict} = explanation;
  const list = (title, items, text) =>
    items?.length && [make("h3", title), make("ul", items.map((item) => make("li", text(item))))];
  const facts = [framework.id, framework.protocol && `${framework.protocol} from ${framework.source}`,
    framework.principal && `principal ${framework.principal}`, framework.user && `user ${framework.user}`];
  const stuck = TONES[framework.state] === "bad" || explanation.usable_agents === 0;
  return [
    make("div.heading", make("h2", framework.name), tag(framework.state, TONES[framework.state])),
    make("p.quiet", facts.filter(Boolean).join(" \u00b7 ")),
    make(stuck ? "p.verdict.bad" : "p.verdict", verdict),
    funnel(explanation),
    list("Smallest change", explanation.remedies, ({text, agents}) =>
      [`${text}: `, make("b", `lets ${count(agents, "agent")} through`)]),
    list("Also", explanation.causes?.filter(({text}) => text !== verdict), ({text}) => text),
    list("Recent refusals", explanation.refusals, ({time, subject, detail}) =>
      `${ago(time, now)}${subject ? `, ${subject}` : ""}: ${detail}`),
    list("Offers dropped lately", explanation.drops, ({offers, audit, constraint, reason, last_agent: agent}) =>
      [`${number(offers)}${audit ? " would be," : ""} for `, make("code", constraint ?? reason), `; the last was of ${agent}`]),
    framework.rule && [make("h3", "Rule"),
      make("p", make("b", framework.rule), framework.rule_line && ` (line ${framework.rule_line})`,
        framework.roles && `, roles ${roles(framework)}`),
      make("ul.quiet", (explanation.skipped_rules ?? []).map(({rule, line, why}) =>
        make("li", `not ${rule} (line ${line}): ${why}`)))],
  ];
}

async function get(path, query) {
  // fetch() refuses an address that holds a password, as the page's own may.
  const url = new URL(`${path}?${new URLSearchParams(query).toString().replaceAll("+", "%20")}`,
    location.origin + location.pathname);
  const response = await fetch(url, {signal: AbortSignal.timeout(2 * REFRESH_MS)});
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

async function explain(key) {
  if (key === undefined) return make("p.quiet", "A framework's explanation appears here.");
  try {
    const {explanations, time} = await get("api/explain", {framework: key});
    return explanations.map((explanation, index) => [index > 0 && make("hr"), describe(explanation, time)]);
  } catch (error) {
    return make("p.quiet", error.message);
  }
}

let turn = 0;
let timer;

async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const mine = ++turn;
  try {
    const status = await get("api/status", {filter: byId("filter").value});
    const chosen = new URLSearchParams(location.hash.slice(1)).get("framework") ??
      (status.frameworks && keyOf(status.frameworks[0]));
    const explanation = await explain(chosen);
    if (mine !== turn) return;
    showHeader(status);
    showFrameworks(status, chosen);
    showShares(status);
    show("explanation", explanation);
  } catch (error) {
    if (mine !== turn) return;
    show("health", tag("no answer", "bad"));
    show("alerts", make("p.alert", `The proxy does not answer, so what follows is out of date: ${error.message}`));
  }
  timer = setTimeout(refresh, REFRESH_MS);
}

byId("filter").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(refresh, 200);
});
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", refresh);
refresh();
