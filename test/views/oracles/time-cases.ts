import { datetimeOfWallMs, wallMs } from '../../../shared/core/values/calendar.ts';
import { seededRandom } from '../../support/random.ts';

/** Generated queries on one table of events, for Spark and for Flink to answer. */

export const COLUMNS = { id: 'int', k: 'int', v: 'int', ts: 'timestamp' };

function events({ below }, count, keys, timeOf) {
  return Array.from({ length: count }, (_, id) => ({ id, k: below(keys), v: below(10), ts: timeOf(id) }));
}

/** Around the night in which Oslo's clocks went forward. Many lie exactly on a window's edge, or a gap apart. */
export const WINDOW_ROWS = ((random) =>
  events(random, 120, 3, () => {
    const ms =
      wallMs('2024-03-30 22:00:00.000000') + random.below(480) * 60_000 + random.pick([0, 0, 0, 1, 59_999]);
    const text = datetimeOfWallMs(ms);
    return random.chance(0.03) ? null : text.replace(' 02:', ' 07:');
  }))(seededRandom(1));

/**
 * Spark counts the windows of a timestamp from midnight in UTC, and those of a timestamp_ntz on the wall clock. The
 * second is what is wanted, so `spark` casts to that.
 */
export const WINDOW_CASES = Array.from({ length: 80 }, (_, seed) => {
  const { pick, below, chance } = seededRandom(seed + 1);
  const keys = pick(['', 'k, ']);
  const results = `count(*) as n, sum(v) as total, max(id) as last_id`;
  const name = `window${seed}`;
  if (seed % 3 === 0) {
    const sql = `select ${keys}session_window.start, session_window.end, ${results} from events group by ${keys}session_window(ts, '${pick([`${1 + below(20)} minutes`, '1 hour', '90 seconds'])}')`;
    return { name, sql, keys: [...(keys ? ['k'] : []), 'start'] };
  }
  const slide = pick([5, 7, 30, 60, 1440]);
  const sizes = [
    `${slide * (1 + below(3)) + pick([0, 0, 2])} minutes`,
    `${slide} minutes`,
    `${below(2 * slide - 1) - slide + 1} minutes`,
  ];
  const window = `window(ts, ${sizes
    .slice(0, 1 + below(3))
    .map((size) => `'${size}'`)
    .join(', ')})`;
  const inner = `(select ${keys}window as w, ${results} from events group by ${keys}${window})`;
  const sql = chance(0.25)
    ? `select window.start, window.end, sum(n) as n, max(total) as total from ${inner} group by window(w, '2 hours')`
    : `select ${keys}w.start, w.end, window_time(w) as last_moment, n, total, last_id from ${inner}`;
  return {
    name,
    sql,
    spark: sql.replace('window(ts', 'window(cast(ts as timestamp_ntz)'),
    keys: [...(sql.startsWith('select k') ? ['k'] : []), 'start'],
  };
});

/** Twelve partitions, in which some rows share their time. */
export const PATTERN_ROWS = ((random) => {
  let ms = wallMs('2024-03-05 10:00:00.000000');
  return events(random, 360, 12, () => {
    ms += random.pick([0, 1, 1, 2]) * 5000;
    return datetimeOfWallMs(ms);
  });
})(seededRandom(2));

const QUANTIFIERS = ['', '', '', '+', '*', '?', '+?', '*?', '{2}', '{2,}', '{1,3}', '{1,3}?', '{2,}?'];
const LAST_QUANTIFIERS = ['', '', '', '', '+?', '{2}', '{2,}?'];

function conditionFor(name, earlier, { pick, below }) {
  const plain = [
    `${name}.v > ${2 + below(5)}`,
    `${name}.v < ${3 + below(5)}`,
    `mod(${name}.v, 2) = ${below(2)}`,
  ];
  const own = [
    `last(${name}.v, 1) is null or ${name}.v < last(${name}.v, 1)`,
    `sum(${name}.v) < ${8 + below(12)}`,
    `count(${name}.id) < 3 and ${name}.v > 1`,
  ];
  const other = pick(earlier);
  const relative = other
    ? [`${name}.v > ${other}.v`, `${name}.v <= first(${other}.v)`, `${name}.v > max(${other}.v) - 3`]
    : [];
  return pick([...plain, ...plain, ...own, ...relative]);
}

export const PATTERN_CASES = Array.from({ length: 200 }, (_, seed) => {
  const random = seededRandom(seed + 1);
  const { pick, below, chance } = random;
  const names = ['A', 'B', 'C', 'D'].slice(0, 2 + below(3));
  const quantifiers = names.map((_, index) =>
    pick(index === names.length - 1 ? LAST_QUANTIFIERS : QUANTIFIERS),
  );
  // Flink refuses an optional variable after a greedy one.
  for (const index of names.keys())
    if (/^(\*|\?)/.test(quantifiers[index]) && /^(\+|\*|\{\d?,\d?\})$/.test(quantifiers[index - 1]))
      quantifiers[index] = '';
  const defined = names.flatMap((name, index) =>
    index > 0 && /^(|.+\?)$/.test(quantifiers[index]) && chance(0.2)
      ? []
      : `${name} as ${conditionFor(name, names.slice(0, index), random)}`,
  );
  // Where rows can be shared out in several ways with one end, Flink takes any. Only the match's ends are then compared.
  const open = quantifiers.filter((own) => !['', '{2}'].includes(own));
  const settled = open.slice(0, -1).some((own) => own.endsWith('?')) ? [] : names;
  const isNeeded = (index) => !/^(\*|\?)/.test(quantifiers[index]);
  const targets = settled.filter(
    (_, index) => isNeeded(index) && names.some((__, own) => own < index && isNeeded(own)),
  );
  const skip = pick([
    'past last row',
    'past last row',
    'to next row',
    ...targets.flatMap((name) => pick([`to first ${name}`, `to last ${name}`])),
  ]);
  const measures = settled.flatMap((name) =>
    ['first', 'count', 'sum'].map(
      (call) => `${call}(${name}.${call === 'sum' ? 'v' : 'id'}) as ${call}_${name.toLowerCase()}`,
    ),
  );
  const sql = `select * from events match_recognize (partition by k order by ts, id
    measures ${['first(id) as first_id', 'last(id) as last_id', ...measures].join(', ')}
    one row per match after match skip ${skip}
    pattern (${names.map((name, index) => name + quantifiers[index]).join(' ')}) ${chance(0.5) ? `within interval '${2 + below(5)}' minute` : ''}
    define ${defined.join(', ')})`;
  // Flink holds a match back while an earlier search is open, and only `within` ends one at the end of the input.
  const flink = sql.includes('within') ? sql : sql.replace('define', "within interval '1' day define");
  return { name: `pattern${seed}`, sql, flink, keys: ['first_id'] };
});
