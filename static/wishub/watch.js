// Level `supervise` lets routine calls run while an operator has this live view visible and in use.

const url = document.getElementById("watch")?.dataset.url;
const IDLE_MS = 5 * 60 * 1000;
let usedAt = Date.now();
let wasWatching = false;

function report(watching = !document.hidden && Date.now() - usedAt < IDLE_MS) {
  const token = document.querySelector("[name=csrfmiddlewaretoken]").value;
  if (watching || wasWatching) {
    const body = new URLSearchParams({ watching, csrfmiddlewaretoken: token });
    // The hub forgets a watcher after 25 seconds, so a lost report errs towards asking.
    fetch(url, { method: "POST", body, headers: { "HX-Request": "true" }, keepalive: true }).catch(() => {});
  }
  wasWatching = watching;
}

if (url) {
  for (const use of ["pointermove", "keydown", "wheel", "touchstart"]) {
    addEventListener(use, () => (usedAt = Date.now()), { passive: true });
  }
  document.addEventListener("visibilitychange", () => report());
  addEventListener("pagehide", () => report(false));
  setInterval(report, 10000);
  report();
}
