import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** A long file that starts last leaves a core idle, and without earlier timings vitest goes by size. */
const LONGEST = [
  'simulation/',
  'stores/cassandra.',
  'stores/clickhouse.',
  'stores/opensearch.',
  'cli/replay.',
  'stores/mysql.',
  'stores/sql-stress.',
  'cdk/',
  'cli/',
];

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    const long = LONGEST.flatMap((name) =>
      sorted.filter(({ moduleId }) => moduleId.includes(`/test/${name}`)),
    );
    return [...new Set([...long, ...sorted])];
  }
}

/** These start the built command again and again, which would double the time of `npm test`. */
const COMMANDS = [
  'examples/**/*.spec.ts',
  'test/api/end-to-end.contract.test.ts',
  'test/cdk/bundle.contract.test.ts',
  'test/cli/{deaths,examples,feeding,platform,registries,replay,rows,views}.test.ts',
  'test/docs/tutorial.test.ts',
  'test/formats/faults.test.ts',
];

const common = {
  // A worker loads the dependencies once, and not again for each file.
  isolate: false,
  setupFiles: 'test/services/fresh-modules.ts',
  restoreMocks: true,
  unstubEnvs: true,
  testTimeout: 60_000,
  hookTimeout: 60_000,
  // The default of one second would make a test depend on the machine's speed.
  expect: { poll: { timeout: 30_000 } },
  env: {
    AWS_ACCESS_KEY_ID: 'testtest',
    AWS_SECRET_ACCESS_KEY: 'testtest',
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    // Far from UTC and with daylight saving, so that any use of the process's zone shows.
    TZ: 'America/St_Johns',
  },
};

// A "*.contract.test.ts" file runs twice: on the local stand-ins, and on the real servers that they replace.
export default defineConfig({
  test: {
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          ...common,
          name: 'local',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.{services,slow,release,cdc,emulator}.test.ts', ...COMMANDS],
          globalSetup: 'test/services/setup-local.ts',
        },
      },
      {
        test: { ...common, name: 'commands', include: COMMANDS, globalSetup: 'test/services/setup-local.ts' },
      },
      {
        test: {
          ...common,
          name: 'services',
          include: ['test/**/*.{contract,services}.test.ts'],
          globalSetup: 'test/services/setup-real.ts',
        },
      },
      {
        test: {
          ...common,
          name: 'slow',
          include: ['test/**/*.slow.test.ts'],
          globalSetup: 'test/services/setup-real.ts',
        },
      },
      {
        test: { ...common, name: 'emulator', include: ['test/**/*.emulator.test.ts'], testTimeout: 600_000 },
      },
      { test: { ...common, name: 'cdc', include: ['test/**/*.cdc.test.ts'], testTimeout: 1_200_000 } },
      {
        test: {
          ...common,
          name: 'release',
          include: ['test/**/*.release.test.ts'],
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
