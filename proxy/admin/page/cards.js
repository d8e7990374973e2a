// The sections below the frameworks: limits, offers, guards, pools, quotas, reservations, and ending tasks.

import {keyed, make} from "./dom.js";
import {bar, clipped, count, dotted, duration, folded, frameworkLink, number, tag, withUnit} from "./parts.js";

/** @import {mpp} from "report" */
/** @import {Child} from "./dom.js" */
/** @typedef {mpp.report.Usage.ILimit} Limit */
/** @typedef {mpp.report.Status.IGuard} Guard */

/** @type {(name: Child, figures: Child) => HTMLElement} */
const pair = (name, figures) => make("div.pair", name, make("span.quiet", figures));
/** @type {(key: string, ...children: Child[]) => HTMLElement} */
const entry = (key, ...children) => keyed(key, make("div.entry", children));
/** @type {(text: string) => Child} */
const problem = (text) => text && make("p.problem", text);
/** @type {(used: number, most: number) => HTMLElement} */
const gauge = (used, most) => bar(most, [used >= most ? "trouble" : "fill", used]);

/** @type {(byName?: Record<string, number>, names?: string[]) => string} */
function amounts(byName = {}, names = Object.keys(byName).sort()) {
  return names.map((name) => `${number(byName[name] ?? 0)} ${withUnit(name)}`).join(", ");
}

// The frameworks that fill a limit of the usage report, with what they hold of the resources `names`.
/** @type {(limit: Limit, names: string[]) => HTMLElement} */
function holders(limit, names) {
  const {holders: listed = [], frameworks = 0, waiting} = limit ?? {};
  return make("div.holders",
    folded(listed.map((holder) => keyed(holder.id, pair(frameworkLink(holder), dotted(holder.principal, amounts(holder.allocated, names)))))),
    frameworks > listed.length && make("div.quiet", `and ${count(frameworks - listed.length, "other framework")}`),
    waiting > 0 && make("div.problem", `${count(waiting, "framework")} waiting for room`));
}

/** @type {(limit: Limit) => HTMLElement} */
function limitEntry(limit) {
  const {kind, rule, subject, line, audit, used = {}} = limit;
  const names = Object.keys(limit.limit ?? {}).sort();
  const title = kind === "total" ? `${rule}: total` : `${rule}: ${kind.replace("per_", "")} ${subject || "(none)"}`;
  return entry(title, pair(clipped("b", title), [audit && tag("audit", "warn"), `line ${line}`]),
    names.map((name) => [
      make("div.quiet", `${number(used[name] ?? 0)} of ${number(limit.limit[name])} ${withUnit(name)}`),
      gauge(used[name] ?? 0, limit.limit[name])]),
    holders(limit, names));
}

/** @type {(holder: mpp.report.Usage.IOfferHolder) => HTMLElement} */
function offerEntry(holder) {
  return entry(holder.id,
    pair(frameworkLink(holder), `${count(holder.offers, "offer")}, the oldest for ${duration(holder.oldest_seconds)}`),
    make("div.quiet", amounts(holder.offered)));
}

// Guards in force come first, then those that will begin, and last those that have expired.
/** @type {(guard: Guard) => number} */
const guardRank = ({in_force: inForce, changes}) => (inForce ? 0 : changes ? 1 : 2);

/** @type {(guard: Guard, now: number) => HTMLElement} */
function guardEntry({name, line, audit, in_force: inForce, changes, frameworks, effects = []}, now) {
  const state = inForce ? (audit ? tag("audit", "warn") : tag("in force", "good")) : tag("not in force");
  const next = changes && `${inForce ? "ends" : "begins"} in ${duration(changes - now)}`;
  const reach = inForce && frameworks !== undefined && `${audit ? "audits" : "applies to"} ${count(frameworks, "framework")}`;
  return entry(name, pair(clipped("b", name), state),
    make("div.quiet", dotted(`line ${line}`, reach, next, !inForce && !changes && "it has expired")),
    folded(effects.map((effect) => make("div.item", effect)), 6));
}

/** @type {(pool: mpp.report.Status.IPool, limit: Limit) => HTMLElement} */
function poolEntry({name, capacity, used, reserved}, limit) {
  return entry(name,
    pair(clipped("b", name), `${number(used)} of ${number(capacity)} used${reserved ? `, ${number(reserved)} set aside` : ""}`),
    gauge(used, capacity), holders(limit, [name]));
}

/** @type {(guarantee: number, limit: number) => (string | false | 0)[]} */
function quotaFigures(guarantee, limit) {
  return [guarantee && `${number(guarantee)} guaranteed`, limit !== undefined && `limit ${number(limit)}`];
}

// `rows` has one for each resource of the role's quota.
/** @type {(role: string, rows: mpp.report.Status.IQuota[], limit: Limit) => HTMLElement} */
function quotaEntry(role, rows, limit) {
  const lines = rows.map(({resource, consumed, guarantee, limit: most, ...wanted}) => {
    const held = [consumed !== undefined && `${number(consumed)} used`, ...quotaFigures(guarantee, most)].filter(Boolean);
    const asked = quotaFigures(wanted.wanted_guarantee, wanted.wanted_limit).filter(Boolean);
    return [
      held.length && [make("div.quiet", `${withUnit(resource)}: ${held.join(", ")}`),
        bar(Math.max(consumed, most ?? guarantee), ["behind", guarantee], [consumed >= most ? "trouble" : "fill", consumed])],
      asked.length && make("div.quiet", `${withUnit(resource)}, in the policy: ${asked.join(", ")}`)];
  });
  return entry(role, pair(clipped("b", role), rows[0].problem && tag("not in force", "bad")), lines,
    problem(rows[0].problem), holders(limit, rows.map(({resource}) => resource)));
}

/** @type {(reservation: mpp.report.Status.IReservation) => HTMLElement} */
function reservationEntry({name, role, wanted, placed, problem: text}) {
  return entry(name, pair(clipped("b", name), `${placed} of ${wanted} placed for ${role}`),
    bar(wanted, ["fill", placed]), problem(text));
}

/** @type {(ending: mpp.report.Status.IEnding) => HTMLElement} */
function endingEntry({rule, reason, ended = 0, pending, wait_seconds: waited, note, blocked}) {
  return entry(`${rule} ${reason}`, pair(clipped("b", `${rule}: ${reason}`), `${count(Number(ended), "task")} ended`),
    note && make(blocked ? "div.problem" : "div.quiet", note),
    pending > 0 && make("div.problem", `${count(pending, "task")} due to end, the longest for ${duration(waited)}`));
}

/** @type {(claim: mpp.report.Status.IClaim, now: number) => HTMLElement} */
function claimEntry({agent, agent_id: id, reservation, framework, framework_id: frameworkId, since, tasks, evicts}, now) {
  const end = evicts ? evicts > now ? `ended in ${duration(evicts - now)}` : "due to be ended" : "none is ended for this";
  return entry(id, pair(clipped("b", agent ?? id), `for ${duration(now - since)}`),
    make("div", "Kept for ", reservation ? `reservation ${reservation}` : frameworkLink({id: frameworkId, name: framework})),
    make("div.quiet", tasks ? dotted(`${count(tasks, "task")} in the way`, end) : "No task is in the way"));
}

/** @type {(status: mpp.report.IStatus) => Child} */
export function cards(status) {
  const {usage = {}, guards = [], pools = [], quotas = [], other_quotas: otherQuotas = [], reservations = [], time} = status;
  const {endings = [], claims = []} = status;
  const {limits = [], offer_holders: offerHolders = []} = usage;
  /** @type {(kind: string, subject: string) => Limit} */
  const limitOf = (kind, subject) =>
    [...limits, ...otherQuotas].find((limit) => limit.kind === kind && limit.subject === subject);
  /** @type {(id: string, title: string, entries: HTMLElement[], ...notes: Child[]) => Child} */
  const card = (id, title, entries, ...notes) =>
    entries.length && keyed(id, make(`section.${id}`, make("h2", title), folded(entries, 6), notes));
  /** @type {(left: number) => Child} */
  const more = (left) => left > 0 && make("p.quiet", `${number(left)} more are not listed.`);
  const stale = usage.current === false && problem(usage.ever_current
    ? "These are the last known figures: the master has not reported every agent's tasks."
    : "What is in use is not known yet: the master has not reported every agent's tasks.");
  const roles = [...new Set(quotas.map(({role}) => role))];
  return [
    card("limits", "Limits", limits.filter(({rule}) => rule).map(limitEntry), more(usage.limits_left_out), stale),
    card("offers", "Offers not answered yet", offerHolders.map(offerEntry), more(usage.offer_holders_left_out)),
    card("guards", "Guards", guards.toSorted((a, b) => guardRank(a) - guardRank(b)).map((guard) => guardEntry(guard, time))),
    card("pools", "Pools", pools.map((pool) => poolEntry(pool, limitOf("pool", pool.name))), stale),
    card("quotas", "Quotas", roles.map((role) =>
      quotaEntry(role, quotas.filter((row) => row.role === role), limitOf("quota", role)))),
    card("reservations", "Reservations", reservations.map(reservationEntry)),
    card("endings", "Ending tasks", endings.map(endingEntry)),
    card("claims", "Agents being emptied", claims.map((claim) => claimEntry(claim, time)), more(status.claims_left_out)),
  ];
}
