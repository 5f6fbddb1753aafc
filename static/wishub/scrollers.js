// On a phone, tabs and pictures scroll sideways. They start with the current one in the middle.

for (const current of document.querySelectorAll(".tabs [aria-current], .picture .self")) {
  const scroller = current.closest(".tabs, .picture");
  new ResizeObserver(() => {
    const [inner, outer] = [current, scroller].map((each) => each.getBoundingClientRect());
    scroller.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }).observe(scroller);
}
