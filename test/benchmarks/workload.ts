import { fieldsOf, ORDERS } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';

export const PARTITIONS = [0, 1];
export const CUSTOMER_COUNT = 50_000;
export const FIRST_ID = 2n ** 53n;

export const KEY_COUNT = 250_000;
const START_MS = Date.UTC(2026, 2, 1);
/** How many messages a late one is held back by, at most. Most of them then miss their batch. */
const MAX_DELAY_MESSAGES = 500;

const FIELDS = fieldsOf(
  'ums_id_:long, ums_ts_:datetime, ums_op_:string, id:long, customer_id:long, price:decimal, qty:int, ordered_on:date, paid_at:datetime, name:string, city:string, note:string',
);

export const SQL = `select id, customer_id, price * qty as amount, year(ordered_on) as order_year, paid_at,
  upper(name) as name, city, note from orders where qty > 0`;

/**
 * One partition's messages, each a list of changes. As with a real producer, a key keeps to one partition,
 * unless `sharedKeys`. 5% of the changes are deletes, and 10% of the messages come late.
 */
export function* messagesOf(partition, { changes, tuples, sharedKeys }) {
  const random = seededRandom(partition + 1);
  const keyOf = sharedKeys
    ? () => random.below(KEY_COUNT)
    : () => random.below(KEY_COUNT / PARTITIONS.length) * PARTITIONS.length + partition;
  const late = new Map();
  for (let number = 0; number < changes / PARTITIONS.length / tuples; number++) {
    const message = Array.from({ length: tuples }, (_, index) =>
      changeOf((number * tuples + index) * PARTITIONS.length + partition, keyOf(), random),
    );
    const due = random.chance(0.1) ? number + 1 + random.below(MAX_DELAY_MESSAGES) : number;
    late.set(due, [...(late.get(due) ?? []), message]);
    yield* late.get(number) ?? [];
    late.delete(number);
  }
  yield* [...late.values()].flat();
}

export function changeOf(sequence, key, random) {
  const twoDigits = (from, count) => String(from + random.below(count)).padStart(2, '0');
  const day = `20${twoDigits(10, 15)}-${twoDigits(1, 12)}-${twoDigits(1, 28)}`;
  const customer = random.below(CUSTOMER_COUNT);
  return {
    ums_id_: String(FIRST_ID + BigInt(sequence)),
    ums_ts_: new Date(START_MS + sequence).toISOString().replace('T', ' ').replace('Z', '000'),
    ums_op_: random.chance(0.05) ? 'd' : 'u',
    id: String(FIRST_ID + BigInt(key)),
    customer_id: String(FIRST_ID + BigInt(customer)),
    price: `${random.below(10_000)}.${twoDigits(0, 100)}`,
    qty: String(random.below(20)),
    ordered_on: day,
    paid_at: `${day} ${twoDigits(0, 24)}:${twoDigits(0, 60)}:${twoDigits(0, 60)}.${100_000 + random.below(900_000)}`,
    name: `customer ${customer}`,
    city: random.pick(['Oslo', 'Lima', '北京', 'Accra']),
    note: `order note ${sequence}`,
  };
}

export function umsRecord(message) {
  const value = JSON.stringify({
    protocol: { type: 'data_increment_data' },
    schema: { namespace: `${ORDERS}.*.*.*`, fields: FIELDS },
    payload: message.map((change) => ({ tuple: Object.values(change) })),
  });
  return { key: `data_increment_data.${ORDERS}.*.*.*`, value };
}

/** With a space after each comma and colon, as Python writes JSON. */
export function spacedUmsRecord(message) {
  const { key, value } = umsRecord(message);
  const spaced = JSON.stringify(JSON.parse(value), null, 1).replace(/(,?)\n */g, (_, comma) => comma && ', ');
  return [{ key, value: spaced }];
}

/** What the Flow should make of a batch, worked out without the engine: each key's newest row, in key order. */
export function expectedRows(changes) {
  const newest = new Map();
  for (const change of changes) {
    if (Number(change.qty) > 0 && !(newest.get(change.id)?.ums_id_ > change.ums_id_))
      newest.set(change.id, change);
  }
  return [...newest.keys()].sort().map((id) => {
    const { ums_id_, ums_ts_, ums_op_, customer_id, price, qty, ordered_on, paid_at, name, city, note } =
      newest.get(id);
    const cents = String(Number(price.replace('.', '')) * Number(qty)).padStart(3, '0');
    const amount = `${cents.slice(0, -2)}.${cents.slice(-2)}`;
    const [year, isActive] = [ordered_on.slice(0, 4), Number(ums_op_ !== 'd')];
    return [
      id,
      customer_id,
      amount,
      year,
      paid_at,
      name.toUpperCase(),
      city,
      note,
      ums_id_,
      ums_ts_,
      isActive,
    ];
  });
}
