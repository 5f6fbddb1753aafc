// Shows <time> elements as relative times. The server's UTC stays in their tooltips.

const words = new Intl.RelativeTimeFormat(document.documentElement.lang, { numeric: "auto" });
const UNITS = [["day", 86400, 2], ["hour", 3600, 1], ["minute", 60, 1]];

function relative(seconds) {
  const found = UNITS.find(([, length, least]) => Math.abs(seconds) >= length * least);
  if (found) return words.format(Math.round(seconds / found[1]), found[0]);
  return words.format(Math.abs(seconds) < 10 ? 0 : Math.round(seconds), "second");
}

export function showTimes() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const text = relative((Date.parse(time.dateTime) - Date.now()) / 1000);
    if (time.textContent !== text) time.textContent = text;
  }
}

setInterval(showTimes, 10000);
