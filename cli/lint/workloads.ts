/** Finds the workloads in files that the lint rules look at. */

import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { workloadsOf } from '../../core/decide/lint/from-cluster.ts';
import type { Workload } from '../../core/decide/lint/model.ts';
import type { Pod } from '../../core/model/cluster/model.ts';
import { reducePod } from '../../core/model/cluster/reduce-pod.ts';
import { type Checked, ofKind } from '../input/kinds.ts';

const CONTROLLER_KINDS = ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job'] as const;
type Controller = Checked<(typeof CONTROLLER_KINDS)[number]>;

/** The topmost of what makes each pod, since that is the thing to edit. It counts even with no replicas. */
export function workloadsIn(objects: readonly KubeObject[], pods: readonly Pod[]): Workload[] {
  const controllers = CONTROLLER_KINDS.flatMap((kind): Controller[] => ofKind(objects, kind));
  const present = new Set(controllers.map(({ kind, metadata }) => `${kind}/${metadata.namespace}/${metadata.name}`));
  const isPresent = (namespace: string | undefined, { kind, name }: { kind: string; name: string }): boolean =>
    present.has(`${kind}/${namespace}/${name}`) ||
    (kind === 'ReplicaSet' && present.has(`Deployment/${namespace}/${name.replace(/-[^-]+$/, '')}`));
  return [
    ...controllers
      .filter(({ metadata }) => !metadata.ownerReferences?.some((owner) => isPresent(metadata.namespace, owner)))
      .map(workloadOf),
    ...workloadsOf(pods.filter(({ namespace, owner }) => !owner || !isPresent(namespace, owner))),
  ];
}

function workloadOf(subject: Controller): Workload {
  const {
    kind,
    apiVersion,
    metadata: { name, namespace },
    spec,
  } = subject;
  const ownerReferences = [{ apiVersion, kind, name, uid: name, controller: true }];
  const { labels, annotations } = spec.template.metadata ?? {};
  const metadata = { name, namespace, labels, annotations, ownerReferences };
  const pod = reducePod({ apiVersion: 'v1', kind: 'Pod', metadata, spec: spec.template.spec });
  // A workload that leaves `replicas` out usually has an autoscaler.
  const replicas = 'replicas' in spec && typeof spec.replicas === 'number' ? spec.replicas : undefined;
  return { subject, podPath: ['spec', 'template'], pod, replicas };
}
