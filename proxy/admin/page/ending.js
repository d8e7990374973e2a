// The sections on tasks that the proxy ends, and on agents that it empties.

import {keyed, make} from "./dom.js";
import {clipped, count, dotted, duration, folded, frameworkLink, number} from "./parts.js";

/** @import {mpp} from "report" */
/** @import {Child} from "./dom.js" */

/** @type {(key: string, title: Child, figure: string, ...lines: Child[]) => HTMLElement} */
const entry = (key, title, figure, ...lines) =>
  keyed(key, make("div.entry", make("div.pair", title, make("span.quiet", figure)), lines));

/** @type {(ending: mpp.report.Status.IEnding) => HTMLElement} */
function endingEntry({rule, reason, ended = 0, pending, wait_seconds: waited, note, blocked}) {
  return entry(`${rule} ${reason}`, clipped("b", `${rule}: ${reason}`), `${count(Number(ended), "task")} ended`,
    note && make(blocked ? "div.problem" : "div.quiet", note),
    pending > 0 && make("div.problem", `${count(pending, "task")} due to end, the longest for ${duration(waited)}`));
}

/** @type {(claim: mpp.report.Status.IClaim, now: number) => HTMLElement} */
function claimEntry({agent, agent_id: id, reservation, framework, framework_id: frameworkId, since, tasks, evicts}, now) {
  const end = evicts ? evicts > now ? `ended in ${duration(evicts - now)}` : "due to be ended" : "none is ended for this";
  return entry(id, clipped("b", agent ?? id), `for ${duration(now - since)}`,
    make("div", "Kept for ", reservation ? `reservation ${reservation}` : frameworkLink({id: frameworkId, name: framework})),
    make("div.quiet", tasks ? dotted(`${count(tasks, "task")} in the way`, end) : "No task is in the way"));
}

/** @type {(status: mpp.report.IStatus) => Child[]} */
export function endingCards({endings = [], claims = [], claims_left_out: leftOut, time}) {
  /** @type {(id: string, title: string, entries: HTMLElement[], note?: Child) => Child} */
  const card = (id, title, entries, note) =>
    entries.length && keyed(id, make(`section.${id}`, make("h2", title), folded(entries, 6), note));
  return [
    card("endings", "Ending tasks", endings.map(endingEntry)),
    card("claims", "Agents being emptied", claims.map((claim) => claimEntry(claim, time)),
      leftOut > 0 && make("p.quiet", `${number(leftOut)} more are not listed.`)),
  ];
}
