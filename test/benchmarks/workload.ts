import { ums } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';

const FIELDS =
  'id:long, customer_id:long, price:decimal, qty:int, ordered_on:date, paid_at:datetime, name:string, city:string, note:string';
const FIRST_ID = 2n ** 53n;

export const KEY_COUNT = 250_000;
export const SQL =
  'select id, customer_id, price * qty as amount, year(ordered_on) as year, paid_at, name, city, note from orders where qty > 0';

/** Messages of 12 columns, with 5% deletes. One message in ten is held back and comes late. */
export function* workload(changeCount, tuplesPerMessage = 100) {
  const random = seededRandom(1);
  const twoDigits = (from, count) => String(from + random.below(count)).padStart(2, '0');
  const date = () => `20${twoDigits(10, 15)}-${twoDigits(1, 12)}-${twoDigits(1, 28)}`;
  const change = (index) => [
    random.chance(0.05) ? 'd' : 'u',
    FIRST_ID + BigInt(index),
    String(FIRST_ID + BigInt(random.below(KEY_COUNT))),
    String(FIRST_ID + BigInt(random.below(50_000))),
    `${random.below(10_000)}.${twoDigits(0, 100)}`,
    random.below(20),
    date(),
    `${date()} ${twoDigits(0, 24)}:${twoDigits(0, 60)}:00.${100_000 + random.below(900_000)}`,
    `customer ${random.below(50_000)}`,
    random.pick(['Oslo', 'Lima', '北京', 'Accra']),
    `order note ${index}`,
  ];
  const late = [];
  for (let start = 0; start < changeCount; start += tuplesPerMessage) {
    const message = ums(
      FIELDS,
      Array.from({ length: tuplesPerMessage }, (_, index) => change(start + index)),
    );
    if (random.chance(0.1)) late.push(message);
    else yield message;
    if (late.length > 50) yield late.shift();
  }
  yield* late;
}
