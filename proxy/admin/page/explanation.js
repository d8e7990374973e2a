// One framework's answer from api/explain.

import {keyed, make} from "./dom.js";
import {TONES, ago, bar, count, dotted, folded, keyOf, number, roleText, tag} from "./parts.js";

/** @import {mpp} from "report" */
/** @import {Child} from "./dom.js" */
/** @typedef {mpp.report.IExplanation} Explanation */

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
const titled = (title, ...children) => keyed(title, make("div", make("h3", title), children));

/** @type {<T>(title: string, items: T[], text: (item: T) => Child) => Child} */
function list(title, items, text) {
  return items?.length && titled(title, folded(items.map((item) => make("div.item", text(item))), 5));
}

/** @type {(part: Explanation) => Child} */
function funnel({agents, usable_agents: usable, funnel: steps = []}) {
  /** @type {(value: number) => HTMLElement} */
  const cell = (value) => make("td.number", value !== undefined && number(value));
  const blamed = usable === 0 && steps.find((step) => step.together === 0);
  const rows = agents === undefined ? steps : [{text: "in the cluster", together: agents}, ...steps];
  return rows.length && make("table.funnel",
    make("thead", make("tr", make("th.number", "Line"), make("th", "Agents"), make("th.number", "Alone"),
      make("th.number", "Together"), make("th.graph"))),
    make("tbody", rows.map((step) => make(step === blamed ? "tr.blamed" : "tr",
      make("td.number", step.line && String(step.line)),
      make("td", step.kind === "constraint" ? make("code", step.text) : step.text,
        (step.guard || step.note) && make("div.quiet", dotted(step.guard && `guard ${step.guard}`, step.note))),
      cell(step.alone), cell(step.together),
      make("td.graph", agents > 0 && bar(agents, ["behind", step.alone], ["fill", step.together]))))));
}

// The same for the framework itself, for its other roles, and for an audited entry.
/** @type {(part: Explanation, stuck?: boolean) => Child} */
function outcome(part, stuck) {
  return [
    keyed("verdict", make(stuck || part.usable_agents === 0 ? "p.verdict.bad" : "p.verdict", part.verdict)),
    funnel(part),
    list("Smallest change", part.remedies, ({text, agents}) =>
      [`${text}: `, make("b", `lets ${count(agents, "agent")} through`)]),
  ];
}

/** @type {(title: string, part: Explanation, now: number) => Child} */
function refusals(title, part, now) {
  return list(title, part.refusals, ({time, subject, detail, rule: entry, line}) =>
    [ago(time, now), `${subject ? `, ${subject}` : ""}: ${detail}`,
      line > 0 && make("span.quiet", ` (${entry}, line ${line})`)]);
}

/** @type {(kind: string, title: string, part: Explanation, ...children: Child[]) => HTMLElement} */
function sidePart(kind, title, {roles = []}, ...children) {
  const heading = `${title}, in role${roles.length === 1 ? "" : "s"} ${roles.join(", ")}`;
  return keyed(heading, make(`div.part.${kind}`, make("h3", heading), children));
}

// A table that only repeats an enforced one is left out.
/** @type {(part: Explanation, explanation: Explanation, now: number) => Child} */
function auditedPart(part, explanation, now) {
  const {rule: name, state} = part.framework;
  /** @type {(one: Explanation) => string} */
  const agentsOf = (one) => JSON.stringify([one.roles, one.agents, one.usable_agents, one.funnel]);
  const alike = [explanation, ...explanation.other_roles ?? []].some((own) => agentsOf(own) === agentsOf(part));
  return sidePart("audited", `If ${name} were enforced`, part,
    outcome(alike ? {verdict: part.verdict} : part, TONES[state] === "bad"),
    refusals("Recent launches that it would refuse", part, now));
}

/** @type {(role: mpp.report.IRole) => Child} */
function roleLine(role) {
  return [make("b", roleText(role)), ": ", dotted(role.rule && `rule ${role.rule}`,
    role.guards && `guards ${role.guards.join(", ")}`, role.audited && `audited by ${role.audited.join(", ")}`,
    role.suppressed && "suppressed") || "no rule", role.refusal && make("div.problem", role.refusal)];
}

/** @type {(explanation: Explanation) => Child} */
function rule({framework, skipped_rules: skipped = []}) {
  return framework.rule && titled("Rule",
    make("p", make("b", framework.rule), framework.rule_line && ` (line ${framework.rule_line})`,
      framework.former_policy && " of a former policy"),
    folded(skipped.map(({rule: name, line, why}) => make("div.item.quiet", `not ${name} (line ${line}): ${why}`))));
}

/** @type {(drops: mpp.report.Explanation.IDrops) => Child} */
function dropsLine({offers, audit, constraint, reason, text, rule: entry, last_agent: agent}) {
  return [`${number(offers)}${audit ? ` would be under ${entry},` : ""} `,
    text && !constraint ? `because the agent ${text}` : ["for ", make("code", constraint ?? reason)],
    `; the last was for agent ${agent}`];
}

/** @type {(explanation: Explanation, now: number) => HTMLElement} */
export function describe(explanation, now) {
  const {framework, verdict, other_roles: others = [], audited = []} = explanation;
  const causes =
      explanation.causes?.filter(({kind, text}) => !verdict?.includes(text ?? '') && kind !== 'audit');
  return keyed(keyOf(framework), make("article",
    make("div.heading", make("h2", framework.name), tag(framework.state, TONES[framework.state]),
      make("button.back", "Back to the list")),
    make("p.quiet", dotted(framework.id, framework.protocol && `${framework.protocol} from ${framework.source}`,
      framework.principal && `principal ${framework.principal}`, framework.user && `user ${framework.user}`)),
    outcome(explanation, TONES[framework.state] === "bad"),
    list("Also", causes, ({text}) => text),
    others.map((part) => sidePart("other", `Under rule ${part.framework.rule}`, part, outcome(part))),
    refusals("Recent refusals", explanation, now),
    audited.map((part) => auditedPart(part, explanation, now)),
    list("Recently dropped offers", explanation.drops, dropsLine),
    framework.rule && framework.state !== "rejected" && list("Roles", framework.roles, roleLine),
    rule(explanation)));
}
