/** The measures on compact UMS. Each gives its `figures`, and its `ratios` with their bounds. */

import assert from 'node:assert/strict';
import { flowOf } from './bench.ts';
import { commandOn } from './command.ts';
import { timeRatio } from './report.ts';
import { spacedUmsRecord } from './workload.ts';

/** Spark's compiler is still at work in its second pass. */
const SPARK_WARM_UPS = { warmUps: 2 };
/** Peak memory follows the garbage collector's timing, so no two runs have quite the same. */
const SAME_MEMORY = 1.1;

const manyFlows = (count, settingsOf = () => ({})) =>
  Array.from({ length: count }, (_, index) => flowOf(`orders_${index}`, settingsOf(index)));

async function besideSpark(bench) {
  const input = await bench.input();
  const spark = bench.spark();
  const { folder } = bench.lines(input);
  const figures = await bench.medians(
    {
      ours: await bench.functions(input),
      spark: bench.filling(input, () => spark.run({ folder, hasSink: true })),
    },
    SPARK_WARM_UPS,
  );
  const ratios = [
    { name: "Rate against Spark's", value: figures.spark.seconds / figures.ours.seconds, atLeast: 2 },
  ];
  return { figures, ratios };
}

/** No table can vouch for these runs, so the functions' own counts do. */
async function sinkless(bench, flows, matching) {
  const { events } = await bench.input();
  const lambdas = (await bench.deploy('noSink', { flows })).start(2);
  return async () => {
    const result = await lambdas.invoke(events);
    assert.equal(result.rowsRead, bench.changes * matching, 'The Flows did not read every change.');
    return result;
  };
}

/** A process gives memory back while it waits for its turn, and getting it again weighs on so short a run. */
const secondOfTwo = (run) => () => run().then(run);

async function noSink(bench) {
  const input = await bench.input();
  const [{ folder }, spark] = [bench.lines(input), bench.spark()];
  const runSpark = async () => {
    const result = await spark.run({ folder, hasSink: false });
    assert.equal(result.messages, bench.changes / input.workload.tuples, 'Spark did not read every message.');
    return result;
  };
  const contenders = {
    ours: secondOfTwo(await sinkless(bench, manyFlows(1), 1)),
    spark: secondOfTwo(runSpark),
  };
  const figures = await bench.medians(contenders);
  const value = figures.spark.cpuSeconds / figures.ours.cpuSeconds;
  return { figures, ratios: [{ name: "Rate per CPU-second against Spark's", value, atLeast: 2 }] };
}

async function flows(bench) {
  const onlyFirstMatches = (index) => (index === 0 ? {} : { source: `kafka.local.shop.table_${index}` });
  const figures = await bench.medians({
    one: await sinkless(bench, manyFlows(1), 1),
    ten: await sinkless(bench, manyFlows(10), 10),
    thousand: await sinkless(bench, manyFlows(1000, onlyFirstMatches), 1),
  });
  const againstOne = (name) => figures[name].cpuSeconds / figures.one.cpuSeconds;
  const ratios = [
    { name: 'CPU of ten Flows against one', value: againstOne('ten'), atMost: 5 },
    { name: 'CPU of 1,000 Flows, one matching, against one', value: againstOne('thousand'), atMost: 1.1 },
  ];
  return { figures, ratios };
}

/** Functions of its own, since a process's peak memory never falls. */
function freshRun(stream, events) {
  return async () => {
    const lambdas = stream.start(events.length);
    return lambdas.invoke(events).finally(() => lambdas.stop());
  };
}

async function scale(bench) {
  const [small, large] = [await bench.input(), await bench.input('large', { changes: bench.changes * 10 })];
  const stream = await bench.deploy('stream');
  const contenders = {
    once: bench.filling(small, freshRun(stream, small.events)),
    tenTimes: bench.filling(large, freshRun(stream, large.events)),
  };
  const figures = await bench.medians(contenders, { warmUps: 0 });
  const { once, tenTimes } = figures;
  const ratios = [
    { name: 'Time for ten times the input', value: tenTimes.seconds / once.seconds, atMost: 11 },
    { name: 'Peak memory for it', value: tenTimes.peakMb / once.peakMb, atMost: SAME_MEMORY },
  ];
  return { figures, ratios };
}

async function smallLambda(bench) {
  const input = await bench.input();
  const contenders = {};
  for (const memoryMb of [512, 1024, 1769]) {
    const stream = await bench.deploy('stream', {}, { memoryMb });
    contenders[`${memoryMb} MB`] = bench.filling(input, freshRun(stream, input.events));
  }
  const figures = await bench.medians(contenders, { warmUps: 0 });
  return {
    figures,
    ratios: [{ name: 'Peak memory against 512 MB', value: figures['512 MB'].peakMb / 512, atMost: 1 }],
  };
}

/** From the start of a process to a committed first batch, which is one event of each partition for both. */
async function coldStart(bench) {
  const input = await bench.input('first', { changes: 40_000 });
  const [stream, { folder }] = [await bench.deploy('stream'), bench.lines(input)];
  const fromStart = (start, run) =>
    bench.filling(input, async () => {
      const [startMs, contender] = [performance.now(), start()];
      await run(contender);
      const seconds = (performance.now() - startMs) / 1000;
      await contender.stop();
      return { seconds };
    });
  const figures = await bench.medians({
    ours: fromStart(
      () => stream.start(2),
      (lambdas) => lambdas.invoke(input.events),
    ),
    spark: fromStart(
      () => bench.spark(),
      (spark) => spark.run({ folder, hasSink: true }),
    ),
  });
  const value = figures.ours.seconds / figures.spark.seconds;
  return { figures, ratios: [{ name: "Cold start against Spark's", value, atMost: 0.1 }] };
}

async function spellings(bench) {
  const input = await bench.input();
  const figures = await bench.medians({
    floor: bench.floor(input),
    compact: await bench.functions(input),
    spaced: await bench.functions(await bench.input('spaced', { encode: spacedUmsRecord })),
    oneRow: await bench.functions(await bench.input('one', { tuples: 1 })),
    command: commandOn(bench, input),
  });
  const ratios = [
    timeRatio(figures, 'compact', 'floor', 1.7),
    timeRatio(figures, 'spaced', 'compact', 1.5),
    timeRatio(figures, 'oneRow', 'compact', 1.5),
    timeRatio(figures, 'command', 'floor', 2),
  ];
  return { figures, ratios };
}

export const UMS_MEASURES = {
  ums: spellings,
  spark: besideSpark,
  'no-sink': noSink,
  flows,
  scale,
  'small-lambda': smallLambda,
  'cold-start': coldStart,
};
