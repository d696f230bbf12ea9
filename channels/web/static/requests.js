// Keeps the list of open requests live.

import { cardFor, draw, list, openCards, rearrange, reasonOf } from './cards.js';
import './decide.js';
import { localise, localTime } from './page.js';

// The page polls. A stream would hold one of the six connections that a browser gives all of a host's tabs.
const POLL_MS = 500;
const HIDDEN_POLL_MS = 2000;
const SILENCE_MS = 3000;
const RECENT_MS = 2000;

const link = document.getElementById('link');
const notify = document.getElementById('notify');

let skew = 0; // the server's clock, less ours
let following = false;
let shown = { seq: -1, at: -Infinity }; // the state of the log that the recent list is from
let refusals = 0;
let behind = false; // a card could not be fetched

async function get(path, limit) {
  const response = await fetch(path, { headers: { 'X-Elfbot-Script': '1' }, cache: 'no-store', signal: AbortSignal.timeout(limit) });
  // A sign-in in another tab replaces the cookie, and a call that crosses it is refused once.
  refusals = response.status === 401 ? refusals + 1 : 0;
  if (refusals > 2) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function fetchCard(id) {
  const card = draw(await (await get(`/requests/${id}`, 20000)).text());
  tick();
  if (card) announce(card, 'Confirmation needed', card.dataset.notice);
}

async function fetchRecent(seq) {
  if (seq === shown.seq || performance.now() - shown.at < RECENT_MS) return;
  const html = await (await get('/recent', SILENCE_MS)).text();
  if (html !== shown.html) {
    const fresh = new DOMParser().parseFromString(html, 'text/html').body;
    const news = [...fresh.querySelectorAll('#notices li')].filter((notice) => !document.getElementById(notice.id));
    localise(fresh);
    rearrange(() => document.getElementById('recent').replaceChildren(...fresh.children));
    for (const notice of news) announce(notice, 'Notice', notice.querySelector('a').textContent);
  }
  shown = { seq, html, at: performance.now() };
}

function showSwitches({ paused, away }) {
  document.getElementById('paused').hidden = !paused;
  document.getElementById('away').hidden = !away;
  if (away) document.querySelector('#away time').textContent = localTime(away);
}

async function follow(pulse) {
  skew = pulse.now - Date.now();
  rearrange(() => showSwitches(pulse));
  const more = document.getElementById('more');
  more.hidden = !pulse.more;
  more.textContent = `${pulse.more} more are waiting, with later deadlines.`;
  const open = new Set(pulse.open.map((request) => request.id));
  const ended = openCards().map((card) => card.dataset.id).filter((id) => !open.has(id));
  const changed = pulse.open.filter(({ id, rev }) => Number(cardFor(id)?.dataset.rev ?? -1) < rev).map(({ id }) => id);
  let failed = false;
  for (const id of [...ended, ...changed]) await fetchCard(id).catch(() => { failed = true; });
  await fetchRecent(pulse.seq).catch(() => { failed = true; });
  behind = failed;
}

function showLink(live) {
  const textContent = live ? 'live' : 'reconnecting';
  if (link.textContent === textContent) return;
  rearrange(() => Object.assign(link, { textContent, className: `tag ${live ? 'allow' : 'warn'}`, hidden: false }));
}

const { person } = document.querySelector('.who').dataset;

// showSwitch says that another tab has signed in as someone else. It reloads as them, unless that would lose typed words.
function showSwitch(who) {
  const text = `Another tab has signed in as ${who}. You were ${person} here.`;
  if (openCards().some((card) => reasonOf(card).value)) {
    warnOfSwitch(`${text} This tab decides nothing until you reload it.`);
    showLink(false);
  } else {
    sessionStorage.setItem('switched', text);
    location.reload();
  }
}

function warnOfSwitch(textContent) {
  rearrange(() => Object.assign(document.getElementById('switched'), { textContent, hidden: !textContent }));
}

async function poll() {
  try {
    const pulse = await (await get('/events', SILENCE_MS)).json();
    if (pulse.who !== person) showSwitch(pulse.who);
    else showLink(!behind);
    if (pulse.who === person && !following) {
      following = true;
      follow(pulse).finally(() => { following = false; });
    }
  } catch {
    showLink(false);
  }
  setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

function spell(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${days} d ${hours} h`;
  return hours ? `${hours} h ${minutes} min` : `${minutes}:${String(seconds % 60).padStart(2, '0')}`;
}

function tick() {
  for (const clock of list.querySelectorAll('.countdown')) {
    const left = Math.max(0, Math.ceil((clock.dataset.until - Date.now() - skew) / 1000));
    Object.assign(clock, { textContent: spell(left), title: `Until ${localTime(Number(clock.dataset.until))}` });
    clock.classList.toggle('urgent', left <= 30);
  }
}

const notifying = () => Notification.permission === 'granted' && localStorage.getItem('notify') === 'on';

function announce(element, title, body) {
  if (notify.hidden || !notifying() || document.hasFocus()) return;
  const notice = new Notification(title, { body, tag: element.id, icon: '/static/icon.svg' });
  notice.onclick = () => {
    window.focus();
    document.getElementById(element.id)?.scrollIntoView();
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

warnOfSwitch(sessionStorage.getItem('switched'));
sessionStorage.removeItem('switched');
tick();
setInterval(tick, 500);
poll();
