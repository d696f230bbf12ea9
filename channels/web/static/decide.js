// Turns clicks and keys into answers, and ignores those that may have been meant for something else.

import { draw, goTo, list, openCards, rearrange, reasonOf, selected, unsettle } from './cards.js';

// A letter is a shortcut only if it stands alone: none follows within ALONE_MS, and no other came in the TYPING_MS before.
const ALONE_MS = 350;
const TYPING_MS = 1500;

const MOVED = 'Ignored: the requests had just moved. Check, and try again.';
const TYPING = 'Ignored: that looked like typing. Press R to give a reason.';

const toast = document.getElementById('ignored');
let typedAt = -Infinity;
let waiting = null; // the shortcut that will act unless another letter follows
let aim = null; // where the mouse last moved to, and the card that was there

function ignore(why) {
  Object.assign(toast, { textContent: why, hidden: false });
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => { toast.hidden = true; }, 4000);
}

const typing = () => performance.now() - typedAt < TYPING_MS;
const settling = (card) => card.classList.contains('settling');

async function answer(card, button) {
  if (!card.matches('.open') || !button.isConnected || card.sending) return;
  const body = new URLSearchParams(new FormData(button.form, button));
  card.sending = true;
  card.answered = true;
  toast.hidden = true;
  try {
    const response = await fetch(button.form.action, { method: 'POST', headers: { 'X-Elfbot-Script': '1' }, body, signal: AbortSignal.timeout(20000) });
    if (response.status === 401) location.reload();
    if (!response.ok) throw new Error(await response.text());
    draw(await response.text());
  } catch (error) {
    const textContent = error.name === 'Error' ? error.message : 'elfbot did not answer. If the request stays open, try again.';
    rearrange(() => Object.assign(card.querySelector('.problem') ?? {}, { textContent, hidden: false }));
  }
  card.sending = false;
  card.answered = !card.matches('.open');
}

function track(event) {
  if (event.pointerType !== 'mouse') aim = null;
  else if (!aim || Math.hypot(event.clientX - aim.x, event.clientY - aim.y) > 3) {
    aim = { x: event.clientX, y: event.clientY, card: event.target.closest('.open') };
  }
}

document.addEventListener('pointermove', track);
document.addEventListener('pointerdown', track);
document.addEventListener('wheel', () => { aim = null; }, { passive: true });

list.addEventListener('click', (event) => {
  const button = event.target.closest('button');
  if (!button) return;
  event.preventDefault();
  const card = button.closest('.request');
  const byPointer = event.detail > 0;
  const slidUnder = byPointer && aim?.card && aim.card !== card && !aim.card.answered;
  if (aim && byPointer) aim.card = card;
  // Enter in the reason can mean no other card.
  if (!byPointer && document.activeElement === reasonOf(card)) answer(card, button);
  else if (settling(card) || slidUnder) ignore(MOVED);
  else if (!byPointer && typing()) ignore(TYPING);
  else answer(card, button);
});

// This is Enter in the field of a request that has ended.
list.addEventListener('submit', (event) => event.preventDefault());

// keyOf goes by the key's place on a layout with no Latin letters. Shift, not Caps Lock, picks the answers that last.
function keyOf(event) {
  const latin = /^[ -~]$/.test(event.key);
  const letter = latin || !event.code.startsWith('Key') ? event.key : event.code.slice('Key'.length);
  return event.shiftKey ? letter.toUpperCase() : letter.toLowerCase();
}

function move(step) {
  const cards = openCards();
  const at = cards.indexOf(selected());
  const card = at < 0
    ? cards.find((c) => c.getBoundingClientRect().bottom > 0) ?? cards.at(-1)
    : cards[Math.min(Math.max(at + step, 0), cards.length - 1)];
  if (card) goTo(card);
}

// inView asks more of a consent: its button and the end of the call must both show, if the window can hold both.
function inView(card, button) {
  const box = (element) => element.getBoundingClientRect();
  if (button.matches('.deny')) return box(card).bottom > 80 && box(card).top < innerHeight - 80;
  const lastLine = box([...card.querySelectorAll('.code')].at(-1)).bottom - 30;
  const from = box(button).bottom - lastLine < innerHeight ? lastLine : box(button).top;
  return from >= 0 && box(button).bottom <= innerHeight + 1;
}

function press(card, button) {
  if (waiting || card.sending || settling(card)) return ignore(MOVED);
  if (!inView(card, button)) {
    button.scrollIntoView({ block: 'end' });
    unsettle(card);
    return ignore('Ignored: the request was out of view. Check, and try again.');
  }
  const timer = setTimeout(() => {
    waiting = null;
    answer(card, button);
  }, ALONE_MS);
  waiting = { timer, key: button.dataset.key };
  return undefined;
}

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches('input')) {
    if (event.key === 'Escape' && !event.isComposing) event.target.closest('.request').focus({ preventScroll: true });
    return;
  }
  const key = keyOf(event);
  if ([...key].length > 1 || (key === ' ' && !waiting && !typing())) return;
  const shortcut = 'jkrynASP'.includes(key);
  if (!shortcut || typing() || (waiting && !['j', 'k', waiting.key].includes(key))) {
    if (waiting || shortcut) ignore(TYPING);
    clearTimeout(waiting?.timer);
    waiting = null;
    typedAt = performance.now();
    return;
  }
  if (key === 'j' || key === 'k') {
    move(key === 'j' ? 1 : -1);
    return;
  }
  const card = selected();
  const button = card?.querySelector(`[data-key="${key}"]`);
  if (event.repeat) return;
  if (!card) {
    if (openCards().length) ignore('Ignored: no request is selected. Press J, or click one.');
  } else if (key === 'r') {
    event.preventDefault();
    reasonOf(card).focus();
  } else if (button) {
    press(card, button);
  } else {
    ignore(card.querySelector('[data-key]') ? 'Ignored: this request does not offer that answer.' : 'Ignored: no shortcut answers a question.');
  }
});
