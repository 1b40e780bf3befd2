/** Runs the measures that docs/reference/performance.md describes. It ends with status 1 if a target is missed. */
import { writeFileSync } from 'node:fs';
import { Argument, InvalidArgumentError, program } from 'commander';
import { Bench } from './bench.ts';
import { chartOf } from './chart.ts';
import { isMet, reportOf } from './report.ts';
import { TARGETS } from './targets.ts';
import { VARIANTS } from './variants.ts';

const MEASURES = { ...TARGETS, ...VARIANTS };

const multipleOf = (unit) => (text) => {
  if (/^[1-9]\d*$/.test(text) && text % unit === 0) return Number(text);
  throw new InvalidArgumentError(unit === 1 ? 'Give a whole number above 0.' : `Give a multiple of ${unit}.`);
};

program
  .name('npm run bench --')
  .addArgument(new Argument('[measures...]', 'all of them, if none is named').choices(Object.keys(MEASURES)))
  .option('--changes <count>', 'the size of the workload, a multiple of 40000', multipleOf(40_000), 1_000_000)
  .option('--runs <count>', 'how many runs a median is taken of', multipleOf(1), 3)
  .option('--chart <file>', 'draw end-to-end and no-sink as SVG')
  .addHelpText('after', '\ndocs/reference/performance.md describes the measures.')
  .parse();

const names = program.args.length > 0 ? program.args : Object.keys(MEASURES);
const options = program.opts();
if (options.chart && !(names.includes('end-to-end') && names.includes('no-sink')))
  program.error('The chart needs the measures end-to-end and no-sink. Name both.');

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
if (options.chart) writeFileSync(options.chart, chartOf(results, options.changes));
if (!Object.values(results).every(({ ratios = [] }) => ratios.every(isMet))) process.exitCode = 1;
