// The Definition form: what shows when, the tool's state, and what must be settled before saving.
(() => {
  const byId = (id) => document.getElementById(id);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const form = byId("sections").closest("form");
  const field = (name) => byId(`id_${name}`);
  const isCollector = form.id === "collector_form";
  const toolFields = ["tool_name", "tool_description", "tool_limit_per_minute"].map(field);
  const firstMissing = () => toolFields.find((input) => !input.value.trim());
  const hasToolErrors = byId("tool-dialog").querySelector("ul.errorlist") !== null;
  let facts = JSON.parse(byId("facts").textContent);

  function hasInput() {
    if (field("contract_kind").value === "schema") return field("input_schema").value.trim() !== "";
    return document.querySelector('[data-rows="parameters"] li') !== null;
  }

  function draw() {
    for (const part of all("[data-contract]")) part.hidden = part.dataset.contract !== field("contract_kind").value;
    for (const part of all("[data-shown-by]")) part.hidden = !field(part.dataset.shownBy).checked;
    for (const place of all("[data-fact]")) place.textContent = facts[place.dataset.fact] ?? "…";
    // A switch that is on stays in sight, so that it can be turned off.
    const callable = !isCollector || (hasInput() && !facts.fired_by_source);
    const inUse = field("exposed").checked || field("exposed").defaultChecked || hasToolErrors;
    byId("exposure").hidden = !callable && !inUse;
    byId("equipment-notice").hidden = !facts.equipment_write;

    const state = byId("tool-state");
    const ready = !firstMissing();
    state.classList.toggle("green", ready);
    state.classList.toggle("orange", !ready);
    state.firstElementChild.textContent = ready ? "check_circle" : "error";
    state.lastElementChild.textContent = ready ? state.dataset.configured : state.dataset.configure;
    if (ready) byId("tool-unfinished").hidden = true;
  }

  let asked = 0;
  async function refreshFacts() {
    if ("readOnly" in byId("sections").dataset) return;
    const mine = ++asked;
    const shownFor = field("interface").value;
    const fresh = await (await hub.draft("facts", { usage_for: byId("usage").dataset.for }))?.json();
    if (fresh && mine === asked) {
      facts = fresh;
      if (fresh.usage) {
        byId("usage").dataset.for = shownFor;
        byId("usage").replaceChildren(document.createRange().createContextualFragment(fresh.usage));
      }
      draw();
    }
    return fresh;
  }

  /** Options read APPLICATION/code. Only the Connections of the Interface's Application fit. */
  function offerFittingConnections() {
    const owner = field("interface").value && field("interface").selectedOptions[0].text.split("/")[0];
    const select = field("connection");
    const options = [...select.options].filter((option) => option.value);
    for (const option of options) option.hidden = Boolean(owner) && !option.text.startsWith(`${owner}/`);
    const fitting = options.filter((option) => !option.hidden);
    if (!owner || fitting.some((option) => option.selected)) return;
    const choice = fitting.length === 1 ? fitting[0].value : "";
    if (select.value === choice) return;
    select.value = choice;
    select.dispatchEvent(new Event("change", { bubbles: true }));
  }

  async function suggestName(replace) {
    const name = (await refreshFacts())?.suggested_name;
    if (name && (replace || !field("tool_name").value)) field("tool_name").value = name;
    draw();
  }

  let timer;
  form.addEventListener("input", draw);
  form.addEventListener("change", () => {
    draw();
    clearTimeout(timer);
    timer = setTimeout(refreshFacts, 200);
  });
  field("interface").addEventListener("change", offerFittingConnections);
  field("exposed").addEventListener("change", () => {
    if (!field("exposed").checked) return;
    field("tool_limit_per_minute").value ||= facts.default_limit;
    suggestName(false);
  });
  hub.on("click", "#suggest-name", () => suggestName(true));

  hub.on("click", "#draft-sample", async () => {
    const answer = await (await hub.draft("sample", { sample: byId("sample").value }))?.json();
    byId("sample-problem").textContent = answer?.problem ?? "";
    if (!answer?.parameters) return;
    hub.replace(byId("structure-parameters"), answer.parameters);
    byId("sample-dialog").close();
  });

  // The dialog has no save of its own, so Enter in it closes it.
  hub.on("keydown", "#tool-dialog input", (input, event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    byId("tool-dialog").close();
  });

  let settled = false;
  form.addEventListener("submit", async (event) => {
    // With its own switch off, an equipment write may still be the destination of an exposed Collector.
    if (settled || !(field("exposed").checked || field("equipment_write").checked || facts.equipment_write)) return;
    event.preventDefault();
    clearTimeout(timer);
    if (field("exposed").checked && firstMissing()) {
      byId("tool-unfinished").hidden = false;
      byId("tool-dialog").showModal();
      return firstMissing().focus();
    }
    const confirmation = form.elements.equipment_write_confirmed;
    const fresh = await refreshFacts();
    if (fresh?.needs_confirmation) {
      if (!(await hub.confirm(confirmation.dataset.question))) return;
      confirmation.value = "yes";
    }
    settled = true;
    form.requestSubmit(event.submitter);
    settled = false;
  });

  offerFittingConnections();
  draw();
  if (hasToolErrors) byId("tool-dialog").showModal();
})();
