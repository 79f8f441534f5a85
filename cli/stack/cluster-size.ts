/** Counts a cluster's nodes and pods, for the relay's memory. */

import { EC2Client } from '@aws-sdk/client-ec2';
import { describeError } from '../../core/base/errors.ts';
import { ownedTag } from '../../core/decide/launch/tags.ts';
import type { Kube } from '../../core/ports/kube.ts';
import { ec2Fleet } from '../../infra/aws/fleet.ts';
import type { ClusterSize } from '../../infra/stack/relay-size.ts';
import type { AwsConfig } from '../deployment/stack.ts';

const ASSUMED_PODS_PER_NODE = 50;

export interface Measurement {
  readonly size: ClusterSize;
  /** Why the size is only an estimate, and what it rests on. */
  readonly caveat?: string;
}

/** Whoever deploys may be unable to reach the API server, as with a private endpoint. EC2 then tells the nodes. */
export async function measureCluster(aws: AwsConfig, kube: Kube, clusterName: string): Promise<Measurement> {
  try {
    const [nodes, pods] = await Promise.all([count(kube, 'Node'), count(kube, 'Pod')]);
    return { size: { nodes, pods } };
  } catch (error) {
    const cause = `the cluster's pods could not be counted (${describeError(error)})`;
    return ec2Fleet(new EC2Client(aws))
      .listInstances(ownedTag(clusterName))
      .then(
        (instances) => {
          const nodes = instances.filter(({ state }) => state !== 'terminated').length;
          const caveat = `${cause}, so each of its ${nodes} instances is taken to run ${ASSUMED_PODS_PER_NODE}`;
          return { size: { nodes, pods: nodes * ASSUMED_PODS_PER_NODE }, caveat };
        },
        (second: unknown) => ({
          size: { nodes: 0, pods: 0 },
          caveat: `${cause}, nor its instances (${describeError(second)})`,
        }),
      );
  }
}

async function count(kube: Kube, kind: 'Node' | 'Pod', continueToken?: string): Promise<number> {
  const page = await kube.list({ kind }, continueToken);
  if (typeof page === 'string') throw new Error(`the list of ${kind}s is ${page}`);
  const rest = page.remaining ?? (page.continueToken ? await count(kube, kind, page.continueToken) : 0);
  return page.items.length + rest;
}
