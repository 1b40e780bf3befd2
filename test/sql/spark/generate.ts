import { seededRandom } from '../../support/random.ts';

/** `{kind}` stands for an expression of that kind, and `<name>` for one of a list of constants. */
const LEAVES = {
  int: 'i ; n ; id ; n ; 0 ; 1 ; -1 ; 2 ; 3 ; 10 ; 255 ; cast(null as int) ; 2Y ; 300S',
  long: 'l ; l ; 5L ; -3000000000 ; cast(id as bigint)',
  double: "d ; d ; f ; 0.5D ; -1e3 ; 2.5F ; 1e-5 ; double('inf')",
  decimal:
    'cast(p as decimal(20,2)) ; cast(p as decimal(20,2)) ; cast(p as decimal(38,18)) ; 0.1 ; 2.50 ; -365.25 ; 0.000001 ; cast(i as decimal(12,1))',
  string: "s ; s ; t ; t ; w ; j ; '' ; 'a' ; ' ' ; 'Lee' ; ',' ; '12.5' ; 'é😀' ; cast(null as string)",
  boolean: 'b ; b ; true ; false ; cast(null as boolean)',
  date: "dt ; dt ; date '2024-02-29' ; date '1999-12-31'",
  datetime: "ts ; ts ; timestamp '2024-01-31 23:00:00.5'",
  array: "split(s, ',') ; array(s, t) ; array('a', null, 'b') ; split(w, '-')",
  numbers: 'array(i, n, 3) ; array(id, id) ; sequence(1, id)',
};

const SHARED =
  'coalesce({self}, {self}) ; if({boolean}, {self}, {self}) ; case when {boolean} then {self} end ; nullif({self}, {self}) ; greatest({self}, {self})';
const ARITHMETIC =
  '({self} + {int}) ; ({self} - {self}) ; ({self} * {small}) ; ({self} % {self}) ; pmod({self}, {int}) ; abs({self}) ; (- {self}) ; round({self}, <places>) ; bround({self}, <places>)';

const RULES = {
  int: `${ARITHMETIC} ; length({any}) ; instr({string}, {string}) ; locate({string}, {string}, {small}) ; ascii({string}) ; cast({any} as int) ; try_cast({string} as int) ; <part>({time}) ; datediff({time}, {time}) ; size({array}) ; ({int} & {int}) ; shiftleft({int}, {small}) ; hash({any}) ; levenshtein({string}, {string}) ; array_max({numbers}) ; element_at({numbers}, <index>) ; regexp_count({string}, <regex>)`,
  long: `${ARITHMETIC} ; ({long} div {int}) ; ({decimal} div {int}) ; floor({double}) ; ceil({double}) ; cast({any} as bigint) ; unix_timestamp({datetime}) ; unix_micros({datetime}) ; crc32({string}) ; xxhash64({any}) ; ({long} ^ {int}) ; timestampdiff(<unit>, {time}, {time}) ; array_position({array}, {string})`,
  double: `({double} + {number}) ; ({number} * {double}) ; ({int} / {int}) ; ({long} / {double}) ; ({double} % {small}) ; ({string} + {number}) ; ({string} * 2) ; round({double}, <places>) ; bround({double}, <places>) ; sqrt({number}) ; sign({number}) ; cast({any} as double) ; cast({number} as float) ; months_between({time}, {time}) ; (- {double}) ; abs({double}) ; nanvl({double}, {double}) ; rint({double}) ; coalesce({double}, {number})`,
  decimal: `${ARITHMETIC} ; ({decimal} * {decimal}) ; ({decimal} / {decimal}) ; ({decimal} / {int}) ; ({long} / {decimal}) ; ({decimal} + {long}) ; floor({decimal}) ; ceil({decimal}) ; cast({any} as <decimal>) ; coalesce({decimal}, {int})`,
  string: `upper({string}) ; lower({string}) ; initcap({string}) ; trim({string}) ; ltrim({string}) ; rtrim({string}) ; reverse({string}) ; substr({any}, {small}) ; substring({string}, {small}, {small}) ; left({string}, {small}) ; right({string}, {small}) ; concat({any}, {any}) ; ({string} || {any}) ; concat_ws({string}, {any}, {array}) ; replace({string}, {string}, {string}) ; lpad({any}, {small}, {string}) ; rpad({string}, 12, {string}) ; repeat({string}, {small}) ; translate({string}, {string}, {string}) ; substring_index({string}, {string}, {small}) ; split_part({string}, {string}, <index>) ; cast({any} as string) ; cast({number} as string) ; cast({array} as string) ; md5({string}) ; hex({string}) ; base64({string}) ; regexp_replace({string}, <regex>, '<$0>') ; regexp_extract({string}, <regex>, 0) ; date_format({time}, <pattern>) ; get_json_object(j, <path>) ; array_join({array}, {string}) ; {array}[{small}] ; coalesce({string}, {number}) ; format_number({number}, 2) ; to_json(struct({any} , {array}))`,
  boolean: `({number} <comparison> {number}) ; ({string} <comparison> {string}) ; ({time} <comparison> {time}) ; ({string} <comparison> {any}) ; ({boolean} and {boolean}) ; ({boolean} or {boolean}) ; (not {boolean}) ; ({any} is null) ; ({number} between {number} and {number}) ; ({number} in ({number}, {int})) ; ({string} not in ({string}, {int})) ; ({string} like <like>) ; ({string} rlike <regex>) ; startswith({string}, {string}) ; contains({string}, {string}) ; array_contains({array}, {string}) ; cast({string} as boolean) ; cast({number} as boolean) ; (p <comparison> {number}) ; (p * {small} + p <comparison> {int})`,
  date: `date_add({time}, {small}) ; ({date} - {small}) ; add_months({time}, {small}) ; last_day({time}) ; trunc({time}, <truncation>) ; cast({time} as date) ; to_date({string}) ; ({date} + interval 1 month) ; next_day({date}, 'Tue') ; make_date(2024, {small}, {int})`,
  datetime: `cast({time} as timestamp) ; cast({string} as timestamp) ; date_trunc(<truncation>, {time}) ; ({datetime} - interval 90 minutes) ; ({time} + interval 36 hours) ; timestampadd(<unit>, {small}, {datetime}) ; from_utc_timestamp({datetime}, <zone>) ; to_utc_timestamp({datetime}, <zone>) ; timestamp_seconds({int}) ; to_timestamp(date_format({datetime}, 'yyyyMMdd HH:mm'), 'yyyyMMdd HH:mm') ; coalesce({date}, {datetime})`,
  array: `split({string}, <regex>) ; array({string}, {any}) ; sort_array({array}) ; array_distinct({array}) ; array_union({array}, {array}) ; array_except({array}, {array}) ; slice({array}, <index>, 2) ; concat({array}, {array}) ; array_remove({array}, {string}) ; filter({array}, v -> v > {string}) ; transform({numbers}, v -> concat(v, {string}))`,
  numbers:
    'array({int}, {int}) ; reverse({numbers}) ; array_intersect({numbers}, {numbers}) ; transform({array}, v -> length(v))',
};

const UNIONS = {
  number: ['int', 'long', 'double', 'decimal'],
  time: ['date', 'datetime'],
  any: ['int', 'long', 'double', 'decimal', 'string', 'string', 'boolean', 'date', 'datetime'],
};

const CONSTANTS = {
  places: '0 ; 1 ; 2 ; -1 ; 5',
  index: '1 ; 2 ; -1 ; 5',
  part: 'year ; month ; day ; dayofweek ; weekofyear ; dayofyear ; quarter ; hour ; second',
  unit: 'year ; month ; week ; day ; hour ; second',
  comparison: '= ; <> ; < ; <= ; > ; >= ; <=>',
  decimal: 'decimal(10,2) ; decimal(38,10) ; decimal(5,0) ; decimal(20,6)',
  regex: String.raw`'[a-z]+' ; '\\d' ; '\\s*,\\s*' ; '^.' ; '(?i)E.' ; '\\W$' ; '(\\d)\\1' ; '(?<=\\d)\\D'`,
  like: String.raw`'%e%' ; '_' ; '%\\_%' ; 'A%' ; '%0'`,
  pattern: "'yyyy-MM-dd' ; 'yy/M/d h:mm a' ; 'EEE, MMM d' ; 'HH:mm:ss.SSS' ; 'D QQQ'",
  truncation: "'year' ; 'MM' ; 'week' ; 'quarter' ; 'day' ; 'hour'",
  zone: "'Asia/Shanghai' ; 'America/New_York' ; '+05:30'",
  path: "'$.a' ; '$.a.b' ; '$.tags[0]' ; '$.n' ; '$[2]' ; '$.items[*].k'",
};

/** Well-typed random expressions on the table `edges`, up to three operations deep. */
export function generateExpressions(seed, count) {
  const random = seededRandom(seed);
  const choose = (list) => random.pick(list.split(' ; '));
  const expression = (wanted, depth) => {
    if (wanted === 'small') return choose('n ; n ; id ; 0 ; 1 ; 2 ; -1 ; -3 ; 4');
    const kind = UNIONS[wanted] ? random.pick(UNIONS[wanted]) : wanted;
    if (depth === 0) return choose(LEAVES[kind]);
    return choose(random.chance(0.12) ? SHARED : RULES[kind]).replace(
      /\{(\w+)\}|<([a-z]+)>/g,
      (_, inner, constant) =>
        constant
          ? choose(CONSTANTS[constant])
          : expression(inner === 'self' ? kind : inner, random.below(depth)),
    );
  };
  const expressions = new Set();
  while (expressions.size < count)
    expressions.add(expression(random.pick([...UNIONS.any, 'boolean', 'array']), 1 + random.below(3)));
  return [...expressions];
}
