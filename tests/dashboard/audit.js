// What `stage.py` runs in the page, beside axe-core.

const isSlight = (rule) => ["minor", "moderate"].includes(rule.impact);
const hasWords = (element) => [...element.childNodes].some((node) => node instanceof Text && node.data.trim());

function colours(element, background) {
  const { color, opacity, textDecorationLine } = getComputedStyle(element);
  const isInText = element.tagName === "A" && hasWords(element.parentNode);
  return [color, background, opacity, textDecorationLine, hasWords(element), isInText, element.checkVisibility()];
}

function markup(element) {
  const around = [element, element.parentNode, element.closest("a, button, label, summary, [role]")];
  const names = around.map((each) => `${each?.nodeName}.${each?.classList}`);
  return [names, element.getAttributeNames(), !element.textContent.trim()];
}

// Axe is slow, so it is spared the parts in which it has seen every element's like before.
function repeats(element, seen, isAboutColour, behind) {
  const own = getComputedStyle(element).backgroundColor;
  const background = own === "rgba(0, 0, 0, 0)" ? behind : own;
  const shape = String([colours(element, background), isAboutColour || markup(element)]);
  const isNew = !seen.has(shape);
  seen.add(shape);
  const within = [...element.children].map((child) => repeats(child, seen, isAboutColour, background));
  const isRepeat = !isNew && within.every((found, at) => found[0] === element.children[at]);
  return isRepeat ? [element] : within.flat();
}

window.audit = {
  // What axe rates serious or critical.
  async barriers(only) {
    const rules = axe._audit.rules.filter((rule) => rule.enabled !== false && !isSlight(rule));
    const key = `${innerWidth} ${only}`;
    const seen = ((this.seen ??= {})[key] ??= new Set(JSON.parse(sessionStorage[key] ?? "[]")));
    const exclude = repeats(document.documentElement, seen, Boolean(only));
    if (exclude[0] === document.documentElement) return [];
    const options = { runOnly: only ?? rules.map((rule) => rule.id), resultTypes: ["violations"], preload: false };
    const { violations } = await axe.run({ exclude }, options);
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
  },

  unfold() {
    for (const details of document.querySelectorAll("main details:not(.popover, [hx-get])")) details.open = true;
  },

  overflow() {
    const beyond = document.documentElement.scrollWidth - innerWidth;
    const isOutside = (element) => element.getBoundingClientRect().right > innerWidth;
    const culprit = () => [...document.body.querySelectorAll("*")].find(isOutside)?.outerHTML.slice(0, 200);
    const found = beyond > 0 ? [`${beyond} px too wide: ${culprit()}`] : [];
    for (const cell of document.querySelectorAll(".figures dd, .total, th")) {
      const range = new Range();
      range.selectNodeContents(cell);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top / 8)));
      if (/^[!-~]+$/.test(cell.textContent) && lines.size > 1) found.push(`Broken over lines: ${cell.textContent}`);
    }
    return found;
  },

  // Another page's content in this one's frame, put through the scripts as a live refresh is.
  async swap(html) {
    const parse = () => new DOMParser().parseFromString(html, "text/html");
    const { remember, update } = await import("/static/wishub/regions.js");
    const main = document.querySelector("main");
    main.replaceChildren(...parse().querySelector("main").childNodes);
    htmx.process(main);
    remember();
    update(parse());
  },

  send(action) {
    const form = document.querySelector(`form[action="${action}"]`);
    form.noValidate = true;
    return new Promise((done) => {
      form.addEventListener("htmx:afterRequest", () => setTimeout(done));
      form.requestSubmit();
    });
  },
};

addEventListener("pagehide", () => {
  for (const [key, seen] of Object.entries(audit.seen ?? {})) sessionStorage[key] = JSON.stringify([...seen]);
});
