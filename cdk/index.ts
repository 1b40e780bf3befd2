/** What `wormhole-serverless/cdk` offers to a CDK app. */

export { type Environment, type EnvironmentInput, environmentSchema } from './environment.ts';
export { readEnvironment } from './environment-file.ts';
export { Wormhole } from './wormhole.ts';
export { WormholeStack } from './wormhole-stack.ts';
