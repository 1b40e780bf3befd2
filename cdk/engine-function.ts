import { ArnFormat, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  type CfnFunction,
  type Code,
  Function as LambdaFunction,
  Runtime,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { VARIABLES } from '../shared/stream/environment.ts';
import type { Environment } from './environment.ts';
import { NETWORK_ACTIONS } from './kafka-access.ts';
import type { Storage } from './storage.ts';

export interface EngineProps {
  readonly environment: Environment;
  readonly storage: Storage;
  readonly code: Code;
}

interface FunctionSettings {
  readonly description: string;
  readonly memoryMb: number;
  readonly timeoutSeconds: number;
  readonly functionName?: string;
  readonly variables?: Readonly<Record<string, string>>;
}

/** A function that runs the pipeline: it reads Flows and secrets, and can reach the sinks. */
export class EngineFunction extends Construct {
  readonly function: LambdaFunction;
  readonly #storage: Storage;

  constructor(
    scope: Construct,
    id: string,
    { environment, storage, code }: EngineProps,
    settings: FunctionSettings,
  ) {
    super(scope, id);
    this.#storage = storage;
    const secretPrefix = `wormhole/${environment.name}/`;
    const withDestination = environment.streams
      .filter(({ failureDestination }) => failureDestination)
      .map(({ name }) => name);
    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    // Its own role, because the default one may write to every log group.
    const role = new Role(this, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    logGroup.grantWrite(role);
    this.function = new LambdaFunction(this, 'Function', {
      functionName: settings.functionName,
      description: settings.description,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code,
      handler: 'index.handler',
      memorySize: settings.memoryMb,
      timeout: Duration.seconds(settings.timeoutSeconds),
      role,
      logGroup,
      environment: {
        ...settings.variables,
        [VARIABLES.environment]: environment.name,
        [VARIABLES.table]: storage.table.tableName,
        [VARIABLES.bucket]: storage.bucket.bucketName,
        [VARIABLES.secretPrefix]: secretPrefix,
        [VARIABLES.streamsWithDestination]: withDestination.join(),
        // Amazon's own authorities, which sign the certificates of RDS.
        NODE_EXTRA_CA_CERTS: '/var/runtime/ca-cert.pem',
      },
    });
    const secrets = {
      service: 'secretsmanager',
      resource: 'secret',
      resourceName: `${secretPrefix}*`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    };
    this.allow(['secretsmanager:GetSecretValue'], [Stack.of(this).formatArn(secrets)]);
    this.allow(['dynamodb:GetItem'], [storage.table.tableArn]);
    if (environment.network) this.#joinNetwork(environment.network);
  }

  allow(
    actions: readonly string[],
    resources: readonly string[],
    conditions?: Record<string, unknown>,
  ): void {
    this.function.addToRolePolicy(
      new PolicyStatement({ actions: [...actions], resources: [...resources], conditions }),
    );
  }

  allowObjects(actions: readonly string[], prefixes: readonly string[]): void {
    this.allow(
      actions,
      prefixes.map((prefix) => this.#storage.bucket.arnForObjects(`${prefix}*`)),
    );
  }

  /** Also what makes S3 say that a key is missing, and not that it is forbidden. */
  allowListing(): void {
    this.allow(['s3:ListBucket'], [this.#storage.bucket.bucketArn]);
  }

  allowItems(actions: readonly string[], partitions: readonly string[]): void {
    this.allow(actions, [this.#storage.table.tableArn], {
      'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': partitions },
    });
  }

  /** By id alone, because CDK's `vpc` property needs a lookup, and synthesis has to work offline. */
  #joinNetwork(network: NonNullable<Environment['network']>): void {
    (this.function.node.defaultChild as CfnFunction).vpcConfig = network;
    this.allow([...NETWORK_ACTIONS, 'ec2:AssignPrivateIpAddresses', 'ec2:UnassignPrivateIpAddresses'], ['*']);
  }
}
