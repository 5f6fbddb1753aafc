// Brings the page's live regions up to date from a fresh copy, without disturbing their reader.
//
//   data-live           replaced whole when it differs
//   data-live="items"   its children are matched by id, and only changed ones are replaced
//   data-live="steady"  like the first, but rows never move under the pointer

import { showTimes } from "./times.js";

// What the server last sent for an element. The element itself has since been typed in or opened.
const sent = new WeakMap();
const postponed = new Map();
const SETTLING_MS = 800;

const signature = (element) => element.outerHTML.replace(/(csrfmiddlewaretoken" value=")[^"]*/g, "$1");
const rowIds = (region) => [...region.querySelectorAll(".row[id]")].map((row) => row.id);

export function remember(root = document) {
  for (const element of root.querySelectorAll('[data-live], [data-live="items"] > *')) {
    if (!sent.has(element)) sent.set(element, signature(element));
  }
  showTimes();
}

// Where each set of decision buttons is, and which request it answers.
function places() {
  const footers = [...document.querySelectorAll("form.request[data-revision] > footer")];
  return new Map(footers.map((footer) => [footer.parentNode.id, footer.getBoundingClientRect().top]));
}

// A click or key that was meant for what stood here a moment ago must not answer something else.
function settle(form) {
  const buttons = form.querySelectorAll("button[name=decision]");
  buttons.forEach((button) => (button.disabled = true));
  clearTimeout(form.settling);
  form.settling = setTimeout(() => buttons.forEach((button) => (button.disabled = false)), SETTLING_MS);
}

export function update(copy) {
  const before = places();
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = copy.getElementById(region.id);
    if (!fresh) continue;
    if (region.dataset.live === "items") updateItems(region, fresh);
    else if (region.dataset.live === "steady") updateSteadily(region, fresh);
    else replace(region, fresh);
  }
  const after = places();
  const isSameSet = [...before.keys()].join() === [...after.keys()].join();
  for (const [id, top] of isSameSet ? [] : after) {
    if (before.get(id) !== top) settle(document.getElementById(id));
  }
  document.title = copy.title;
  showTimes();
}

function isBeingEdited(element) {
  const fields = [...element.querySelectorAll("textarea, input:not([type=hidden])")];
  const isChanged = (field) => ["checkbox", "radio"].includes(field.type)
    ? field.checked !== field.defaultChecked
    : field.value !== field.defaultValue;
  const hasEditorOpen = element.querySelector("[data-editor]:not([hidden])");
  const isChosen = (select) => select.selectedIndex !== Math.max(0, [...select.options].findIndex((o) => o.defaultSelected));
  return hasEditorOpen || fields.some(isChanged) || [...element.querySelectorAll("select")].some(isChosen);
}

function flagOutdated(element) {
  const notice = element.querySelector(".outdated");
  if (notice) notice.hidden = false;
}

function adopt(fresh) {
  sent.set(fresh, signature(fresh));
  queueMicrotask(() => htmx.process(fresh));
  return fresh;
}

function replace(old, fresh) {
  if (sent.get(old) === signature(fresh)) return old;
  const [was, is] = [old.dataset.revision, fresh.dataset.revision];
  // New terms never slip in under a decision that is about to be made.
  if (isBeingEdited(old) || (was && is && was !== is)) {
    if (was !== is) flagOutdated(old);
    return old;
  }
  const focused = old.contains(document.activeElement) && document.activeElement.id;
  const opened = [...old.querySelectorAll("details")].map((details) => details.open);
  const errors = [...old.querySelectorAll(".form-error")];
  old.replaceWith(adopt(fresh));
  queueMicrotask(() => fresh.querySelectorAll("details").forEach((d, index) => (d.open ||= opened[index])));
  if (was) fresh.querySelector("footer")?.prepend(...errors);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  if (fresh.dataset.announce) document.getElementById("announcer").textContent = fresh.dataset.announce;
  return fresh;
}

function updateItems(region, fresh) {
  const wanted = [...fresh.children];
  const hadTicks = region.querySelector("input[type=checkbox]");
  const present = new Map([...region.children].map((item) => [item.id, item]));
  for (const [id, item] of present) {
    if (wanted.some((other) => other.id === id)) continue;
    if (item.dataset.revision && isBeingEdited(item)) flagOutdated(item);
    else item.remove();
  }
  let previous = null;
  for (const item of wanted) {
    if (present.has(item.id)) {
      previous = replace(present.get(item.id), item);
    } else {
      adopt(item);
      // The reader has been through the list, and would vouch for this one without having seen it.
      const box = hadTicks && item.querySelector("[data-untick-if-late]");
      if (box) box.checked = false;
      previous ? previous.after(item) : region.prepend(item);
      previous = item;
    }
  }
}

function updateSteadily(region, fresh) {
  const [shown, coming] = [rowIds(region), rowIds(fresh)];
  const moves = shown.some((id, index) => coming[index] !== id);
  const wait = moves && matchMedia("(hover: hover)").matches && region.matches(":hover");
  const news = document.getElementById(`${region.id}-news`);
  if (news) {
    const count = wait ? coming.filter((id) => !shown.includes(id)).length : 0;
    news.hidden = !count;
    news.textContent = news.dataset.text.replace("#", count);
  }
  postponed.delete(region);
  if (wait) postponed.set(region, fresh);
  else replace(region, fresh);
}

document.addEventListener("pointerover", () => {
  for (const [region, fresh] of [...postponed]) {
    updateSteadily(region, fresh);
    showTimes();
  }
});
