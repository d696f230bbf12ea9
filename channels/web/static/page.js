// What every page shares: local times, and a question before a form that is hard to undo.

const format = new Intl.DateTimeFormat(undefined, {
  month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23',
});

export function localise(root) {
  for (const time of root.querySelectorAll('time')) time.textContent = format.format(new Date(time.dateTime));
}

localise(document);

document.addEventListener('submit', (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
