import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { bundleFunction } from '../../cdk/bundle.ts';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { VARIABLES } from '../../shared/core/environment.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { TOOLS } from '../services/servers.ts';

/** The size that has one whole CPU, as each process has here. */
const DEFAULT_MEMORY_MB = 1769;

/** The deployed bundles, and one that is built in the same way but has no sink. */
export function writeBundles(folder) {
  const entries = { stream: 'stream', job: 'job', noSink: '../test/benchmarks/no-sink' };
  return Object.fromEntries(
    Object.entries(entries).map(([name, entry]) => {
      bundleFunction(entry, join(folder, name), {});
      return [name, join(folder, name, 'index.mjs')];
    }),
  );
}

/** A Stream with these Flows. `start` gives its functions, cold: one process for each partition. */
export async function deployStream(bundle, manifest, { memoryMb = DEFAULT_MEMORY_MB, bucket }) {
  const local = await startLocalTable();
  const flows = defineFlows(manifestSchema.parse(manifest));
  await new FlowCatalog(local.table).publish('bench', flows);
  const options = {
    execPath: join(TOOLS, 'node24/bin/node'),
    execArgv: [...heapFlags(memoryMb), ...(process.env.WORMHOLE_BENCH_NODE_FLAGS?.split(' ') ?? [])],
    env: variablesFor(local, bucket),
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  };
  const started = [];
  return {
    table: local.table,
    start(count) {
      started.push(together(Array.from({ length: count }, () => startLambda(bundle, options))));
      return started.at(-1);
    },
    async stop() {
      for (const lambdas of started) await lambdas.stop();
      await local.close();
    },
  };
}

/** As Lambda's own start-up script divides a function's memory. */
function heapFlags(memoryMb) {
  const youngMb = Math.floor(memoryMb / 10);
  return [`--max-semi-space-size=${Math.floor(youngMb / 2)}`, `--max-old-space-size=${memoryMb - youngMb}`];
}

function variablesFor({ endpoint, name }, bucket) {
  return {
    AWS_ACCESS_KEY_ID: 'testtest',
    AWS_SECRET_ACCESS_KEY: 'testtest',
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
    AWS_ENDPOINT_URL_S3: bucket.endpoint,
    AWS_ENDPOINT_URL_DYNAMODB: endpoint,
    [VARIABLES.environment]: 'bench',
    [VARIABLES.stream]: 'main',
    [VARIABLES.table]: name,
    [VARIABLES.bucket]: bucket.name,
    [VARIABLES.secretPrefix]: 'absent/',
  };
}

function startLambda(bundle, options) {
  const child = fork(new URL('lambda-runtime.mjs', import.meta.url), [bundle], options);
  const exited = once(child, 'exit');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    pid: child.pid,
    /** The answer follows the function's own log, which says how many rows its Flows have read. */
    async invoke(paths) {
      child.send(paths);
      let rowsRead = 0;
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        const { read = 0, answer } = JSON.parse(line.value);
        if (answer) return { ...answer, rowsRead };
        rowsRead += read;
      }
      throw new Error('A function ended before it had finished its events.');
    },
    async stop() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

function together(lambdas) {
  return {
    each: lambdas,
    /** Takes a list of events for each function. */
    async invoke(events) {
      const startMs = performance.now();
      const answers = await Promise.all(lambdas.map((lambda, index) => lambda.invoke(events[index])));
      const total = (figure) => answers.reduce((sum, answer) => sum + answer[figure], 0);
      return {
        seconds: (performance.now() - startMs) / 1000,
        cpuSeconds: total('cpuSeconds'),
        rowsRead: total('rowsRead'),
        peakMb: Math.max(...answers.map(({ peakMb }) => peakMb)),
        batchesMs: answers.flatMap(({ batchesMs }) => batchesMs),
      };
    },
    stop: () => Promise.all(lambdas.map((lambda) => lambda.stop())),
  };
}
