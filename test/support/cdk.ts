import { execFile } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../shared/package-path.ts';
import { temporaryFolder } from './objects.ts';

const run = promisify(execFile);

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

/**
 * Gives a function that invokes a synthesized bundle as a cold Lambda would, in a process of its own.
 * It resolves to `{ result }`, or to `{ errorType, errorMessage }` if the handler throws.
 */
export function bundledFunction(assembly, template, description, { table, bucket, env }) {
  const { Properties, Metadata } = resourcesOf(template, 'AWS::Lambda::Function').find((resource) =>
    resource.Properties.Description.startsWith(description),
  );
  // Far from any node_modules, the bundle has only itself.
  const code = temporaryFolder();
  cpSync(join(assembly, Metadata['aws:asset:path']), code, { recursive: true });
  const { NODE_EXTRA_CA_CERTS: _, ...variables } = Properties.Environment.Variables;
  const options = {
    cwd: code,
    env: { ...process.env, ...variables, WORMHOLE_TABLE: table, WORMHOLE_BUCKET: bucket, ...env },
  };
  const [file, exported] = Properties.Handler.split('.');
  const script = `
    const answer = await (await import('./${file}.mjs')).${exported}(JSON.parse(process.argv[1])).then(
      (result) => ({ result }),
      (error) => ({ errorType: error.name, errorMessage: error.message }));
    console.log(JSON.stringify(answer));`;
  return async (event) => {
    const flags = ['--input-type=module', '--eval', script, JSON.stringify(event)];
    const lines = (await run(process.execPath, flags, options)).stdout.trim().split('\n');
    return { ...JSON.parse(lines.pop()), logs: lines.join('\n') };
  };
}
