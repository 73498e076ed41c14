// Reading a student's code beside their results, with comments and an adjustment.
"use strict";
views.code = (() => {
  let listed = [];
  let student;

  async function open(id) {
    const counts = new Map();
    for (const mistake of [...people.values()].flatMap((person) => person.mistakes)) {
      counts.set(mistake, (counts.get(mistake) ?? 0) + 1);
    }
    const commonest = [...counts].sort((a, b) => b[1] - a[1]);
    const options = commonest.map(([mistake, count]) => new Option(`${count} × ${mistake}`, mistake));
    $("#mistake").replaceChildren(new Option("Everyone", ""), ...options);
    $("#search").value = "";
    drawList();
    await go(people.has(id) ? id : listed[0]?.id);
  }

  function drawList() {
    const [matches, mistake] = [searchFor($("#search").value), $("#mistake").value];
    listed = [...people.values()].filter((p) => matches(p.words) && (!mistake || p.mistakes.includes(mistake)));
    const row = ({ id, flagged, score }) =>
      element("li", { className: flagged ? "review" : "" }, element("span", {}, nameOf(id)), element("b", {}, score));
    $("#students").replaceChildren(...listed.map(row));
    drawName();
  }

  const position = () => listed.findIndex((person) => person.id === student);

  function drawName() {
    highlight($("#students"), position());
    $("#who")?.replaceChildren(nameOf(student));
  }

  async function go(id) {
    if (id === undefined) return;
    student = id;
    const html = await ask("student", { student: id });
    if (student !== id) return;
    $("#student").innerHTML = html; // the server has escaped it
    $("#student").dataset.id = id;
    showMistake();
    drawName();
  }

  /** Scroll the code to the line that is blamed, or else to the first exercise that failed. */
  function showMistake() {
    const failed = $("#results .exercise[open] summary code")?.textContent.split(".").pop();
    const definitions = [...document.querySelectorAll("#listings :is(.nf, .nc)")];
    const line = $("#listings .blamed") ?? definitions.findLast((name) => name.textContent === failed);
    line?.scrollIntoView({ block: "center" });
  }

  /** Edit in a dialog what belongs to the student on show, then save it and show it. */
  async function change(dialog, values, toChange) {
    const id = $("#student").dataset.id;
    const basis = { seen: Number($("#results").dataset.number) };
    const form = await edit(dialog, values);
    if (!form) return;
    await save({ ...toChange(form), student: id }, basis, Object.values(form).join(" "));
    const scrolled = [...$("#student").children].map((pane) => pane.scrollTop);
    await Promise.all([go(student), loadPeople()]);
    scrolled.forEach((top, index) => ($("#student").children[index].scrollTop = top));
    drawList();
  }

  $("#student").onclick = ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.comment) {
      const comment = JSON.parse(button.dataset.comment);
      $("#comment-editor h2").textContent = button.title;
      change($("#comment-editor"), comment, ({ text }) => ({ ...comment, type: "SetComment", text }));
    } else if (button?.dataset.adjustment) {
      change($("#adjustment-editor"), JSON.parse(button.dataset.adjustment), (form) => ({
        ...form,
        type: "SetAdjustment",
        points: decimal(form.points) || null,
      }));
    }
  };
  $("#students").onclick = ({ target }) => go(listed[[...$("#students").children].indexOf(target.closest("li"))]?.id);
  $("#search").oninput = drawList;
  $("#mistake").onchange = () => (drawList(), go(listed[0]?.id));

  const step = (by) => go(listed[position() + by]?.id);
  const keys = {
    Enter: () => position() < 0 && step(1),
    j: () => step(1),
    k: () => step(-1),
    ArrowRight: () => step(1),
    ArrowLeft: () => step(-1),
    a: () => $("#adjust")?.click(),
    c: () => $("#remark")?.click(),
    "/": () => $("#search").focus(),
  };
  return { open, hear() {}, place: () => ({ question: "", student: "" }), keys, rename: drawList };
})();
