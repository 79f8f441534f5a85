/** Steps that several scenarios share. */

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { QueryCommand } from '@aws-sdk/client-dynamodb';
import { CreateRoleCommand } from '@aws-sdk/client-iam';
import type { Condition, KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { trustPolicy } from '../../infra/stack/template.ts';
import { SHARED } from '../shared.ts';
import type { Lab } from './lab.ts';

const WHOLE_LIFE = [
  'Created',
  'Launched',
  'Registered',
  'Initialized',
  'Deleting',
  'Drained',
  'Terminating',
  'Deleted',
];
/** The default budget lets a small pool give up one node at a time. */
const SCALE_DOWN_MS = 300_000;

export function isReady({ status }: KubeObject): boolean {
  return (
    (status as { conditions?: Condition[] })?.conditions?.some(
      ({ type, status }) => type === 'Ready' && status === 'True',
    ) ?? false
  );
}

/** moto's CreateServiceLinkedRole gives the role another name than AWS does. */
export async function createSpotRole({ aws }: Lab): Promise<void> {
  const AssumeRolePolicyDocument = JSON.stringify(trustPolicy('spot.amazonaws.com'));
  await aws.iam.send(new CreateRoleCommand({ RoleName: 'AWSServiceRoleForEC2Spot', AssumeRolePolicyDocument }));
}

/** Acts once, while the next real CreateFleet call is on its way to EC2. */
export function duringNextLaunch({ parts: { gateway } }: Lab, act: () => void): void {
  gateway.answers.set('ec2:CreateFleet', ({ input }) => {
    if (input.DryRun === 'true') return undefined;
    gateway.answers.delete('ec2:CreateFleet');
    act();
    return undefined;
  });
}

export async function expectRunning(lab: Lab, count: number, labelSelector?: string): Promise<void> {
  await lab.until(`${count} pods are running`, async () =>
    assert.equal((await lab.runningPods(labelSelector)).length, count),
  );
}

/** Gives the claims' names. */
export function expectReadyClaims(lab: Lab): Promise<string[]> {
  return lab.until('each instance has one Node and one Ready NodeClaim', async () => {
    const [instances, nodes, claims] = await Promise.all([
      lab.runningInstances(),
      lab.list('Node'),
      lab.list('NodeClaim'),
    ]);
    const ids = instances.map(({ InstanceId }) => InstanceId).sort();
    const idsIn = (parts: unknown[]) =>
      parts.map((part) => (part as { providerID?: string })?.providerID?.split('/').at(-1)).sort();
    assert.notEqual(ids.length, 0);
    assert.deepEqual(idsIn(nodes.map(({ spec }) => spec)), ids);
    assert.deepEqual(idsIn(claims.map(({ status }) => status)), ids);
    assert.ok(claims.every(isReady), 'a NodeClaim is not Ready');
    return claims.map(({ metadata }) => metadata.name);
  });
}

export async function expectNothingLeft(lab: Lab): Promise<void> {
  const check = async () => {
    const [instances, nodes, claims] = await Promise.all([
      lab.runningInstances(),
      lab.list('Node'),
      lab.list('NodeClaim'),
    ]);
    assert.deepEqual(
      { instances: instances.length, nodes: nodes.length, claims: claims.length },
      { instances: 0, nodes: 0, claims: 0 },
    );
  };
  await lab.until('no instance, Node or NodeClaim is left', check, SCALE_DOWN_MS);
}

/** One query of the audit table, as a user would write it. */
export async function storyOf(lab: Lab, claimName: string): Promise<{ event: string; line: string }[]> {
  const query = {
    TableName: lab.parts.template.outputs.AuditTableName,
    KeyConditionExpression: 'pk = :claim',
    ExpressionAttributeValues: { ':claim': { S: `CLAIM#${claimName}` } },
  };
  const { Items = [] } = await lab.aws.dynamodb.send(new QueryCommand(query));
  return Items.map(({ at, event, message }) => ({
    event: event?.S ?? '',
    line: `${at?.S}  ${event?.S?.padEnd(11)}  ${message?.S}`,
  }));
}

export async function expectWholeStories(lab: Lab, claimNames: readonly string[]): Promise<void> {
  const [first] = await lab.until("the audit table has each claim's whole story", async () => {
    const stories = await Promise.all(claimNames.map((name) => storyOf(lab, name)));
    for (const story of stories)
      assert.deepEqual(
        story.map(({ event }) => event).filter((event) => WHOLE_LIFE.includes(event)),
        WHOLE_LIFE,
      );
    return stories;
  });
  lab.say(first?.map(({ line }) => line).join('\n') ?? '');
}

/** Karpenter's own example pool and workload, unchanged, from 0 to 20 replicas and back. */
export async function inflateAndDeflate(lab: Lab): Promise<void> {
  await lab.applyFiles(join(SHARED, 'real/pools/general-purpose.yaml'), join(SHARED, 'real/workloads/inflate.yaml'));
  await lab.kubectl('scale', 'deployment/inflate', '--replicas=20');
  await expectRunning(lab, 20);
  const claims = await expectReadyClaims(lab);
  lab.say(await lab.kubectl('get', 'nodeclaims'));
  await lab.kubectl('scale', 'deployment/inflate', '--replicas=0');
  await expectNothingLeft(lab);
  await expectWholeStories(lab, claims);
}
