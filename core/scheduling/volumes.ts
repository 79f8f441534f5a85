import type { Pod } from '../cluster/model.ts';
import type { NodeSelectorTerm } from '../kubernetes/objects.ts';
import type { ClusterIndex } from './cluster-index.ts';
import { ANY_NODE, type Terms, termsOf } from './requirements.ts';

export interface PodVolume {
  /** `namespace/name` of its PersistentVolumeClaim. */
  readonly claim: string;
  readonly driver?: string;
  /** The nodes that can use it. */
  readonly terms: Terms;
  /** Why no node can use it as things stand, and the fix. */
  readonly fault?: string;
}

export function volumesOf(pod: Pod, index: ClusterIndex): PodVolume[] {
  return [...new Set(pod.volumeClaims)].map((name) => volumeOf(`${pod.namespace}/${name}`, index));
}

function volumeOf(claim: string, index: ClusterIndex): PodVolume {
  const faulty = (fault: string) => ({ claim, terms: [], fault: `its PersistentVolumeClaim ${claim} ${fault}` });
  const usable = ({ driver, nodeTerms }: { driver?: string; nodeTerms: readonly NodeSelectorTerm[] }) => ({
    claim,
    driver,
    terms: nodeTerms.length > 0 ? termsOf(nodeTerms) : ANY_NODE,
  });
  const found = index.volumeClaims.get(claim);
  if (!found) return faulty('does not exist; create it');
  if (found.deleting) return faulty('is being deleted; create it again once it has gone');
  if (found.lost) return faulty('has lost its volume; restore the volume or replace the claim');
  const { volumeName, storageClassName } = found;
  if (volumeName) {
    const volume = index.volumes.get(volumeName);
    if (!volume || volume.deleting) {
      return faulty(
        `names the volume ${volumeName}, which is missing or being deleted; restore it or replace the claim`,
      );
    }
    return found.bindCompleted ? usable(volume) : faulty(`is not yet bound to ${volumeName}; wait for it to bind`);
  }
  if (!storageClassName) return faulty('is unbound and has no StorageClass; set storageClassName or bind a volume');
  const storageClass = index.storageClasses.get(storageClassName);
  if (!storageClass) return faulty(`names the StorageClass ${storageClassName}, which does not exist; create it`);
  if (storageClass.waitsForConsumer) return usable(storageClass);
  return faulty(
    `is unbound, and ${storageClassName} binds immediately; wait for its volume, or use volumeBindingMode WaitForFirstConsumer`,
  );
}
