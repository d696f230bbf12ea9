// Written by `elfbot install --sandbox`, and loaded by Node inside the sandbox.
// On Linux the sandbox covers a hidden file with one that cannot be opened, and tools that
// only look for it would stop. Here it reads as empty, or as its copy without credentials,
// and the stand-ins at the project's root are not listed. This hides nothing: the kernel does.
'use strict';
const fs = require('fs');
const { basename, resolve } = require('path');

// pnpm must start through elfbot to find the sandbox's store, also when npx, Corepack or a full path starts it.
const { ELFBOT_SANDBOX_PROGRAM: elfbot, ELFBOT_PNPM_PARENT: parent } = process.env;
const started = [basename(process.argv[1] || '').replace(/\.[cm]?js$/, ''), process.argv[2]].join(' ');
if (elfbot && /^pnpm |^corepack pnpm(@|$)/.test(started) && basename(process.execPath).startsWith('node')
  && parent !== String(process.ppid) && require('worker_threads').isMainThread) {
  const { status } = require('child_process').spawnSync(elfbot, ['inside', 'pnpm-as', process.execPath, ...process.execArgv, ...process.argv.slice(1)], { stdio: 'inherit' });
  process.exit(status === null ? 1 : status);
}
if (process.platform !== 'linux') return;

const pairs = (process.env.ELFBOT_SANDBOX_COPIES || '').split('\n');
const project = process.env.ELFBOT_SANDBOX_PROJECT;
const { statSync } = fs;

function isCover(file) {
  try {
    const stat = statSync(file);
    return stat.isCharacterDevice() ? !resolve(file).startsWith('/dev/') : stat.isFile() && stat.size <= 1 && (stat.nlink === 0 || (stat.mode & 0o222) === 0);
  } catch (_) {
    return false;
  }
}

// Returns the file to read in place of one that gave an error, or nothing.
function instead(file, error) {
  if (!error || error.code !== 'EACCES' || typeof file !== 'string' || !isCover(file)) return undefined;
  const at = pairs.indexOf(resolve(file));
  return at >= 0 && at % 2 === 0 ? pairs[at + 1] : '/dev/null';
}

function listed(dir, entries) {
  if (typeof dir !== 'string' || resolve(dir) !== project) return entries;
  return entries.filter((entry) => !isCover(resolve(dir, String(entry.name || entry))));
}

function wrap(owner, name, around) {
  const original = owner[name];
  owner[name] = Object.defineProperties(function (...args) { return around(original, args); }, Object.getOwnPropertyDescriptors(original));
}

wrap(fs, 'readFileSync', (read, [file, ...rest]) => {
  try {
    return read(file, ...rest);
  } catch (error) {
    const other = instead(file, error);
    if (!other) throw error;
    return read(other, ...rest);
  }
});
wrap(fs, 'readFile', (read, args) => {
  const [file, ...rest] = args;
  const done = rest.pop();
  if (typeof done !== 'function') return read(...args);
  return read(file, ...rest, (error, data) => {
    const other = instead(file, error);
    return other ? read(other, ...rest, done) : done(error, data);
  });
});
wrap(fs.promises, 'readFile', (read, [file, ...rest]) => read(file, ...rest).catch((error) => {
  const other = instead(file, error);
  if (!other) throw error;
  return read(other, ...rest);
}));
wrap(fs, 'readdirSync', (list, args) => listed(args[0], list(...args)));
wrap(fs, 'readdir', (list, args) => {
  const done = args[args.length - 1];
  if (typeof done !== 'function') return list(...args);
  return list(...args.slice(0, -1), (error, entries) => (error ? done(error) : done(null, listed(args[0], entries))));
});
wrap(fs.promises, 'readdir', (list, args) => list(...args).then((entries) => listed(args[0], entries)));
require('module').syncBuiltinESMExports();
