/** Leaves in the lab what Karpenter would have. No Karpenter runs. */

import assert from 'node:assert/strict';
import { DescribeSecurityGroupsCommand, DescribeSubnetsCommand, RunInstancesCommand } from '@aws-sdk/client-ec2';
import { toTagList } from '../../core/decide/launch/tags.ts';
import { imageAt } from './aws/images.ts';
import { CLUSTER_NAME } from './aws/template.ts';
import type { Lab } from './lab.ts';
import { requirement } from './manifests.ts';

const OWNERS = { 'karpenter.sh/nodepool': 'general', 'karpenter.k8s.aws/ec2nodeclass': 'default' };
const FINALIZERS = ['karpenter.sh/termination'];
const HASHES = {
  'karpenter.sh/nodepool-hash': '6821555240594823858',
  'karpenter.sh/nodepool-hash-version': 'v3',
  'karpenter.k8s.aws/ec2nodeclass-hash': '1380216935462951744',
  'karpenter.k8s.aws/ec2nodeclass-hash-version': 'v4',
};

/** Its pods are gated, so that they ask for no node. */
export function karpenterDeployment(): string {
  const labels = { 'app.kubernetes.io/name': 'karpenter' };
  const spec = { containers: [{ name: 'controller', image: 'karpenter' }], schedulingGates: [{ name: 'lab' }] };
  return JSON.stringify({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'karpenter', namespace: 'kube-system', labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
}

/** An instance of the pool `general`, with its Node and its NodeClaim, initialized. Gives the instance's ID. */
export async function addKarpenterNode(lab: Lab, name: string): Promise<string> {
  const { kube } = lab.parts;
  const { InstanceId = '', PrivateDnsName: nodeName = '', ImageId: imageID } = await launch(lab);
  const ref = { kind: 'Node', name: nodeName } as const;
  const node = await lab.until(`${name} has joined`, async () => (await kube.get(ref)) ?? assert.fail('no Node'));
  const { 'kubernetes.io/hostname': _, ...labels } = node.metadata.labels ?? {};
  const claim = await kube.create({
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodeClaim',
    metadata: { name, labels, annotations: HASHES, finalizers: FINALIZERS },
    spec: {
      nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' },
      requirements: Object.entries(OWNERS).map(([key, value]) => requirement(key, value)),
      resources: { requests: { cpu: '1', pods: '1' } },
      expireAfter: '1000h',
    },
  });
  assert.ok(typeof claim === 'object', 'the NodeClaim was not created');
  const lastTransitionTime = new Date().toISOString();
  const conditions = ['Launched', 'Registered', 'Initialized', 'Ready'].map((type) => ({
    type,
    status: 'True',
    reason: type,
    message: '',
    lastTransitionTime,
  }));
  const { providerID } = node.spec as { providerID: string };
  await kube.patch({ kind: 'NodeClaim', name }, { status: { providerID, nodeName, imageID, conditions } }, 'status');
  const owner = { apiVersion: claim.apiVersion, kind: claim.kind, name, uid: claim.metadata.uid };
  const stages = { 'karpenter.sh/registered': 'true', 'karpenter.sh/initialized': 'true' };
  await kube.patch(ref, {
    metadata: { labels: stages, annotations: HASHES, finalizers: FINALIZERS, ownerReferences: [owner] },
  });
  return InstanceId;
}

async function launch({ aws: { ec2 }, parts }: Lab) {
  const Filters = [{ Name: 'tag:karpenter.sh/discovery', Values: [CLUSTER_NAME] }];
  const { Subnets = [] } = await ec2.send(new DescribeSubnetsCommand({ Filters }));
  const { SecurityGroups = [] } = await ec2.send(new DescribeSecurityGroupsCommand({ Filters }));
  const labels = Object.entries({ ...OWNERS, 'karpenter.sh/capacity-type': 'on-demand' }).map((pair) => pair.join('='));
  const userData = `bootstrap --apiserver-endpoint '${parts.cluster.endpoint}' --node-labels=${labels.join(',')}`;
  const tags = { ...OWNERS, [`kubernetes.io/cluster/${CLUSTER_NAME}`]: 'owned', 'eks:eks-cluster-name': CLUSTER_NAME };
  const { Instances: [instance] = [] } = await ec2.send(
    new RunInstancesCommand({
      MinCount: 1,
      MaxCount: 1,
      InstanceType: 'm5.large',
      ImageId: imageAt('/aws/service/x86_64/standard/image_id'),
      SubnetId: Subnets[0]?.SubnetId,
      SecurityGroupIds: SecurityGroups.flatMap(({ GroupId }) => GroupId ?? []),
      UserData: Buffer.from(userData).toString('base64'),
      TagSpecifications: [{ ResourceType: 'instance', Tags: toTagList(tags) }],
    }),
  );
  assert.ok(instance, 'no instance was launched');
  return instance;
}
