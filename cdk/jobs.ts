import { Duration, Stack } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { CfnScheduleGroup } from 'aws-cdk-lib/aws-scheduler';
import {
  Choice,
  Condition,
  DefinitionBody,
  DistributedMap,
  Fail,
  type IChainable,
  JsonPath,
  Pass,
  ResultWriterV2,
  S3JsonItemReader,
  StateMachine,
  Succeed,
  TaskInput,
  Wait,
  WaitTime,
} from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import { BACKUP_ROOT } from '../shared/backup/layout.ts';
import { RUNS_ROOT, WORK_ROOT } from '../shared/jobs/run-store.ts';
import { acknowledge } from './acknowledge.ts';
import { EngineFunction, type EngineProps } from './engine-function.ts';

/** About ten minutes in all, which outlasts a database's failover. */
const RETRY = {
  interval: Duration.seconds(2),
  backoffRate: 2,
  maxAttempts: 10,
  maxDelay: Duration.minutes(2),
};

/** The state machine of Jobs: plan, a Distributed Map of workers for each phase, finish. */
export class Jobs extends Construct {
  readonly stateMachine: StateMachine;
  readonly scheduleGroup: string;
  readonly schedulerRole: Role;
  readonly function: IFunction;

  constructor(scope: Construct, id: string, props: EngineProps) {
    super(scope, id);
    this.node.setContext('@aws-cdk/aws-stepfunctions:useDistributedMapResultWriterV2', true);
    const engine = new EngineFunction(this, 'Engine', props, {
      description: 'Wormhole Jobs',
      memoryMb: 1769,
      timeoutSeconds: 900,
    });
    engine.allowListing();
    engine.allowObjects(['s3:GetObject'], [BACKUP_ROOT, RUNS_ROOT, WORK_ROOT]);
    engine.allowObjects(['s3:PutObject'], ['dead-letters/', RUNS_ROOT, WORK_ROOT]);
    engine.allowObjects(['s3:DeleteObject'], [WORK_ROOT]);
    engine.allowStatus('*');
    this.function = engine.function;
    this.stateMachine = new StateMachine(this, 'StateMachine', {
      definitionBody: DefinitionBody.fromChainable(this.#definition(props.storage.bucket)),
    });
    acknowledge(this.stateMachine, {
      SF1: 'Step Functions keeps the history of each execution, and the function logs each task.',
      SF2: 'It calls one function, so a trace would add nothing to the history.',
      IAM5: 'A Distributed Map names its own executions and result objects, and CDK grants it those.',
    });

    this.scheduleGroup = new CfnScheduleGroup(this, 'Schedules', {
      name: `wormhole-${props.environment.name}`,
    }).ref;
    const conditions = { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } };
    this.schedulerRole = new Role(this, 'SchedulerRole', {
      assumedBy: new ServicePrincipal('scheduler.amazonaws.com', { conditions }),
    });
    this.stateMachine.grantStartExecution(this.schedulerRole);
  }

  #definition(bucket: IBucket): IChainable {
    const start = JsonPath.objectAt('$.start');
    const planFields = {
      task: 'plan',
      start,
      execution: JsonPath.executionId,
      after: JsonPath.stringAt('$.planned.phase'),
    };
    const plan = this.#task('Plan', planFields, '$.planned');
    const finish = this.#task('Finish', { task: 'finish', start }, '$.result');
    const giveUp = this.#task(
      'Record the failure',
      { task: 'finish', start, error: JsonPath.objectAt('$.error') },
      '$.result',
    );
    const failed = new Fail(this, 'Failed', { error: 'JobFailed', causePath: '$.result.error' });
    const ended = new Succeed(this, 'Ended');
    const workers = this.#workers(bucket);

    for (const state of [plan, workers]) state.addCatch(giveUp, { resultPath: '$.error' });
    const outcome = new Choice(this, 'Did it fail?')
      .when(Condition.stringEquals('$.result.state', 'failed'), failed)
      .otherwise(ended);
    giveUp.next(outcome);
    const next = new Choice(this, 'What next?')
      .when(Condition.stringEquals('$.planned.next', 'work'), workers.next(plan))
      .when(Condition.stringEquals('$.planned.next', 'finish'), finish.next(outcome))
      .otherwise(ended);
    return new Wait(this, 'Let live batches end', { time: WaitTime.secondsPath('$.delaySeconds') })
      .next(new Pass(this, 'Begin', { parameters: { start, planned: { phase: 'none' } } }))
      .next(plan)
      .next(next);
  }

  /** A worker that nears its deadline leaves a checkpoint, and is invoked again. */
  #workers(bucket: IBucket): DistributedMap {
    const unit = {
      run: JsonPath.objectAt('$.run'),
      phase: JsonPath.stringAt('$.phase'),
      unit: JsonPath.numberAt('$.unit'),
    };
    const work = this.#task('Work', { task: 'work', ...unit }, '$');
    const finished = new Choice(this, 'Is the unit finished?')
      .when(
        Condition.booleanEquals('$.isFinished', true),
        new Succeed(this, 'Unit finished', { outputPath: '$.unit' }),
      )
      .otherwise(work);
    return new DistributedMap(this, 'Workers', {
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

  #task(name: string, payload: Record<string, unknown>, resultPath: string): LambdaInvoke {
    const props = { lambdaFunction: this.function, payload: TaskInput.fromObject(payload), resultPath };
    const task = new LambdaInvoke(this, name, {
      ...props,
      payloadResponseOnly: true,
      retryOnServiceExceptions: false,
    });
    task.addRetry({ errors: ['ConfigurationError'], maxAttempts: 0 });
    task.addRetry({ errors: ['States.ALL'], ...RETRY });
    return task;
  }
}
