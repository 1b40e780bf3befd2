import { Duration } from 'aws-cdk-lib';
import { type Function as LambdaFunction, StartingPosition } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { BACKUP_ROOT } from '../shared/backup/layout.ts';
import { contentId } from '../shared/storage/stored-format.ts';
import { streamFunctionName, VARIABLES } from '../shared/stream/environment.ts';
import { EngineFunction, type EngineProps } from './engine-function.ts';
import type { StreamSettings } from './environment.ts';
import { clusterOptions, pollerStatements } from './kafka-access.ts';

export interface StreamProps extends EngineProps {
  readonly settings: StreamSettings;
}

/** What a Stream's handler writes. */
export const STREAM_PREFIXES: readonly string[] = ['dead-letters/', 'parked/', BACKUP_ROOT];

const MAX_GROUP_ID_LENGTH = 200;

/** One Lambda function, and one event-source mapping for each of its topics. */
export class Stream extends Construct {
  readonly function: LambdaFunction;
  readonly #props: StreamProps;

  constructor(scope: Construct, id: string, props: StreamProps) {
    super(scope, id);
    const { environment, settings } = props;
    this.#props = props;
    const engine = new EngineFunction(this, 'Engine', props, {
      ...settings,
      description: `Wormhole Stream "${settings.name}"`,
      functionName: streamFunctionName(environment.name, settings.name),
      variables: { [VARIABLES.stream]: settings.name },
    });
    this.function = engine.function;

    engine.allowItems(['dynamodb:PutItem'], [`signals#${settings.name}`]);
    engine.allowObjects(['s3:PutObject'], STREAM_PREFIXES);
    if (settings.failureDestination) {
      // The whole bucket, as Lambda's guide asks: Lambda chooses the keys, and drops a batch that it cannot store.
      engine.allowObjects(['s3:PutObject'], ['']);
      engine.allowListing();
    }
    const groupIds = settings.topics.map((topic) => this.#groupId(topic));
    for (const statement of pollerStatements(environment.kafka, settings.topics, groupIds))
      this.function.addToRolePolicy(statement);
    for (const topic of settings.topics) this.#subscribe(topic);
  }

  /**
   * No pollers are provisioned, so an idle topic is free. A failure destination is not the default: with
   * one, Lambda gives up after ten tries, and the handler throws only when S3 is failing too.
   */
  #subscribe(topic: string): void {
    const { environment, settings, storage } = this.#props;
    const destination = { bind: () => ({ destination: storage.bucket.bucketArn }) };
    // The topic is in the logical id, because CloudFormation would not replace a mapping whose topic changed.
    this.function.addEventSourceMapping(`Topic-${topic}`, {
      ...clusterOptions(environment.kafka),
      kafkaTopic: topic,
      kafkaConsumerGroupId: this.#groupId(topic),
      startingPosition:
        settings.startingPosition === 'latest' ? StartingPosition.LATEST : StartingPosition.TRIM_HORIZON,
      batchSize: settings.batchSize,
      maxBatchingWindow: Duration.seconds(settings.batchWindowSeconds),
      onFailure: settings.failureDestination ? destination : undefined,
    });
  }

  /** Stable, so that a mapping that is made again resumes at its committed offsets. */
  #groupId(topic: string): string {
    const prefix = `wormhole.${this.#props.environment.name}.${this.#props.settings.name}.`;
    return prefix + (prefix.length + topic.length > MAX_GROUP_ID_LENGTH ? contentId(topic) : topic);
  }
}
