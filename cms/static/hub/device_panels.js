// The OPC UA and Modbus helper panels. This runs again each time a panel is drawn.
(() => {
  if (hub.hasDevicePanels) return;
  hub.hasDevicePanels = true;

  const panelOf = (element) => element.closest("[data-device-panel]");
  const field = (name) => document.getElementById(`id_operation.${name}`);

  async function show(button, place, asked) {
    button.disabled = true;
    const response = await hub.post(panelOf(button).dataset.devicePanel, new URLSearchParams(asked));
    if (response) place.innerHTML = await response.text();
    button.disabled = false;
    button.focus();
  }

  hub.on("click", "[data-device-look]", (button) => {
    const panel = panelOf(button);
    const asked = [...panel.querySelectorAll("[data-device-ask]")].map((input) => [input.dataset.deviceAsk, input.value.trim()]);
    show(button, panel.querySelector("[data-device-found]"), asked);
  });

  hub.on("keydown", "input[data-device-ask]", (input, event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // it would save the Definition
    panelOf(input).querySelector("[data-device-look]").click();
  });

  hub.on("click", "[data-device-open]", (button) => {
    const place = button.closest("li").querySelector("[data-device-found]");
    const opening = button.ariaExpanded !== "true";
    button.ariaExpanded = String(opening);
    if (opening) show(button, place, { node: button.dataset.deviceOpen });
    else place.replaceChildren();
  });

  hub.on("click", "[data-device-add]", (button) => {
    const { fills, added } = panelOf(button).dataset;
    const values = JSON.parse(button.dataset.deviceAdd);
    if (field("subscribe")) delete values.type; // a node that is only read has none
    hub.rows.add(fills, values);
    hub.toast(added);
  });

  hub.on("click", "[data-device-method]", (button) => {
    if (!field("method")) return;
    field("object").value = button.dataset.object;
    field("method").value = button.dataset.deviceMethod;
    field("method").dispatchEvent(new Event("input", { bubbles: true }));
    hub.toast(panelOf(button).dataset.added);
  });
})();
