import { expect, it } from 'vitest';
import { TIME, ums } from '../support/messages.ts';
import { runSql } from '../support/sql.ts';

const ORDERS = ums('id:int, big:long, price:decimal, qty:int, born:date', [
  ['i', 10, 1, '9007199254740993', '0.10', 3, '2000-02-29'],
  ['u', 11, 2, '9223372036854775807', '123456789012345678.91', null, '1990-12-26'],
  ['d', 12, 3, null, '-19.99', 0, null],
]);

const column = async (expression, options) =>
  (await runSql(`select ${expression} from orders`, ORDERS, options)).rows.flat();

it('carries the system fields without their being selected', async () => {
  const { withSystemFields } = await runSql(
    'select id from (select id, qty from orders) where qty = 0',
    ORDERS,
  );
  expect(withSystemFields).toEqual([{ ums_id_: '12', ums_ts_: TIME, ums_op_: 'd', id: '3' }]);
});

it('lets a query give a system field itself', async () => {
  const { withSystemFields } = await runSql('select ums_id_ * 2 as ums_id_ from orders where id = 1', ORDERS);
  expect(withSystemFields).toEqual([{ ums_id_: '20', ums_ts_: TIME, ums_op_: 'i' }]);
});

it.each([
  ['big - 1', ['9007199254740992', '9223372036854775806', null]],
  ['price * qty', ['0.30', null, '0.00']],
  ['price + 0.2', ['0.30', '123456789012345679.11', '-19.79']],
  ['price / qty', ['0.033333333333333333', null, null]],
  ['qty > 0 or price < 0', ['true', null, 'true']],
  ["case when qty > 0 then 'some' when qty = 0 then 'none' end", ['some', null, 'none']],
  ['cast(price as decimal(4,1))', ['0.1', null, '-20.0']],
  ["cast('3.7' as int) + id", ['4', '5', '6']],
  ['floor(months_between(current_date, born) / 12)', ['26', '35', null]],
  ['timestampdiff(year, born, current_date())', ['26', '35', null]],
  ['year(current_date) - year(born)', ['26', '36', null]],
  ['born + interval 1 year', ['2001-02-28', '1991-12-26', null]],
])('computes %s', async (expression, expected) => {
  expect(await column(expression)).toEqual(expected);
});

it("takes today from the source's time zone", async () => {
  expect(await column('timestampdiff(year, born, current_date)', { timeZone: 'Asia/Tokyo' })).toEqual([
    '26',
    '36',
    null,
  ]);
});

it('rejects the row that overflows, and keeps the others', async () => {
  const { rows, rejected } = await runSql('select big + 1 as next from orders', ORDERS);
  expect(rows).toEqual([['9007199254740994'], [null]]);
  expect(rejected).toEqual([
    { origin: 1, code: 'OVERFLOW', reason: expect.stringContaining('Column "next"') },
  ]);
});
