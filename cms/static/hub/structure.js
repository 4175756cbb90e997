// Rows that can be added, moved and removed, and questions to the server about a form that is not yet saved.
(() => {
  const byId = (id) => document.getElementById(id);
  const form = () => byId("sections").closest("form");
  const changed = (element) => element.dispatchEvent(new Event("change", { bubbles: true }));
  let serial = 0;

  function addRow(list) {
    const blank = list.closest(".hub-structure").querySelector(`template[data-kind="${list.dataset.rowKind}"]`);
    const html = blank.innerHTML.replaceAll("__list__", list.dataset.rows).replaceAll("__key__", `n${serial++}`);
    const rows = list.querySelector(":scope > ol");
    rows.insertAdjacentHTML("beforeend", html);
    showByType(rows.lastElementChild);
    return rows.lastElementChild;
  }

  /** Shows the parts of each parameter that suit its type. */
  function showByType(within) {
    for (const part of within.querySelectorAll("[data-for-types]")) {
      const type = byId(`id_${part.closest("[data-group]").dataset.group}.type`).value;
      part.hidden = !part.dataset.forTypes.split(" ").includes(type);
      if (!part.hidden && part.matches(".always") && !part.querySelector("li")) addRow(part);
    }
  }

  hub.rows = {
    /** Fills the last row if it is blank, or else a new one. `values` is by field name. */
    add(name, values) {
      const list = document.querySelector(`[data-rows="${name}"]`);
      const last = list.querySelector(":scope > ol > li:last-child");
      const typed = last?.querySelector("input[type=text]")?.value;
      const row = last && !typed ? last : addRow(list);
      for (const [key, value] of Object.entries(values)) {
        const input = byId(`id_${name}.${row.firstElementChild.value}.${key}`);
        input[input.type === "checkbox" ? "checked" : "value"] = value;
      }
      changed(list);
    },
  };

  hub.on("click", "[data-add-row]", (button) => {
    addRow(button.parentElement).querySelector("input:not([type=hidden]), select, textarea").focus();
    changed(button);
  });
  hub.on("click", "[data-remove-row]", (button) => {
    const list = button.closest("[data-rows]");
    button.closest("li").remove();
    list.lastElementChild.focus();
    changed(list);
  });
  hub.on("click", "[data-row-up]", (button) => {
    const row = button.closest("li");
    if (row.previousElementSibling) row.after(row.previousElementSibling);
    changed(row);
  });
  hub.on("change", ".hub-structure select", (select) => showByType(select.closest(".hub-group") ?? select));

  /** Posts the form as it stands to a draft_ method of its screen. */
  hub.draft = (name, more = {}) => {
    const data = new URLSearchParams(new FormData(form()));
    for (const [key, value] of Object.entries(more)) data.set(key, value);
    return hub.post(`${byId("sections").dataset.draftUrl}${name}/`, data);
  };

  hub.replace = (element, html) => {
    const parent = element.parentElement;
    element.replaceWith(document.createRange().createContextualFragment(html)); // runs a panel's scripts
    showByType(parent);
    changed(parent);
  };

  hub.on("click", "[data-ask]", async (button) => {
    if (button.ariaBusy) return;
    const place = byId(button.dataset.answerIn);
    if (button.dataset.afresh !== undefined || !place.closest("dialog")) place.replaceChildren();
    button.ariaBusy = "true";
    const response = await hub.draft(button.dataset.ask);
    button.ariaBusy = null;
    if (!response) return;
    place.innerHTML = await response.text();
    const dialog = place.closest("dialog");
    if (dialog?.open) place.querySelector("[data-ask]")?.focus();
    else dialog?.showModal();
  });

  hub.on("change", "#sections select", async (select) => {
    const find = () => document.querySelector(`[data-redrawn-by="${select.name}"]`);
    if (!find()) return;
    const asked = select.value;
    find().inert = true;
    const html = await (await hub.draft(find().dataset.draft))?.text();
    if (select.value !== asked) return;
    if (html) hub.replace(find(), html);
    find().inert = false;
  });

  document.addEventListener("DOMContentLoaded", () => showByType(document));
})();
