import * as z from 'zod';
import { settings } from '../../shared/spec/fields.ts';
import { reference } from './reference.ts';

/** Lambda's limit for one function. */
export const MAX_SECURITY_GROUPS = 5;

export const placement = {
  subnetIds: z
    .array(reference(/^subnet-/, 'A subnet id begins with "subnet-".'))
    .min(1)
    .max(16),
  securityGroupIds: z
    .array(reference(/^sg-/, 'A security group id begins with "sg-".'))
    .min(1)
    .max(MAX_SECURITY_GROUPS),
};

export const vpcId = reference(/^vpc-/, 'A VPC id begins with "vpc-".');

const endpointsSchema = settings({
  vpcId,
  vpcCidr: reference(/^(\d{1,3}\.){3}\d{1,3}\/\d{1,2}$/, 'Write an address range like 10.0.0.0/16.'),
  routeTableIds: z.array(reference(/^rtb-/, 'A route table id begins with "rtb-".')).min(1),
});

export const networkSchema = settings({
  ...placement,
  hasRoutes: z.boolean().default(false).describe('The subnets already reach AWS, by NAT or by endpoints.'),
  endpoints: endpointsSchema.optional().describe('Create an endpoint for each service that is called.'),
}).refine(({ hasRoutes, endpoints }) => !(hasRoutes && endpoints), {
  path: ['endpoints'],
  error: 'Give either hasRoutes or endpoints, not both.',
});

export type Placement = Pick<z.output<typeof networkSchema>, 'subnetIds' | 'securityGroupIds'>;
export type EndpointSettings = z.output<typeof endpointsSchema>;
