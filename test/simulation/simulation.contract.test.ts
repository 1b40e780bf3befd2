import { isDeepStrictEqual } from 'node:util';
import pg from 'pg';
import { afterAll, beforeAll, expect, inject, it } from 'vitest';
import { simulate } from './history.ts';

const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);
const HISTORIES = inject('s3Endpoint') ? 500 : 20;
const client = new pg.Client(inject('postgresUrl'));
const faults = new Set();

beforeAll(() => client.connect());
afterAll(() => client.end());

it.each(seeds(HISTORIES))('history %i ends as the model does', async (seed) => {
  const result = await simulate(seed, client);
  for (const fault of result.faults.keys()) faults.add(fault);
  expect(result.actual).toEqual(result.expected);
});

it('every service met every kind of fault', () => {
  expect(faults.size).toBe(12);
});

it('a seed gives the same history each time', async () => {
  expect(await simulate(7, client)).toEqual(await simulate(7, client));
});

it.each([
  ['the version guard', { withoutGuard: true }, 'latest'],
  ['the parking write', { withoutParking: true }, 'log'],
])('it notices when %s is taken out', async (_, sabotage, table) => {
  const caught = [];
  for (const seed of seeds(6)) {
    const { actual, expected } = await simulate(seed, client, sabotage);
    if (!isDeepStrictEqual(actual[table], expected[table])) caught.push(seed);
  }
  expect(caught.length).toBeGreaterThan(0);
});
