import { stringify } from 'yaml';
import { namespaceOf, WILDCARD } from '../../shared/core/namespace.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../shared/core/record.ts';
import { EMBEDDED_URL } from '../../shared/spec/instance.ts';
import { PACKAGE_NAME } from '../../shared/stores/extensions/bundling.ts';
import { yamlText } from '../output/yaml.ts';
import type { Design } from './design.ts';

/** Where the samples came from, which is where the project looks by default. */
export interface Origins {
  readonly kafka?: string;
  readonly registry?: string;
}

export const TEST_FILE = 'wormhole.test.yaml';

const inline = (value: unknown): string => stringify(value, { collectionStyle: 'flow', lineWidth: 0 }).trim();
const variable = (name: string, fallback: string): string => `\${env:${name}:-${fallback}}`;

/** By path. */
export function projectFiles(project: string, design: Design, origins: Origins): Record<string, string> {
  return {
    'wormhole.yaml': manifestText(project, design, origins),
    [TEST_FILE]: `# "wormhole test" runs this, and "wormhole test --record" writes "expect" anew.\ntests:\n  - name: The samples give these rows\n    input: sample.jsonl\n`,
    'sample.jsonl': design.records.map((record) => `${sampleLine(record)}\n`).join(''),
    'values/prod.yaml': [
      '# For: wormhole apply wormhole.yaml --values values/prod.yaml',
      'KAFKA_URL: wormhole@kafka.example.com:9096',
      'WAREHOUSE_URL: postgres://wormhole@warehouse.example.com:5432',
      'WAREHOUSE_DATABASE: warehouse',
      ...(origins.registry ? ['REGISTRY_URL: https://registry.example.com'] : []),
      '',
    ].join('\n'),
    'environments/prod.yaml': ENVIRONMENT,
    'cdk/app.mjs': CDK_APP,
    'cdk.json': `${JSON.stringify({ app: 'node cdk/app.mjs' }, null, 2)}\n`,
  };
}

function manifestText(
  project: string,
  { source, sinkTable, mode, tables }: Design,
  { kafka = '127.0.0.1:9092', registry }: Origins,
): string {
  const { system, instance } = namespaceOf(source.namespace);
  const instances = [
    {
      system: 'kafka',
      name: system === 'kafka' ? instance : 'main',
      url: variable('KAFKA_URL', kafka),
      password: { secret: 'kafka' },
    },
    {
      system: 'postgresql',
      name: 'dw',
      url: variable('WAREHOUSE_URL', EMBEDDED_URL),
      password: { secret: 'dw' },
    },
    ...(registry ? [{ system: 'registry', name: 'schemas', url: variable('REGISTRY_URL', registry) }] : []),
  ];
  const sink = {
    namespace: `postgresql.dw.${variable('WAREHOUSE_DATABASE', 'postgres')}.${sinkTable}`,
    mode,
    createTable: true,
    evolve: true,
  };
  const flow = sinkTable === WILDCARD ? 'mirror' : 'copy';
  const jobs = mode
    ? [{ name: 'replay', flow }]
    : [
        { name: 'verify', flow, verify: true },
        { name: 'repair', flow, repair: true },
      ];
  const items = (values: readonly unknown[]): string[] => values.map((value) => `  - ${inline(value)}`);
  return [
    `# yaml-language-server: $schema=node_modules/${PACKAGE_NAME}/docs/reference/manifest.schema.json`,
    `project: ${inline(project)}`,
    'instances:',
    ...items(instances),
    'sources:',
    yamlText([{ ...source, ...(registry && { registry: 'schemas' }) }]).replace(/^/gm, '  '),
    'flows:',
    `  - name: ${flow}`,
    `    source: ${inline(source.namespace)}`,
    `    sink: ${inline(sink)}`,
    ...(tables ? [`    tables: ${inline(tables)}`] : []),
    ...items([{ name: 'backup', kind: 'backup', source: source.namespace }]),
    'jobs:',
    ...items(jobs),
    '',
  ].join('\n');
}

/** As `kcat -J` writes it, unless the record came without a topic. */
function sampleLine({ topic, partition, offset, timestamp, key, value }: KafkaRecord): string {
  const payload = String(value);
  if (topic === UNKNOWN_TOPIC) return payload.replace(/\s*[\r\n]\s*/g, '');
  return JSON.stringify({ topic, partition, offset, ts: timestamp, key: key?.toString() ?? null, payload });
}

const ENVIRONMENT = `# Put your own cluster here before "npx cdk deploy". The package's docs/guides/deployment.md has every setting.
name: prod
kafka:
  type: self-managed
  bootstrapServers: [kafka.example.com:9096]
  authentication: scram-512
  secretArn: arn:aws:secretsmanager:us-east-1:111122223333:secret:kafka-AbCdEf
streams:
  - name: main
`;

const CDK_APP = `import { App } from 'aws-cdk-lib';
import { readEnvironment, WormholeStack } from '${PACKAGE_NAME}/cdk';

const app = new App();
const env = app.node.tryGetContext('env') ?? 'prod';
const environment = readEnvironment(/\\.ya?ml$/.test(env) ? env : \`environments/\${env}.yaml\`);
new WormholeStack(app, \`Wormhole-\${environment.name}\`, environment);
`;
