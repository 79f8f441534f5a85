/** The tags on the AWS resources that tenon creates. */

import { TAG } from '../../apis/kubernetes/names.ts';
import type { NodeClass } from '../../apis/manifests/node-class.ts';
import { compareText } from '../../base/collections.ts';
import type { Tags } from '../../model/ec2.ts';
import type { Settings } from '../../model/settings.ts';

type Identity = Pick<Settings, 'clusterName' | 'deploymentId'>;

/** What marks a resource as this deployment's. */
export function deploymentTags({ clusterName, deploymentId }: Identity): Tags {
  return { [TAG.clusterName]: clusterName, [TAG.deployment]: deploymentId };
}

/** EKS's mark of a cluster's resource. The functions' roles may terminate only instances that have it. */
export function ownedTag(clusterName: string): Tags {
  return { [`kubernetes.io/cluster/${clusterName}`]: 'owned' };
}

/** For everything that is made for a class. The user's tags come first, so that none can disown a resource. */
export function classTags(nodeClass: NodeClass, identity: Identity): Tags {
  return {
    ...nodeClass.spec.tags,
    ...deploymentTags(identity),
    ...ownedTag(identity.clusterName),
    [TAG.nodeClass]: nodeClass.metadata.name,
  };
}

export function toTagList(tags: Tags): { Key: string; Value: string }[] {
  return Object.entries(tags)
    .sort(([a], [b]) => compareText(a, b))
    .map(([Key, Value]) => ({ Key, Value }));
}
