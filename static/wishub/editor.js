// Editing a request's arguments, with the difference shown as it is typed.

const visibleFields = (form) => [...form.querySelectorAll("[data-editor-mode]:not([hidden]) textarea")];

function setMode(form, mode) {
  const [was, is] = [Boolean(form.elements.editor.value), Boolean(mode)];
  form.elements.editor.value = mode;
  form.querySelector("[data-view]").hidden = is;
  form.querySelector("[data-editor]").hidden = !is;
  for (const part of form.querySelectorAll("[data-editor-mode]")) {
    part.hidden = part.dataset.editorMode !== mode;
    part.querySelectorAll("textarea").forEach((field) => (field.value = field.defaultValue));
  }
  for (const button of was === is ? [] : form.querySelectorAll("[data-other-text]")) {
    [button.textContent, button.dataset.otherText] = [button.dataset.otherText, button.textContent];
  }
  showChanges(form);
  visibleFields(form)[0]?.focus();
}

function changedLines(field) {
  const [before, after] = [field.defaultValue.split("\n"), field.value.split("\n")];
  let start = 0;
  while (start < Math.min(before.length, after.length) && before[start] === after[start]) start++;
  while (Math.min(before.length, after.length) > start && before.at(-1) === after.at(-1)) {
    before.pop();
    after.pop();
  }
  const [removed, added] = [before.slice(start), after.slice(start)];
  return [...removed.map((text) => ["removed", "-", text]), ...added.map((text) => ["added", "+", text])];
}

function showChanges(form) {
  const lines = visibleFields(form).flatMap(changedLines).slice(0, 500).map(([kind, sign, text]) => {
    const line = Object.assign(document.createElement("div"), { className: kind });
    line.append(Object.assign(document.createElement("b"), { textContent: sign }), text);
    return line;
  });
  const box = form.querySelector("[data-changes]");
  box.replaceChildren(...lines);
  box.hidden = lines.length === 0;
  // The JSON editor starts from the original, so switching to it would lose these changes.
  form.querySelector("[data-edit-json]")?.toggleAttribute("hidden", lines.length > 0);
}

document.addEventListener("click", ({ target }) => {
  const form = target.closest("form");
  if (target.closest("[data-edit]")) setMode(form, form.elements.editor.value ? "" : "fields");
  if (target.closest("[data-edit-json]")) setMode(form, "json");
});

document.addEventListener("input", ({ target }) => {
  if (target.closest("[data-editor]")) showChanges(target.form);
});
