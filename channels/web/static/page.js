// What every page shares: local times, and forms that are sent once.

const format = new Intl.DateTimeFormat(undefined, {
  month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23',
});

export const localTime = (at) => format.format(new Date(at));

export function localise(root) {
  for (const time of root.querySelectorAll('time')) time.textContent = localTime(time.dateTime);
  for (const tip of root.querySelectorAll('title[data-at]')) tip.textContent = tip.textContent.replace(/from .*/, `from ${localTime(tip.dataset.at)}`);
}

localise(document);

// A double click must not send a form twice.
const RESEND_MS = 2000;
let sentAt = -Infinity;

document.addEventListener('submit', (event) => {
  if (event.defaultPrevented) return;
  const { day, zone } = event.target.elements;
  if (zone) zone.value = day.value ? -new Date(`${day.value}T00:00`).getTimezoneOffset() : '';
  else if (performance.now() - sentAt < RESEND_MS) event.preventDefault();
  else sentAt = performance.now();
});
