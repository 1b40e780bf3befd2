/** The measures of views. Each gives its `figures`, and its `ratios` with their bounds. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { writeEvents } from './input.ts';
import { behindPollers, flinkProgram } from './peers/contenders.ts';
import { usageOf } from './peers/processes.ts';
import { Race } from './peers/race.ts';
import { timeRatio } from './report.ts';
import {
  emptyView,
  encode,
  expectedHash,
  FIRST_ORDER,
  foundHash,
  LAST_CUSTOMERS,
  requireRight,
  Shop,
  stateMb,
  VIEWS,
  viewManifest,
} from './view-workload.ts';
import { PARTITIONS } from './workload.ts';

const MEMORY = { memoryMb: 1024 };
const NAMES = Object.keys(VIEWS);
const LIMIT_MS = 900_000;

const shopsOf = (orderKeys) => PARTITIONS.map((partition) => new Shop(partition, orderKeys));

function* fromNothing(shop, changes) {
  yield* shop.load('customers');
  yield* shop.changes(changes / PARTITIONS.length);
  yield* shop.end();
}

/** Beside Flink, from the same broker. There are four changes for each order's key. */
async function views(bench) {
  const race = await Race.open(bench);
  const topicOf = async (changes) => {
    const shops = shopsOf(changes / 4);
    return {
      shops,
      topic: await race.filledTopic({
        generate: (partition) => fromNothing(shops[partition], changes),
        encode,
      }),
    };
  };
  const [warmUp, input, figures] = [await topicOf(bench.changes / 5), await topicOf(bench.changes), {}];
  for (const name of NAMES) {
    const starts = {
      wormhole: () => behindPollers(bench, race.brokers, viewManifest(name), MEMORY),
      flink: () => flinkProgram(bench, 'FlinkView', [race.brokers, name, bench.folder]),
    };
    for (const [who, start] of Object.entries(starts)) {
      const contender = await start();
      try {
        await drain(bench, race, contender, name, warmUp);
        figures[`${who} ${name}`] = (
          await bench.medians({ run: () => drain(bench, race, contender, name, input) }, { warmUps: 0 })
        ).run;
      } finally {
        await contender.stop();
      }
    }
  }
  const ratios = NAMES.flatMap((name) => [
    {
      name: `Rate of ${name} against Flink's`,
      value: figures[`flink ${name}`].seconds / figures[`wormhole ${name}`].seconds,
      atLeast: 1,
    },
    { name: `Peak MB of ${name}`, value: figures[`wormhole ${name}`].peakMb, atMost: MEMORY.memoryMb },
  ]);
  return { figures, ratios };
}

/** From the first visible row until the table is right. The time that it takes to see that does not count. */
async function drain({ client }, race, { consume, pids }, name, { topic, shops }) {
  const wanted = await expectedHash(client, name, shops);
  await emptyView(client, name);
  const stop = await consume(topic, false);
  await race.until(`exists (select from ${name})`);
  const [startMs, before] = [performance.now(), usageOf(pids)];
  const lastKeys = LAST_CUSTOMERS.map((id) => (name === 'totals' ? id : id + FIRST_ORDER));
  await race.until(
    `(select count(*) from ${name} where ${VIEWS[name].key} in (${lastKeys})) = ${lastKeys.length}`,
  );
  let endMs = performance.now();
  for (; (await foundHash(client, name)) !== wanted; endMs = performance.now()) {
    if (endMs - startMs > LIMIT_MS) throw new Error('A contender left a wrong table.');
    await setTimeout(200);
  }
  const { cpuSeconds, peakMb } = usageOf(pids);
  await stop();
  return { seconds: (endMs - startMs) / 1000, cpuSeconds: cpuSeconds - before.cpuSeconds, peakMb };
}

async function invoke(bench, functions, shops, changesOf) {
  const folder = join(bench.folder, 'view-events');
  const result = await functions.invoke(
    writeEvents(folder, { generate: (partition) => changesOf(shops[partition]), encode }),
  );
  rmSync(folder, { recursive: true });
  return result;
}

/** Functions whose views hold this many orders. */
async function loaded(bench, names, orderKeys) {
  const shops = shopsOf(orderKeys);
  for (const name of names) await emptyView(bench.client, name);
  const functions = (await bench.deploy('stream', viewManifest(...names), MEMORY)).start(PARTITIONS.length);
  for (const table of ['customers', 'orders'])
    await invoke(bench, functions, shops, (shop) => shop.load(table));
  return {
    shops,
    change: (count) => invoke(bench, functions, shops, (shop) => shop.changes(count / PARTITIONS.length)),
  };
}

/** The same number of changes, on a state of a tenth as many orders as the workload has changes, and on ten times that. */
async function viewState(bench) {
  const figures = {};
  for (const name of NAMES)
    for (const [size, orderKeys] of Object.entries({ small: bench.changes / 10, large: bench.changes })) {
      const { shops, change } = await loaded(bench, [name], orderKeys);
      await bench.client.query('vacuum analyze');
      await bench.client.query('checkpoint');
      figures[`${name} ${size}`] = (
        await bench.medians({ run: () => change(bench.changes / 5) }, { warmUps: 0 })
      ).run;
      await requireRight(bench.client, name, shops);
      await bench.stopContenders();
    }
  return { figures, ratios: NAMES.map((name) => timeRatio(figures, `${name} large`, `${name} small`, 1.5)) };
}

const BLOAT = { orderKeys: 100_000, perSecond: 500, batchSeconds: 10, minutes: 60, minutesPerFigure: 10 };

/** Both views under steady traffic, with Postgres's usual autovacuum. */
async function viewBloat(bench) {
  const { orderKeys, perSecond, batchSeconds, minutes, minutesPerFigure } = BLOAT;
  const { shops, change } = await loaded(bench, NAMES, orderKeys);
  const [figures, startMs] = [{ 'minute 0': { stateMb: await stateMb(bench.client, NAMES) } }, Date.now()];
  let cpuSeconds = 0;
  for (let second = batchSeconds; second <= minutes * 60; second += batchSeconds) {
    cpuSeconds += (await change(perSecond * batchSeconds)).cpuSeconds;
    await setTimeout(Math.max(startMs + second * 1000 - Date.now(), 0));
    if (second % (minutesPerFigure * 60) > 0) continue;
    figures[`minute ${second / 60}`] = { stateMb: await stateMb(bench.client, NAMES), cpuSeconds };
    cpuSeconds = 0;
  }
  for (const name of NAMES) await requireRight(bench.client, name, shops);
  return { figures };
}

export const VIEW_MEASURES = { views, 'view-state': viewState };

/** It takes an hour, and so runs only when it is named. */
export const LONG_MEASURES = { 'view-bloat': viewBloat };
