import { execSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { Stack, Stage } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { CONSOLE_FOLDER } from '../shared/api/console-files.ts';
import { packagePath } from '../shared/core/package-path.ts';
import { bundleFunction } from './bundle.ts';
import type { Environment } from './environment.ts';

export type FunctionName = 'api' | 'job' | 'reconciler' | 'recovery' | 'stream';

/** It throws, so that Kafka would keep the records if such a template were ever deployed. */
const NOT_BUNDLED = "throw new Error('This stack was synthesized without its code. Deploy it again.');";

/** CDK asks for no bundles where it needs none, as in `cdk list` and `cdk destroy`. */
export function functionCode(scope: Construct, environment: Environment, name: FunctionName): Code {
  if (!Stack.of(scope).bundlingRequired) return Code.fromInline(NOT_BUNDLED);
  const folder = join(Stage.of(scope)?.outdir ?? 'cdk.out', 'bundles', environment.name, name);
  bundleFunction(name, folder, name === 'reconciler' ? {} : environment.extensions);
  if (name === 'api') copyConsole(folder);
  return Code.fromAsset(folder);
}

/** A package has it built. A checkout that was installed with `--ignore-scripts` does not. */
function copyConsole(bundle: string): void {
  const source = packagePath(`dist/${CONSOLE_FOLDER}`);
  if (!existsSync(source))
    execSync('npx vite build console --logLevel warn', { cwd: packagePath('.'), stdio: ['ignore', 2, 2] });
  cpSync(source, join(bundle, CONSOLE_FOLDER), { recursive: true });
}
