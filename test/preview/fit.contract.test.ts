import { expect, it, onTestFinished } from 'vitest';
import { systemClock } from '../../shared/core/ports.ts';
import { checkFit } from '../../shared/runners/preview/fit.ts';
import { Connections, connectWith } from '../../shared/stores/connections.ts';
import { NO_EXTENSIONS } from '../../shared/stores/extensions/host.ts';
import { freePort } from '../services/servers.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { fieldsOf } from '../support/messages.ts';
import { definitionsOf, flowInto } from '../support/stream.ts';

const COLUMNS = fieldsOf('ums_id_:long, ums_ts_:datetime, ums_op_:string, id:int, note:string').map(
  ({ name, type }) => ({ name, type: { kind: type } }),
);

async function fitOf({ columns, instances, table = uniqueName(), ...flow }) {
  if (columns) await query(`create table ${table} (${columns}, ${SYSTEM_COLUMNS})`);
  const [definition] = await definitionsOf({ instances, flows: [flowInto(table, flow)] });
  const connections = new Connections(connectWith({ extensions: NO_EXTENSIONS }), systemClock);
  onTestFinished(() => connections.close());
  return checkFit(definition, COLUMNS, { connections, extensions: NO_EXTENSIONS, clock: systemClock });
}

const lookup = (from, sql) => ({ steps: [{ lookup: { from, sql } }] });
const remark = (path, words) => ({ path, message: expect.stringContaining(words) });

it('accepts a table that fits, and one that would be created, without creating it', async () => {
  const table = uniqueName();
  expect(await fitOf({ columns: 'id int primary key, note text' })).toEqual({ problems: [], warnings: [] });
  expect(await fitOf({ table })).toEqual({ problems: [], warnings: [] });
  expect(await query(`select to_regclass('${table}')`)).toEqual([[null]]);
});

it.each([
  [['steps', 1], 'Line 1, column 8', { sql: ['select id from orders', 'select note from orders'] }],
  [['steps', 0], 'absent', lookup('postgresql.dw.postgres', 'select a from absent')],
  [['sink', 'keys'], '"id"', { sql: 'select note from orders' }],
  [['resultFields'], '"nope"', { resultFields: ['id', 'nope'] }],
  [['sink'], 'lacks "note"', { columns: 'id int primary key' }],
  [['sink'], 'unique index', { columns: 'id int, note text' }],
  [['sink'], 'createTable: true', { sink: { createTable: false } }],
])('finds a problem at %j: %s', async (path, words, flow) => {
  expect(await fitOf(flow)).toEqual({ problems: [remark(path, words)], warnings: [] });
});

it('warns of keys that a bare delete could not find', async () => {
  const flow = { ...lookup('postgresql.dw.postgres', 'select 1 as tier'), sink: { keys: ['tier'] } };
  expect(await fitOf(flow)).toEqual({ problems: [], warnings: [remark(['sink', 'keys'], 'only its key')] });
});

it.each([
  [['sink'], { instance: 'down' }],
  [['steps', 0], lookup('postgresql.down.postgres', 'select 1 as tier')],
])('only warns of an unreachable store at %j', async (path, flow) => {
  const instances = [
    { system: 'postgresql', name: 'down', url: `postgres://app@127.0.0.1:${await freePort()}` },
  ];
  expect(await fitOf({ instances, ...flow })).toEqual({
    problems: [],
    warnings: [remark(path, 'Cannot reach')],
  });
});
