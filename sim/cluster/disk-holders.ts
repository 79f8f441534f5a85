import { Index } from '../maps.ts';
import type { ApiServer } from './api-server.ts';
import { keyOf, type PodObject } from './objects.ts';
import { claimKeysOf, volumeOf } from './volumes.ts';

/** These mount over the network, so the attach controller never sees their volumes. */
const FILE_DRIVER = /^(efs|fsx|fsx\.openzfs|filecache|s3)\.csi\.aws\.com$|^(nfs|smb)\.csi\.k8s\.io$/;

/**
 * The attach controller gives a ReadWriteOnce volume to one node at a time. kube-scheduler does not know that, so a pod
 * may be bound to another node, where it stays Pending with a Multi-Attach error until the volume is let go.
 */
export class DiskHolders {
  readonly #api: ApiServer;
  /** By claim, the node of each running pod that uses it. */
  readonly #nodes = new Index<string>();
  readonly #waiters: (() => void)[] = [];

  constructor(api: ApiServer) {
    this.#api = api;
    api.onChange('Pod', ({ before, after, object }) => {
      const [held, holds] = [before, after].map((pod) => pod?.status?.phase === 'Running');
      const claimKeys = held === holds ? [] : claimKeysOf(object);
      for (const claimKey of claimKeys) {
        if (holds) this.#nodes.set(claimKey, keyOf(object.metadata), object.spec.nodeName ?? '');
        else this.#nodes.delete(claimKey, keyOf(object.metadata));
      }
      if (held && claimKeys.length > 0) for (const waiter of this.#waiters.splice(0)) waiter();
    });
  }

  /** Whether the pod has not started, and another node has one of its volumes. */
  keepWaiting(pod: PodObject): boolean {
    return (
      pod.status?.phase !== 'Running' &&
      claimKeysOf(pod).some(
        (key) => this.#nodes.values(key).some((it) => it !== pod.spec.nodeName) && this.#attachesOnce(key),
      )
    );
  }

  /** Calls back once, when a pod with volumes next stops. */
  onRelease(waiter: () => void): void {
    this.#waiters.push(waiter);
  }

  #attachesOnce(claimKey: string): boolean {
    const {
      accessModes = [],
      csi,
      nfs,
    } = volumeOf(this.#api, this.#api.get('PersistentVolumeClaim', claimKey))?.spec ?? {};
    if (nfs || FILE_DRIVER.test(csi?.driver ?? '')) return false;
    return accessModes.length > 0 && !accessModes.some((mode) => mode.endsWith('Many'));
  }
}
