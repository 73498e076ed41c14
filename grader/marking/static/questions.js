// Marking one question for the whole class. A pile is the students who gave one answer.
"use strict";
views.questions = (() => {
  const TYPING_MILLISECONDS = 800;
  const rendered = new Map();
  let question, sheet, pile, typing;
  let others = [];

  const hundredths = (points) => Math.round(points * 100) / 100;
  const marked = (mark) => mark != null && mark.points != null;
  const ticked = (mark) => sheet.rubric.filter((item) => mark?.ticks.includes(item.key));
  const sum = (items) => hundredths(items.reduce((total, item) => total + Number(item.points), 0));
  const total = (mark) => (marked(mark) ? hundredths(sum(ticked(mark)) + Number(mark.points)) : "");
  const holding = (student) => sheet.piles.find((p) => p.students.includes(student));
  const readers = (p) => others.filter((o) => o.question === question && p.students.includes(o.student));

  /** Fetch the question as it stands once all of this page's changes are in it. */
  async function load(name = question) {
    let made, fresh;
    do {
      made = saves.made;
      await saves.last;
      fresh = await ask("question", { question: name });
      saveComment();
    } while (made !== saves.made);
    for (const p of fresh.piles) p.seen = fresh.number;
    return fresh;
  }

  async function open(name) {
    sheet = await load(name);
    question = name;
    rendered.clear();
    $("#prompt").innerHTML = sheet.prompt;
    $("#maximum").textContent = Number(sheet.maximum);
    drawList();
    const first = waiting(-1);
    go(first ?? sheet.piles[0]);
    $("#done").hidden = Boolean(first);
  }

  /** Take in others' work. The open pile stays as it was shown, so that a clash is noticed. */
  async function hear(news) {
    others = news.others;
    if (news.number !== sheet.number && !saves.waiting) {
      const before = sheet;
      const fresh = await load();
      if (sheet !== before) return;
      const index = fresh.piles.findIndex((p) => p.students.includes(pile?.students[0]));
      if (index >= 0) {
        pile.newer = fresh.piles[index];
        fresh.piles[index] = pile;
      }
      sheet = fresh;
      drawList();
      drawMark();
    }
    drawNotices();
  }

  async function reload() {
    sheet = await load();
    rendered.clear();
    drawList();
    go(holding(pile?.students[0]) ?? sheet.piles[0]);
  }

  /** The next pile after `index` that needs a mark and that nobody else has open. */
  function waiting(index, skip) {
    const after = [...sheet.piles.slice(index + 1), ...sheet.piles.slice(0, index + 1)];
    const open = after.filter((p) => p.state !== "marked" && p !== skip);
    return open.find((p) => !readers(p).length) ?? open[0];
  }

  function answer(p) {
    const key = `${p.answer} ${p.students[0]} ${p.changed}`;
    if (!rendered.has(key)) {
      const html = ask("answer", { question, student: p.students[0] });
      rendered.set(key, html);
      html.catch(() => rendered.delete(key));
    }
    return rendered.get(key);
  }

  async function go(next) {
    saveComment();
    if (pile?.newer && sheet.piles.includes(pile)) {
      const newer = (sheet.piles[sheet.piles.indexOf(pile)] = pile.newer);
      drawRow(newer);
      if (next === pile) next = newer;
    }
    pile = next;
    $("#marking").hidden = $("#questions .card").hidden = !pile;
    $("#done").hidden = true;
    if (!pile) return;
    const index = sheet.piles.indexOf(pile);
    highlight($("#piles"), index);
    $("#comment").value = pile.mark?.comment ?? "";
    $("#answer").replaceChildren();
    drawWriters();
    drawMark();
    drawNotices();
    const html = await answer(next);
    if (pile !== next) return;
    $("#answer").innerHTML = html; // the server has made it inert
    $("#questions main").scrollTop = 0;
    for (const soon of [waiting(index, pile), sheet.piles[index + 1]]) if (soon) answer(soon);
    ask("news", { tab: TAB, author: $("#author").value, ...place() }).then((news) => (others = news.others));
  }

  const place = () => ({ question, student: pile?.students[0] ?? "" });

  function row(p) {
    const count = p.students.length > 1 ? element("span", { className: "tag" }, `×${p.students.length}`) : "";
    const preview = element("span", {}, p.preview.replace(/[`*]/g, "") || "No answer");
    return element("li", { className: p.state }, preview, count, element("b", {}, total(p.mark)));
  }

  function drawList() {
    $("#piles").replaceChildren(...sheet.piles.map(row));
    highlight($("#piles"), sheet.piles.indexOf(pile));
    drawProgress();
  }

  function drawRow(p) {
    $("#piles").children[sheet.piles.indexOf(p)].replaceWith(row(p));
    highlight($("#piles"), sheet.piles.indexOf(pile));
    drawProgress();
  }

  function drawProgress() {
    const done = sheet.piles.filter((p) => p.state === "marked").length;
    $("#progress").textContent = `${done} of ${sheet.piles.length} different answers marked`;
    Object.assign($("progress"), { max: sheet.piles.length || 1, value: done });
  }

  function drawWriters() {
    if (!pile) return;
    const count = pile.students.length;
    const names = pile.students.slice(0, 4).map(nameOf).join(", ") + (count > 4 ? ", …" : "");
    const small = element("small", {}, names);
    $("#writers").replaceChildren(...(count > 1 ? [`The same from ${count} students `, small] : [names]));
  }

  function drawNotices() {
    if (!pile) return;
    const notices = [
      pile.changed && "The answer has changed since it was marked. Enter confirms the mark.",
      pile.capped && "Since the rubric changed, this mark is out of range. Give it again.",
      pile.lacking && `${pile.lacking} of these came later and have no mark. Enter gives them this one.`,
      pile.newer?.mark?.number > pile.seen && `${pile.newer.mark.author} has just marked this.`,
      ...readers(pile).map(({ author }) => `${author} has this open too.`),
    ];
    const notes = notices.filter(Boolean).map((text) => element("p", { className: "note warning" }, text));
    $("#notices").replaceChildren(...notes);
  }

  function drawMark() {
    if (!pile) return;
    if (document.activeElement !== $("#points")) $("#points").value = total(pile.mark);
    $("#given").textContent = marked(pile.mark) ? `Marked by ${pile.mark.author}` : "Not marked yet";
    const items = sheet.rubric.map((item, index) => {
      const pressed = String(ticked(pile.mark).includes(item));
      const tick = element(
        "button",
        { className: "tick", ariaPressed: pressed, onclick: () => toggle(item) },
        element("kbd", {}, index < 9 ? index + 1 : " "),
        element("span", {}, item.text),
        element("b", {}, (item.points > 0 ? "+" : "") + Number(item.points)),
      );
      const change = { className: "link", ariaLabel: `Edit: ${item.text}`, onclick: () => editItem(item) };
      return element("li", {}, tick, element("button", change, "Edit"));
    });
    $("#rubric").replaceChildren(...items);
  }

  /** Change the open pile's mark on the page at once, and save it meanwhile. */
  function give(fields) {
    if (!pile) return false;
    clearTimeout(typing);
    const mark = { points: null, ticks: [], ...pile.mark, comment: $("#comment").value.trim(), ...fields };
    const points = total(mark);
    if (Number.isNaN(points) || points < 0 || points > Number(sheet.maximum)) {
      const range = `A mark is from 0 to ${Number(sheet.maximum)}`;
      $("#given").replaceChildren(element("strong", { role: "alert" }, `${range}, so that is not saved.`));
      return false;
    }
    mark.author = $("#author").value;
    const state = marked(mark) ? "marked" : "unmarked";
    Object.assign(pile, { mark, state, changed: false, capped: false, lacking: 0, newer: null });
    const change = { type: "SetMark", question, students: pile.students, answer: pile.answer, ...mark };
    const summary = `${points === "" ? "no mark" : points} for “${pile.preview}”. ${mark.comment}`;
    save(change, pile, summary).then((saved) => saved || reload());
    drawRow(pile);
    drawMark();
    drawNotices();
    return true;
  }

  function toggle(item) {
    if (!item || !pile) return;
    const ticks = new Set(pile.mark?.ticks);
    ticks.delete(item.key) || ticks.add(item.key);
    const start = item.points < 0 ? sheet.maximum : 0; // a deduction is from full marks
    const points = Number(pile.mark?.points ?? start);
    give({ ticks: [...ticks], points: ticks.size || points ? points : null });
  }

  function giveFull() {
    const earning = sheet.rubric.filter((item) => item.points > 0);
    const items = sum(earning) <= sheet.maximum ? earning : [];
    give({ ticks: items.map((item) => item.key), points: hundredths(sheet.maximum - sum(items)) });
  }

  /** Return whether the field holds a mark, or nothing. */
  function savePoints() {
    const typed = decimal($("#points").value);
    if (!pile || typed === String(total(pile.mark))) return true;
    if (!typed) return give({ points: null, ticks: [] });
    const points = /^\d*\.?\d{0,2}$/.test(typed) ? Number(typed) : NaN;
    return give({ points: hundredths(points - sum(ticked(pile.mark))) });
  }

  function saveComment() {
    if (typing && pile && $("#comment").value.trim() !== (pile.mark?.comment ?? "")) give({});
    typing = null;
  }

  function next() {
    if (!pile) return;
    if (!savePoints()) return keys.p();
    if (pile.state === "review" && !give({})) return;
    const following = waiting(sheet.piles.indexOf(pile), pile);
    if (following) go(following);
    $("#done").hidden = Boolean(following) || pile.state !== "marked";
  }

  function step(by) {
    const neighbour = sheet.piles[sheet.piles.indexOf(pile) + by];
    if (neighbour) go(neighbour);
  }

  async function editItem(item = {}) {
    const basis = { seen: sheet.number };
    const form = await edit($("#item-editor"), item);
    if (!form || !(form.text || item.key)) return;
    const change = { type: "SetItem", question, key: item.key, text: form.text, points: decimal(form.points) };
    await save(change, basis, `${form.text} (${form.points})`);
    await reload();
  }

  $("#piles").onclick = ({ target }) => {
    const index = [...$("#piles").children].indexOf(target.closest("li"));
    if (index >= 0) go(sheet.piles[index]);
  };
  $("#points").onchange = savePoints;
  $("#comment").onblur = saveComment;
  $("#comment").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(saveComment, TYPING_MILLISECONDS);
  };
  addEventListener("beforeunload", saveComment, { capture: true });

  const keys = {
    Enter: ($("#next").onclick = next),
    f: ($("#full").onclick = giveFull),
    0: ($("#zero").onclick = () => give({ points: 0, ticks: [] })),
    u: ($("#clear").onclick = () => give({ points: null, ticks: [] })),
    a: ($("#add-item").onclick = () => editItem()),
    c: () => $("#comment").focus(),
    p: () => ($("#points").focus(), $("#points").select()),
    s: () => pile && (location.hash = new URLSearchParams({ code: pile.students[0] })),
    j: () => step(1),
    k: () => step(-1),
    ArrowRight: () => step(1),
    ArrowLeft: () => step(-1),
  };
  for (let key = 1; key <= 9; key++) keys[key] = () => toggle(sheet.rubric[key - 1]);
  return { open, hear, place, keys, rename: drawWriters };
})();
