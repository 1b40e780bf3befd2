import { expect, test } from 'vitest';
import { eventOf } from '../../../shared/runners/stream/kafka-event.ts';
import { recordOf } from '../../support/messages.ts';
import { found } from '../../support/origin.ts';
import { eraseOn, traceOn } from '../../support/rows.ts';

const KEYS = [
  ['1', 'a_b', '2024-03-10'],
  ['1', "it's 订单", '2024-03-10'],
  ['9007199254740993', 'a\\', '1969-12-31'],
];

/** What a store with `scans` can do, and what the product says of one without. */
export function scanningTests({ scans }, open) {
  const openKeyed = () =>
    open({ fields: 'id:long, code:string, day:date, name:string', keys: ['id', 'code'] });

  test(`verify ${scans ? 'finds a live row that no message accounts for' : 'says that extra rows are not checked'}`, async () => {
    const { put, runJob, message, objects, handler } = await openKeyed();
    const [first, ...others] = KEYS.map((key) => ['i', 1, ...key, 'x']);
    await put(...others, ['d', 1, '2', 'gone', '2024-03-10', 'x']);
    // Its message reaches the sink, and not the backup.
    const { put: store } = objects;
    objects.put = async () => {};
    await handler(eventOf([recordOf(message(first, ['d', 1, '3', 'gone', '2024-03-10', 'x']), 1)]));
    objects.put = store;
    const verify = await runJob({ verify: true });
    expect(found(verify)).toEqual({ matching: 3, extra: scans ? 1 : null });
    if (scans)
      expect(verify.verification.examples).toEqual([{ finding: 'extra', key: { id: '1', code: 'a_b' } }]);
  });

  test(`an erasure ${scans ? 'removes rows for good' : 'names the sink as out of reach'}, and a trace reads them`, async () => {
    const platform = await openKeyed();
    await platform.put(...KEYS.map((key) => ['i', 1, ...key, 'x']), ['d', 1, '1', 'gone', '2024-03-10', 'x']);
    expect((await traceOn(platform, { code: 'a_b' })).flows).toMatchObject([
      { sink: { state: 'live', rows: [{ name: 'x' }] }, isEqual: true },
    ]);
    const { unreached } = await eraseOn(platform, [{ id: '1' }]);
    expect((await platform.read('id')).flat()).toEqual(scans ? [KEYS[2][0]] : ['1', '1', '1', KEYS[2][0]]);
    // A store that cannot be searched by a part of its key also warns of rows that are older than the backup.
    const ofSink = unreached.filter(
      (sentence) => sentence.includes(platform.address) && !sentence.includes('by the stored messages alone'),
    );
    expect(ofSink).toEqual(scans ? [] : [expect.stringContaining('nothing can be erased')]);
  });
}
