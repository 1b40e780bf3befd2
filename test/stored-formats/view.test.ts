import { expect, inject, test } from 'vitest';
import { recallViews } from '../../cli/local/kept-views.ts';
import { query } from '../support/database.ts';
import { fixturesOf, LATER_FORMAT, restoreObjects } from './fixtures.ts';
import { charge, openTimedView, refund } from './timed-view.ts';
import { customers, openStoredView, orders, restoreView } from './view.ts';

test.each(fixturesOf('view'))(
  'the state that release %s kept for a view still holds, and a later format parks',
  async (_release, dump) => {
    const { write, rows, schema, errorRows, parked } = await openStoredView(
      'restored_view',
      inject('postgresUrl'),
    );
    // The fixture's view has another name, which its head has only as that of its sink.
    await restoreView(
      schema,
      JSON.parse(JSON.stringify(dump.view).replaceAll('stored_view', 'restored_view')),
    );
    expect(await errorRows()).toMatchObject([{ code: 'NULL_KEY' }]);
    await query(
      'create table restored_view (tier text primary key, tags bigint, total numeric, size float8, most numeric, middle float8, ums_id_ bigint, ums_ts_ timestamp, ums_active_ int)',
    );

    expect(
      await write(
        orders(['d', 2, 1, null, null, null, null], ['i', 8, 5, 1, '99', '1', 'z']),
        customers(['i', 1, 9, 'gold']),
      ),
    ).toEqual({ orders: { written: 1, stale: 1 }, customers: { written: 1 } });
    expect(await rows('tier, tags, total, most, middle')).toEqual([
      ['gold', '2', '5', '3', '1'],
      ['silver', '1', '7', '7', '7'],
    ]);
    expect(await errorRows()).toEqual([]);

    await query(`update ${schema}.head set body = replace(body, '"format":1', '"format":99')`);
    expect(await write(customers(['i', 1, 3, 'new']))).toEqual({ customers: { parked: 1 } });
    expect(await parked()).toMatchObject([{ reason: expect.stringMatching(LATER_FORMAT) }]);
  },
);

test.each(fixturesOf('view'))(
  "the notes that release %s kept in a data folder show that a view's state is gone",
  async (_release, dump) => {
    const { write, status, ports, name } = await openStoredView('stored_view', inject('postgresUrl'));
    await restoreObjects(ports.objects, dump.objects);
    await recallViews(ports, { project: 'shop', flows: [{ name, kind: 'view' }] });
    await write(orders(['i', 1, 1, 1, '1', '1', 'a']), customers(['i', 1, 1, 'gold']));
    expect((await status()).view.rebuild.reason).toContain('Its state was lost');
  },
);

test.each(fixturesOf('timed-view'))(
  'the deadlines, alerts and horizon that release %s kept go on where they were',
  async (_release, dump) => {
    const { write, tickAt, schema } = await openTimedView('restored_alerts');
    await restoreView(
      schema,
      JSON.parse(JSON.stringify(dump.view).replaceAll('stored_alerts', 'restored_alerts')),
    );
    expect(await write(charge('x', 59), charge('y', 2), refund(55, 60))).toEqual({
      charges: { written: 1, deadLettered: 1 },
      refunds: { written: 1 },
    });
    await tickAt(75);
    expect(await query('select id from restored_alerts order by 1')).toEqual([['49'], ['57'], ['59']]);
  },
);
