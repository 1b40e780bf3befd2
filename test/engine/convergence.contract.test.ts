import { expect, it } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { recordOf, ums } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';
import { checkedCounts, openFlow } from '../support/stream.ts';

const SEEDS = Array.from({ length: 25 }, (_, index) => index + 1);
const SQL = 'select region, id, price * qty as amount from orders where qty > 0';
/** Pairs that a key joined with "_" would confuse. */
const KEY_PARTS = [
  ['a_b', 'c'],
  ['a', 'b_c'],
  ['a', 'c'],
  ['A', 'c'],
  ['a ', 'c'],
];

function randomHistory(random) {
  return Array.from({ length: 300 }, (_, index) => {
    const [region, id] = random.pick(KEY_PARTS);
    return {
      version: 2n ** 53n + BigInt(index),
      operation: random.pick(['i', 'u', 'u', 'u', 'd']),
      region,
      id: id + random.below(6),
      cents: BigInt(random.below(2 ** 30)) ** 2n,
      qty: random.below(5),
      isBroken: random.chance(0.03),
    };
  });
}

const asMoney = (cents) => `${cents / 100n}.${String(cents % 100n).padStart(2, '0')}`;

/** Two schemas with the same fields in another order. A broken change is refused only by Postgres. */
function messageOf(changes, random) {
  const isReversed = random.chance(0.5);
  const order = (items) => (isReversed ? items.toReversed() : items);
  const tuples = changes.map(({ operation, version, region, id, cents, qty, isBroken }) => [
    operation,
    version,
    ...order([region, id, asMoney(isBroken ? 10n ** 30n : cents), qty]),
  ]);
  return ums(order(['region:string', 'id:string', 'price:decimal', 'qty:int']).join(), tuples);
}

/** Replays the history once, in order, with none of the engine's code. */
function model(history, onFiltered) {
  const rows = new Map();
  for (const { version, operation, region, id, cents, qty, isBroken } of history) {
    if (qty > 0 ? isBroken : onFiltered === 'drop') continue;
    const isLive = operation !== 'd' && qty > 0;
    rows.set(JSON.stringify([region, id]), [
      region,
      id,
      String(version),
      isLive ? asMoney(cents * BigInt(qty)) : null,
    ]);
  }
  return [...rows.values()];
}

it.each(SEEDS)('any order, duplication and concurrency ends in the same table (seed %i)', async (seed) => {
  const random = seededRandom(seed);
  const onFiltered = seed % 2 ? 'drop' : 'delete';
  const columns = 'region text, id text, amount numeric(24,2), primary key (region, id)';
  const flow = await openFlow({ sql: SQL, columns, onFiltered, sink: { keys: ['region', 'id'] } });
  const history = randomHistory(random);
  const delivered = random.shuffle(history.flatMap((change) => Array(1 + random.below(3)).fill(change)));
  const records = random
    .split(delivered, 8)
    .map((changes, offset) => recordOf(messageOf(changes, random), offset));
  const batches = random.split(records, 12);

  let read = 0;
  const work = async (handler) => {
    for (let batch = batches.pop(); batch; batch = batches.pop()) {
      const { counts } = (await handler(eventOf(batch))).flows[0];
      expect(checkedCounts(counts)).not.toHaveProperty('parked');
      read += counts.read;
    }
  };
  await Promise.all([1, 2, 3].map(() => work(flow.newHandler())));

  const table = await flow.rows('region, id, ums_id_, case when ums_active_ = 1 then amount end');
  expect(table.sort()).toEqual(model(history, onFiltered).sort());
  expect(read).toBe(delivered.length);
});
