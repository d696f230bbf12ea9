// Keeps the list of open requests live.

import { cardFor, draw, list, openCards, rearrange } from './cards.js';
import './decide.js';

// The page polls. A stream would hold one of the six connections that a browser gives all of a host's tabs.
const POLL_MS = 500;
const HIDDEN_POLL_MS = 2000;
const SILENCE_MS = 3000;

const link = document.getElementById('link');
const notify = document.getElementById('notify');

let skew = 0; // the server's clock, less ours
let following = false;
let behind = false; // a card could not be fetched

async function get(path, limit) {
  const response = await fetch(path, { headers: { 'X-Elfbot-Script': '1' }, cache: 'no-store', signal: AbortSignal.timeout(limit) });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function fetchCard(id) {
  const card = draw(await (await get(`/requests/${id}`, 20000)).text());
  tick();
  if (card) announce(card);
}

async function follow(pulse) {
  skew = pulse.now - Date.now();
  rearrange(() => { document.getElementById('paused').hidden = !pulse.paused; });
  const more = document.getElementById('more');
  more.hidden = !pulse.more;
  more.textContent = `${pulse.more} more are waiting, with later deadlines.`;
  const open = new Set(pulse.open.map((request) => request.id));
  const ended = openCards().map((card) => card.dataset.id).filter((id) => !open.has(id));
  const changed = pulse.open.filter(({ id, rev }) => Number(cardFor(id)?.dataset.rev ?? -1) < rev).map(({ id }) => id);
  let failed = false;
  for (const id of [...ended, ...changed]) await fetchCard(id).catch(() => { failed = true; });
  behind = failed;
}

function showLink(live) {
  const textContent = live ? 'live' : 'reconnecting';
  if (link.textContent === textContent) return;
  rearrange(() => Object.assign(link, { textContent, className: `tag ${live ? 'allow' : 'warn'}`, hidden: false }));
}

async function poll() {
  try {
    const pulse = await (await get('/events', SILENCE_MS)).json();
    showLink(!behind);
    if (!following) {
      following = true;
      follow(pulse).finally(() => { following = false; });
    }
  } catch {
    showLink(false);
  }
  setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

function tick() {
  for (const clock of list.querySelectorAll('.countdown')) {
    const left = Math.max(0, Math.ceil((clock.dataset.until - Date.now() - skew) / 1000));
    clock.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, '0')}`;
    clock.classList.toggle('urgent', left <= 30);
  }
}

const notifying = () => Notification.permission === 'granted' && localStorage.getItem('notify') === 'on';

function announce(card) {
  if (notify.hidden || !notifying() || document.hasFocus()) return;
  const notice = new Notification('Confirmation needed', { body: card.dataset.notice, tag: card.dataset.id, icon: '/static/icon.svg' });
  notice.onclick = () => {
    window.focus();
    cardFor(card.dataset.id)?.scrollIntoView();
  };
}

if ('Notification' in window && isSecureContext) {
  const label = () => {
    notify.textContent = Notification.permission === 'denied' ? 'Notifications are blocked' : notifying() ? 'Notifications are on' : 'Notify me';
  };
  notify.hidden = false;
  notify.onclick = async () => {
    localStorage.setItem('notify', notifying() ? 'off' : 'on');
    await Notification.requestPermission();
    label();
  };
  label();
}

tick();
setInterval(tick, 500);
poll();
