import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import {
  Choice,
  Condition,
  DistributedMap,
  Fail,
  type IChainable,
  JsonPath,
  Pass,
  ResultWriterV2,
  S3JsonItemReader,
  Succeed,
  TaskInput,
  Wait,
  WaitTime,
} from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import { WORK_ROOT } from '../shared/runners/jobs/run-store.ts';

type TaskMaker = (name: string, payload: Record<string, unknown>, resultPath: string) => LambdaInvoke;

/** About ten minutes in all, which outlasts a database's failover. */
const RETRY = {
  interval: Duration.seconds(2),
  backoffRate: 2,
  maxAttempts: 10,
  maxDelay: Duration.minutes(2),
};

/** Plan, a Distributed Map of workers for each phase, finish. */
export function jobStates(scope: Construct, worker: IFunction, bucket: IBucket): IChainable {
  const task = taskMaker(scope, worker);
  const start = JsonPath.objectAt('$.start');
  const planFields = {
    task: 'plan',
    start,
    execution: JsonPath.executionId,
    after: JsonPath.stringAt('$.planned.phase'),
  };
  const plan = task('Plan', planFields, '$.planned');
  const finish = task('Finish', { task: 'finish', start }, '$.result');
  const giveUp = task(
    'Record the failure',
    { task: 'finish', start, error: JsonPath.objectAt('$.error') },
    '$.result',
  );
  const failed = new Fail(scope, 'Failed', { error: 'JobFailed', causePath: '$.result.error' });
  const ended = new Succeed(scope, 'Ended');
  const workers = workersOf(scope, task, bucket);

  for (const state of [plan, workers]) state.addCatch(giveUp, { resultPath: '$.error' });
  const outcome = new Choice(scope, 'Did it fail?')
    .when(Condition.stringEquals('$.result.state', 'failed'), failed)
    .otherwise(ended);
  giveUp.next(outcome);
  const next = new Choice(scope, 'What next?')
    .when(Condition.stringEquals('$.planned.next', 'work'), workers.next(plan))
    .when(Condition.stringEquals('$.planned.next', 'finish'), finish.next(outcome))
    .otherwise(ended);
  return new Wait(scope, 'Let live batches end', { time: WaitTime.secondsPath('$.delaySeconds') })
    .next(new Pass(scope, 'Begin', { parameters: { start, planned: { phase: 'none' } } }))
    .next(plan)
    .next(next);
}

/** A worker that nears its deadline leaves a checkpoint, and is invoked again. */
function workersOf(scope: Construct, task: TaskMaker, bucket: IBucket): DistributedMap {
  const unit = {
    run: JsonPath.objectAt('$.run'),
    phase: JsonPath.stringAt('$.phase'),
    unit: JsonPath.numberAt('$.unit'),
  };
  const work = task('Work', { task: 'work', ...unit }, '$');
  const finished = new Choice(scope, 'Is the unit finished?')
    .when(
      Condition.booleanEquals('$.isFinished', true),
      new Succeed(scope, 'Unit finished', { outputPath: '$.unit' }),
    )
    .otherwise(work);
  return new DistributedMap(scope, 'Workers', {
    itemReader: new S3JsonItemReader({ bucket, key: JsonPath.stringAt('$.planned.unitsKey') }),
    itemSelector: {
      run: JsonPath.objectAt('$.planned.run'),
      phase: JsonPath.stringAt('$.planned.phase'),
      unit: JsonPath.numberAt('$$.Map.Item.Value.unit'),
    },
    maxConcurrencyPath: '$.planned.concurrency',
    // Nothing reads these, but without a writer the results of many units would pass 256 KB.
    resultWriterV2: new ResultWriterV2({ bucket, prefix: `${WORK_ROOT}.results` }),
    resultPath: JsonPath.DISCARD,
  }).itemProcessor(work.next(finished));
}

function taskMaker(scope: Construct, lambdaFunction: IFunction): TaskMaker {
  return (name, payload, resultPath) => {
    const task = new LambdaInvoke(scope, name, {
      lambdaFunction,
      payload: TaskInput.fromObject(payload),
      resultPath,
      payloadResponseOnly: true,
      retryOnServiceExceptions: false,
    });
    task.addRetry({ errors: ['ConfigurationError'], maxAttempts: 0 });
    task.addRetry({ errors: ['States.ALL'], ...RETRY });
    return task;
  };
}
