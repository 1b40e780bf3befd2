/** Prints an auction site's events as Maxwell's messages. Usage: node generate.mjs [COUNT] [SEED] > events.jsonl */
import { realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const START_MS = Date.UTC(2026, 2, 1, 7, 59, 30);
const SIDE_KEYS = 100;
const STATES = ['AZ', 'CA', 'ID', 'OR', 'WA', 'WY'];
const CITIES = ['Bend', 'Boise', 'Kent', 'Phoenix', 'Portland', 'Redmond'];
const CHANNELS = ['Apple', 'Baidu', 'Facebook', 'Google'];

/** Of each 50 events, one is a person, three are auctions and the rest are bids. Each is `stepMs` after the last. */
export function* events(count, { seed = 1, stepMs = 1 } = {}) {
  let state = seed;
  const below = (limit) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  };
  const pick = (items) => items[below(items.length)];
  const word = (length) => Array.from({ length }, () => pick('abcdefghijklmnopqrstuvwxyz')).join('');
  const price = () => Math.round(10 ** (2 + below(6000) / 1000));
  const time = (ms) => new Date(ms).toISOString().replace('T', ' ').slice(0, -1);
  // Half of the choices fall on one that is popular just now, and the others on any recent one.
  const recent = (made, span) =>
    below(2) === 0 ? made - 1 - ((made - 1) % span) : Math.max(made - 1 - below(span), 0);

  for (let id = 0; id < SIDE_KEYS; id++)
    yield { table: 'side_input', ms: START_MS, row: { id, label: word(8) } };
  for (let [number, people, auctions] = [0, 0, 0]; number < count; number++) {
    const ms = START_MS + number * stepMs;
    const common = { date_time: time(ms), extra: word(20) };
    if (number % 50 === 0) {
      const row = { id: people++, name: `Person ${word(6)}`, city: pick(CITIES), state: pick(STATES) };
      yield { table: 'person', ms, row: { ...row, ...common } };
    } else if (number % 50 <= 3) {
      const row = {
        id: auctions++,
        item_name: word(12),
        initial_bid: price(),
        reserve: price(),
        seller: recent(people, 100),
      };
      yield {
        table: 'auction',
        ms,
        row: { ...row, category: 10 + below(5), expires: time(ms + (1 + below(3000)) * stepMs), ...common },
      };
    } else {
      const channel = below(2) === 0 ? pick(CHANNELS) : `channel-${below(1000)}`;
      const url = `https://example.com/${word(4)}/${word(4)}/${word(4)}/item?query=1${below(10) > 0 ? `&channel_id=${below(1000)}` : ''}`;
      const row = {
        id: number,
        auction: recent(auctions, 100),
        bidder: recent(people, 100),
        price: price(),
        channel,
        url,
      };
      yield { table: 'bid', ms, row: { ...row, ...common } };
    }
  }
}

export function messageOf({ table, ms, row }) {
  return JSON.stringify({ database: 'nexmark', table, type: 'insert', ts: Math.floor(ms / 1000), data: row });
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const [count = 2000, seed = 1] = process.argv.slice(2).map(Number);
  for (const event of events(count, { seed })) console.log(messageOf(event));
}
