"use strict";
{
  const KEY = "prefect-password"; // Where the Prefect UI keeps it, so that one sign-in serves both.
  const POLL_MS = 700;
  document.documentElement.classList.add("at-home");

  const post = async (url, body, password = localStorage.getItem(KEY)) => {
    try {
      return await (await fetch(url, { method: "POST", body, headers: { Authorization: `Basic ${password}` } })).json();
    } catch {
      return { error: "The server didn't answer. What you typed is still here; try again in a moment." };
    }
  };

  const showError = (form, error) => Object.assign(form.querySelector("[role=alert]"), { textContent: error ?? "", hidden: !error });

  const signIn = async (password) => {
    const { error } = await post("/reports/sign-in", "", password);
    if (!error) {
      localStorage.setItem(KEY, password);
      location.reload();
    }
    return error;
  };

  addEventListener("submit", async (event) => {
    const form = event.target;
    if (form.id === "sign-in") {
      event.preventDefault();
      const bytes = new TextEncoder().encode(form.password.value.trim());
      return showError(form, await signIn(btoa(String.fromCharCode(...bytes))));
    }
    if (!form.hasAttribute("action")) return;
    event.preventDefault();
    const button = form.querySelector("button");
    button.disabled = true;
    const answer = await post(form.action, new FormData(form));
    showError(form, answer.error);
    if (answer.error) return void (button.disabled = false);
    const target = new URL(answer.location, location);
    location.assign(target);
    if (target.hash) location.reload(); // Only the hash has changed.
  });

  // Back restores a page as it was left, with its button disabled.
  addEventListener("pageshow", () => document.querySelectorAll("form[action] button").forEach((each) => (each.disabled = false)));

  const keepEstimate = (form) => {
    let timer, latest;
    const update = async () => {
      const asked = (latest = post("/reports/estimate", new FormData(form)));
      const { lines, error } = await asked;
      if (asked !== latest) return;
      Object.assign(document.getElementById("estimate"), { textContent: lines?.join("\n"), hidden: !lines });
      showError(form, error);
    };
    form.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(update, 500);
    });
    update();
  };

  const merge = (fresh) => {
    const live = document.getElementById("live");
    for (const part of fresh.querySelectorAll("[data-live]")) {
      const old = document.getElementById(part.id);
      if (!old) live.append(part);
      else if (part.dataset.live !== "once") old.replaceWith(part);
    }
    document.title = fresh.title;
  };

  const follow = async (version) => {
    const answer = await fetch(`${location.pathname}?since=${version}`).catch(() => null); // It may be restarting.
    if (answer && answer.status !== 204 && answer.status < 500) {
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
      if (!fresh.body.dataset.follow || !fresh.getElementById("live") !== !document.getElementById("live")) return location.reload();
      version = fresh.body.dataset.follow;
      if (fresh.getElementById("live")) merge(fresh);
    }
    setTimeout(follow, POLL_MS, version);
  };

  addEventListener("DOMContentLoaded", () => {
    if (document.getElementById("sign-in") && localStorage.getItem(KEY)) signIn(localStorage.getItem(KEY));
    if (document.forms.new) keepEstimate(document.forms.new);
    if (document.body.dataset.follow) setTimeout(follow, POLL_MS, document.body.dataset.follow);
  });
}
