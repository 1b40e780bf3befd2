import { Token } from 'aws-cdk-lib';
import * as z from 'zod';
import { choice, nameSchema, settings } from '../shared/config/fields.ts';
import { topicSchema } from '../shared/config/source.ts';

const resourceName = z
  .string()
  .regex(/^[a-z][a-z0-9-]{0,23}$/, 'Use up to 24 lower-case letters, digits or "-".');

/** In a CDK app, an id or an address may be a reference to another construct. */
function reference(pattern: RegExp, message: string): z.ZodString {
  return z.string().refine((text) => Token.isUnresolved(text) || pattern.test(text), message);
}

const secretArn = reference(/^arn:[\w-]+:secretsmanager:/, 'Give the full ARN of a Secrets Manager secret.');

const placement = {
  subnetIds: z
    .array(reference(/^subnet-/, 'A subnet id begins with "subnet-".'))
    .min(1)
    .max(16),
  securityGroupIds: z.array(reference(/^sg-/, 'A security group id begins with "sg-".')).min(1).max(5),
};

const endpointsSchema = settings({
  vpcId: reference(/^vpc-/, 'A VPC id begins with "vpc-".'),
  vpcCidr: reference(/^(\d{1,3}\.){3}\d{1,3}\/\d{1,2}$/, 'Write an address range like 10.0.0.0/16.'),
  routeTableIds: z.array(reference(/^rtb-/, 'A route table id begins with "rtb-".')).min(1),
});

const networkSchema = settings({
  ...placement,
  hasRoutes: z.boolean().default(false).describe('The subnets already reach AWS, by NAT or by endpoints.'),
  endpoints: endpointsSchema.optional().describe('Create an endpoint for each service that is called.'),
}).refine(({ hasRoutes, endpoints }) => !(hasRoutes && endpoints), {
  path: ['endpoints'],
  error: 'Give either hasRoutes or endpoints, not both.',
});

const mskSchema = settings({
  type: z.literal('msk'),
  clusterArn: reference(
    /^arn:[\w-]+:kafka:[\w-]+:\d{12}:cluster\/[^/]+\/[^/]+$/,
    'Give the ARN of an MSK cluster.',
  ),
  authentication: choice(['iam', 'scram-512', 'mtls', 'none']),
  secretArn: secretArn.optional().describe('The credentials, for scram-512 and mtls.'),
});

const selfManagedSchema = settings({
  type: z.literal('self-managed'),
  bootstrapServers: z
    .array(reference(/^[\w.-]+:\d+$/, 'Write a broker as host:port.'))
    .min(1)
    .max(10),
  authentication: choice(['plain', 'scram-256', 'scram-512', 'mtls', 'none']),
  secretArn: secretArn.optional().describe('The credentials, unless authentication is none.'),
  rootCertificateArn: secretArn.optional().describe('The secret that holds a private CA.'),
  network: settings(placement).optional().describe("Where Lambda's pollers run, if the brokers are private."),
});

const newClusterSchema = settings({ type: z.literal('msk-serverless') });

const kafkaSchema = z
  .discriminatedUnion(
    'type',
    [mskSchema, selfManagedSchema, newClusterSchema],
    'Set type to one of: msk, self-managed, msk-serverless.',
  )
  .refine(
    (kafka) =>
      kafka.type === 'msk-serverless' ||
      ['iam', 'none'].includes(kafka.authentication) === (kafka.secretArn === undefined),
    { path: ['secretArn'], error: 'Give a secret exactly when the authentication is plain, scram or mtls.' },
  )
  .refine((kafka) => kafka.type !== 'self-managed' || kafka.secretArn || kafka.network, {
    path: ['network'],
    error: 'Lambda needs either a network or credentials to reach a self-managed cluster.',
  });

const isUnique = (names: readonly string[]): boolean => new Set(names).size === names.length;

const streamSchema = settings({
  name: resourceName,
  topics: z.array(topicSchema).refine(isUnique, 'A topic is listed twice.').default([]),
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

const signInSchema = settings({
  apps: z
    .array(resourceName)
    .max(49, 'An HTTP API accepts 50 clients, and people use one. List at most 49 apps.')
    .refine(isUnique, 'An app is listed twice.')
    .default([])
    .describe('The programs that sign in with client credentials.'),
  requireMfa: z.boolean().default(false).describe('People also give a code from an authenticator app.'),
  domainPrefix: z
    .string()
    .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'Use up to 63 lower-case letters, digits or inner "-".')
    .optional()
    .describe("The first label of the sign-in page's host."),
});

const alarmsSchema = settings({
  emails: z
    .array(z.email('Write an e-mail address.'))
    .refine(isUnique, 'An address is listed twice.')
    .default([]),
  offsetLag: z.int().min(1).default(100_000).describe('How many records a Stream may be behind.'),
  parkedMinutes: z.int().min(1).default(15).describe('How long rows may stay parked.'),
});

/** What CloudFormation makes of the logical ids of any environment's table and bucket. */
const isNotPlatform = (name: string): boolean =>
  Token.isUnresolved(name) || !/storage(table|bucket)[\da-f]{0,8}-[a-z\d]{12,13}$/i.test(name);
const NOT_PLATFORM = "That is the platform's own table or bucket, which Flows cannot be given.";

const keyArn = reference(/^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/, 'Give the ARN of a KMS key.')
  .optional()
  .describe("The store's key, if it is a customer's.");

const tableSchema = settings({
  table: reference(/^[\w-]{3,255}$/, 'Give the name of one table, without "." or "*".').refine(
    isNotPlatform,
    NOT_PLATFORM,
  ),
  access: choice(['read', 'write']).describe('Lookups read. A sink writes, and reads too.'),
  keyArn,
});

const bucketSchema = settings({
  bucket: reference(
    /^[a-z\d][a-z\d-]{1,61}[a-z\d]$/,
    'Give the name of one bucket, without "." or "*".',
  ).refine(isNotPlatform, NOT_PLATFORM),
  folders: z
    .array(reference(/^[\p{L}\p{N}_=-]+(\/[\p{L}\p{N}_=-]+)*$/u, 'Write a folder like lake/orders.'))
    .min(1)
    .optional()
    .describe('The whole bucket, if absent.'),
  keyArn,
});

const searchSchema = settings({
  domainArn: reference(
    /^arn:[\w-]+:es:[\w-]+:\d{12}:domain\/[a-z\d-]+$/,
    'Give the ARN of one domain.',
  ).optional(),
  collectionArn: reference(
    /^arn:[\w-]+:aoss:[\w-]+:\d{12}:collection\/[a-z\d]+$/,
    'Give the ARN of one collection.',
  ).optional(),
}).refine(
  ({ domainArn, collectionArn }) => !domainArn !== !collectionArn,
  'Give either domainArn or collectionArn.',
);

const topicsSchema = settings({
  clusterArn: reference(
    /^arn:[\w-]+:kafka:[\w-]+:\d{12}:cluster\/[\w-]+\/[\w-]+$/,
    'Give the ARN of one MSK cluster.',
  )
    .optional()
    .describe("The environment's own cluster, if absent."),
  topics: z.array(reference(/^[\w.-]{1,249}\*?$/, 'Write a topic, or the start of one and then "*".')).min(1),
});

const storesSchema = settings({
  dynamodb: z.array(tableSchema).default([]),
  s3: z.array(bucketSchema).default([]),
  opensearch: z.array(searchSchema).default([]),
  msk: z.array(topicsSchema).default([]),
});

export const environmentSchema = settings({
  name: resourceName,
  account: z
    .string('Write the 12 digits in quotes.')
    .regex(/^\d{12}$/, 'Write the 12 digits in quotes.')
    .optional(),
  region: z
    .string()
    .regex(/^[a-z]+(-[a-z]+)+-\d+$/, 'Write a region like eu-west-1.')
    .optional(),
  retainData: z
    .boolean()
    .default(true)
    .describe('Keep the table, the bucket and the users when the stack is deleted.'),
  backupRetentionDays: z
    .int()
    .min(1)
    .optional()
    .describe('How long a backup object is kept. For ever, if absent.'),
  network: networkSchema.optional().describe('Where the functions run, if the sinks are private.'),
  kafka: kafkaSchema,
  stores: storesSchema
    .prefault({})
    .describe("The AWS stores that Flows may reach with the functions' roles."),
  extensions: z.record(nameSchema, z.string()).default({}).describe('The file of each custom step and sink.'),
  streams: z
    .array(streamSchema)
    .min(1)
    .refine((streams) => isUnique(streams.map(({ name }) => name)), 'Two Streams have the same name.'),
  signIn: signInSchema.prefault({}),
  alarms: alarmsSchema.prefault({}),
})
  .refine(
    ({ kafka, network }) => kafka.type !== 'msk-serverless' || !network || network.subnetIds.length > 1,
    {
      path: ['network', 'subnetIds'],
      error: 'MSK Serverless needs subnets in two zones. Add one, or leave out network to get a new VPC.',
    },
  )
  .refine(({ kafka, region }) => isClusterInRegion(kafka, region), {
    path: ['kafka', 'clusterArn'],
    error: "The cluster is in another region than the environment. Set region to the cluster's.",
  })
  .refine(({ kafka, stores }) => signsInByRole(kafka) || stores.msk.every(({ clusterArn }) => clusterArn), {
    path: ['stores', 'msk'],
    error:
      "The environment's own cluster does not use IAM. Give a clusterArn, or sign in by the instance's secret.",
  })
  .refine(({ name, signIn }) => !/aws|amazon|cognito/.test(signIn.domainPrefix ?? name), {
    path: ['signIn', 'domainPrefix'],
    error: 'Cognito refuses a domain with "aws", "amazon" or "cognito" in it. Give a prefix without them.',
  });

export type Environment = z.output<typeof environmentSchema>;
/** An environment as it is written, with its defaults left out. */
export type EnvironmentInput = z.input<typeof environmentSchema>;
export type StreamSettings = Environment['streams'][number];
export type StoreSettings = Environment['stores'];
export type ExistingCluster = Exclude<Environment['kafka'], { type: 'msk-serverless' }>;
export type Placement = Pick<z.output<typeof networkSchema>, 'subnetIds' | 'securityGroupIds'>;
export type EndpointSettings = z.output<typeof endpointsSchema>;

/** `origin` says in the error where the settings came from. */
export function checkEnvironment(input: unknown, origin: string): Environment {
  const parsed = environmentSchema.safeParse(input);
  if (!parsed.success) throw new Error(`${origin}\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

function signsInByRole(kafka: z.output<typeof kafkaSchema>): boolean {
  return kafka.type === 'msk-serverless' || kafka.authentication === 'iam';
}

/** Lambda reads only from a cluster in its own region. */
function isClusterInRegion(kafka: z.output<typeof kafkaSchema>, region: string | undefined): boolean {
  if (kafka.type !== 'msk' || !region || Token.isUnresolved(kafka.clusterArn)) return true;
  return kafka.clusterArn.split(':')[3] === region;
}
