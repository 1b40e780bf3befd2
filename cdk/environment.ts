import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { choice, nameSchema, settings } from '../shared/config/fields.ts';
import { topicSchema } from '../shared/config/source.ts';
import { packagePath } from '../shared/package-path.ts';

const resourceName = z
  .string()
  .regex(/^[a-z][a-z0-9-]{0,23}$/, 'Use up to 24 lower-case letters, digits or "-".');
const secretArn = z
  .string()
  .regex(/^arn:[\w-]+:secretsmanager:/, 'Give the full ARN of a Secrets Manager secret.');

const networkSchema = settings({
  subnetIds: z.array(z.string().startsWith('subnet-')).min(1),
  securityGroupIds: z.array(z.string().startsWith('sg-')).min(1),
});

const mskSchema = settings({
  type: z.literal('msk'),
  clusterArn: z
    .string()
    .regex(/^arn:[\w-]+:kafka:[\w-]+:\d{12}:cluster\/[^/]+\/[^/]+$/, 'Give the ARN of an MSK cluster.'),
  authentication: choice(['iam', 'scram-512', 'mtls', 'none']),
  secretArn: secretArn.optional().describe('The credentials, for scram-512 and mtls.'),
});

const selfManagedSchema = settings({
  type: z.literal('self-managed'),
  bootstrapServers: z.array(z.string().regex(/^[\w.-]+:\d+$/, 'Write a broker as host:port.')).min(1),
  authentication: choice(['plain', 'scram-256', 'scram-512', 'mtls', 'none']),
  secretArn: secretArn.optional().describe('The credentials, unless authentication is none.'),
  rootCertificateArn: secretArn.optional().describe('The secret that holds a private CA.'),
  network: networkSchema.optional().describe("Where Lambda's pollers run, if the brokers are private."),
});

const kafkaSchema = z
  .discriminatedUnion('type', [mskSchema, selfManagedSchema])
  .refine((kafka) => ['iam', 'none'].includes(kafka.authentication) === (kafka.secretArn === undefined), {
    path: ['secretArn'],
    error: 'Give a secret exactly when the authentication is plain, scram or mtls.',
  })
  .refine((kafka) => kafka.type === 'msk' || kafka.secretArn || kafka.network, {
    path: ['network'],
    error: 'Lambda needs either a network or credentials to reach a self-managed cluster.',
  });

const isUnique = (names: readonly string[]): boolean => new Set(names).size === names.length;

const streamSchema = settings({
  name: resourceName,
  topics: z.array(topicSchema).refine(isUnique, 'A topic is listed twice.'),
  memoryMb: z.int().min(512).max(10_240).default(1024),
  timeoutSeconds: z.int().min(90).max(840).default(300).describe('Kafka mappings allow 14 minutes at most.'),
  batchSize: z.int().min(1).max(10_000).default(10_000),
  batchWindowSeconds: z.int().min(0).max(300).default(1),
  failureDestination: z
    .boolean()
    .default(false)
    .describe('Keep in S3 what Lambda gives up on, such as a record over 4.5 MB.'),
  startingPosition: choice(['earliest', 'latest']).default('earliest'),
});

export const environmentSchema = settings({
  name: resourceName,
  account: z
    .string()
    .regex(/^\d{12}$/, 'Write the 12 digits in quotes.')
    .optional(),
  region: z.string().optional(),
  retainData: z.boolean().default(true).describe('Keep the table and the bucket when the stack is deleted.'),
  backupRetentionDays: z
    .int()
    .min(1)
    .optional()
    .describe('How long a backup object is kept. For ever, if absent.'),
  network: networkSchema.optional().describe('Where the functions run, if the sinks are private.'),
  kafka: kafkaSchema,
  extensions: z.record(nameSchema, z.string()).default({}).describe('The file of each custom step and sink.'),
  streams: z
    .array(streamSchema)
    .min(1)
    .refine((streams) => isUnique(streams.map(({ name }) => name)), 'Two Streams have the same name.'),
});

export type Environment = z.output<typeof environmentSchema>;
export type KafkaSettings = Environment['kafka'];
export type StreamSettings = Environment['streams'][number];

/** Reads `cdk/environments/NAME.yaml`, or a YAML file at a path. */
export function readEnvironment(nameOrPath: string): Environment {
  const path = /\.ya?ml$/.test(nameOrPath) ? nameOrPath : packagePath(`cdk/environments/${nameOrPath}.yaml`);
  if (!existsSync(path)) throw new Error(`There is no environment file ${path}. Copy dev.yaml to make one.`);
  const parsed = environmentSchema.safeParse(parse(readFileSync(path, 'utf8')));
  if (!parsed.success) throw new Error(`${path}\n${z.prettifyError(parsed.error)}`);
  const extensions = Object.entries(parsed.data.extensions).map(([name, file]) => [
    name,
    resolve(dirname(path), file),
  ]);
  return { ...parsed.data, extensions: Object.fromEntries(extensions) };
}
