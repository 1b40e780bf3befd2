/** The measures on Debezium's messages. Each gives its `figures`, and its `ratios` with their bounds. */
import { commandOn } from './command.ts';
import { ENCODINGS } from './debezium.ts';
import { jobOn } from './job.ts';
import { Race } from './peers/race.ts';
import { timeRatio } from './report.ts';

const AGAINST_FLOOR = { plain: 2.5, schemas: 3.5, avro: 2.5, command: 3.5 };
const AGAINST_PEERS = { plain: 2, schemas: 1, avro: 2 };

async function debezium(bench) {
  const plain = await bench.debezium('plain');
  const contenders = { floor: bench.floor(plain) };
  for (const encoding of ENCODINGS)
    contenders[encoding] = await bench.functions(
      await bench.debezium(encoding),
      bench.readingDebezium(encoding),
    );
  contenders.command = commandOn(bench, plain, bench.readingDebezium('plain'));
  const figures = await bench.medians(contenders);
  return {
    figures,
    ratios: Object.entries(AGAINST_FLOOR).map(([name, atMost]) => timeRatio(figures, name, 'floor', atMost)),
  };
}

async function peers(bench) {
  const race = await Race.open(bench);
  const figures = {};
  for (const encoding of ENCODINGS) Object.assign(figures, await race.medians(encoding));
  // Flink cannot be given Avro here, so its best time on JSON stands in for that.
  const fastest = (encoding) =>
    Math.min(
      (figures[`flink ${encoding}`] ?? figures['flink plain']).seconds,
      figures[`connect ${encoding}`]?.seconds ?? Number.POSITIVE_INFINITY,
    );
  const ratios = ENCODINGS.map((encoding) => ({
    name: `Rate of ${encoding} against the faster peer's`,
    value: fastest(encoding) / figures[`wormhole ${encoding}`].seconds,
    atLeast: AGAINST_PEERS[encoding],
  }));
  return { figures, ratios };
}

async function job(bench) {
  const [input, parts] = [await bench.debezium('plain'), bench.readingDebezium('plain')];
  const figures = await bench.medians({
    live: await bench.functions(input, parts),
    job: await jobOn(bench, input, parts),
  });
  return {
    figures,
    ratios: [
      { name: "Rate against the Stream's", value: figures.live.seconds / figures.job.seconds, atLeast: 0.8 },
    ],
  };
}

export const DEBEZIUM_MEASURES = {
  debezium,
  peers,
  delay: async (bench) => ({ figures: await (await Race.open(bench)).delays('schemas') }),
  job,
};
