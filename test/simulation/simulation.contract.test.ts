import { isDeepStrictEqual } from 'node:util';
import pg from 'pg';
import { afterAll, beforeAll, expect, inject, it } from 'vitest';
import { simulate } from './history.ts';
import { PRODUCERS } from './producers.ts';

const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);
const HISTORIES = Number(process.env.WORMHOLE_HISTORIES ?? (inject('s3Endpoint') ? 70 : 21));
const NAMES = Object.keys(PRODUCERS);
const client = new pg.Client(inject('postgresUrl'));
const faults = new Set();

beforeAll(() => client.connect());
afterAll(() => client.end());

it.each(seeds(HISTORIES).map((seed) => [seed, NAMES[seed % NAMES.length]]))(
  'history %i of %s ends as the model does',
  async (seed, name) => {
    const result = await simulate(seed, name, client);
    for (const fault of result.faults.keys()) faults.add(fault);
    expect(result.actual).toEqual(result.expected);
  },
);

it('every service met every kind of fault', () => {
  expect(faults.size).toBe(12);
});

it('a seed gives the same history each time', async () => {
  expect(await simulate(7, 'debezium on Postgres', client)).toEqual(
    await simulate(7, 'debezium on Postgres', client),
  );
});

it.each([
  ['the version guard', { withoutGuard: true }, 'latest'],
  ['the parking write', { withoutParking: true }, 'log'],
])('it notices when %s is taken out', async (_, sabotage, table) => {
  const caught = [];
  for (const seed of seeds(6)) {
    const { actual, expected } = await simulate(seed, 'ums', client, sabotage);
    if (!isDeepStrictEqual(actual[table], expected[table])) caught.push(seed);
  }
  expect(caught.length).toBeGreaterThan(0);
});
