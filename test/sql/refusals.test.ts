import { existsSync } from 'node:fs';
import { join } from 'node:path';
import alasql from 'alasql';
import { describe, expect, it, vi } from 'vitest';
import { SqlError } from '../../shared/sql/errors.ts';
import { save } from '../support/cli.ts';
import { ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { runSql } from '../support/sql.ts';

const named = (...names) =>
  ums(
    'id:int, name:string',
    names.map((name, id) => ['i', id, id, name]),
  );
const ORDERS = named('Ann', 'Bo');
const many = (count) => named(...Array(count).fill('x'));

it.each([
  ['select id,\n  nmae from orders', 'Line 2, column 3: Unknown column "nmae". Did you mean "name"?'],
  [
    "select '😀', uper(name) from orders",
    'Line 1, column 13: Unknown function "uper". Did you mean "upper"?',
  ],
  ['select o.nam from orders o', 'column 8: Unknown column "o.nam". Did you mean "o.name"?'],
  ['select id from order_', 'column 16: Unknown table "order_". Did you mean "orders"?'],
  ['select cast(id as strng) from orders', 'Unknown type "strng". Did you mean "string"?'],
  ['select id from orders a join orders b', '"id" is ambiguous: it could be "a.id" or "b.id"'],
  ['select name, count(*) from orders', 'column 8: "name" has many values in a group'],
  ['select id from orders where name', 'column 29: A condition must be true or false'],
  ['select id,\n id + true from orders', 'Line 2, column 5: "+" needs a number'],
  ['select upper() from orders', '"upper" takes 1 argument, but is given 0'],
  ["select 'open from orders", "column 8: The quote ' that opens here is never closed"],
  ['select id from orders where', 'column 28: Expected an expression, but found the end of the query'],
  ['select id from orders; select 2', 'column 24: A step is one query'],
  ['select id from orders sort by id', '"sort by" is not supported'],
  ['select id from orders qualify id = 1', '"qualify" is not supported'],
  ['select id from orders tablesample (1 rows)', '"sample" is not supported'],
  [
    'select parse_json(name) from orders',
    'column 8: Spark\'s function "parse_json" is not supported here. There is no variant',
  ],
  ['select kll_sketch_agg_float(id) from orders', 'is not supported here. Use percentile'],
  ["select time '10:20'", 'column 8: There is no time type'],
  ['select array(interval 1 day) as gaps', '"gaps" holds an interval'],
  ['select ums_ts_ + id from orders', 'a timestamp by an interval'],
  ["select from_json(name, 'a int', map('dateFormt', 'y')) from orders", 'Did you mean "dateFormat"?'],
  ['select sum(id) within group (order by id) from orders', 'does not take "within group"'],
  ["select mask(name, digitChar => '#') from orders", 'Give its arguments in order'],
  ['select upper((name as n)) from orders', 'Write a struct of one field'],
  ['select mode(id, false) from orders', 'Write mode(x, true)'],
  ['with recursive t as (select 1) select * from t', '"recursive" is not supported'],
  ["select date_format(ums_ts_, 'YYYY') from orders", 'Write the year as yyyy'],
  ["select name rlike 'a*+' from orders", 'possessive'],
])('refuses %j', async (sql, message) => {
  await expect(runSql(sql, ORDERS)).rejects.toThrow(message);
});

describe("alasql's ways out", () => {
  it('exist, when it is given text', () => {
    expect(alasql('SELECT VALUE ``6 * 7``')).toBe(42);
    expect(alasql('SELECT VALUE "a"->toUpperCase()')).toBe('A');
  });

  it.each([
    'select ``globalThis.escaped = 1`` from orders',
    'select name->constructor->constructor("globalThis.escaped = 1")() from orders',
    'select new Function("globalThis.escaped = 1")() from orders',
    'create function f as ``globalThis.escaped = 1``',
    'select id from orders; ``globalThis.escaped = 1``',
    'select eval("globalThis.escaped = 1") from orders',
    'select constructor(1), wormhole_apply(1) from orders',
    'select __proto__ from orders',
    'select name.constructor from orders',
    'select @escaped, $0, ? from orders',
    "select * from txt('SECRET')",
    "select * from json('SECRET')",
    "select * from 'SECRET'",
    'select * from csv.`SECRET`',
    "select * into csv('OUTPUT') from orders",
    'select * into copy from orders',
    "require 'SECRET'",
    "source 'SECRET'",
    "attach filestorage database a('OUTPUT')",
    "select reflect('java.lang.System', 'getenv')",
    'with t as (select 1) insert into orders select * from t',
  ])('are closed to %s', async (sql) => {
    const own = temporaryFolder();
    const [secret, output] = [save(own, 'secret.json', '[{"a":1}]'), join(own, 'output')];
    await expect(runSql(sql.replace('SECRET', secret).replace('OUTPUT', output), ORDERS)).rejects.toThrow(
      SqlError,
    );
    expect([globalThis.escaped, existsSync(output)]).toEqual([undefined, false]);
  });

  it('never open, because names and values do not reach it as text', async () => {
    const attack = "'];globalThis.escaped=1;//``globalThis.escaped=1``";
    const quoted = `\`${attack.replaceAll('`', '``')}\``;
    const compile = vi.spyOn(alasql, 'compile');
    const sql = `select a.name as ${quoted}, count(*) as __proto__ from orders a join orders b on a.name = b.name
      where a.name <> "${attack}!" group by a.name`;

    const { columns, rows } = await runSql(sql, named(attack, '__proto__', 'constructor', 'constructor'));

    expect(columns.map(({ name }) => name)).toEqual([attack, '__proto__']);
    expect(rows).toEqual([
      [attack, '1'],
      ['__proto__', '1'],
      ['constructor', '4'],
    ]);
    expect(compile.mock.calls.length).toBeGreaterThan(0);
    expect(compile.mock.calls.join()).not.toMatch(/escaped|name|orders/);
    expect(globalThis.escaped).toBeUndefined();
  });
});

describe('limits', () => {
  const doubling = Array.from({ length: 40 }, (_, index) => `a${index} + a${index} as a${index + 1}`);

  it.each([
    ['length', `select ${'1,'.repeat(60_000)}1`, 'longer than 100000'],
    ['brackets', `select ${'('.repeat(5000)}1${')'.repeat(5000)}`, 'nests more than 40'],
    ['a chain of sums', `select ${'1+'.repeat(30_000)}1`, 'more than'],
    ['a chain of ors', `select ${'true or '.repeat(10_000)}true`, 'more than'],
    ['a chain of unions', `${'select 1 union '.repeat(5000)}select 1`, 'more than'],
    ['a chain of signs', `select ${'- '.repeat(20_000)}1`, /deeply|more than/],
    ['a chain of casts', `select 1${'::int'.repeat(15_000)}`, 'more than'],
    ['a chain of subscripts', `select array(1)${'[0]'.repeat(15_000)}`, 'more than'],
    ['a chain of joins', `select 1 from orders ${'join orders '.repeat(5000)}`, 'more than'],
    ['a list of tables', `select 1 from orders${', orders'.repeat(5000)}`, 'more than'],
    ['chains inside chains', `select ${'('.repeat(30)}1${`${'+1'.repeat(300)})`.repeat(30)}`, 'more than'],
    [
      'a chain of keywords as names',
      `select case when ${'when or '.repeat(5000)}true then 1 end`,
      'more than',
    ],
    ['a chain of types with commas', `select 1${'::map<int,int>'.repeat(5000)}`, 'more than'],
    [
      'the longest chain in the deepest query',
      `${'select * from ('.repeat(20)}select 1${' is null'.repeat(455)}${')'.repeat(20)}`,
      'more than 400 parts',
    ],
    ['aliases that double', `select id as a0, ${doubling} from orders`, 'more than 50000 terms'],
    ['a cube', `select 1 from orders group by cube(${Array(13).fill('id')})`, 'more than 4096 groupings'],
    ['a rollup', `select 1 from orders group by rollup(${Array(20_000).fill('id')})`, 'more than 256 keys'],
    ['a pattern', `select name rlike '${'a'.repeat(3000)}' from orders`, 'at most 2000'],
  ])('refuse %s, and the parser lives on', async (_, sql, message) => {
    const error = await runSql(sql, ORDERS).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SqlError);
    expect(error.message).toMatch(message);
    expect((await runSql('select 1 + 1', ORDERS)).rows).toEqual([['2']]);
  });

  it('allow what real queries need', async () => {
    const list = Array.from({ length: 5000 }, (_, index) => index + 1);
    const branches = list
      .slice(0, 500)
      .map((value) => `when ${value} then 'v${value}'`)
      .join(' ');
    const sql = `select case id ${branches} end, ${'abs('.repeat(30)}id${')'.repeat(30)} from orders where id in (${list})`;
    expect((await runSql(sql, ORDERS)).rows).toEqual([['v1', '1']]);
  });

  it.each([
    ['repeat(name, id * 2000000000)', 'TOO_LONG'],
    ["lpad(name, id * 2000000000, 'x')", 'TOO_LONG'],
    ['explode(sequence(0, id * 2000000000))', 'TOO_LONG'],
    ['array_repeat(sequence(0, 9999), id * 99999)', 'TOO_LONG'],
    ['array_insert(array(1), 1 + id * 2000000000, 1)', 'TOO_LONG'],
    ['sequence(ums_ts_, ums_ts_ + interval 1 day * id, interval 1 microsecond)', 'TOO_LONG'],
    ['range(id * 2000000000 + 1)', 'TOO_LONG'],
    ["concat(repeat('a', id * 60), '!') rlike '^(a+)+$'", 'REGEX_TOO_SLOW'],
    ["regexp_replace(repeat('a', id * 900000), 'a*a*a*b', '')", 'REGEX_TOO_SLOW'],
  ])('make %s one dead letter', async (expression, code) => {
    const { origins, rejected } = await runSql(`select ${expression} from orders`, ORDERS);
    expect([origins, rejected]).toMatchObject([[0], [{ origin: 1, code }]]);
  });

  it('let "like" take any pattern', async () => {
    expect((await runSql(`select repeat('a', 100000) like '${'%a'.repeat(50)}b'`, ORDERS)).rows).toEqual([
      ['false'],
    ]);
  });

  it('keep the answers of two subqueries apart', async () => {
    const sql = 'select (select count(*) from orders), (select -count(*) from orders)';
    expect((await runSql(sql, many(3))).rows).toEqual([['3', '-3']]);
  });

  it('let every join that is written with a comma find its keys', async () => {
    const sql = 'select count(*) from orders a, orders b, orders c where a.id = b.id and b.id = c.id';
    expect((await runSql(sql, many(1000))).rows).toEqual([['1000']]);
  });

  it.each([
    ['select 1 from orders a, orders b, orders c', 200],
    ['select 1 from orders a join orders b on a.id < b.id - 99999', 5000],
    [`select count(*) from orders group by cube(${Array(12).fill('id')})`, 200],
    ['select explode(sequence(1, 90000)) from orders', 10],
  ])('park %s', async (sql, rowCount) => {
    await expect(runSql(sql, many(rowCount))).rejects.toMatchObject({
      name: 'Outage',
      code: 'QUERY_TOO_LARGE',
    });
  });
});
