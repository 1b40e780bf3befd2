import { describe, expect, it } from 'vitest';
import { udfSchema } from '../../shared/spec/udf.ts';
import { functionsWith } from '../../shared/sql/udfs/functions.ts';
import { ums } from '../support/messages.ts';
import { runSql } from '../support/sql.ts';
import { flowInto, openFlow } from '../support/stream.ts';

const ORDERS = ums('id:int, big:long, price:decimal', [
  ['i', 1, 1, '9007199254740993', '0.10'],
  ['i', 2, 2, null, '19.99'],
  ['i', 3, 3, '-1', null],
]);

const define = (...udfs) =>
  functionsWith(
    udfs.map((udf) => udfSchema.parse({ name: 'f', parameters: 'x int', returns: 'int', ...udf })),
  );
const run = async (call, ...udfs) =>
  runSql(`select ${call} from orders`, ORDERS, { functions: await define(...udfs) });
const column = async (call, ...udfs) => (await run(call, ...udfs)).rows.flat();

describe('in SQL', () => {
  it('converts arguments and the result, and keeps a bare decimal exact', async () => {
    const udf = { parameters: 'amount decimal, times bigint', returns: 'decimal', sql: 'amount * times' };
    expect(await column("F(price, '3')", udf)).toEqual(['0.30', '59.97', null]);
  });

  it('can call an earlier UDF in either language', async () => {
    const udfs = [
      { name: 'twice', javascript: 'return x * 2' },
      { name: 'next', sql: 'x + 1' },
      { sql: 'next(twice(x))' },
    ];
    expect(await column('f(f(id)), f(1)', ...udfs)).toEqual(['7', '3', '11', '3', '15', '3']);
  });

  it.each([
    [{ sql: 'f(x)' }, 'Unknown function "f"'],
    [{ sql: 'y + 1' }, 'UDF "f": Unknown column "y"'],
    [{ sql: 'sum(x)' }, 'is an aggregate'],
    [{ sql: '(select max(id) from orders)' }, 'Unknown table "orders"'],
    [{ sql: 'x from orders' }, 'Write one expression'],
    [{ sql: 'array(x)' }, 'Cannot cast array<int> to int'],
    [{ sql: 'x', parameters: 'x integr' }, 'Did you mean "integer"?'],
    [{ sql: 'x', name: 'not' }, 'keyword'],
    [{ javascript: 'x + 1' }, 'needs a "return"'],
    [{ javascript: 'return (' }, 'SyntaxError'],
  ])('refuses %j', async (udf, message) => {
    await expect(define(udf)).rejects.toThrow(message);
  });

  it('refuses UDFs that double each other', async () => {
    const chain = Array.from({ length: 30 }, (_, index) => ({
      name: `f${index}`,
      sql: index ? `f${index - 1}(x) + f${index - 1}(x)` : 'x',
    }));
    await expect(define(...chain)).rejects.toThrow('more than 50000 terms');
  });
});

describe('in JavaScript', () => {
  it('gets a long as a BigInt, a decimal as text, and null as null', async () => {
    const udf = {
      parameters: 'a bigint, b decimal',
      returns: 'string',
      javascript: 'return `${a && a + 1n} ${typeof b} ${b}`',
    };
    expect(await column('f(big, price)', udf)).toEqual([
      '9007199254740994 string 0.10',
      'null string 19.99',
      '0 object null',
    ]);
  });

  it.each([
    ['bigint', '2n ** 62n + 1n', '4611686018427387905'],
    ['decimal(5,2)', "'1.5'", '1.50'],
    ['timestamp', "'2024-03-10 02:30:00.123456'", '2024-03-10 02:30:00.123456'],
    ['string', "'a\\0\\ud83d\\ude00'", 'a\u0000😀'],
    ['boolean', 'x > 0', 'true'],
    ['int', 'undefined', null],
  ])('returns the %s %s', async (returns, expression, expected) => {
    expect((await column('f(id)', { returns, javascript: `return ${expression}` }))[0]).toBe(expected);
  });

  it.each([
    ['throw new Error("private")', 'int', 'UDF_FAILED'],
    ['for (;;) try { for (;;); } catch {}', 'int', 'UDF_LIMIT'],
    ['/(a+)+$/.test("a".repeat(99) + "!")', 'int', 'UDF_LIMIT'],
    ['const all = []; for (;;) all.push({ text: "x".repeat(1e5) + all.length })', 'int', 'UDF_LIMIT'],
    ['new Uint8Array(2 ** 30)', 'int', 'UDF_LIMIT'],
    ['(function deeper() { deeper() })()', 'int', /UDF_/],
    ['JSON.parse("[".repeat(1e6))', 'int', /UDF_/],
    ['return 2 ** 60', 'bigint', 'UDF_RESULT'],
    ['return 0.1 + 0.2', 'decimal', 'UDF_RESULT'],
    ['return 1.5', 'int', 'UDF_RESULT'],
    ['return Promise.resolve(1)', 'int', 'UDF_RESULT'],
  ])('makes one dead letter of: %s', async (fault, returns, code) => {
    const { rows, rejected } = await run('f(id)', {
      returns,
      javascript: `if (x === 2) { ${fault} } return x`,
    });
    expect(rows).toEqual([['1'], ['3']]);
    expect(rejected).toEqual([
      { origin: 1, code: expect.stringMatching(code), reason: expect.not.stringContaining('private') },
    ]);
  });

  it('reaches nothing outside itself', async () => {
    const names = [
      'process',
      'require',
      'fetch',
      'setTimeout',
      'console',
      'std',
      'os',
      'WebAssembly',
      'shared',
    ];
    const probe = `const outer = (() => {}).constructor('return globalThis')(); return ${JSON.stringify(names)}.filter((name) => name in outer).join()`;
    const udfs = [
      { name: 'other', javascript: 'globalThis.shared = Object.prototype.shared = 1; return x' },
      { returns: 'string', javascript: probe },
    ];
    expect(await column('f(other(id))', ...udfs)).toEqual(['', '', '']);
    expect({}.shared).toBeUndefined();
  });

  it('parks the rest of a batch in which row after row runs out of time', async () => {
    const udfs = [{ name: 'spin', returns: 'int', javascript: 'for (;;); return 1' }];
    const flow = await openFlow({ udfs, sql: 'select id, spin() as x from orders' });
    const changes = Array.from({ length: 30 }, (_, id) => ['i', id, id]);
    expect(await flow.write(ums('id:int', changes))).toEqual({ deadLettered: 10, parked: 20 });
  });
});

it('an edited UDF is live at the next batch', async () => {
  const udfs = (factor) => [
    { name: 'scaled', parameters: 'x int', returns: 'int', javascript: `return x * ${factor}` },
  ];
  const sql = 'select id, scaled(id) as scaled from orders';
  const flow = await openFlow({ udfs: udfs(10), sql });
  await flow.write(ums('id:int', [['i', 1, 1]]));
  await flow.publish({ udfs: udfs(100), flows: [flowInto(flow.name, { sql })] });
  await flow.write(ums('id:int', [['i', 2, 2]]));
  expect(await flow.rows('id, scaled')).toEqual([
    ['1', '10'],
    ['2', '200'],
  ]);
});
