// Messages, approvals, the Dashboard and the Audit Log.
(() => {
  hub.on("change", ".filters :is(select, [type=checkbox])", (field) => field.value === "range" || field.form.requestSubmit());

  hub.on("change", "[data-selection] [type=checkbox]", (box) => {
    const rows = [...box.form.querySelectorAll("[name=selected]")];
    const page = box.form.querySelector("[data-select-page]");
    if (box === page) rows.forEach((row) => (row.checked = page.checked));
    const count = rows.filter((row) => row.checked).length;
    page.checked = count === rows.length;
    page.indeterminate = count > 0 && !page.checked;
    box.form.querySelector("[data-selected-count]").textContent = count;
    const matching = box.form.elements.all_matching;
    if (matching) {
      matching.checked &&= page.checked;
      matching.parentElement.hidden = !page.checked;
    }
  });

  // A block with data-refresh (seconds) is fetched again, unless someone is reading or using a part of it.
  const block = () => document.querySelector("[data-refresh]");
  const inUse = () =>
    document.hidden ||
    !getSelection().isCollapsed ||
    document.querySelector("dialog[open]") ||
    block().contains(document.activeElement);

  async function refresh() {
    if (!inUse()) {
      const response = await fetch(location.href, { redirect: "error" }).catch(() => null);
      const text = response?.ok ? await response.text() : "";
      const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(block().id);
      block().classList.toggle("stale", !fresh);
      if (fresh && !inUse()) block().replaceWith(fresh);
    }
    schedule();
  }
  const schedule = () => block() && setTimeout(refresh, block().dataset.refresh * 1000);
  schedule();
})();
