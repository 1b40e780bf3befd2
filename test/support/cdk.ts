import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../shared/package-path.ts';

export const run = promisify(execFile);

/** Runs `cdk synth` as a user would, and gives the template. */
export async function synthesize(folder, environment) {
  const flags = [
    '--no-notices',
    '--no-lookups',
    '--quiet',
    '--output',
    folder,
    '--context',
    `env=${environment}`,
  ];
  // Without credentials the CLI has no account to look up, and so calls nothing.
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: 'true',
    npm_config_update_notifier: 'false',
  };
  await run(packagePath('node_modules/.bin/cdk'), ['synth', ...flags], { cwd: packagePath('.'), env });
  return JSON.parse(readFileSync(join(folder, 'Wormhole-dev.template.json'), 'utf8'));
}

export const resourcesOf = (template, type) =>
  Object.values(template.Resources).filter(({ Type }) => Type === type);
