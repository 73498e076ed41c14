"use strict";
const $ = (selector) => document.querySelector(selector);
const stored = (id) => JSON.parse(document.getElementById(id).textContent);
const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

// Laying out thousands of rows takes seconds, so only the first are shown until asked.
const FIRST = 1000;
const rows = [...$("tbody").rows].map((node, number) => {
  const cells = [...node.cells].map((cell) => cell.textContent);
  return { node, number, cells, words: node.dataset.words, hash: node.querySelector("a").hash };
});
let chosen = null;

function list(limit = FIRST) {
  const matches = searchFor($("#search").value);
  const found = rows.filter((row) => (!chosen || chosen.has(row.number)) && matches(row.words));
  $("tbody").replaceChildren(...found.slice(0, limit).map((row) => row.node));
  $(".scroll").scrollTop = limit === FIRST ? 0 : $(".scroll").scrollTop;
  $("#shown").textContent = `${Math.min(found.length, limit)} of ${rows.length}`;
  $("#more").textContent = `Show all ${found.length}`;
  $("#more").hidden = found.length <= limit;
  $("#filter").hidden = !chosen;
}

function sort(heading) {
  const column = heading.cellIndex;
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = new Intl.Collator(undefined, { numeric: true }).compare;
  const compare = column < 3 ? text : (a, b) => (a || -1) - (b || -1) || text(a, b);
  rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
  list();
}

function openStudent() {
  const row = rows.find((row) => row.hash === location.hash);
  if (!row) return $("dialog").close();
  const student = stored(`s${row.number}`);
  const [id, name] = row.cells;
  $("#who").textContent = name ? `${name} (${id})` : id;
  $("#feedback").hidden = !student.page;
  $("#feedback").href = `feedback/${encodeURIComponent(student.page)}`;
  // The grader drew and escaped these parts. Code goes in as text only.
  const exercises = student.exercises.map((number) => stored(`e${number}`));
  $("#results").innerHTML = student.summary + student.staff + exercises.join("");
  $("#code").replaceChildren();
  for (const source of student.code) {
    for (const cell of source.cells) {
      const code = element("pre", "");
      for (const line of cell.text.trimEnd().split("\n")) code.append(element("span", line + "\n"));
      $("#code").append(element("h3", source.name + (cell.number ? `, cell ${cell.number}` : "")), code);
    }
  }
  $("dialog").showModal();
  $("dialog").scrollTop = 0;
}

document.addEventListener("click", ({ target }) => {
  const group = target.closest("[data-rows]");
  if (group) {
    chosen = new Set(group.dataset.rows.match(/\d+/g)?.map(Number));
    $("#filter").textContent = group.dataset.label;
    $("#search").value = "";
    list();
    $("#students").scrollIntoView();
    $("#students").focus();
  } else if (target.closest("#students th")) {
    sort(target.closest("th"));
  }
});
$("#filter").onclick = () => ((chosen = null), list(), $("#students").focus());
$("#more").onclick = () => list(Infinity);
$("#search").oninput = () => list();
$("dialog").onclose = () => $("dialog").open || history.replaceState(null, "", "#");
window.onhashchange = openStudent;
list();
$("tbody").className = "";
openStudent();
