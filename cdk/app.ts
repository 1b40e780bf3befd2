import { App } from 'aws-cdk-lib';
import { messageOf } from '../shared/core/errors.ts';
import { readEnvironment } from './environment-file.ts';
import { WormholeStack } from './wormhole-stack.ts';

const app = new App();

try {
  const environment = readEnvironment(app.node.tryGetContext('env') ?? 'dev');
  new WormholeStack(app, `Wormhole-${environment.name}`, environment);
} catch (error) {
  console.error(messageOf(error));
  process.exit(2);
}
