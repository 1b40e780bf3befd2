import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { TOOLS } from '../services/servers.ts';
import { synthesize } from '../support/cdk.ts';
import { temporaryFolder } from '../support/objects.ts';

it.each(['dev', 'prod', 'examples/environments/self-managed.yaml', 'examples/environments/stores.yaml'])(
  'cdk synthesizes %s, and cfn-lint finds nothing in it',
  { timeout: 180_000 },
  async (environment) => {
    const folder = temporaryFolder();
    await synthesize(folder, environment);
    const template = readdirSync(folder).find((name) => name.endsWith('.template.json'));

    // W3005 is a DependsOn that a reference already implies, which CDK writes for every function.
    const flags = ['-c', 'from cfnlint.runner import main; main()', join(folder, template), '-i', 'W3005'];
    const { status, stdout } = spawnSync(join(TOOLS, 'moto/bin/python'), flags, { encoding: 'utf8' });
    expect({ status, findings: stdout.trim() }).toEqual({ status: 0, findings: '' });
  },
);
