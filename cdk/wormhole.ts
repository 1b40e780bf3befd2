import { join } from 'node:path';
import { Stage } from 'aws-cdk-lib';
import type { Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import { Code } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { Alarms } from './alarms.ts';
import { Api } from './api.ts';
import { bundleFunction, copyConsole } from './bundle.ts';
import { clusterOf } from './cluster.ts';
import { Console } from './console.ts';
import { createDashboard } from './dashboard.ts';
import {
  checkEnvironment,
  type Environment,
  type EnvironmentInput,
  type ExistingCluster,
} from './environment.ts';
import { Jobs } from './jobs.ts';
import { Network } from './network.ts';
import { Reconciler } from './reconciler.ts';
import { Recovery } from './recovery.ts';
import { SignIn } from './sign-in.ts';
import { Storage } from './storage.ts';
import { Stores } from './stores.ts';
import { Stream } from './stream.ts';

/** One whole environment, for any stack. It takes the settings of an environment file. */
export class Wormhole extends Construct {
  readonly environment: Environment;
  readonly storage: Storage;
  readonly network: Network;
  readonly cluster: ExistingCluster;
  readonly reconciler: Reconciler;
  readonly streams: readonly Stream[];
  readonly recovery: Recovery;
  readonly jobs: Jobs;
  readonly signIn: SignIn;
  readonly api: Api;
  readonly console: Console;
  readonly alarms: Alarms;
  readonly dashboard: Dashboard;

  constructor(scope: Construct, id: string, input: EnvironmentInput) {
    super(scope, id);
    const environment = checkEnvironment(input, `The settings of ${this.node.path}`);
    this.environment = environment;
    this.storage = new Storage(this, 'Storage', environment);
    this.network = new Network(this, 'Network', environment);
    this.cluster = clusterOf(this, environment, this.network);
    const stores = new Stores(this, 'Stores', environment, this.storage, this.cluster);
    const common = { environment, storage: this.storage, network: this.network, stores };

    const reconciler = new Reconciler(this, 'Reconciler', {
      ...common,
      code: this.#bundle('reconciler', {}),
    });
    const forStreams = { ...common, reconciler, cluster: this.cluster, code: this.#bundle('stream') };
    this.reconciler = reconciler;
    this.streams = environment.streams.map(
      (settings) => new Stream(this, `Stream-${settings.name}`, { ...forStreams, settings }),
    );
    this.recovery = new Recovery(this, 'Recovery', { ...common, code: this.#bundle('recovery') });
    this.jobs = new Jobs(this, 'Jobs', { ...common, code: this.#bundle('job') });

    this.signIn = new SignIn(this, 'SignIn', environment);
    const forApi = { ...common, reconciler, jobs: this.jobs, signIn: this.signIn };
    this.api = new Api(this, 'Api', { ...forApi, code: this.#bundle('api') });
    this.console = new Console(this, 'Console', this.api.httpApi);
    this.signIn.allowConsole(this.console.url);
    this.alarms = new Alarms(this, 'Alarms', this);
    this.dashboard = createDashboard(this, this, this.alarms.all);
  }

  #bundle(name: string, extensions = this.environment.extensions): Code {
    const folder = join(Stage.of(this)?.outdir ?? 'cdk.out', 'bundles', this.environment.name, name);
    bundleFunction(name, folder, extensions);
    if (name === 'api') copyConsole(folder);
    return Code.fromAsset(folder);
  }
}
