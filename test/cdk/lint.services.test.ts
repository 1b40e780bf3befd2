import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { TOOLS } from '../services/servers.ts';
import { synthesize, synthesizeHere } from '../support/cdk.ts';
import { temporaryFolder } from '../support/objects.ts';

it('every environment synthesizes, and cfn-lint finds nothing in them', { timeout: 360_000 }, async () => {
  const ways = {
    dev: synthesize,
    prod: synthesizeHere,
    'examples/environments/self-managed.yaml': synthesizeHere,
    'examples/environments/stores.yaml': synthesizeHere,
  };
  const templates: string[] = [];
  for (const [environment, write] of Object.entries(ways)) {
    const folder = temporaryFolder();
    await write(folder, environment);
    templates.push(
      join(
        folder,
        readdirSync(folder).find((name) => name.endsWith('.template.json')),
      ),
    );
  }

  // W3005 is a DependsOn that a reference already implies, which CDK writes for every function.
  const flags = ['-c', 'from cfnlint.runner import main; main()', ...templates, '-i', 'W3005'];
  const { status, stdout } = spawnSync(join(TOOLS, 'moto/bin/python'), flags, { encoding: 'utf8' });
  expect({ status, findings: stdout.trim() }).toEqual({ status: 0, findings: '' });
});
