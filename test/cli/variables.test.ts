import { describe, expect, it, vi } from 'vitest';
import { parseManifest } from '../../cli/input/manifest-file.ts';
import { escapedVariables } from '../../cli/input/variables.ts';
import { save } from '../support/cli.ts';
import { temporaryFolder } from '../support/objects.ts';

const MANIFEST = `project: \${env:PROJECT:-shop}
instances:
  - { system: postgresql, name: dw, url: "postgres://app:\${env:PASSWORD:-none}@\${env:HOST}:5432" }
flows:
  - name: orders
    source: kafka.local.shop.orders
    paused: \${env:PAUSED:-false}
    steps:
      - lookup:
          from: postgresql.dw.crm
          batchSize: \${env:SIZE:-10}
          sql: select '$\${env:HOST}' as t from c where (id) in (\${HOST})
    sink: { namespace: "postgresql.dw.\${env:DATABASE:-dev}.orders", keys: "\${env:KEYS:-id}", evolve: "\${env:EVOLVE:-true}" }
`;

function parsed(values, text = MANIFEST) {
  const folder = temporaryFolder();
  return parseManifest(save(folder, 'wormhole.yaml', text), {
    values: values && save(folder, 'prod.yaml', values),
  });
}

describe("a manifest's variables", () => {
  it('come from the environment, the values file or their defaults, in that order', async () => {
    vi.stubEnv('DATABASE', 'fromenv');
    vi.stubEnv('HOST', '');
    const { manifest } = await parsed(
      'HOST: db\nDATABASE: fromfile\nPROJECT: 007\nPAUSED: true\nKEYS: a, b\nSIZE:\n',
    );
    expect(manifest).toMatchObject({ project: '007', instances: [{ url: 'postgres://app@db:5432' }] });
    expect(manifest.flows[0]).toMatchObject({
      paused: true,
      steps: [{ lookup: { batchSize: 10, sql: "select '${env:HOST}' as t from c where (id) in (${HOST})" } }],
      sink: { namespace: 'postgresql.dw.fromenv.orders', keys: ['a', 'b'], evolve: true },
    });
  });

  it('stay text in a password and in YAML', async () => {
    const password = 'p@ss/#: %41 ${env:HOST}\nstopped: true';
    vi.stubEnv('PASSWORD', password);
    const { manifest, passwords } = await parsed('HOST: db');
    expect([...passwords.values(), manifest.instances[0].url]).toEqual([password, 'postgres://app@db:5432']);
  });

  it.each([
    [undefined, MANIFEST, /wormhole.yaml:3: instances\[0\].url: The variable HOST is not set/],
    ['HOST: db\nSIZE: many', MANIFEST, /wormhole.yaml:11: .*batchSize.*number/],
    ['HOST: [a]', MANIFEST, /prod.yaml:1: HOST: Give one value/],
    ['- a', MANIFEST, /prod.yaml:1: A values file/],
    [undefined, 'project: ${env:A B}', /:1: project: Write a variable as/],
    [undefined, 'project: ${env:A', /:1: project: Write a variable as/],
    [undefined, 'project: a\ninstances: [{ url: ${env:URL} }]', /:2: .*in quotes/],
  ])('with the values %j are refused with the line', async (values, text, message) => {
    vi.stubEnv('HOST', '');
    await expect(parsed(values, text)).rejects.toThrow(message);
  });

  it('do not appear where an export only has their text', async () => {
    const udfs = [{ name: 'f', returns: 'string', sql: "'${env:A} $${env:B}'" }];
    const { manifest } = await parsed(
      undefined,
      escapedVariables(JSON.stringify({ $schema: 'x', project: 'a', udfs })),
    );
    expect(manifest.udfs[0].sql).toBe(udfs[0].sql);
  });
});
