import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { createSqlStep } from '../../shared/engine/steps/sql-step.ts';
import { parseJsonMessage } from '../../shared/formats/json-message.ts';
import { encodeUms } from '../../shared/formats/ums/encode.ts';
import { decodeUms } from '../../shared/formats/ums/message.ts';
import { ORDERS } from './messages.ts';

const NOW = Date.UTC(2026, 11, 25, 23, 30);

/** Runs a query on one message through the step that Flows use. Values come back as UMS text. */
export async function runSql(sql, message, { timeZone = 'UTC', table = 'orders', ...options } = {}) {
  const zone = TimeZone.named(timeZone);
  const input = decodeUms(parseJsonMessage(Buffer.from(message)), {
    timeZone: zone,
    subMicroseconds: 'reject',
  });
  const step = await createSqlStep(sql, { tableNames: [table], timeZone: zone, ...options });
  const bound = await step.bind(input.columns, { allowAbsentColumns: false });
  const rejected = [];
  const output = await bound.run(
    input.rows.map((values, origin) => ({ values, origin })),
    { nowMs: NOW, reject: (origin, { code, message: reason }) => rejected.push({ origin, code, reason }) },
  );
  const all = encodeUms(
    ORDERS,
    bound.columns,
    output.map(({ values }) => values),
  ).payload.map(({ tuple }) => tuple);
  const isOwn = (_, index) => !bound.columns[index].name.startsWith('ums_');
  return {
    columns: bound.columns.filter(isOwn),
    rows: all.map((row) => row.filter(isOwn)),
    values: output.map(({ values }) => values.filter(isOwn)),
    withSystemFields: all.map((row) =>
      Object.fromEntries(bound.columns.map(({ name }, index) => [name, row[index]])),
    ),
    origins: output.map(({ origin }) => origin),
    rejected,
  };
}
