/** Builds a `Cluster` from plain objects, such as those read from files. */

import type { KubeObject } from '../../apis/kubernetes/objects.ts';
import { namespaceOf } from './fields.ts';
import type { Cluster } from './model.ts';
import { defaultRequestsOf } from './reduce-daemon-set.ts';
import { ClusterStore } from './store.ts';
import { watchedKindOf } from './watched.ts';

/** Other kinds are passed over. Of two objects with one name, the later counts, as with `kubectl apply`. */
export function clusterFrom(objects: Iterable<KubeObject>): Cluster {
  const store = new ClusterStore();
  const pods: KubeObject[] = [];
  for (const object of objects) {
    const kind = watchedKindOf(object);
    if (kind === 'Pod') pods.push(object);
    else if (kind) store.put(kind, object);
  }
  const defaults = defaultRequestsOf(store.list('LimitRange'));
  for (const pod of pods) {
    // A pod that came from an API server has had its defaults, or is older than the LimitRange.
    const admitted = pod.metadata?.resourceVersion !== undefined;
    store.put('Pod', pod, admitted ? undefined : defaults.get(namespaceOf(pod.metadata ?? {})));
  }
  return store.cluster();
}
