/** EC2 as the lab sees it from outside. */

import { DescribeInstancesCommand, type Instance } from '@aws-sdk/client-ec2';
import { PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { Clients } from './moto.ts';
import { ACCOUNT, REGION } from './template.ts';

/** In any state. */
export async function listInstances({ ec2 }: Clients, InstanceIds?: string[]): Promise<Instance[]> {
  const { Reservations = [] } = await ec2.send(new DescribeInstancesCommand({ InstanceIds }));
  return Reservations.flatMap(({ Instances = [] }) => Instances);
}

export function isRunning(instance: Instance): boolean {
  return instance.State?.Name === 'running';
}

export function tagsOf(instance: Instance | undefined): Record<string, string> {
  return Object.fromEntries(instance?.Tags?.map(({ Key, Value }) => [Key, Value]) ?? []);
}

/** Puts an event on the default bus as EC2 would. Unlike AWS, moto accepts the `aws.ec2` source from anyone. */
export async function sendNotice(
  { events }: Clients,
  DetailType: string,
  instanceId: string,
  detail: object = {},
): Promise<void> {
  const Resources = [`arn:aws:ec2:${REGION}:${ACCOUNT}:instance/${instanceId}`];
  const Detail = JSON.stringify({ 'instance-id': instanceId, ...detail });
  await events.send(new PutEventsCommand({ Entries: [{ Source: 'aws.ec2', DetailType, Resources, Detail }] }));
}
