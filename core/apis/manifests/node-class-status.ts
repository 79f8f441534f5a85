/** An EC2NodeClass's `status`. */

import * as z from 'zod';
import { conditions } from './envelope.ts';
import { timestamp } from './fields.ts';

const image = z.object({
  id: z.string(),
  name: z.string().optional(),
  deprecated: z.boolean().optional(),
  requirements: z.array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() })),
});

const reservation = z.object({
  id: z.string(),
  availabilityZone: z.string(),
  instanceType: z.string(),
  ownerID: z.string(),
  instanceMatchCriteria: z.enum(['open', 'targeted']),
  endTime: timestamp.optional(),
  interruptible: z.boolean().optional(),
  reservationType: z.enum(['default', 'capacity-block']).default('default'),
  state: z.enum(['active', 'expiring']).default('active'),
});

export const nodeClassStatus = z.object({
  subnets: z
    .array(z.object({ id: z.string(), zone: z.string(), zoneID: z.string().optional() }))
    .optional()
    .describe('The subnets that matched.'),
  securityGroups: z
    .array(z.object({ id: z.string(), name: z.string().optional() }))
    .optional()
    .describe('The security groups that matched.'),
  amis: z.array(image).optional().describe('The images that matched, each with the nodes that can boot it.'),
  capacityReservations: z.array(reservation).optional().describe('The reservations that matched.'),
  instanceProfile: z.string().optional().describe('The instance profile that new nodes get.'),
  conditions,
});
