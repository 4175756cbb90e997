document.addEventListener("DOMContentLoaded", () => {
  hub.on("input", "[data-checklist-search]", (search) => {
    for (const label of search.parentElement.querySelectorAll("label")) {
      label.hidden = !label.textContent.toLowerCase().includes(search.value.trim().toLowerCase());
    }
  });
  hub.on("keydown", "[data-checklist-search]", (_, event) => event.key === "Enter" && event.preventDefault());
});
