/** EC2's and AWS Health's notices, as EventBridge delivers them. Only AWS itself can use these sources. */

import * as z from 'zod';

function notice<Source extends string, Type extends string, Detail extends z.ZodType>(
  source: Source,
  type: Type,
  detail: Detail,
) {
  return z.object({
    version: z.literal('0'),
    source: z.literal(source),
    'detail-type': z.literal(type),
    region: z.string().optional(),
    detail,
  });
}

const aboutInstance = z.object({ 'instance-id': z.string() });

export const awsNotice = z.discriminatedUnion('detail-type', [
  notice('aws.ec2', 'EC2 Spot Instance Interruption Warning', aboutInstance),
  notice('aws.ec2', 'EC2 Capacity Reservation Instance Interruption Warning', aboutInstance),
  notice('aws.ec2', 'EC2 Instance Rebalance Recommendation', aboutInstance),
  notice('aws.ec2', 'EC2 Instance State-change Notification', aboutInstance.extend({ state: z.string() })),
  notice(
    'aws.health',
    'AWS Health Event',
    z.object({
      service: z.string(),
      eventTypeCategory: z.string(),
      eventTypeCode: z.string().optional(),
      affectedEntities: z.array(z.object({ entityValue: z.string() })).default([]),
    }),
  ),
]);

export type AwsNotice = z.infer<typeof awsNotice>;
