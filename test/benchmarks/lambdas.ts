import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { bundleFunction } from '../../cdk/bundle.ts';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { defineFlows, manifestSchema } from '../../shared/config/manifest.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { VARIABLES } from '../../shared/stream/environment.ts';
import { TOOLS } from '../services/servers.ts';

const DEFAULT_MEMORY_MB = 1024;

/** The deployed bundle, and one that is built in the same way but has no sink. */
export function writeBundles(folder) {
  const entries = { stream: 'stream', noSink: '../test/benchmarks/no-sink' };
  return Object.fromEntries(
    Object.entries(entries).map(([name, entry]) => {
      bundleFunction(entry, join(folder, name), {});
      return [name, join(folder, name, 'index.mjs')];
    }),
  );
}

/** A Stream with these Flows. `start` gives its functions, cold: one process for each partition. */
export async function deployStream(bundle, manifest, memoryMb = DEFAULT_MEMORY_MB) {
  const local = await startLocalTable();
  const flows = defineFlows(manifestSchema.parse({ project: 'bench', ...manifest }));
  await new FlowCatalog(local.table).publish('bench', flows);
  const options = {
    execPath: join(TOOLS, 'node24/bin/node'),
    execArgv: [...heapFlags(memoryMb), ...(process.env.WORMHOLE_BENCH_NODE_FLAGS?.split(' ') ?? [])],
    env: variablesFor(local),
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  };
  return {
    start: (count) => together(Array.from({ length: count }, () => startLambda(bundle, options))),
    close: () => local.close(),
  };
}

/** As Lambda's own start-up script divides a function's memory. */
function heapFlags(memoryMb) {
  const youngMb = Math.floor(memoryMb / 10);
  return [`--max-semi-space-size=${Math.floor(youngMb / 2)}`, `--max-old-space-size=${memoryMb - youngMb}`];
}

/** S3 is unreachable, so a row that is parked or dead-lettered ends the run. */
function variablesFor({ endpoint, name }) {
  return {
    AWS_ACCESS_KEY_ID: 'testtest',
    AWS_SECRET_ACCESS_KEY: 'testtest',
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
    AWS_ENDPOINT_URL_DYNAMODB: endpoint,
    [VARIABLES.environment]: 'bench',
    [VARIABLES.stream]: 'main',
    [VARIABLES.table]: name,
    [VARIABLES.bucket]: 'absent',
    [VARIABLES.secretPrefix]: 'absent/',
  };
}

function startLambda(bundle, options) {
  const child = fork(new URL('lambda-runtime.ts', import.meta.url), [bundle], options);
  const exited = once(child, 'close');
  const lambda = {
    rowsRead: 0,
    async invoke(paths) {
      child.send(paths);
      const [answer] = await Promise.race([once(child, 'message'), exited]);
      if (!answer?.batchesMs) throw new Error('A function ended before it had finished its events.');
      return answer;
    },
    async stop() {
      if (child.connected) child.disconnect();
      await once(lines, 'close');
    },
  };
  const lines = createInterface(child.stdout).on('line', (line) => {
    lambda.rowsRead += JSON.parse(line).read ?? 0;
  });
  return lambda;
}

function together(lambdas) {
  return {
    /** Takes a list of events for each function. */
    async invoke(events) {
      const startMs = performance.now();
      const answers = await Promise.all(lambdas.map((lambda, index) => lambda.invoke(events[index])));
      return {
        seconds: (performance.now() - startMs) / 1000,
        cpuSeconds: answers.reduce((total, { cpuSeconds }) => total + cpuSeconds, 0),
        peakMb: Math.max(...answers.map(({ peakMb }) => peakMb)),
        batchesMs: answers.flatMap(({ batchesMs }) => batchesMs),
      };
    },
    /** Gives the rows that the Flows have read in all, by the functions' own logs. */
    async stop() {
      await Promise.all(lambdas.map((lambda) => lambda.stop()));
      return lambdas.reduce((total, { rowsRead }) => total + rowsRead, 0);
    },
  };
}
