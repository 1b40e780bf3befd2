/** Runs the measures that docs/reference/performance.md describes. It ends with status 1 if a target is missed. */

import { writeFileSync } from 'node:fs';
import { Argument, InvalidArgumentError, program } from 'commander';
import { Bench } from './bench.ts';
import { chartOf } from './chart.ts';
import { DEBEZIUM_MEASURES } from './debezium-measures.ts';
import { MIRROR_MEASURES } from './mirror-measures.ts';
import { ORIGIN_MEASURES } from './origin-measures.ts';
import { isMet, reportOf } from './report.ts';
import { STORE_MEASURES } from './store-measures.ts';
import { TIME_MEASURES } from './time-measures.ts';
import { UMS_MEASURES } from './ums-measures.ts';
import { VARIANTS } from './variants.ts';
import { LONG_MEASURES, VIEW_MEASURES } from './view-measures.ts';

const MEASURES = {
  ...DEBEZIUM_MEASURES,
  ...UMS_MEASURES,
  ...STORE_MEASURES,
  ...VARIANTS,
  ...MIRROR_MEASURES,
  ...ORIGIN_MEASURES,
  ...VIEW_MEASURES,
  ...TIME_MEASURES,
  ...LONG_MEASURES,
};

const multipleOf = (unit) => (text) => {
  if (/^[1-9]\d*$/.test(text) && text % unit === 0) return Number(text);
  throw new InvalidArgumentError(unit === 1 ? 'Give a whole number above 0.' : `Give a multiple of ${unit}.`);
};

program
  .name('npm run bench --')
  .addArgument(
    new Argument('[measures...]', 'all but view-bloat, if none is named').choices(Object.keys(MEASURES)),
  )
  .option('--changes <count>', 'the size of the workload, a multiple of 40000', multipleOf(40_000), 1_000_000)
  .option('--runs <count>', 'how many runs a median is taken of', multipleOf(1), 3)
  .option('--postgres <settings...>', "change Postgres's defaults, as in shared_buffers=2GB")
  .option('--chart <file>', 'draw the measure peers as SVG')
  .option('--no-targets', 'end with status 0 even if a target is missed')
  .addHelpText('after', '\ndocs/reference/performance.md describes the measures.')
  .parse();

const names =
  program.args.length > 0 ? program.args : Object.keys(MEASURES).filter((name) => !LONG_MEASURES[name]);
const options = program.opts();
if (options.chart && !names.includes('peers')) program.error('The chart needs the measure peers. Name it.');

Object.assign(process.env, {
  AWS_REGION: 'us-east-1',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});
const bench = new Bench(options);
const results = {};
try {
  await bench.open();
  for (const name of names) {
    results[name] = await MEASURES[name](bench);
    await bench.stopContenders();
    console.log(reportOf(name, results[name]));
  }
} finally {
  await bench.close();
}
if (options.chart) writeFileSync(options.chart, chartOf(results.peers.figures, options.changes));
const areMet = Object.values(results).every(({ ratios = [] }) => ratios.every(isMet));
if (options.targets && !areMet) process.exitCode = 1;
