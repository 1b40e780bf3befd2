import { ArnFormat, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  type CfnFunction,
  type Code,
  Function as LambdaFunction,
  Runtime,
  StartingPosition,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { contentId } from '../shared/storage/stored-format.ts';
import { STREAM_VARIABLES } from '../shared/stream/environment.ts';
import type { Environment, StreamSettings } from './environment.ts';
import { clusterOptions, NETWORK_ACTIONS, pollerStatements } from './kafka-access.ts';
import type { Storage } from './storage.ts';

export interface StreamProps {
  readonly environment: Environment;
  readonly settings: StreamSettings;
  readonly storage: Storage;
  readonly code: Code;
}

const MAX_GROUP_ID_LENGTH = 200;

/** One Lambda function, and one event-source mapping for each of its topics. */
export class Stream extends Construct {
  readonly function: LambdaFunction;
  readonly #props: StreamProps;

  constructor(scope: Construct, id: string, props: StreamProps) {
    super(scope, id);
    this.#props = props;
    this.function = this.#createFunction();
    this.#grantAccess();
    this.#joinNetwork();
    for (const topic of props.settings.topics) this.#subscribe(topic);
  }

  get #secretPrefix(): string {
    return `wormhole/${this.#props.environment.name}/`;
  }

  #createFunction(): LambdaFunction {
    const { settings, storage, code } = this.#props;
    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    // Its own role, because the default one may write to every log group.
    const role = new Role(this, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    logGroup.grantWrite(role);
    return new LambdaFunction(this, 'Function', {
      description: `Wormhole Stream "${settings.name}"`,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code,
      handler: 'index.handler',
      memorySize: settings.memoryMb,
      timeout: Duration.seconds(settings.timeoutSeconds),
      role,
      logGroup,
      environment: {
        [STREAM_VARIABLES.stream]: settings.name,
        [STREAM_VARIABLES.table]: storage.table.tableName,
        [STREAM_VARIABLES.bucket]: storage.bucket.bucketName,
        [STREAM_VARIABLES.secretPrefix]: this.#secretPrefix,
        // Amazon's own authorities, which sign the certificates of RDS.
        NODE_EXTRA_CA_CERTS: '/var/runtime/ca-cert.pem',
      },
    });
  }

  #grantAccess(): void {
    const { environment, settings, storage } = this.#props;
    const secrets = Stack.of(this).formatArn({
      service: 'secretsmanager',
      resource: 'secret',
      resourceName: `${this.#secretPrefix}*`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
    const statements = [
      new PolicyStatement({ actions: ['dynamodb:GetItem'], resources: [storage.table.tableArn] }),
      new PolicyStatement({
        actions: ['dynamodb:PutItem'],
        resources: [storage.table.tableArn],
        conditions: { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': [`signals#${settings.name}`] } },
      }),
      new PolicyStatement({
        actions: ['s3:PutObject'],
        resources: ['dead-letters/*', 'parked/*'].map((keys) => storage.bucket.arnForObjects(keys)),
      }),
      new PolicyStatement({ actions: ['secretsmanager:GetSecretValue'], resources: [secrets] }),
      ...pollerStatements(
        environment.kafka,
        settings.topics,
        settings.topics.map((topic) => this.#groupId(topic)),
      ),
    ];
    for (const statement of statements) this.function.addToRolePolicy(statement);
  }

  /** By id alone, because CDK's `vpc` property needs a lookup, and synthesis has to work offline. */
  #joinNetwork(): void {
    const { network } = this.#props.environment;
    if (!network) return;
    (this.function.node.defaultChild as CfnFunction).vpcConfig = network;
    const actions = [...NETWORK_ACTIONS, 'ec2:AssignPrivateIpAddresses', 'ec2:UnassignPrivateIpAddresses'];
    this.function.addToRolePolicy(new PolicyStatement({ actions, resources: ['*'] }));
  }

  /**
   * No pollers are provisioned, so an idle topic is free. There is no failure destination either: with
   * one, Lambda would give up after ten tries, and the handler throws only when rows would be lost.
   */
  #subscribe(topic: string): void {
    const { environment, settings } = this.#props;
    // The topic is in the logical id, because CloudFormation would not replace a mapping whose topic changed.
    this.function.addEventSourceMapping(`Topic-${topic}`, {
      ...clusterOptions(environment.kafka),
      kafkaTopic: topic,
      kafkaConsumerGroupId: this.#groupId(topic),
      startingPosition:
        settings.startingPosition === 'latest' ? StartingPosition.LATEST : StartingPosition.TRIM_HORIZON,
      batchSize: settings.batchSize,
      maxBatchingWindow: Duration.seconds(settings.batchWindowSeconds),
    });
  }

  /** Stable, so that a mapping that is made again resumes at its committed offsets. */
  #groupId(topic: string): string {
    const prefix = `wormhole.${this.#props.environment.name}.${this.#props.settings.name}.`;
    return prefix + (prefix.length + topic.length > MAX_GROUP_ID_LENGTH ? contentId(topic) : topic);
  }
}
