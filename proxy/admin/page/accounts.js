// Draws who held how much in the last 30 days.

import {ask, keepShowing} from "./api.js";
import {keyed, make} from "./dom.js";
import {clipped, withUnit} from "./parts.js";

/** @import {mpp} from "report" */
/** @import {Child} from "./dom.js" */

const REFRESH_MS = 60000;
const OTHERS = "(others)";

const by = document.createElement("select");
const resource = document.createElement("select");
const chart = make("div");
[by.id, resource.id, chart.id] = ["accounts-by", "accounts-resource", "accounts-chart"];
by.append(new Option("principal"));
resource.append(new Option("cpus"));
document.getElementById("accounts").append(
  make("div.heading", make("h2", "The last 30 days"), make("label", "By ", by), make("label", "Resource ", resource)), chart);

/** @type {(select: HTMLSelectElement, names: string[]) => void} */
function offer(select, names) {
  const chosen = select.value;
  if ([...select.options].map(({value}) => value).join("\n") === names.join("\n")) return;
  select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

/** @type {(hours: number) => string} */
const figure = (hours) => hours.toLocaleString("en-US", hours < 100 ? {maximumSignificantDigits: 3} : {maximumFractionDigits: 0});

/** @type {(account: mpp.AccountsReport.IAccount) => number} */
const hoursOf = ({seconds = {}}) => (seconds[resource.value] ?? 0) / 3600;

/** @type {(accounts: mpp.AccountsReport.IAccount[]) => number} */
const sumOf = (accounts = []) => accounts.reduce((sum, account) => sum + hoursOf(account), 0);

/** @type {(report: mpp.IAccountsReport) => Child} */
function draw({accounts, days, timezone, groupings, notes = []}) {
  offer(by, groupings);
  offer(resource, [...new Set(["cpus", "mem", ...accounts.flatMap(({seconds = {}}) => Object.keys(seconds)).sort()])]);
  const unit = `${withUnit(resource.value)} hours`;
  const highest = Math.max(...days.map((day) => sumOf(day.accounts)));
  const told = notes.map((note) => make("p.problem", note));
  if (highest === 0) return [make("p.quiet", "Nobody has held any."), told];

  const all = days.flatMap((day) => day.accounts ?? []);
  const drawn = new Set(all.map(({name}) => name));
  const names = [...accounts.map(({name}) => name).filter((name) => name !== OTHERS), OTHERS].filter((name) => drawn.has(name));
  /** @type {(name: string) => string} */
  const colour = (name) => (name === OTHERS ? "others" : `colour-${names.indexOf(name)}`);
  const columns = days.map(({date, accounts: held = []}) => {
    const stack = names.flatMap((name) => held.filter((account) => account.name === name && hoursOf(account) > 0));
    const column = make("div.day", stack.map((account) => {
      const part = make(`div.${colour(account.name)}`);
      part.style.height = `${100 * hoursOf(account) / highest}%`;
      return part;
    }));
    column.title = [`${date}: ${figure(sumOf(held))} ${unit}`,
      ...stack.map((account) => `${account.name || "(none)"}: ${figure(hoursOf(account))}`)].join("\n");
    return keyed(date, column);
  });
  const plot = make("div.plot", columns);
  plot.role = "img";
  plot.ariaLabel = `${unit} by day, at most ${figure(highest)}. The sums follow.`;
  return [make("div.chart",
    make("div", make("div.quiet", `${figure(highest)} ${unit} a day`), plot,
      make("div.axis.quiet", make("span", days[0].date), make("span", `${days.at(-1).date} (${timezone})`))),
    make("div.legend", make("div.quiet", `${unit} in all`), names.map((name) => keyed(name, make("div.key",
      make(`span.swatch.${colour(name)}`), clipped("span", name || "(none)"),
      make("span.sum", figure(sumOf(all.filter((account) => account.name === name))))))))), told];
}

const refresh = keepShowing(chart.id, REFRESH_MS, () => ask("api/accounts", {by: by.value, days: "30"}), draw);
by.addEventListener("change", refresh);
resource.addEventListener("change", refresh);
