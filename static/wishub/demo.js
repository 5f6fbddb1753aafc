// A page follows only its own subject, and the guide may be waiting for something else.

setInterval(() => {
  if (!document.hidden && document.querySelector("#guide[data-busy]")) document.dispatchEvent(new Event("hub:changed"));
}, 1000);
