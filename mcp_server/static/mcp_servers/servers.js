const all = (selector) => [...document.querySelectorAll(selector)];
const NOT_ALLOWED = 4403;
let socket;

// Live counters: the screen names its rows, and the hub sends the cells that changed.
function watch() {
  if (socket?.readyState !== WebSocket.OPEN) return;
  const ids = all("[data-tool]").map((row) => row.dataset.tool);
  const [tools, offers] = [ids.map(Number).filter(Boolean), ids.filter(isNaN)];
  socket.send(JSON.stringify({ tools, offers, language: document.documentElement.lang }));
}

function update({ applications, tools }) {
  for (const block of all("[data-application]")) {
    const calls = applications[block.dataset.application];
    if (calls) block.querySelector("[data-calls]").textContent = calls;
  }
  for (const [id, html] of Object.entries(tools)) {
    const fresh = [...Object.assign(document.createElement("tr"), { innerHTML: html }).children];
    all(`[data-tool="${id}"] [data-usage]`).forEach((cell, place) => {
      if (!cell.isEqualNode(fresh[place])) cell.replaceWith(fresh[place]);
    });
  }
}

function showLive(live) {
  document.getElementById("live").hidden = !live;
  document.getElementById("not-live").hidden = live;
}

function listen(delay = 1000) {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}${location.pathname}live/`);
  socket.onopen = () => {
    delay = 1000;
    showLive(true);
    watch();
  };
  socket.onmessage = ({ data }) => update(JSON.parse(data));
  socket.onclose = ({ code }) => {
    showLive(false);
    if (code !== NOT_ALLOWED) setTimeout(listen, delay, Math.min(delay * 2, 30000));
  };
}

// More rows come by themselves, when the end of a block comes into view.
const ends = new IntersectionObserver((entries) => entries.forEach((each) => each.isIntersecting && each.target.click()));
const observeEnds = () => all("[data-more]").forEach((button) => ends.observe(button));

hub.on("click", "[data-more]", async (button) => {
  const end = button.closest("tr");
  const query = new URLSearchParams(location.search);
  query.set("after", end.previousElementSibling?.dataset.name ?? "");
  button.disabled = true;
  const response = await hub.request(`${button.dataset.more}?${query}`);
  if (!response) return (button.disabled = false);
  ends.unobserve(button);
  end.outerHTML = await response.text();
  observeEnds();
  watch();
});

hub.on("click", "[data-tool]", (row, event) => {
  if (!event.target.closest("button, a") && getSelection().isCollapsed) row.querySelector(".tool-name").click();
});

// Switching a tool comes back to the same filters, with the same blocks open.
hub.on("submit", "[data-keeps-filters]", (form) => {
  form.action = new URL(form.action).pathname + location.search;
  sessionStorage.openServers = all("[data-application][open]").map((block) => block.dataset.application);
});
for (const id of sessionStorage.openServers?.split(",") ?? []) {
  document.querySelector(`[data-application="${id}"]`)?.setAttribute("open", "");
}
delete sessionStorage.openServers;

hub.on("submit", "[data-try]", async (form, event) => {
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.question && !(await hub.confirm(form.dataset.question)))) return;
  const [button, output] = [form.querySelector("button"), form.querySelector("output")];
  form.ariaBusy = button.disabled = true;
  output.replaceChildren();
  const response = await hub.post(form.action, new URLSearchParams(new FormData(form)));
  if (response) output.innerHTML = await response.text();
  form.ariaBusy = null;
  button.disabled = false;
  button.focus();
  output.scrollIntoView({ block: "nearest" });
});

observeEnds();
if (all("[data-application]").length) listen();
