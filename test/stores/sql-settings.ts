import { describe, expect, test } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { findConnector } from '../../shared/stores/registry.ts';
import { SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { recordOf, ums } from '../support/messages.ts';
import { openStore } from './contract/fixture.ts';

const FIELDS = 'id:long, name:string';

/** Opens a Flow into a table that exists already. `store.query` runs SQL without the connector. */
export async function openTable(store, columns, { fields = FIELDS, sink = {}, ...options } = {}) {
  const prepare = ({ name }) => columns && store.query(`create table ${name} (${columns})`);
  const opened = await openStore({ ...store, sink }, { fields, prepare, ...options });
  return {
    ...opened,
    select: (list, table = opened.table.name) => store.query(`select ${list} from ${table} order by 1`),
  };
}

/** The settings that every SQL store has. */
export function sqlSettingsTests(title, store) {
  const open = (columns, options) => openTable(store, columns, options);
  describe(`the settings of ${title}`, () => {
    test('two warm writers add a new column once', async () => {
      const { newHandler, select } = await open(`id bigint primary key, name text, ${SYSTEM_COLUMNS}`, {
        sink: { evolve: true },
      });
      const handlers = [newHandler(), newHandler()];
      const send = (fields, ...cells) =>
        Promise.all(
          handlers.map((handler, id) =>
            handler(eventOf([recordOf(ums(fields, [['u', cells.length, String(id), ...cells]]))])),
          ),
        );
      await send(FIELDS, 'a');
      await send(`${FIELDS}, qty:int`, 'b', 7);
      expect(await select('id, qty')).toEqual([
        ['0', '7'],
        ['1', '7'],
      ]);
    });

    test('evolve widens only what a value needs, keeps the rest of the column, and not in a preview', async () => {
      const columns = `id int primary key, name varchar(2) not null default 'x', price decimal(4,2), ${SYSTEM_COLUMNS}`;
      const { put, select, preview, table } = await open(columns, {
        fields: `${FIELDS}, price:decimal, qty:int`,
        sink: { evolve: true },
      });
      const wide = ['i', 1, '9007199254740993', 'longer', '123.456', 1];
      expect((await preview(wide)).errors).toEqual([]);
      await expect(select('qty')).rejects.toThrow();
      expect(await put(wide, ['i', 1, '2', null, '1', 1])).toEqual({ written: 1, deadLettered: 1 });
      expect(await select('id, name, price')).toEqual([wide.slice(2, 5)]);
      await store.query(`insert into ${table.name} (id) values (1)`);
      expect(await select('name')).toEqual([['longer'], ['x']]);
    });

    test('evolve adds no system column', async () => {
      const { put } = await open('id bigint primary key, name text', { sink: { evolve: true } });
      expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
    });

    test('renamed system columns guard and verify', async () => {
      const { put, select, runJob } = await open(null, {
        sink: { createTable: true, systemColumns: 'ums_id_:ver, ums_active_:live' },
      });
      await put(['i', 2, '1', 'a'], ['d', 2, '2', 'b']);
      expect(await put(['u', 1, '1', 'old'])).toEqual({ stale: 1 });
      expect(await select('name, ver, live')).toEqual([
        ['a', '2', '1'],
        ['b', '2', '0'],
      ]);
      expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 2 });
    });

    test('a column that is never updated is set again only after a delete', async () => {
      const { put, select } = await open(null, { sink: { createTable: true, neverUpdate: 'Name' } });
      await put(['i', 1, '1', 'first'], ['d', 1, '2', null]);
      await put(['u', 2, '1', 'second'], ['i', 2, '2', 'revived']);
      expect(await select('name, ums_id_')).toEqual([
        ['first', '2'],
        ['revived', '2'],
      ]);
    });

    test('a split table really deletes, stays deleted, and keeps no version of a refused row', async () => {
      const versionTable = uniqueName();
      const { put, select, runJob } = await open('id bigint primary key, name varchar(9) not null unique', {
        sink: { mode: 'split_table_idu', versionTable, createTable: true },
      });
      await put(['i', 1, '1', 'a'], ['i', 1, '2', 'b']);
      expect(await put(['d', 3, '1', null], ['u', 3, '2', 'c'], ['d', 3, '3', null])).toEqual({ written: 3 });
      expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 3 });
      expect(await put(['u', 2, '1', 'late'], ['i', 4, '4', 'c'], ['i', 4, '5', 'e'])).toEqual({
        stale: 1,
        deadLettered: 1,
        written: 1,
      });
      expect(await select('*')).toEqual([
        ['2', 'c'],
        ['5', 'e'],
      ]);
      expect(await select('id, ums_id_, ums_active_', versionTable)).toEqual([
        ['1', '3', '0'],
        ['2', '3', '1'],
        ['3', '3', '0'],
        ['5', '4', '1'],
      ]);
    });

    test.runIf(findConnector(store.system).profile.scans)(
      'a split table is listed with the times in its version table',
      async () => {
        const { put, runJob, table } = await open('id bigint unique, name varchar(9)', {
          sink: { versionTable: uniqueName(), createTable: true },
        });
        await put(['i', 1, '1', 'a']);
        await store.query(`insert into ${table.name} (name) values ('keyless')`);
        const { verification } = await runJob({ verify: true, to: '2020-01-01 00:00:00' });
        expect([verification.examples, verification.notChecked]).toEqual([
          [{ finding: 'extra', key: { id: 'null' } }],
          undefined,
        ]);
      },
    );

    test.each([
      ['decimal(5,1)', 'decimal', '1.1', '1.11'],
      ['decimal(5,1)', 'double', '1.1', '1.11'],
      ['float4', 'double', '1.5', '1.5000000001'],
      ['bigint', 'decimal', '1', '1.2'],
      ['date', 'datetime', '2024-01-01 00:00:00', '2024-01-01 10:00:00'],
    ])('a key is never rounded: %s from %s', async (column, type, exact, finer) => {
      const { put, select } = await open(`id ${column} primary key, name text, ${SYSTEM_COLUMNS}`, {
        fields: `id:${type}, name:string`,
        sink: { onRounding: 'round' },
      });
      await put(['i', 1, exact, 'a']);
      expect(await put(['i', 2, finer, 'b'])).toEqual({ deadLettered: 1 });
      expect(await select('name')).toEqual([['a']]);
    });

    test.each(['plain', 'split'])('rows swap a unique value in one batch, in a %s table', async (kind) => {
      const own = 'id bigint primary key, name varchar(9) unique';
      const { put, select } = await (kind === 'plain'
        ? open(`${own}, ${SYSTEM_COLUMNS}`)
        : open(own, { sink: { versionTable: uniqueName(), createTable: true } }));
      await put(['i', 1, '3', 'c'], ['i', 1, '4', 'd'], ['i', 1, '5', 'e']);
      const swap = [
        ['u', 8, '5', 'tmp'],
        ['u', 9, '4', 'e'],
        ['u', 10, '5', 'd'],
      ];
      const refused = [
        ['i', 11, '6', 'f'],
        ['u', 12, '6', 'c'],
      ];
      expect(await put(...swap, ...refused)).toEqual({ written: 3, stale: 1, deadLettered: 1 });
      expect(await select('id, name')).toEqual([
        ['3', 'c'],
        ['4', 'e'],
        ['5', 'd'],
        ['6', 'f'],
      ]);
    });

    test('a misspelt column in neverUpdate is an error', async () => {
      const { put, preview } = await open(null, { sink: { createTable: true, neverUpdate: ['nmae'] } });
      const { errors } = await preview(['i', 1, '1', 'a']);
      expect(JSON.stringify(errors)).toMatch(/neverUpdate.*Did you mean ..name/);
      expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
    });

    test('a split table has to name its version table', async () => {
      await expect(open(null, { sink: { mode: 'split_table_idu' } })).rejects.toThrow(/needs versionTable/);
    });
  });
}
