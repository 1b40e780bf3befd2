import { join } from 'node:path';
import { CfnOutput, Stack, Stage } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { bundleFunction } from './bundle.ts';
import type { Environment } from './environment.ts';
import { Jobs } from './jobs.ts';
import { Recovery } from './recovery.ts';
import { Storage } from './storage.ts';
import { Stream } from './stream.ts';

/** One environment: its table, its bucket, its Streams, and the recovery and Jobs that they share. */
export class WormholeStack extends Stack {
  readonly storage: Storage;
  readonly jobs: Jobs;
  readonly streams: readonly Stream[];

  constructor(scope: Construct, id: string, environment: Environment) {
    super(scope, id, { env: { account: environment.account, region: environment.region } });
    const storage = new Storage(this, 'Storage', environment);
    const code = this.#bundle('stream', environment);
    this.storage = storage;
    this.streams = environment.streams.map(
      (settings) => new Stream(this, `Stream-${settings.name}`, { environment, settings, storage, code }),
    );
    new Recovery(this, 'Recovery', { environment, storage, code: this.#bundle('recovery', environment) });
    this.jobs = new Jobs(this, 'Jobs', { environment, storage, code: this.#bundle('job', environment) });
    new CfnOutput(this, 'JobsStateMachineArn', { value: this.jobs.stateMachine.stateMachineArn });
    new CfnOutput(this, 'TableName', { value: storage.table.tableName });
    new CfnOutput(this, 'BucketName', { value: storage.bucket.bucketName });
  }

  #bundle(name: string, { extensions }: Environment): Code {
    const folder = join(Stage.of(this)?.outdir ?? 'cdk.out', 'bundles', this.stackName, name);
    bundleFunction(name, folder, extensions);
    return Code.fromAsset(folder);
  }
}
