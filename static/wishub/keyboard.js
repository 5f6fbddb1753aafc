// j and k move through the inbox; a, e and r answer the request on screen.

// A key meant for the previous request must not answer one that has only just appeared.
const SETTLING_MS = 400;
const loadedAt = Date.now();

function move(step) {
  const rows = [...document.querySelectorAll("#queue a.row")];
  rows[rows.findIndex((row) => row.hasAttribute("aria-current")) + step]?.click();
}

function press(key) {
  const button = document.querySelector(`form.request [data-key="${key}"]`);
  if (!button?.offsetParent) return;
  if (key === "e" || Date.now() - loadedAt > SETTLING_MS) button.click();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (event.isComposing || event.repeat) return;
  if (key === "Escape") {
    document.querySelectorAll("details.popover[open], details.account[open]").forEach((menu) => (menu.open = false));
    target.blur();
  } else if (key === "Enter" && target.matches("form.request input")) {
    // The browser would press the form's first button, which is Reject.
    event.preventDefault();
  } else if (key === "Enter" && isTyping && target.form) {
    // After r, Enter sends the rejection. Otherwise Ctrl+Enter presses the form's main button.
    const wanted = target.dataset.sends && !event.shiftKey
      ? `[value="${target.dataset.sends}"]`
      : (event.ctrlKey || event.metaKey) && "button.primary, button:only-of-type:not([type=button])";
    if (!wanted) return;
    event.preventDefault();
    target.form.querySelector(wanted)?.click();
  } else if (!isTyping && !event.ctrlKey && !event.metaKey && !event.altKey && /^[jkaer]$/.test(key)) {
    event.preventDefault();
    "jk".includes(key) ? move(key === "j" ? 1 : -1) : press(key);
  }
});

document.addEventListener("focusout", ({ target }) => delete target.dataset?.sends);
