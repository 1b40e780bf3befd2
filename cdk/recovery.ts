import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { DESTINATION_PREFIX } from '../shared/runners/stream/failure-destination.ts';
import { PARKED_ROOT } from '../shared/storage/set-aside.ts';
import { EngineFunction, type EngineProps } from './engine-function.ts';
import { NO_LATE_TICKS } from './platform-function.ts';
import { STREAM_PREFIXES } from './stream.ts';

/** The function that drains parked batches and the failure destination, once a minute. */
export class Recovery extends Construct {
  readonly function: IFunction;

  constructor(scope: Construct, id: string, props: EngineProps) {
    super(scope, id);
    // Its passes end at about the time that the next begins, so they seldom do the same work twice.
    const engine = new EngineFunction(this, 'Engine', props, {
      description: 'Wormhole recovery',
      memoryMb: 1024,
      timeoutSeconds: 70,
    });
    engine.allowListing();
    engine.allowObjects(['s3:GetObject', 's3:DeleteObject'], [PARKED_ROOT, DESTINATION_PREFIX]);
    engine.allowObjects(['s3:PutObject'], STREAM_PREFIXES);
    engine.allowItems(['dynamodb:Query'], ['streams']);
    engine.allowItems(['dynamodb:PutItem'], ['recovery#*']);
    engine.allowStatus('*');
    engine.function.configureAsyncInvoke(NO_LATE_TICKS);
    engine.invokeEveryMinute({});
    this.function = engine.function;
  }
}
