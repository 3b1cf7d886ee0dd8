"use strict";
document.documentElement.classList.add("js");

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function restorePassages(within) {
  for (const pointer of all(".again", within)) {
    const source = document.getElementById(pointer.hash.slice(1));
    restorePassages(source);
    pointer.replaceWith(source.textContent);
  }
}

const cardAt = (hash) => document.getElementById(hash.slice(1))?.closest(".card");

// A link to a card shows that card alone, under the grid.
function openCard() {
  const card = cardAt(location.hash);
  if (!card) return;
  for (const other of all(".card")) other.open = other === card;
  card.scrollIntoView();
  card.querySelector("summary").focus({ preventScroll: true });
}

const cellOf = (card) => document.querySelector(`.cell[href="#${card.lastElementChild.id}"]`);

function showCardState(card) {
  cellOf(card).ariaCurrent = card.open ? "true" : null;
  const button = document.getElementById("all-cards");
  if (button) button.textContent = document.querySelector(".card:not([open])") ? "Open all cards" : "Close all cards";
}

// Rows of [left, right] in the right plan's order. A step that only the left has follows its predecessor.
function align(left, right) {
  const rows = right.map((step) => [null, step]);
  const title = (step) => step.firstChild.textContent;
  for (const key of [title, (step) => step.dataset.origin]) {
    for (const step of left.filter((step) => !rows.some(([taken]) => taken === step))) {
      const row = rows.find(([taken, other]) => !taken && key(other) === key(step));
      if (row) row[0] = step;
    }
  }
  let place = -1;
  for (const step of left) {
    const found = rows.findIndex(([taken]) => taken === step);
    if (found < 0) rows.splice(++place, 0, [step, null]);
    else place = found;
  }
  return rows;
}

function compare(panel) {
  const [left, right] = all("select", panel).map((choice) => all(`#${choice.value} .steps > li`));
  const wording = (step) => `${step.children[0].textContent}\n${step.children[1].textContent}`;
  const counts = { same: 0, reworded: 0, "left only": 0, "right only": 0 };
  const body = panel.querySelector("tbody");
  body.replaceChildren();
  for (const [one, other] of align(left, right)) {
    const kind = !one ? "right only" : !other ? "left only" : wording(one) === wording(other) ? "same" : "reworded";
    counts[kind] += 1;
    const row = body.insertRow();
    row.dataset.kind = kind;
    for (const step of [one, other]) {
      const cell = row.insertCell();
      if (!step) continue;
      const list = Object.assign(document.createElement("ol"), { className: "steps" });
      list.append(step.cloneNode(true));
      const badge = Object.assign(document.createElement("span"), { className: "badge", textContent: kind });
      list.querySelector("small").append(badge);
      cell.append(list);
    }
  }
  const summary = Object.entries(counts).map(([kind, count]) => `${count} ${kind}`);
  panel.querySelector("output").value = `${summary.join(", ")}.`;
}

addEventListener(
  "toggle",
  ({ target }) => {
    if (target.matches(".exchange[open]")) restorePassages(target);
    if (target.matches("#compare[open]")) compare(target);
    if (target.matches(".card")) showCardState(target);
  },
  { capture: true },
);

addEventListener("change", ({ target }) => {
  if (target.matches("#compare select")) compare(target.closest("#compare"));
});

addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("a[href^='#']");
  // Following the link that is in the address bar already fires no hashchange.
  if (link?.hash === location.hash && cardAt(link.hash)) {
    event.preventDefault();
    openCard();
  }
  if (target.matches("#all-cards")) {
    const open = Boolean(document.querySelector(".card:not([open])"));
    for (const card of all(".card")) card.open = open;
  }
  // A closed card is hidden, so the focus goes back to its cell.
  const closing = target.closest(".card[open] > summary");
  if (closing) cellOf(closing.parentElement).focus();
});

addEventListener("hashchange", openCard);
addEventListener("DOMContentLoaded", openCard);
