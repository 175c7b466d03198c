"use strict";
addEventListener("click", ({ target }) => {
  if (!target.dataset.save) return;
  const svg = new XMLSerializer().serializeToString(target.closest("figure").querySelector("svg"));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  link.download = target.dataset.save;
  link.click();
});
addEventListener("change", ({ target }) => target.matches("select") && target.form.submit());

// A live page names the state that it shows; the server answers 204 while that state holds.
async function follow() {
  const live = document.querySelector("[data-state]");
  if (!live) return;
  try {
    const start = performance.now();
    const reply = await fetch(`?state=${live.dataset.state}`);
    if (reply.status === 200) {
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      live.replaceWith(page.querySelector("[data-state]"));
    }
    // Reading a large workspace again takes time, which must not be taken from the run.
    setTimeout(follow, Math.max(1500, 3 * (performance.now() - start)));
  } catch {
    live.prepend("The viewer has stopped, so this page no longer follows the runs.");
  }
}
setTimeout(follow, 500);
