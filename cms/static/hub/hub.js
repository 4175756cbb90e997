// What every screen shares: dialogs, confirmations and copy buttons. See docs/admin-development.md.
window.hub = (() => {
  const byId = (id) => document.getElementById(id);
  const texts = () => byId("hub-toast").dataset;

  /** Calls handler(element, event) for events on anything that matches, now or later. */
  function on(type, selector, handler) {
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handler(element, event);
    });
  }

  let toastTimer;
  function toast(text) {
    const box = byId("hub-toast");
    box.textContent = text;
    box.togglePopover(true);
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => box.togglePopover(false), 2500);
  }

  /** A failure, or a session that has ended, is shown to the user and gives null. */
  async function request(url, options) {
    const response = await fetch(url, { redirect: "error", ...options }).catch(() => null);
    if (response?.ok) return response;
    toast(texts().failed);
    return null;
  }

  const post = (url, body) => request(url, { method: "POST", body, headers: { "X-CSRFToken": texts().csrf } });

  function confirm(text) {
    const dialog = byId("hub-confirm");
    dialog.querySelector("[data-confirm-text]").textContent = text;
    dialog.returnValue = "";
    dialog.showModal();
    return new Promise((answer) =>
      dialog.addEventListener("close", () => answer(dialog.returnValue === "yes"), { once: true }),
    );
  }

  async function copy(text, button) {
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(text);
    } else {
      // Browsers keep the clipboard API from plain HTTP, which is common inside a plant.
      const carrier = Object.assign(document.createElement("textarea"), { value: text });
      button.after(carrier);
      carrier.select();
      document.execCommand("copy");
      carrier.remove();
      button.focus();
    }
    toast(texts().copied);
  }

  on("click", "[data-copy]", (button) => copy(button.dataset.copy, button));
  on("click", "[data-copy-source]", (button) => {
    const source = byId(button.dataset.copySource);
    copy(source.value ?? source.textContent, button);
  });
  on("click", "[data-copy-url]", async (button) => {
    const response = await post(button.dataset.copyUrl);
    if (response) copy((await response.json()).text, button);
  });

  on("click", "[data-dialog-open]", async (button) => {
    const dialog = byId(button.dataset.dialogOpen);
    if (button.dataset.dialogUrl) {
      const response = await request(button.dataset.dialogUrl);
      if (!response) return;
      dialog.querySelector("[data-dialog-body]").innerHTML = await response.text();
    }
    dialog.showModal();
  });
  on("click", "[data-dialog-close]", (button) => button.closest("dialog").close());
  on("click", "[data-confirm-yes]", (button) => button.closest("dialog").close("yes"));

  let confirmed = false;
  on("submit", "form", async (form, event) => {
    const listAction = form.id === "changelist-form" && form.querySelector("select[name=action]")?.value;
    const question =
      event.submitter?.dataset.confirm || JSON.parse(byId("hub-confirmations").textContent)[listAction];
    if (!question || confirmed) return;
    event.preventDefault();
    if (!(await confirm(question))) return;
    confirmed = true;
    form.requestSubmit(event.submitter);
    confirmed = false;
  });

  let unsaved = false;
  on("change", "form:has([data-warn-unsaved])", () => (unsaved = true));
  addEventListener("submit", (event) => (unsaved &&= event.defaultPrevented));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

  // Unfold's menu toggle, theme choices and Filters are not buttons, so the keyboard could not reach them.
  document.addEventListener("DOMContentLoaded", () => {
    for (const element of document.querySelectorAll("[x-on\\:click]:not(button, input, [href], :empty)")) {
      element.tabIndex = 0;
      element.role = "button";
    }
  });
  on("keydown", "[role=button]", (element, event) => {
    if (event.target !== element || !["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    element.click();
  });

  return { on, toast, request, post, confirm };
})();
