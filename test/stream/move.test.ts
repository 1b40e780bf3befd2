import { expect, it } from 'vitest';
import { Recovery } from '../../shared/runners/recovery/recovery.ts';
import { createStreamHandler } from '../../shared/runners/stream/handler.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { moveProgress, moveProgressSchema } from '../../shared/runners/stream/move.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { query, uniqueName } from '../support/database.ts';
import { recordOf, ums } from '../support/messages.ts';
import { manualClock } from '../support/platform.ts';
import { seededRandom } from '../support/random.ts';
import { definitionsOf, flowInto, openStream } from '../support/stream.ts';

const OVERLAP_MS = 60_000;
const PARTITIONS = [0, 1, 17];
const STREAMS = ['old', 'new'];

/** Two Streams with a consumer group each. Another Flow keeps each of them reading the topic. */
async function openMove(sink) {
  const [clock, table] = [manualClock(), uniqueName()];
  const ports = (await openStream(undefined, { clock })).newPorts();
  const others = STREAMS.map((stream) => ({
    name: stream,
    stream,
    kind: 'backup',
    source: 'kafka.local.shop.other',
  }));
  const [flow, ...rest] = await definitionsOf({ flows: [flowInto(table, { sink }), ...others] });
  const publish = (streams, move) =>
    new FlowCatalog(ports.table).publish('shop', [
      ...rest,
      ...streams.map((stream) => ({ ...flow, flow: { ...flow.flow, stream }, move })),
    ]);
  const handlers = Object.fromEntries(STREAMS.map((stream) => [stream, createStreamHandler(stream, ports)]));
  const [logs, offsets] = [
    { 0: [], 1: [], 17: [] },
    { old: {}, new: {} },
  ];
  let [move, produced] = [undefined, 0];
  await publish(['old']);
  return {
    clock,
    ports,
    logs,
    produced: () => produced,
    produce(partition, count = 1) {
      for (let index = 0; index < count; index++) {
        const value = ums('id:int', [['i', ++produced, produced]]);
        logs[partition].push(recordOf({ value, partition }, logs[partition].length));
      }
    },
    async consume(stream, partition, count = 1000) {
      const from = offsets[stream][partition] ?? 0;
      const records = logs[partition].slice(from, from + count);
      if (records.length > 0) await handlers[stream](eventOf(records));
      offsets[stream][partition] = from + records.length;
    },
    begin() {
      move = { id: 'm1', from: 'old', to: 'new', startedMs: clock.now() };
      return publish(STREAMS, move);
    },
    progress: async () => moveProgressSchema.parse(await moveProgress({ ...flow, move }, ports, OVERLAP_MS)),
    finish: () => publish(['new']),
    landed: () => query(`select count(*), count(distinct id) from ${table}`),
  };
}

it.each([1, 2, 3, 4, 5, 6, 7, 8])(
  'loses and repeats no row, whichever Stream lags (seed %i)',
  async (seed) => {
    const random = seededRandom(seed);
    const world = await openMove(seed % 2 ? { mode: 'append', keys: [] } : {});
    const speeds = random.pick([
      ['new', 'new', 'new', 'old'],
      ['old', 'old', 'new'],
    ]);
    const step = async (producing) => {
      if (producing.length > 0) world.produce(random.pick(producing), 1 + random.below(4));
      await world.consume(random.pick(speeds), random.pick(PARTITIONS), 1 + random.below(6));
      world.clock.nowMs += 15_000;
    };
    for (let turn = 0; turn < 20; turn++) await step(PARTITIONS);
    await world.consume('new', 17);

    await world.begin();
    // Partition 17 is idle all through the move.
    for (let turn = 0; !(await world.progress()).isComplete; turn++) {
      expect(turn).toBeLessThan(500);
      await step(turn < 10 ? [0, 1] : []);
    }
    await world.finish();
    for (const partition of PARTITIONS) {
      world.produce(partition);
      await world.consume('new', partition);
    }

    expect(await world.landed()).toEqual([[String(world.produced()), String(world.produced())]]);
  },
);

it('waits for an old Stream that is behind on a partition that stays idle', async () => {
  const world = await openMove();
  world.produce(0, 5);
  await world.consume('old', 0, 2);
  await world.consume('new', 0);
  await world.begin();
  world.clock.nowMs += 100 * OVERLAP_MS;

  expect(await world.progress()).toEqual({
    isComplete: false,
    waitingFor: 'Stream "old" has to reach offset 4 on partition 0 of topic shop.',
    partitions: [{ topic: 'shop', partition: 0, oldOffset: 1, newOffset: 5, isComplete: false }],
  });
  await world.consume('old', 0);
  expect((await world.progress()).isComplete).toBe(true);
});

it('waits for the new Stream to read the topic, and then for the overlap', async () => {
  const world = await openMove();
  world.produce(0);
  await world.consume('old', 0);
  await world.begin();
  expect((await world.progress()).waitingFor).toContain('"new" has to receive a record of topic shop');

  await world.consume('new', 0);
  expect((await world.progress()).waitingFor).toContain('another 60 s');
});

it("waits for the failure destination, and takes no replay for the Stream's position", async () => {
  const world = await openMove();
  world.produce(0, 3);
  await world.consume('old', 0);
  await world.consume('new', 0);
  await world.begin();
  world.clock.nowMs += OVERLAP_MS;
  const requestContext = { functionArn: 'arn:aws:lambda:us-east-1:111122223333:function:wormhole_dev_old' };
  const body = JSON.stringify({ requestContext, payload: eventOf(world.logs[0].slice(0, 1)) });
  await world.ports.objects.put('aws/lambda/batch', Buffer.from(body));
  expect((await world.progress()).waitingFor).toContain('failure destination');

  await new Recovery({ ...world.ports, streamsWithDestination: ['old'] }).run({ report() {} });
  expect(await world.progress()).toMatchObject({ isComplete: true, partitions: [{ oldOffset: 2 }] });
});
