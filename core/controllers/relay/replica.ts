/** The relay's copy of the cluster, and its conversion to and from a snapshot. */

import { MINUTE_MS } from '../../base/time.ts';
import { isReadyController } from '../../decide/ownership/karpenter-signs.ts';
import type { Node, Pod } from '../../model/cluster/model.ts';
import { belongsToNode, isProvisionable } from '../../model/cluster/pods.ts';
import { type Change, ClusterStore, keyOf } from '../../model/cluster/store.ts';
import { type Reduced, WATCHED_KINDS, type WatchedKind } from '../../model/cluster/watched.ts';
import { hasBuffers } from '../../model/placeholders.ts';
import type { Settings } from '../../model/settings.ts';
import type { Checkpoint, SnapshotContents } from '../../store/snapshot-whole.ts';

/** Watches are not in step, so a pod can be seen on a node before the node is. Its stamp is kept this long. */
const EARLY_STAMP_MS = MINUTE_MS;

/** The relay's copy of the cluster, with what only a continuous observer can know about it. */
export class Replica {
  readonly store = new ClusterStore();
  readonly #lastPodEventAt = new Map<string, number>();
  /** Each Node with its last stamp, so that one which has not changed is the same object in the next snapshot. */
  readonly #stamped = new WeakMap<Node, Node>();
  readonly #karpenterPods = new Set<Pod>();
  #provisionableCount = 0;

  /** Karpenter's ready pods. */
  get karpenterPods(): Pod[] {
    return [...this.#karpenterPods];
  }

  /** Whether `provision` has anything to place: a pending pod, or a buffer's placeholders. */
  hasDemand(settings: Settings): boolean {
    if (this.#provisionableCount > 0) return true;
    return hasBuffers(
      { capacityBuffers: this.store.list('CapacityBuffer'), nodePools: this.store.list('NodePool') },
      settings,
    );
  }

  /** To be told of every change to the store. */
  note(change: Change, now: number): void {
    if (change.kind !== 'Pod') return;
    const { before, after } = change;
    if (before && isProvisionable(before)) this.#provisionableCount--;
    if (after && isProvisionable(after)) this.#provisionableCount++;
    if (before) this.#karpenterPods.delete(before);
    if (after && isReadyController(after)) this.#karpenterPods.add(after);
    for (const nodeName of nodesWithPodEvent(before, after)) this.#lastPodEventAt.set(nodeName, now);
  }

  /** Without a checkpoint nothing is known of the past, and no node may be taken to have been quiet. */
  stampEveryNode(now: number): void {
    for (const nodeName of this.store.keys('Node')) this.#lastPodEventAt.set(nodeName, now);
  }

  contents(resourceVersions: Checkpoint['resourceVersions'], now: number): Required<SnapshotContents> {
    for (const [nodeName, at] of this.#lastPodEventAt) {
      if (now - at > EARLY_STAMP_MS && !this.store.get('Node', nodeName)) this.#lastPodEventAt.delete(nodeName);
    }
    const cluster = this.store.cluster();
    const nodes = cluster.nodes.map((node) => this.#withStamp(node));
    const daemonTemplates = this.store.list('DaemonSet');
    const limitRanges = this.store.list('LimitRange');
    return { cluster: { ...cluster, nodes }, checkpoint: { resourceVersions, daemonTemplates, limitRanges } };
  }

  restore({ cluster, checkpoint }: Required<SnapshotContents>): void {
    const templates = cluster.bufferTemplates.map(({ defaultRequests, ...template }) => template);
    this.store.setScalables(templates.filter(({ kind }) => kind !== 'PodTemplate'));
    const lists: { readonly [K in WatchedKind]: readonly Reduced[K][] } = {
      NodePool: cluster.nodePools,
      EC2NodeClass: cluster.nodeClasses,
      NodeOverlay: cluster.nodeOverlays,
      CapacityBuffer: cluster.capacityBuffers,
      PodTemplate: templates.filter(({ kind }) => kind === 'PodTemplate'),
      NodeClaim: cluster.claimObjects,
      Node: cluster.nodes.map((node) => ({ ...node, lastPodEventAt: undefined })),
      Pod: cluster.pods,
      DaemonSet: checkpoint.daemonTemplates,
      LimitRange: checkpoint.limitRanges,
      PodDisruptionBudget: cluster.disruptionBudgets,
      PersistentVolumeClaim: cluster.volumeClaims,
      PersistentVolume: cluster.volumes,
      StorageClass: cluster.storageClasses,
      CSINode: cluster.attachLimits,
      VolumeAttachment: cluster.volumeAttachments,
      Namespace: cluster.namespaces,
      Deployment: cluster.karpenterSigns.filter(({ kind }) => kind === 'Deployment'),
      Lease: cluster.karpenterSigns.filter(({ kind }) => kind === 'Lease'),
    };
    for (const kind of WATCHED_KINDS) {
      for (const object of lists[kind]) {
        this.store.set(kind, keyOf(kind, 'metadata' in object ? object.metadata : object), object);
      }
      for (const object of cluster.unreadable) {
        if (object.kind === kind) this.store.setUnreadable(kind, keyOf(kind, object), object);
      }
      this.store.setMissing(kind, cluster.missingKinds.includes(kind));
    }
    for (const { name, lastPodEventAt } of cluster.nodes) {
      if (lastPodEventAt !== undefined) this.#lastPodEventAt.set(name, lastPodEventAt);
    }
    this.#provisionableCount = cluster.pods.filter(isProvisionable).length;
    for (const pod of cluster.pods) if (isReadyController(pod)) this.#karpenterPods.add(pod);
  }

  #withStamp(node: Node): Node {
    const lastPodEventAt = this.#lastPodEventAt.get(node.name);
    const known = this.#stamped.get(node);
    if (known && known.lastPodEventAt === lastPodEventAt) return known;
    const stamped = { ...node, lastPodEventAt };
    this.#stamped.set(node, stamped);
    return stamped;
  }
}

/**
 * The nodes on which a pod other than the node's own has bound, finished, started terminating or gone. The clearing away
 * of a pod that had finished is no event: it took no room.
 */
function nodesWithPodEvent(before: Pod | undefined, after: Pod | undefined): string[] {
  if (before?.finished) return before.uid === after?.uid ? [] : nodesWithPodEvent(undefined, after);
  const unchanged =
    before?.uid === after?.uid &&
    before?.nodeName === after?.nodeName &&
    before?.finished === after?.finished &&
    (before?.deletedAt === undefined) === (after?.deletedAt === undefined);
  return unchanged
    ? []
    : [before, after].flatMap((pod) => (pod?.nodeName && !belongsToNode(pod) ? [pod.nodeName] : []));
}
