import { Annotations, Stack } from 'aws-cdk-lib';
import {
  CfnSecurityGroup,
  CfnVPCEndpoint,
  GatewayVpcEndpointAwsService,
  Port,
  SecurityGroup,
  Vpc,
} from 'aws-cdk-lib/aws-ec2';
import { CfnVpcEndpoint as CollectionEndpoint } from 'aws-cdk-lib/aws-opensearchserverless';
import { Construct } from 'constructs';
import { acknowledge } from './acknowledge.ts';
import type { Environment } from './environment.ts';
import type { EndpointSettings, Placement } from './settings/network.ts';

/** EC2 does not let these be narrowed to particular resources. */
export const NETWORK_ACTIONS: readonly string[] = [
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSecurityGroups',
  'ec2:DescribeSubnets',
  'ec2:DescribeVpcs',
];

const GATEWAY_SERVICES = ['dynamodb', 's3'];
/** STS is for Lambda's Kafka pollers, which also call Lambda and Secrets Manager. */
const INTERFACE_SERVICES = ['lambda', 'monitoring', 'scheduler', 'secretsmanager', 'states', 'sts'];

function interfaceServices({ glue }: Environment['stores']): string[] {
  return glue.length > 0 ? [...INTERFACE_SERVICES, 'glue'] : INTERFACE_SERVICES;
}

const HTTPS_PORT = 443;
const KAFKA_IAM_PORT = 9098;

/** Where the functions that reach sinks run, and how they reach AWS from there. */
export class Network extends Construct {
  /** Undefined if the functions run outside any VPC. */
  readonly placement: Placement | undefined;
  /** Undefined too if the settings give only the subnets. */
  readonly vpcId: string | undefined;

  constructor(scope: Construct, id: string, environment: Environment) {
    super(scope, id);
    const { network, kafka } = environment;
    const created = !network && kafka.type === 'msk-serverless' ? this.#createVpc() : undefined;
    this.placement = network ?? created;
    this.vpcId = (network?.endpoints ?? created)?.vpcId;
    if (network?.endpoints) this.#createEndpoints(environment, network, network.endpoints);
    else if (network && !network.hasRoutes) {
      Annotations.of(this).addWarningV2(
        'wormhole:routes',
        `The functions' subnets must reach ${[...GATEWAY_SERVICES, ...interfaceServices(environment.stores)].join(', ')}. ` +
          'Set network.endpoints to create endpoints, or network.hasRoutes if they already do.',
      );
    }
  }

  /** One NAT gateway costs less than the interface endpoints, and also reaches sinks on the internet. */
  #createVpc(): Placement & { readonly vpcId: string } {
    const vpc = new Vpc(this, 'Vpc', {
      maxAzs: 2,
      natGateways: 1,
      restrictDefaultSecurityGroup: false,
      gatewayEndpoints: {
        S3: { service: GatewayVpcEndpointAwsService.S3 },
        DynamoDb: { service: GatewayVpcEndpointAwsService.DYNAMODB },
      },
    });
    acknowledge(vpc, { VPC7: 'This VPC is for a first try. Production brings its own, with its own logs.' });
    const members = new SecurityGroup(this, 'Members', {
      vpc,
      description: 'Wormhole and its Kafka clients',
    });
    members.addIngressRule(members, Port.tcp(KAFKA_IAM_PORT), 'Kafka');
    return {
      vpcId: vpc.vpcId,
      subnetIds: vpc.privateSubnets.map(({ subnetId }) => subnetId),
      securityGroupIds: [members.securityGroupId],
    };
  }

  #createEndpoints(
    { name, stores }: Environment,
    { subnetIds }: Placement,
    { vpcId, vpcCidr, routeTableIds }: EndpointSettings,
  ): void {
    // Private DNS sends the whole VPC's calls to these endpoints, so the whole VPC has to be let in.
    const group = new CfnSecurityGroup(this, 'Endpoints', {
      vpcId,
      groupDescription: 'HTTPS to AWS services from inside the VPC',
      securityGroupIngress: [
        { ipProtocol: 'tcp', fromPort: HTTPS_PORT, toPort: HTTPS_PORT, cidrIp: vpcCidr },
      ],
    });
    const nameOf = (service: string): string => `com.amazonaws.${Stack.of(this).region}.${service}`;
    for (const service of GATEWAY_SERVICES) {
      const serviceName = nameOf(service);
      new CfnVPCEndpoint(this, service, { vpcId, serviceName, vpcEndpointType: 'Gateway', routeTableIds });
    }
    for (const service of interfaceServices(stores)) {
      new CfnVPCEndpoint(this, service, {
        vpcId,
        serviceName: nameOf(service),
        vpcEndpointType: 'Interface',
        privateDnsEnabled: true,
        subnetIds,
        securityGroupIds: [group.attrGroupId],
      });
    }
    if (stores.opensearch.some(({ collectionArn }) => collectionArn)) {
      const securityGroupIds = [group.attrGroupId];
      new CollectionEndpoint(this, 'aoss', { name: `flows-${name}`, vpcId, subnetIds, securityGroupIds });
    }
  }
}
