// Turns clicks and keys into answers. No letter decides anything, so words that were meant for another place cannot.

import { draw, goTo, list, openCards, rearrange, reasonOf, selected, unsettle } from './cards.js';

const MOVED = 'Ignored: the requests had just moved. Check, and try again.';

const toast = document.getElementById('ignored');
// The proof that this tab was loaded with. A card that was fetched later carries that of whoever was signed in by then.
const proof = document.querySelector('.who [name=proof]').value;
let strayed = false; // words were typed outside a field, so J and K are letters of theirs until the person does something else
let aim = null; // where the mouse last moved to, and the card that was there

function ignore(why) {
  Object.assign(toast, { textContent: why, hidden: false });
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => { toast.hidden = true; }, 4000);
}

const settling = (card) => card.classList.contains('settling');

// answer sends a button's answer, with the words in the card's field.
async function answer(card, button) {
  if (!card.matches('.open') || !button.isConnected || card.sending) return;
  const body = new URLSearchParams(new FormData(button.form, button));
  body.set('proof', proof);
  card.sending = true;
  card.answered = true;
  toast.hidden = true;
  try {
    const response = await fetch(button.form.action, { method: 'POST', headers: { 'X-Elfbot-Script': '1' }, body, signal: AbortSignal.timeout(20000) });
    if (response.status === 401) location.reload();
    if (!response.ok) throw new Error(await response.text());
    draw(await response.text());
    if (card.matches('.open')) reasonOf(card).value = ''; // they went with a vote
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

// misses reports whether the pointer may have been aimed at something else than this card.
const misses = (card) => settling(card) || Boolean(aim?.card && aim.card !== card && !aim.card.answered);

// A press on a card that has just moved neither selects it nor, however long it is held, answers it.
let missed = false;
list.addEventListener('mousedown', (event) => {
  const card = event.target.closest('.open');
  strayed = false;
  missed = Boolean(card) && misses(card);
  if (aim) aim.card = card;
  if (!missed) return;
  event.preventDefault();
  if (card !== selected()) document.activeElement.blur();
  ignore(MOVED);
});

list.addEventListener('click', (event) => {
  const button = event.target.closest('button');
  if (!button) return;
  event.preventDefault();
  const card = button.closest('.request');
  if (settling(card) || (event.detail > 0 && missed)) ignore(MOVED);
  else answer(card, button);
});

function move(step) {
  const cards = openCards();
  const at = cards.indexOf(selected());
  if (at >= 0) goTo(cards[Math.min(Math.max(at + step, 0), cards.length - 1)]);
  else if (step > 0) goTo(cards.find((card) => card.getBoundingClientRect().bottom > 0) ?? cards.at(-1));
}

// inView reports whether the button and the end of the call both show, or the button alone if the window cannot hold both.
function inView(card, button) {
  const box = (element) => element.getBoundingClientRect();
  const lastLine = box([...card.querySelectorAll('.code')].at(-1)).bottom - 30;
  const from = box(button).bottom - lastLine < innerHeight ? lastLine : box(button).top;
  return from >= 0 && box(button).bottom <= innerHeight + 1;
}

// consent is Ctrl or Cmd with Enter. It presses Allow, or the option that has the focus.
function consent(card, focused) {
  const button = focused.matches('button') ? focused : card.querySelector('[value=allow]');
  if (!button?.matches('[value=allow], [name=option]')) return ignore('Ignored: that key gives only a plain yes.');
  if (settling(card)) return ignore(MOVED);
  if (inView(card, button)) return answer(card, button);
  button.scrollIntoView({ block: 'end' });
  unsettle(card);
  return ignore('Ignored: the request was out of view. Check, and try again.');
}

// enterInField sends the words: as a question's answer, and otherwise as the reason for a no.
function enterInField(card, field, withCommand) {
  if (card.querySelector('.own')) answer(card, card.querySelector('[value=allow]'));
  else if (!withCommand) answer(card, card.querySelector('.deny'));
  // Elsewhere that key means "send", and the words may be a refusal.
  else if (field.value.trim()) ignore('Ignored: Enter denies with these words. To allow with them, click Allow, or press Esc and then that key again.');
  else consent(card, field);
}

function onEnter(event) {
  const withCommand = event.ctrlKey || event.metaKey;
  const card = selected();
  const inField = event.target.matches('textarea');
  if (event.shiftKey || event.altKey || event.target.matches('a')) return;
  if (!inField && !withCommand && (!card || event.target.matches('button'))) return;
  event.preventDefault();
  if (event.repeat) return;
  if (!card) {
    if (!inField && openCards().length) ignore('Ignored: no request is selected. Press ↓, or click one.');
  } else if (inField) {
    enterInField(card, event.target, withCommand);
  } else if (withCommand) {
    consent(card, event.target);
  } else {
    reasonOf(card).focus();
  }
}

// onCharacter moves the selection for J and K. Any other is typing, which drops the selection.
function onCharacter(event) {
  const step = !event.shiftKey && { j: 1, k: -1 }[event.key.toLowerCase()];
  if (step && !strayed) return move(step);
  strayed = true;
  document.activeElement.blur();
  return openCards().length && ignore('Letters decide nothing here. Press ↓ or click to select a request.');
}

document.addEventListener('keydown', (event) => {
  const { key, target } = event;
  // An input method's Enter only ends a word. Safari marks it by the code alone.
  if (event.isComposing || event.keyCode === 229) return;
  if (key === 'Enter') {
    onEnter(event);
  } else if (target.matches('textarea')) {
    if (key === 'Escape') target.closest('.request').focus({ preventScroll: true });
  } else if (event.ctrlKey || event.metaKey || event.altKey) {
    // These are the browser's.
  } else if (key === 'Escape') {
    strayed = false;
    target.blur();
  } else if (key === 'ArrowDown' || key === 'ArrowUp') {
    strayed = false;
    const before = selected();
    move(key === 'ArrowDown' ? 1 : -1);
    if (selected() !== before) event.preventDefault();
  } else if ([...key].length === 1 && key !== ' ') {
    onCharacter(event);
  }
});

// A field grows with its lines, which moves the cards below it.
list.addEventListener('input', ({ target }) => rearrange(() => { target.rows = Math.min(target.value.split('\n').length, 8); }, target.closest('.request')));
