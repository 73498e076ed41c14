// What both views share: talking to the server, saving, dialogs, names and keys.
"use strict";
const $ = (selector) => document.querySelector(selector);
const TOKEN = new URLSearchParams(location.search).get("token");
const TAB = crypto.randomUUID();
const POLL_MILLISECONDS = 3000;

const views = {};
const people = new Map();
let view = null;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function warn(text) {
  $("#trouble").textContent = text;
  $("#trouble").hidden = !text;
}

/** Resolve with the server's JSON. A thrown error has the server's `status`, if it answered. */
async function ask(path, query = {}, body = undefined) {
  const address = `${path}?${new URLSearchParams({ token: TOKEN, ...query })}`;
  const response = await fetch(address, body && { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("The app does not answer. If it has stopped, start it and open its new address.");
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("Content-Type") === "application/json";
  const { error, number } = isJson ? await response.json() : { error: await response.text() };
  throw Object.assign(new Error(error), { status: response.status, number });
}

/** Show a dialog, and resolve with the value of the button that closed it. */
function show(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  // A browser may refuse autofocus on a page whose address has a fragment.
  dialog.querySelector("[data-focus]")?.focus();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/** Fill a dialog's form, and resolve with what it holds when it is saved, or with null. */
async function edit(dialog, values) {
  const form = dialog.querySelector("form");
  form.reset();
  for (const [name, value] of Object.entries(values)) if (form.elements[name]) form.elements[name].value = value;
  return (await show(dialog)) ? Object.fromEntries(new FormData(form)) : null;
}

const decimal = (text) => text.trim().replace(",", ".").replace("−", "-");

const saves = { waiting: 0, made: 0, last: Promise.resolve() };

/**
 * Send a change after those before it, while the person goes on. `basis.seen` is the last entry
 * that they were shown, so the server can tell whether they would overwrite someone unawares.
 */
function save(change, basis, summary) {
  saves.waiting++;
  saves.made++;
  $("#saving").textContent = "Saving…";
  saves.last = saves.last.then(async () => {
    const saved = await send(change, basis, summary);
    if (--saves.waiting === 0) $("#saving").textContent = saved ? "Saved" : "Not saved";
    return saved;
  });
  return saves.last;
}

async function send(change, basis, summary) {
  let seen = basis.seen;
  while (true) {
    try {
      const author = $("#author").value.trim() || $("#author").defaultValue;
      basis.seen = (await ask("save", {}, { ...change, author, seen })).number;
      return true;
    } catch (error) {
      const conflict = error.status === 409;
      $("#why").textContent = error.message;
      $("#unsaved").textContent = `Yours: ${summary}`;
      $("#give-up").textContent = conflict ? "Keep theirs" : "Drop this change";
      $("#insist").textContent = conflict ? "Replace it with mine" : "Try again";
      if (!(await show($("#not-saved")))) return false;
      seen = error.number ?? seen;
    }
  }
}

function nameOf(id) {
  const person = people.get(id);
  if ($("#anonymous").checked) return `Student ${person?.number ?? ""}`;
  return person?.name ? `${person.name} (${id})` : id;
}

async function loadPeople() {
  const found = await ask("students");
  people.clear();
  found.forEach((person, index) => people.set(person.id, { ...person, number: index + 1 }));
}

function highlight(list, index) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  list.children[index]?.setAttribute("aria-current", "true");
  list.children[index]?.scrollIntoView({ block: "nearest" });
}

async function route() {
  const links = [...document.querySelectorAll("nav a")];
  const place = new URLSearchParams((location.hash || links[0].hash).slice(1));
  const question = place.get("question");
  for (const link of links) {
    link.ariaCurrent = new URLSearchParams(link.hash.slice(1)).get("question") === question ? "page" : null;
  }
  view = null;
  await saves.last;
  await loadPeople();
  const chosen = question ? "questions" : "code";
  await views[chosen].open(question ?? place.get("code"));
  for (const name in views) $(`#${name}`).hidden = name !== chosen;
  view = views[chosen];
  $(`#${chosen} main`).focus();
  await poll();
}

async function poll() {
  if (!view) return;
  const news = await ask("news", { tab: TAB, author: $("#author").value, ...view.place() });
  warn(news.trouble);
  await view?.hear(news);
}

function setAnonymous() {
  localStorage.anonymous = $("#anonymous").checked;
  document.body.classList.toggle("anonymous", $("#anonymous").checked);
  view?.rename();
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const typing = target.matches("textarea, select, input:not([type=checkbox])");
  const enter = key === "Enter" && !event.shiftKey;
  let action;
  if ($("dialog[open]")) {
    if (enter && target.matches("textarea")) action = () => target.form.querySelector(".primary").click();
  } else if (typing) {
    const leave = () => $(".view:not([hidden]) main").focus();
    if (key === "Escape" || (enter && target.id === "author")) action = leave;
    else if (enter) action = () => (leave(), view?.keys.Enter());
  } else if (!(key === "Enter" && target.matches("a, button, summary"))) {
    action = key === "h" ? () => $("#anonymous").click() : view?.keys[key];
  }
  if (action) {
    event.preventDefault();
    action();
  }
});
// After a click on a button, Enter must still mean the next answer.
document.addEventListener("mousedown", (event) => {
  const button = event.target.closest("#questions button");
  if (button) {
    event.preventDefault();
    $("#questions main").focus();
  }
});
addEventListener("beforeunload", (event) => saves.waiting && event.preventDefault());
addEventListener("unhandledrejection", ({ reason }) => warn(reason.message));
addEventListener("hashchange", route);
addEventListener("DOMContentLoaded", () => {
  $("#author").value = sessionStorage[`author ${TOKEN}`] || $("#author").value;
  $("#author").oninput = () => (sessionStorage[`author ${TOKEN}`] = $("#author").value);
  $("#anonymous").checked = localStorage.anonymous === "true";
  $("#anonymous").onchange = setAnonymous;
  setAnonymous();
  route();
  setInterval(poll, POLL_MILLISECONDS);
});
