// The socket says that something changed; the page then fetches itself again over HTTP.

import { remember, update } from "./regions.js";

const source = () => document.getElementById("source").dataset;
const indicator = document.getElementById("connection");
let after = Number(document.getElementById("watch")?.dataset.after ?? 0);
let isLive = false;
let failures = 0;
let isFetching = false;
let isBehind = false;

function show(state) {
  indicator.dataset.state = state;
  indicator.textContent = indicator.dataset[`${state}Text`];
  document.getElementById("offline").hidden = state === "live";
}

async function refresh() {
  isBehind = true;
  if (isFetching) return;
  isFetching = true;
  try {
    while (isBehind) {
      isBehind = false;
      const [url, started] = [source().url, Date.now()];
      const response = await fetch(url, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(20000) });
      if (new URL(response.url).pathname === source().signIn) return location.reload();
      if (!response.ok) throw new Error(response.status);
      const copy = new DOMParser().parseFromString(await response.text(), "text/html");
      if (url === source().url) {
        source().url = copy.getElementById("source").dataset.url;
        update(copy);
      }
      if (isLive) show("live");
      // A burst of events becomes one more fetch, and the busier the hub, the longer that waits.
      const pause = Math.min(3 * (Date.now() - started), 5000) + (document.hidden ? 2000 : 50);
      await new Promise((resume) => setTimeout(resume, pause));
    }
  } catch {
    show(isLive || failures > 3 ? "stale" : "reconnecting");
    if (isLive) setTimeout(refresh, 2000);
  } finally {
    isFetching = false;
  }
}

function connect() {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/v1`);
  const streams = source().stream.split(" ");
  const send = (topic, payload) => socket.send(JSON.stringify({ message_id: topic, type: "request", topic, payload }));
  let heardAt = Date.now();
  let waitingFor = streams.length;

  // A dead link can look open for minutes, so silence after a ping counts as a drop.
  const pulse = setInterval(() => {
    if (Date.now() - heardAt > 75000) drop();
    else if (socket.readyState === WebSocket.OPEN) send("ping", {});
  }, 20000);

  function drop() {
    clearInterval(pulse);
    socket.onclose = socket.onmessage = null;
    socket.close();
    isLive = false;
    show(++failures > 3 ? "stale" : "reconnecting");
    // This is also the polling for when sockets are blocked, and it notices a sign-out.
    refresh();
    setTimeout(connect, Math.min(500 * 2 ** failures, document.hidden ? 30000 : 5000));
  }

  socket.onopen = () => streams.forEach((stream) => send("subscribe", { stream, after }));
  socket.onclose = drop;
  socket.onmessage = ({ data }) => {
    const { type, topic, payload } = JSON.parse(data);
    heardAt = Date.now();
    if (type === "error") return drop();
    if (topic === "ping" || (topic === "subscribe" && --waitingFor)) return;
    // Subscribed first and fetched second, so that nothing falls in between.
    isLive = true;
    failures = 0;
    after = payload.seq ?? after;
    refresh();
  };
}

remember();
connect();
document.addEventListener("htmx:afterSwap", () => remember());
document.addEventListener("hub:changed", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setInterval(() => document.hidden || refresh(), 60000);
