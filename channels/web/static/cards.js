// The list of cards: drawing them, which one is selected, and which have just moved. All markup comes from the server.

import { localise } from './page.js';

// A card takes a decision only once it has been still for this long, so that a
// click or key meant for one request cannot land on the next.
const SETTLE_MS = 600;
const LINGER_MS = 6000;

export const list = document.getElementById('requests');
export const openCards = () => [...list.querySelectorAll('.open')];
// selected is the open card that holds the focus, which only the person moves there.
export const selected = () => document.activeElement?.closest('.request.open') ?? null;
export const cardFor = (id) => document.getElementById(`r-${id}`);
export const reasonOf = (card) => card.querySelector('[name=reason]');

export function unsettle(card) {
  card.classList.add('settling');
  clearTimeout(card.timer);
  card.timer = setTimeout(() => card.classList.remove('settling'), SETTLE_MS);
}

// rearrange changes the list, and unsettles every card whose buttons that moved, but for the one that the person is typing in.
export function rearrange(change, typedIn) {
  const place = (card) => Math.round(card.querySelector('.deny').getBoundingClientRect().top);
  const before = new Map(openCards().map((card) => [card, place(card)]));
  change();
  for (const card of openCards()) if (card !== typedIn && before.get(card) !== place(card)) unsettle(card);
  const count = openCards().length;
  document.title = `${count ? `(${count}) ` : ''}Requests · elfbot`;
}

export function goTo(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: 'nearest' });
}

// refill gives parent the children of fresh. It leaves kept where it is, since a field that is moved loses its focus and caret.
function refill(parent, fresh, kept, twin) {
  for (const child of [...parent.children]) if (child !== kept) child.remove();
  const children = [...fresh.children];
  const at = twin ? children.indexOf(twin) : children.length;
  kept.before(...children.slice(0, at));
  kept.after(...children.slice(at + 1));
}

function redraw(card, fresh) {
  const footer = card.querySelector('footer');
  const freshFooter = fresh.querySelector('footer');
  const typing = document.activeElement === reasonOf(card);
  const hadFocus = card.contains(document.activeElement);
  card.dataset.rev = fresh.dataset.rev;
  if (freshFooter) {
    for (const box of footer.querySelectorAll(':checked')) freshFooter.querySelector(`[name=option][value="${box.value}"]`).checked = true;
    refill(footer, freshFooter, footer.querySelector('.refuse'), freshFooter.querySelector('.refuse'));
    refill(card, fresh, footer, freshFooter);
    unsettle(card);
  } else if (card.matches('.open')) {
    end(card, fresh, typing);
  } else if (!typing) {
    card.replaceChildren(...fresh.children);
  }
  if (hadFocus && !card.contains(document.activeElement)) card.focus({ preventScroll: true });
}

function end(card, fresh, typing) {
  card.className = fresh.className;
  if (typing && !card.answered) {
    // The field stays until the person leaves it, so the rest of their sentence lands nowhere else.
    const footer = card.querySelector('footer');
    for (const part of footer.querySelectorAll('.actions:not(.refuse), button, p')) part.remove();
    footer.append(document.getElementById('too-late').content.cloneNode(true));
    refill(card, fresh, footer);
  } else {
    card.replaceChildren(...fresh.children);
  }
  setTimeout(() => remove(card), LINGER_MS);
}

function remove(card) {
  if (document.activeElement === reasonOf(card)) setTimeout(() => remove(card), 1000);
  else rearrange(() => card.remove());
}

// draw shows a card's markup, and returns the card if it is a new one.
export function draw(html) {
  const fresh = new DOMParser().parseFromString(html, 'text/html').querySelector('.request');
  const card = cardFor(fresh.dataset.id);
  if (card ? Number(card.dataset.rev) >= Number(fresh.dataset.rev) : !fresh.matches('.open')) return null;
  localise(fresh);
  rearrange(() => (card ? redraw(card, fresh) : list.append(fresh)));
  return card ? null : fresh;
}

list.addEventListener('focusin', (event) => {
  const card = event.target.closest('.open');
  if (!card) return;
  card.classList.add('selected');
  // Tab would scroll only as far as the button.
  if (event.target.matches('button:focus-visible') && card.offsetHeight < innerHeight) card.scrollIntoView({ block: 'nearest' });
});

list.addEventListener('focusout', (event) => event.target.closest('.request').classList.remove('selected'));

selected()?.classList.add('selected');
rearrange(() => {});
openCards().forEach(unsettle);
