"use strict";
document.documentElement.classList.add("js");

const PAGE = 200;

function readRuns(table) {
  const number = (text) => (text === "" ? null : Number(text));
  return [...table.tBodies].flatMap((body) => {
    const [heading, ...rows] = body.rows;
    const prompt = body.dataset.prompt;
    const title = heading.querySelector("bdi").textContent;
    return rows.map((row) => {
      const { id, config, status, started, seconds, cost } = row.dataset;
      return {
        row, heading, prompt, title, config, status,
        started: number(started),
        seconds: number(seconds),
        cost: number(cost),
        models: row.cells[2].textContent,
        text: `${title} ${id} ${prompt} ${config} ${row.textContent}`.toLowerCase(),
      };
    });
  });
}

// An unknown cost or time comes last in both directions: it is neither the cheapest nor the dearest.
function comparison(order) {
  const key = order.replace("-", "");
  const direction = order.startsWith("-") ? -1 : 1;
  const { compare } = new Intl.Collator();
  return ({ [key]: one }, { [key]: other }) => {
    if (one === null || other === null) return (one === null) - (other === null);
    return direction * (typeof one === "number" ? one - other : compare(one, other));
  };
}

function select(runs, fields) {
  const words = fields.search.value.toLowerCase().split(/\s+/);
  const wanted = ["prompt", "config", "status"].map((key) => [key, fields[key].value]);
  const model = fields.model.value;
  const found = runs.filter(
    (run) =>
      wanted.every(([key, value]) => !value || run[key] === value) &&
      (!model || run.models.split("\n").includes(model)) &&
      words.every((word) => run.text.includes(word)),
  );
  found.sort(comparison(fields.sort.value));
  return fields.grouped.checked ? [...Map.groupBy(found, (run) => run.prompt).values()].flat() : found;
}

function show(table, runs) {
  table.replaceChildren(table.tHead);
  let body;
  runs.forEach((run, index) => {
    if (run.prompt !== runs[index - 1]?.prompt) {
      body = table.createTBody();
      body.append(run.heading.cloneNode(true));
    }
    body.append(run.row);
  });
  table.classList.add("paged");
}

addEventListener("DOMContentLoaded", () => {
  const table = document.getElementById("run-table");
  if (!table) return;
  const form = document.getElementById("filters");
  const more = document.getElementById("more");
  const runs = readRuns(table);
  let limit;

  function update(newLimit) {
    limit = newLimit;
    const found = select(runs, form.elements);
    show(table, found.slice(0, limit));
    more.hidden = found.length <= limit;
    const [matching, all] = [found.length, runs.length].map((count) => count.toLocaleString("en"));
    form.elements.count.value = found.length
      ? `${matching} of ${all} runs${more.hidden ? "" : `; the first ${limit} are shown`}`
      : "No run matches.";
  }

  form.addEventListener("input", () => update(PAGE));
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => update(limit + PAGE));
  // Going back restores the filters only after the page has loaded.
  addEventListener("pageshow", () => update(limit));
  update(PAGE);
});
