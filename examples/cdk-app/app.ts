import { App, CfnOutput, Stack } from 'aws-cdk-lib';
import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { SqsSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { Wormhole } from 'wormhole-serverless/cdk';

const stack = new Stack(new App(), 'DataPlatform');
const vpc = new Vpc(stack, 'Vpc', { maxAzs: 2 });
const clients = new SecurityGroup(stack, 'Clients', { vpc });

const wormhole = new Wormhole(stack, 'Wormhole', {
  name: 'analytics',
  network: {
    subnetIds: vpc.privateSubnets.map(({ subnetId }) => subnetId),
    securityGroupIds: [clients.securityGroupId],
    hasRoutes: true,
  },
  kafka: {
    type: 'self-managed',
    bootstrapServers: ['kafka.example.com:9096'],
    authentication: 'scram-512',
    secretArn: 'arn:aws:secretsmanager:us-east-1:111122223333:secret:kafka-AbCdEf',
  },
  streams: [{ name: 'main', topics: ['shop'] }],
});

wormhole.alarms.topic.addSubscription(new SqsSubscription(new Queue(stack, 'Incidents')));

// UserPoolId, ConsoleUrl, ApiUrl and the rest, for adding the first administrator and signing in.
for (const [name, value] of Object.entries(wormhole.outputs)) new CfnOutput(stack, name, { value });
