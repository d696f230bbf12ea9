// What every page shares: local times, a history that can be walked back, and forms that are sent once and on purpose.

const format = new Intl.DateTimeFormat(undefined, {
  month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23',
});

export const localTime = (at) => format.format(new Date(at));

export function localise(root) {
  for (const time of root.querySelectorAll('time')) time.textContent = localTime(time.dateTime);
  for (const tip of root.querySelectorAll('title[data-at]')) tip.textContent = tip.textContent.replace(/from .*/, `from ${localTime(tip.dataset.at)}`);
}

localise(document);

// A page that answers a form takes the form's address, since Back cannot fetch the answer again.
if ('posted' in document.body.dataset) {
  history.replaceState(null, '', document.referrer.startsWith(`${location.origin}/`) ? document.referrer : '/');
}

// Enter and the space bar press no button that says yes to a request, since they are also part of typing.
for (const type of ['keydown', 'keypress', 'keyup']) {
  document.addEventListener(type, (event) => {
    const presses = event.key === 'Enter' || event.key === ' ';
    if (presses && event.target.matches(event.repeat ? 'button' : '.request button:not(.deny)')) event.preventDefault();
  });
}

// zoneOf gives the minutes east of UTC at which a day starts and ends here. They differ when the clocks change.
function zoneOf(day) {
  const [year, month, date] = day.split('-').map(Number);
  const east = (later) => (Date.UTC(year, month - 1, date + later) - new Date(year, month - 1, date + later)) / 60000;
  return day ? [east(0), east(1)] : ['', ''];
}

// An address that names a day and no zone means the visitor's day.
const filters = document.querySelector('.filters')?.elements;
if (filters?.day.value && !filters.zone.value) {
  const query = new URLSearchParams(location.search);
  zoneOf(filters.day.value).forEach((minutes, i) => query.set(i ? 'zone_end' : 'zone', minutes));
  location.replace(`/log?${query}`);
}

// A double click must not send a form twice.
const RESEND_MS = 2000;
let sentAt = -Infinity;

document.addEventListener('submit', (event) => {
  if (event.defaultPrevented) return;
  if (event.target.elements === filters) [filters.zone.value, filters.zone_end.value] = zoneOf(filters.day.value);
  else if (performance.now() - sentAt < RESEND_MS) event.preventDefault();
  else sentAt = performance.now();
});
