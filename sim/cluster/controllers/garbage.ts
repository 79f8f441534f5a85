import type { KubeObject } from '../../../core/apis/kubernetes/objects.ts';
import { SECOND_MS } from '../../../core/base/time.ts';
import type { ApiServer } from '../api-server.ts';
import { keyOf } from '../objects.ts';

const OWNER_COLLECTION_MS = 100;
/** How long Kubernetes waits before it believes that a pod's node has gone. */
const POD_QUARANTINE_MS = 40 * SECOND_MS;

/** Deletes objects whose owners have all gone, and pods whose node has. */
export function runGarbageCollectors(api: ApiServer): void {
  api.onChange('*', ({ after, object }) => {
    if (after || api.dependentsOf(object).length === 0) return;
    api.clock.after(OWNER_COLLECTION_MS, () => {
      for (const dependent of api.dependentsOf(object)) if (!hasOwner(api, dependent)) api.delete(dependent);
    });
  });

  api.onChange('Node', ({ after, object: { metadata } }) => {
    if (after) return;
    api.clock.after(POD_QUARANTINE_MS, () => {
      if (!api.get('Node', metadata.name)) for (const pod of api.podsOn(metadata.name)) api.delete(pod, 0);
    });
  });
}

function hasOwner(api: ApiServer, { metadata: { namespace, ownerReferences = [] } }: KubeObject): boolean {
  return ownerReferences.some(
    ({ kind, name, uid }) => (api.get(kind, keyOf({ namespace, name })) ?? api.get(kind, name))?.metadata.uid === uid,
  );
}
