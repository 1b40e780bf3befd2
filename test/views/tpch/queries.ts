import { readFileSync } from 'node:fs';

const text = readFileSync(new URL('queries.sql', import.meta.url), 'utf8');

export const QUERIES = [...text.matchAll(/^-- (q\d+): (.+)\n((?:.+\n)+)/gm)].map(([, name, keys, sql]) => ({
  name,
  keys: keys.split(', '),
  sql,
}));
