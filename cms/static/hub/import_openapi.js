// Picking the operations of an OpenAPI file.
(() => {
  const form = document.getElementById("openapi-choices");
  const all = form.querySelector("[data-pick-shown]");
  const boxes = [...form.querySelectorAll("[data-operation]")];
  const shown = () => boxes.filter((box) => !box.closest("tr").hidden);

  function update() {
    const picked = boxes.filter((box) => box.checked);
    form.elements.picked.value = picked.map((box) => box.value).join(" ");
    form.querySelector("[data-picked-count]").textContent = picked.length;
    all.checked = shown().length > 0 && shown().every((box) => box.checked);
  }

  hub.on("change", "[data-operation]", update);
  hub.on("change", "[data-pick-shown]", () => {
    shown().forEach((box) => (box.checked = all.checked));
    update();
  });
  hub.on("input", "[data-operation-filter]", (filter) => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of boxes.map((box) => box.closest("tr"))) {
      row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
    }
    update();
  });
  update();
})();
