import { defineConfig } from 'vitest/config';

const common = {
  testTimeout: 60_000,
  hookTimeout: 60_000,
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
    projects: [
      {
        test: {
          ...common,
          name: 'local',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.services.test.ts'],
          globalSetup: 'test/services/setup-local.ts',
        },
      },
      {
        test: {
          ...common,
          name: 'services',
          include: ['test/**/*.{contract,services}.test.ts'],
          globalSetup: 'test/services/setup-real.ts',
        },
      },
    ],
  },
});
