import { join } from 'node:path';
import { CfnOutput, Stack, Stage } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { bundleFunction } from './bundle.ts';
import type { Environment } from './environment.ts';
import { Storage } from './storage.ts';
import { Stream } from './stream.ts';

/** One environment: its table, its bucket and its Streams. */
export class WormholeStack extends Stack {
  readonly storage: Storage;
  readonly streams: readonly Stream[];

  constructor(scope: Construct, id: string, environment: Environment) {
    super(scope, id, { env: { account: environment.account, region: environment.region } });
    const storage = new Storage(this, 'Storage', environment);
    const code = this.#bundle('stream', environment);
    this.storage = storage;
    this.streams = environment.streams.map(
      (settings) => new Stream(this, `Stream-${settings.name}`, { environment, settings, storage, code }),
    );
    new CfnOutput(this, 'TableName', { value: storage.table.tableName });
    new CfnOutput(this, 'BucketName', { value: storage.bucket.bucketName });
  }

  #bundle(name: string, { extensions }: Environment): Code {
    const folder = join(Stage.of(this)?.outdir ?? 'cdk.out', 'bundles', this.stackName, name);
    bundleFunction(name, folder, extensions);
    return Code.fromAsset(folder);
  }
}
