/** Random queries over the tables a, b and c, each of which has the columns id, k, v, s and d. */

const COLUMNS = 'id, k, v, s, d';
export const FIELDS = 'id:int, k:int, v:int, s:string, d:decimal';
export const TABLES = ['a', 'b', 'c'];

/** The rows' times lie in the first minutes after this. */
export const START = '2024-03-05 10:00:00';

const timeOf = (name) => `timestampadd(minute, ${name}.v + ${name}.id, timestamp '${START}')`;

function randomPattern({ pick, chance }) {
  const [pattern, skips] = pick([
    ['A B', []],
    ['A B+ C', ['to first B', 'to last B', 'to C']],
    ['A X*? B', ['to B']],
    ['A{2,}? B', ['to last A']],
    ['A B? C{1,2}', []],
    ['(A | B){2} C*', []],
    ['A (X*? B)+', ['to last B']],
    ['A+', []],
  ]);
  const conditions = {
    A: pick(['A.v0 > 1', "A.s0 <> 'x'", 'A.d0 < 3']),
    B: pick([
      'B.v0 >= A.v0',
      'B.k0 > 0',
      'B.v0 <= prev(B.v0)',
      'coalesce(prev(k0, 2), 0) < 3',
      'sum(B.v0) < 7',
    ]),
    C: pick(['C.k0 < 3', 'C.v0 <> last(B.v0)', 'count(*) < 5']),
  };
  const defined = Object.entries(conditions).filter(([name]) => pattern.includes(name));
  return `match_recognize (${pick(['', 'partition by k0 % 2', 'partition by s0'])} order by at, id0, k0, v0, s0, d0
    measures first(id0) as id1, int(count(*)) as k1, final last(v0) as v1, classifier() as s1, sum(A.d0) as d1
    ${chance(0.3) ? 'all rows per match' : ''} after match skip ${pick(['past last row', 'past last row', 'to next row', ...skips])}
    pattern (${pattern}) ${chance(0.5) ? "within interval '4' minute" : ''}
    define ${defined.map(([name, condition]) => `${name} as ${condition}`).join(', ')})`;
}

/** Each piece gives the same five columns, so that any can stand inside any other. */
class Queries {
  #random;
  #names = 0;

  constructor(random) {
    this.#random = random;
  }

  table(depth) {
    const { pick, chance } = this.#random;
    if (depth === 0 || chance(0.15)) return pick(TABLES);
    const kinds = [
      'filter',
      'join',
      'join',
      'test',
      'commas',
      'group',
      'group',
      'sets',
      'window',
      'top',
      'limit',
      'union',
      'explode',
      'where',
      'where',
      'scalar',
      'with',
      ...['period', 'session', 'pattern', 'pattern', 'range', 'deadline'],
    ];
    return `(${this[pick(kinds)](() => this.table(depth - 1), `t${this.#names++}`, `t${this.#names++}`)})`;
  }

  condition(name) {
    const { pick } = this.#random;
    return pick([
      `${name}.v > 2`,
      `${name}.s <> 'x'`,
      `${name}.k is not null`,
      `${name}.d < 3`,
      `(${name}.v < 2 or ${name}.s = 'y')`,
    ]);
  }

  on(left, right) {
    const { pick } = this.#random;
    const key = pick([
      `${left}.k = ${right}.k`,
      `${left}.k = ${right}.id`,
      `${right}.s <=> ${left}.s`,
      `${left}.k + 1 = ${right}.d and ${left}.s = ${right}.s`,
      `${left}.id = ${right}.id`,
    ]);
    return pick([
      key,
      key,
      `${key} and ${left}.v < ${right}.v`,
      `${key} and ${this.condition(left)}`,
      `${this.condition(right)} and ${key}`,
    ]);
  }

  filter(table, own) {
    return `select id, k, v * 2 - k as v, upper(s) as s, d from ${table()} ${own} where ${this.condition(own)}`;
  }

  join(table, left, right) {
    const { pick, chance } = this.#random;
    const where = chance(0.3) ? `where ${this.condition(pick([left, right]))}` : '';
    return `select coalesce(${left}.id, ${right}.id) as id, ${right}.k, ${left}.v, ${right}.s, ${left}.d
      from ${table()} ${left} ${pick(['inner', 'left', 'right', 'full'])} join ${table()} ${right} ${chance(0.1) ? 'using (k)' : `on ${this.on(left, right)}`} ${where}`;
  }

  test(table, left, right) {
    return `select * from ${table()} ${left} left ${this.#random.pick(['semi', 'anti'])} join ${table()} ${right} on ${this.on(left, right)}`;
  }

  commas(table, left, right) {
    return `select ${left}.id, last.k, ${right}.v, last.s, ${left}.d from ${table()} ${left}, ${table()} ${right}, c last
      where ${this.on(left, 'last')} and last.id = ${right}.k`;
  }

  /** Each gives whole numbers, and none depends on the order of the rows. */
  aggregate() {
    return `cast(${this.#random.pick([
      'count(*)',
      'count(v)',
      'sum(v)',
      'min(v)',
      'max(v)',
      'count(distinct s)',
      'sum(distinct v)',
      "sum(v) filter (where s = 'x')",
      'count_if(v > 2)',
      'avg(v) * 60',
      'sum(cast(v as double) / 4) * 4',
      'max_by(v, v)',
      'bit_xor(v)',
      'size(collect_set(s))',
      'median(v) * 2',
      'bool_or(v > 3)',
      'min(v) filter (where d > 1)',
      'length(max(s))',
    ])} as int)`;
  }

  group(table, own) {
    const { pick, chance } = this.#random;
    const [id, k, by] = pick([
      ['k', 'k', 'group by k'],
      ['k % 2', 'length(s)', 'group by k % 2, length(s)'],
      ['0', '1', ''],
    ]);
    const having = chance(0.3)
      ? pick([
          'having count(*) > 1',
          'having sum(v) > (select min(v) from b)',
          'having max(v) in (select v from a)',
        ])
      : '';
    return `select ${id} as id, ${k} as k, ${this.aggregate()} as v, min(s) as s, ${pick(['sum(d)', 'max(d)'])} as d from ${table()} ${own} ${by} ${having}`;
  }

  sets(table, own) {
    return `select cast(grouping_id() as int) as id, k, ${this.aggregate()} as v, s, sum(d) as d from ${table()} ${own} group by ${this.#random.pick(['rollup', 'cube'])}(k, s)`;
  }

  window(table, own) {
    const over = `over (${this.#random.pick(['partition by k', 'partition by s, k', ''])} order by v desc, ${COLUMNS}`;
    const call = this.#random.pick([
      `lag(v) ${over})`,
      `sum(v) ${over} rows between 1 preceding and current row)`,
      `dense_rank() ${over})`,
      'count(*) over (partition by k)',
    ]);
    return `select id, cast(${call} as int) as k, max(v) over (partition by id) as v, s, d from ${table()} ${own}`;
  }

  top(table, own, outer) {
    const { pick } = this.#random;
    const call = pick([
      `row_number() over (partition by k order by v desc nulls first, ${COLUMNS})`,
      'rank() over (partition by k order by s desc, d)',
      'rank() over (order by v)',
    ]);
    return `select id, k, place as v, s, d from (select *, ${call} as place from ${table()} ${own}) ${outer} where ${pick(['place = 1', 'place <= 2', '3 > place', 'place between 2 and 3', 'place > 1'])}`;
  }

  limit(table, own) {
    const { pick } = this.#random;
    return `select ${pick(['', 'distinct'])} ${COLUMNS} from ${table()} ${own} order by d desc, ${COLUMNS} limit 3 ${pick(['', 'offset 1'])}`;
  }

  union(table, left, right) {
    const narrow = (name) => `select id % 2 as id, k, 1 as v, s, d * 0 as d from ${table()} ${name}`;
    return `${narrow(left)} ${this.#random.pick(['union all', 'union', 'intersect', 'except'])} ${narrow(right)}`;
  }

  explode(table, own, made) {
    return `select id, k, item as v, s, d from ${table()} ${own} lateral view ${this.#random.pick(['', 'outer'])} explode(array_repeat(k, v % 3)) ${made} as item`;
  }

  where(table, outer, inner) {
    const { pick } = this.#random;
    const [from, not] = [`from ${table()} ${inner}`, pick(['', 'not'])];
    const test = pick([
      `${not} exists (select 1 ${from} where ${this.on(outer, inner)})`,
      `${not} exists (select 1 ${from} where ${this.condition(inner)})`,
      `${outer}.k ${not} in (select v ${from})`,
      `${outer}.v ${not} in (select v ${from} where ${inner}.k = ${outer}.k)`,
      `(${outer}.k, ${outer}.s) in (select k, s ${from})`,
      `${outer}.v >= (select ${this.aggregate()} ${from} where ${this.on(outer, inner)})`,
      `${outer}.v > 3 or exists (select k ${from} where ${inner}.k = ${outer}.k group by k having count(*) > 1)`,
    ]);
    return `select * from ${table()} ${outer} where ${test}`;
  }

  scalar(table, outer, inner) {
    const from = `from ${table()} ${inner}`;
    const value = this.#random.pick([
      `(select ${this.aggregate()} ${from} where ${this.on(outer, inner)})`,
      `(select ${this.aggregate()} ${from})`,
      `(select ${inner}.v ${from} where ${inner}.k = ${outer}.k order by ${inner}.v desc limit 1)`,
      `(select v from b where b.id = ${outer}.k)`,
      `cast(${outer}.k in (select v ${from}) as int)`,
      `(select max(${inner}.v) ${from} where ${inner}.k = ${outer}.k and exists (select 1 from c where c.k = ${inner}.v and c.s = ${outer}.s))`,
    ]);
    return `select id, k, ${value} as v, s, d from ${table()} ${outer}`;
  }

  period(table, own) {
    const { pick } = this.#random;
    const sizes = pick(["'2 minutes'", "'5 minutes', '2 minutes'", "'3 minutes', '3 minutes', '-1 minute'"]);
    return `select minute(window.start) as id, k, ${this.aggregate()} as v, min(s) as s, sum(d) as d from ${table()} ${own} group by k, window(${timeOf(own)}, ${sizes})`;
  }

  session(table, own) {
    const { pick } = this.#random;
    return `select minute(session_window.start) as id, minute(session_window.end) as k, ${this.aggregate()} as v, max(s) as s, sum(d) as d
      from ${table()} ${own} group by ${pick(['', 's,', 'k % 2,'])} session_window(${timeOf(own)}, '${pick([1, 2, 3])} minutes')`;
  }

  pattern(table, own) {
    return `select id1 as id, k1 as k, v1 as v, s1 as s, d1 as d from (select ${timeOf(own)} as at, id as id0, k as k0, v as v0, s as s0, d as d0 from ${table()} ${own})
      ${randomPattern(this.#random)}`;
  }

  range(table, left, right) {
    const { pick } = this.#random;
    const [own, other] = [timeOf(left), timeOf(right)];
    const range = pick([
      `${own} between ${other} - interval 1 minute and ${other} + interval 2 minutes`,
      `${left}.v >= ${right}.k and ${left}.v < ${right}.v * 3`,
      `${right}.k <= ${left}.d and (${left}.d < ${right}.v or ${right}.v is null)`,
      `${own} < ${other} + interval 2 minutes and ${other} <= ${own} + make_dt_interval(0, 0, ${left}.k)`,
    ]);
    const [type, on] = [
      pick(['inner', 'left', 'right', 'full', 'semi', 'anti']),
      pick([range, `${left}.s = ${right}.s and ${range}`]),
    ];
    const items = ['semi', 'anti'].includes(type)
      ? '*'
      : `${left}.id, ${right}.k, ${left}.v, ${right}.s, ${left}.d`;
    return `select ${items} from ${table()} ${left} ${type} join ${table()} ${right} on ${on}`;
  }

  deadline(table, own, other) {
    const { pick } = this.#random;
    const testOf = (time) =>
      pick([
        `${time} < current_timestamp - interval 3 minutes`,
        `now() <= ${time} + interval 1 minute`,
        `${time} between current_timestamp - interval 5 minutes and current_timestamp`,
        `timestampdiff(minute, ${time}, current_timestamp) = 2`,
        `current_timestamp - ${time} > interval 2 minutes`,
        `date_trunc('minute', now()) <> ${time}`,
      ]);
    const [from, test] = [`from ${table()} ${own}`, testOf(timeOf(own))];
    return pick([
      `select * ${from} where ${test}`,
      `select * ${from} where ${test} or not exists (select 1 from b ${other} where ${other}.k = ${own}.k and ${testOf(timeOf(other))})`,
      `select id, k, if(${test}, v, -1) as v, s, d ${from}`,
      `select int(${test}) as id, k, ${this.aggregate()} as v, min(s) as s, sum(d) as d ${from} group by 1, k`,
      `select k as id, k, int(count(*) filter (where ${test})) as v, min(s) as s, max(d) as d ${from} group by k having ${testOf(`min(${timeOf(own)})`)}`,
      `select ${own}.* ${from} join c ${other} on ${other}.id = ${own}.k and ${test}`,
    ]);
  }

  with(table, name) {
    return `with ${name} as (select * from ${table()} own) select one.id, other.k, one.v, other.s, other.d from ${name} one left join ${name} other on one.k = other.id`;
  }
}

/** The query counts the rows that are alike, which gives any answer the key `row`. */
export function randomQuery(random) {
  const text =
    "concat_ws('|', coalesce(id, -9), coalesce(k, -9), coalesce(v, -9), coalesce(s, '-'), coalesce(cast(d as decimal(20, 2)), -9))";
  const ordered = random.pick([
    "first(s), last(v, true), collect_list(s), min_by(s, v), listagg(s, '/')",
    'any_value(v), max_by(id, s), last(s)',
  ]);
  // The batch engine is given each table in order of id, which is how a view breaks ties.
  if (random.chance(0.05))
    return `select cast(coalesce(k, -9) as string) as row, hash(${ordered}) as n from a group by coalesce(k, -9)`;
  return `select row, count(*) as n from (select ${text} as row from ${new Queries(random).table(1 + random.below(3))} whole) texts group by row`;
}
