// The Transformer editor: its example text, and the Preview and Replay buttons.
hub.on("change", "[data-transformer] [data-kind]", (select) => {
  const editor = select.closest("[data-transformer]");
  editor.querySelector("[data-source]").placeholder = select.selectedOptions[0].dataset.example ?? "";
  editor.querySelector("[data-result]").replaceChildren();
});

hub.on("click", "[data-transformer] [data-try]", async (button) => {
  const editor = button.closest("[data-transformer]");
  const valueOf = (part) => editor.querySelector(`[data-${part}]`).value;
  const { elements } = button.form;
  // A producer's Transformer writes the Delivery's arguments, unless that takes a finished body.
  const writesBody = "own" in editor.dataset || elements.contract_kind.value === "body";
  const question = new URLSearchParams({
    kind: valueOf("kind"),
    source: valueOf("source"),
    sample: valueOf("sample"),
    content_type: writesBody ? elements.content_type.value : "",
    replay: button.dataset.try,
  });
  button.disabled = true;
  const response = await hub.post(editor.dataset.transformer, question);
  button.disabled = false;
  if (response) editor.querySelector("[data-result]").innerHTML = await response.text();
});
