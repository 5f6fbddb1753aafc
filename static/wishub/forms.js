// Forms are sent by htmx. A refusal is shown beside the buttons, and what was typed stays.

const texts = document.getElementById("main").dataset;

function clearError(form) {
  form.querySelectorAll(".form-error").forEach((error) => error.remove());
  form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
}

// The hub names a field as the API does. Here it is marked, and called what its label calls it.
function withLabels(form, text) {
  return text.replace(/(?<=^|[.。] )(?:\w+\.)*([a-z_]+): /g, (whole, name, at) => {
    const field = form.querySelector(`[name="${name}"]:not([type="hidden"])`);
    const own = field?.closest(".field")?.firstChild.textContent ?? field?.getAttribute("aria-label");
    const label = (own ?? field?.closest("fieldset")?.querySelector(":scope > legend")?.firstChild.textContent)?.trim();
    if (!label) return whole;
    field.setAttribute("aria-invalid", "true");
    return `${at ? "\n" : ""}${label}${document.documentElement.lang.startsWith("zh") ? "：" : ": "}`;
  });
}

function showError(form, text) {
  clearError(form);
  const error = Object.assign(document.createElement("p"), { className: "notice bad form-error", textContent: withLabels(form, text) });
  error.setAttribute("role", "alert");
  const buttons = [...form.querySelectorAll(".buttons")].at(-1);
  buttons ? buttons.before(error) : form.append(error);
  error.scrollIntoView({ block: "nearest" });
}

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr, successful } }) => {
  if (!(elt instanceof HTMLFormElement)) return;
  if (successful) {
    clearError(elt);
    // A form that leads to another page keeps its look until that page is there.
    if (xhr.getResponseHeader("HX-Redirect") || "keeps" in elt.dataset) return;
    elt.reset();
    elt.querySelector("[data-editor]")?.setAttribute("hidden", "");
    elt.closest("details.popover")?.removeAttribute("open");
  } else {
    const isOurs = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
    showError(elt, isOurs ? xhr.responseText : texts.unreachable);
  }
  document.dispatchEvent(new Event("hub:changed"));
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  const needed = button?.dataset.needs && button.form.elements[button.dataset.needs];
  if (needed && !needed.value.trim()) {
    event.preventDefault();
    event.stopPropagation();
    showError(button.form, button.dataset.needsText);
    needed.dataset.sends = button.value;
    needed.focus();
  }
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
  for (const menu of document.querySelectorAll("details.popover[open], details.account[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
  if (button?.hasAttribute("data-copy")) {
    const code = button.closest(".snippet").querySelector("pre");
    // The clipboard is closed to pages served over plain HTTP; the selection then has to do.
    getSelection().selectAllChildren(code);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(code.textContent);
    const label = (button.dataset.label ??= button.textContent);
    button.textContent = texts.copied;
    setTimeout(() => (button.textContent = label), 1500);
  }
}, true);

document.addEventListener("change", ({ target }) => {
  if ("submits" in target.dataset) target.form.requestSubmit();
  if (!target.dataset.fills) return;
  target.form.elements[target.dataset.fills].value = target.selectedOptions[0].dataset.fill ?? "{}";
});
