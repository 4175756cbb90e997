// While a form's import runs, asks how far it has come. The answer to the form replaces the page.
hub.on("submit", "form[data-progress]", (form) => {
  const bar = form.querySelector("progress");
  if (!bar.hidden) return;
  bar.hidden = false;
  const look = async () => {
    const progress = await fetch(bar.dataset.url).then((response) => response.json()).catch(() => ({}));
    if (progress.total) Object.assign(bar, { max: progress.total, value: progress.done });
    setTimeout(look, 400);
  };
  setTimeout(look, 400);
});
