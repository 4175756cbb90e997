// One socket is one run. Whatever a model or a tool wrote goes into the page as text, never as markup.
(() => {
  const byId = (id) => document.getElementById(id);
  const form = byId("ask");
  if (!form) return;
  const log = byId("run");
  const texts = log.dataset;
  const statuses = JSON.parse(byId("statuses").textContent);
  const part = (box, name) => box.querySelector(`[data-part=${name}]`) ?? box;
  let socket, call, ended;

  function add(kind, parts) {
    const box = byId(`shown-${kind}`).content.firstElementChild.cloneNode(true);
    for (const [name, text] of Object.entries(parts)) part(box, name).textContent = text;
    log.append(box);
    return box;
  }

  function setState(text, tone) {
    Object.assign(part(call, "state"), { textContent: text, className: `hub-badge ${tone}` });
    part(call, "question").hidden = text !== texts.waiting;
    byId("working").hidden = ended || text === texts.waiting;
  }

  function end(kind, text) {
    if (ended) return;
    ended = true;
    if (call && !part(call, "question").hidden) setState(texts.declined, "");
    add(kind, { text });
    byId("start").disabled = false;
    byId("stop").disabled = byId("working").hidden = true;
  }

  const show = {
    tools(event) {
      add("tools", { count: event.names.length, names: event.names.join(", ") });
      for (const text of event.left_out) add("left-out", { text });
    },
    says: (event) => add("says", { text: event.text }),
    call(event) {
      call = add("call", { tool: event.tool, source: event.source, arguments: event.arguments });
      call.dataset.step = event.step;
      if (event.waits) setState(texts.waiting, "orange");
      else setState(texts.running, "blue");
    },
    result(event) {
      Object.assign(part(call, "result"), { textContent: event.text, hidden: false });
      const tone = event.failed ? "red" : event.status && event.status !== "done" ? "blue" : "green";
      if (event.declined) setState(texts.declined, "");
      else setState(statuses[event.status] ?? (event.failed ? texts.failed : texts.ok), tone);
      if (event.message_id && texts.message) {
        const href = texts.message.replace("/0/", `/${encodeURIComponent(event.message_id)}/`);
        Object.assign(part(call, "message"), { href, hidden: false });
      }
    },
    answer: (event) => end("answer", event.text),
    stopped: (event) => end("stopped", event.text),
  };

  form.addEventListener("submit", (submit) => {
    submit.preventDefault();
    const data = new FormData(form);
    if (byId("start").disabled || !data.get("question").trim()) return;
    const start = { ...Object.fromEntries(data), connections: data.getAll("connections") };
    log.replaceChildren();
    [call, ended] = [null, false];
    byId("start").disabled = true;
    byId("stop").disabled = byId("working").hidden = false;
    const own = (socket = new WebSocket(location.origin.replace("http", "ws") + form.dataset.socket));
    own.onopen = () => own.send(JSON.stringify({ ...start, language: document.documentElement.lang }));
    own.onmessage = (message) => {
      if (own !== socket || ended) return;
      const event = JSON.parse(message.data);
      show[event.type](event);
      log.lastElementChild.scrollIntoView({ block: "nearest" });
    };
    own.onclose = () => own === socket && end("stopped", texts.lost);
  });

  hub.on("keydown", "#question", (field, event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  hub.on("click", "#stop", () => {
    end("stopped", texts.stopped);
    socket.close();
  });
  hub.on("click", "[data-allow]", (button, event) => {
    if (event.detail > 1) return; // the second half of a double click must not allow the next write
    socket.send(JSON.stringify({ step: Number(call.dataset.step), allow: button.dataset.allow === "true" }));
    setState(texts.running, "blue");
  });
})();
