// Keeps the list of open requests live. All markup comes from the server.

import { localise } from './page.js';

// A consent counts only on a card that has been still for this long, so that a
// click or key meant for one request cannot land on the next.
const SETTLE_MS = 600;
const LINGER_MS = 6000;

const list = document.getElementById('requests');
const link = document.getElementById('link');
const notify = document.getElementById('notify');
const headers = { 'X-Elfbot-Script': '1' };

let skew = 0; // the server's clock, less ours
let work = Promise.resolve();

const openCards = () => [...list.querySelectorAll('.open')];
const selected = () => list.querySelector('.selected');
const cardFor = (id) => document.getElementById(`r-${id}`);

function unsettle(card) {
  card.classList.add('settling');
  clearTimeout(card.timer);
  card.timer = setTimeout(() => card.classList.remove('settling'), SETTLE_MS);
}

// rearrange changes the list, and unsettles every card whose buttons that moved.
function rearrange(change) {
  const place = (card) => card.querySelector('footer').getBoundingClientRect().top;
  const before = new Map(openCards().map((card) => [card, place(card)]));
  change();
  for (const card of openCards()) if (before.get(card) !== place(card)) unsettle(card);
  const count = openCards().length;
  document.title = `${count ? `(${count}) ` : ''}Requests · elfbot`;
  tick();
}

function select(card) {
  selected()?.classList.remove('selected');
  card?.classList.add('selected');
}

function draw(html) {
  const card = new DOMParser().parseFromString(html, 'text/html').querySelector('.request');
  const old = cardFor(card.dataset.id);
  if (old && Number(old.dataset.rev) >= Number(card.dataset.rev)) return;
  localise(card);
  rearrange(() => {
    const reason = card.querySelector('[name=reason]');
    if (reason && old) reason.value = old.querySelector('[name=reason]').value;
    const wasSelected = old ? old === selected() : !openCards().length;
    if (old) old.replaceWith(card);
    else list.append(card);
    if (wasSelected) select(card);
  });
  if (!card.classList.contains('open')) setTimeout(() => rearrange(() => card.remove()), LINGER_MS);
  else if (!old) announce(card);
}

async function fetchCard(id) {
  const response = await fetch(`/requests/${id}`, { headers });
  if (response.ok) draw(await response.text());
}

async function follow(pulse) {
  skew = pulse.now - Date.now();
  rearrange(() => { document.getElementById('paused').hidden = !pulse.paused; });
  const more = document.getElementById('more');
  more.hidden = !pulse.more;
  more.textContent = `${pulse.more} more are waiting, with later deadlines.`;
  const open = new Set(pulse.open.map((request) => request.id));
  for (const card of openCards()) if (!open.has(card.dataset.id)) await fetchCard(card.dataset.id);
  for (const { id, rev } of pulse.open) if (Number(cardFor(id)?.dataset.rev ?? -1) < rev) await fetchCard(id);
}

function showLink(text, kind) {
  Object.assign(link, { textContent: text, className: `tag ${kind}`, hidden: false });
}

function listen() {
  const events = new EventSource('/events');
  events.onmessage = (event) => {
    showLink('live', 'allow');
    work = work.then(() => follow(JSON.parse(event.data))).catch(() => showLink('reconnecting', 'warn'));
  };
  events.onerror = async () => {
    showLink('reconnecting', 'warn');
    if (events.readyState !== EventSource.CLOSED) return;
    const probe = await fetch('/access', { method: 'HEAD' }).catch(() => null);
    if (probe?.status === 401) location.reload();
    else setTimeout(listen, 2000);
  };
}

function tick() {
  for (const clock of list.querySelectorAll('.countdown')) {
    const left = Math.max(0, Math.ceil((clock.dataset.until - Date.now() - skew) / 1000));
    clock.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, '0')}`;
    clock.classList.toggle('urgent', left <= 30);
  }
}

list.addEventListener('submit', async (event) => {
  event.preventDefault();
  const card = event.target.closest('.request');
  const body = new URLSearchParams(new FormData(event.target, event.submitter));
  if (card.classList.contains('settling') && body.get('answer') !== 'deny') return;
  try {
    const response = await fetch(event.target.action, { method: 'POST', headers, body });
    if (response.status === 401) return location.reload();
    if (!response.ok) throw new Error(await response.text());
    draw(await response.text());
    const next = openCards()[0];
    if (next && !selected()?.classList.contains('open')) {
      select(next);
      unsettle(next);
    }
  } catch (error) {
    rearrange(() => Object.assign(card.querySelector('.problem'), { textContent: error.message, hidden: false }));
  }
});

list.addEventListener('pointerdown', (event) => select(event.target.closest('.open') ?? selected()));

function move(step) {
  const cards = openCards();
  const card = cards[Math.min(Math.max(cards.indexOf(selected()) + step, 0), cards.length - 1)];
  select(card);
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: 'nearest' });
}

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches('input')) {
    if (event.key === 'Escape') event.target.blur();
    return;
  }
  // Shift, not Caps Lock, picks the answers that last.
  const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  if (key === 'j' || key === 'k') return move(key === 'j' ? 1 : -1);
  const card = selected();
  if (!card?.classList.contains('open') || event.repeat) return;
  if (key === 'r') {
    event.preventDefault();
    card.querySelector('[name=reason]').focus();
    return;
  }
  const button = [...card.querySelectorAll('[data-key]')].find((b) => b.dataset.key === key);
  if (!button) return;
  // The buttons follow the call, so to see them is to have reached its end.
  const { top, bottom } = button.getBoundingClientRect();
  if (key === 'n' || (top >= 0 && bottom <= innerHeight)) button.click();
  else {
    button.scrollIntoView({ block: 'center' });
    unsettle(card);
  }
});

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

rearrange(() => select(openCards()[0]));
setInterval(tick, 500);
listen();
