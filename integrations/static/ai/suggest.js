// The sparkle button and its Undo. On the review page each row asks in turn, so no request waits for many.
const earlierTexts = new WeakMap();

function say(box, text, failed = false) {
  const status = box.querySelector("[role=status]");
  status.textContent = text;
  status.className = failed ? "hub-help hub-toned red" : "hub-help";
}

function put(box, text) {
  const field = document.getElementById(box.dataset.suggest);
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  box.querySelector("[data-suggest-undo]").hidden = !earlierTexts.get(box).length;
}

async function suggest(box) {
  if (box.ariaBusy) return;
  box.ariaBusy = "true";
  say(box, box.dataset.busy);
  const response = await hub.post(box.dataset.url);
  const { text, error } = response ? await response.json() : {};
  box.ariaBusy = null;
  if (!text) return say(box, error ?? "", true);
  earlierTexts.set(box, [...(earlierTexts.get(box) ?? []), document.getElementById(box.dataset.suggest).value]);
  put(box, text);
  say(box, box.dataset.done);
}

hub.on("click", "[data-suggest-ask]", (button) => suggest(button.parentElement));
hub.on("click", "[data-suggest-undo]", ({ parentElement: box }) => {
  put(box, earlierTexts.get(box).pop());
  say(box, "");
  box.querySelector("[data-suggest-ask]").focus();
});

for (const box of document.querySelectorAll("[data-suggest-all] [data-suggest][data-url]")) await suggest(box);
