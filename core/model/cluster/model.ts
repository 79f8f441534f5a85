/** A cluster, cut down to the fields that decisions read. Times are milliseconds since the epoch. */

import type { Kind } from '../../apis/kubernetes/kinds.ts';
import type {
  Affinity,
  Condition,
  KubeObject,
  LabelSelector,
  Labels,
  NodeSelectorTerm,
  Taint,
  Toleration,
  TopologySpreadConstraint,
} from '../../apis/kubernetes/objects.ts';
import type { ResourceList, Resources } from '../../apis/kubernetes/resources.ts';
import type { PodSpec } from './pod-spec.ts';

export interface HostPort {
  readonly ip: string;
  readonly port: number;
  readonly protocol: string;
}

/** Everything in a pod's spec that decides where it can run. Pods with equal shapes share one object. */
export interface PodShape {
  /** A digest of the other fields. */
  readonly id: string;
  /** Effective requests, with `pods: 1`. */
  readonly requests: Resources;
  readonly nodeSelector: Labels;
  readonly affinity?: Affinity;
  /** Without the toleration that steers it to one new node. */
  readonly tolerations: readonly Toleration[];
  readonly spread: readonly TopologySpreadConstraint[];
  readonly hostPorts: readonly HostPort[];
  readonly priority: number;
  readonly priorityClassName?: string;
  readonly usesDra: boolean;
  readonly terminationGracePeriodSeconds: number;
}

export interface Owner {
  readonly kind: string;
  readonly name: string;
}

export interface EphemeralClaim {
  readonly name: string;
  /** As in the pod's template. Without one, each new claim gets whichever class is the default at the time. */
  readonly storageClassName?: string;
}

export interface Pod {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly labels: Labels;
  readonly shape: PodShape;
  /** A DaemonSet or Node (for a static pod) if any owner is one, otherwise the controller. */
  readonly owner?: Owner;
  /** Names of its PersistentVolumeClaims, generic ephemeral volumes included. */
  readonly volumeClaims: readonly string[];
  /** Those of them that are generic ephemeral volumes, if it has any. They go with it, and its successor gets new ones. */
  readonly ephemeralClaims?: readonly EphemeralClaim[];
  readonly nodeName?: string;
  readonly nominatedNodeName?: string;
  /** kube-scheduler tried it and gave the reason `Unschedulable`. */
  readonly unschedulable: boolean;
  /** It has a node and is still in phase Pending, as when its image cannot be pulled. */
  readonly starting?: true;
  /** Succeeded or Failed. */
  readonly finished: boolean;
  /** In phase Failed. */
  readonly failed?: true;
  readonly ready: boolean;
  readonly createdAt: number;
  readonly startedAt?: number;
  /** Its `deletionTimestamp`, which is the end of its grace period. */
  readonly deletedAt?: number;
  /** The `karpenter.sh/do-not-disrupt` annotation, as written. */
  readonly doNotDisrupt?: string;
  readonly deletionCost?: number;
  /** Only those under `karpenter.sh`, `karpenter.k8s.aws` and `tenon.sh`, if it has any. */
  readonly annotations?: Labels;
  /** The position of the first container whose memory limit is above its request. */
  readonly burstingContainer?: number;
  /** The NodeClaims that it was steered to, by a toleration for their `tenon.sh/reserved` taint. */
  readonly reservedFor?: readonly string[];
  /** Only a buffer's placeholder has one. It stands for the shape's ID in what is stored, as the shape may drift. */
  readonly placeholderId?: string;
}

export interface Node {
  readonly name: string;
  readonly uid: string;
  /** From `spec.providerID`, if that names an EC2 instance. */
  readonly instanceId?: string;
  readonly labels: Labels;
  /** Only those under `karpenter.sh`, `karpenter.k8s.aws` and `tenon.sh`. */
  readonly annotations: Labels;
  readonly finalizers: readonly string[];
  readonly taints: readonly Taint[];
  readonly cordoned: boolean;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** Type, status and transition time only, so that a heartbeat is no change. */
  readonly conditions: readonly Condition[];
  readonly createdAt: number;
  readonly deletedAt?: number;
  /**
   * When the relay last saw a pod, other than a DaemonSet's, be bound to it or finish, or start terminating or be deleted
   * before finishing.
   */
  readonly lastPodEventAt?: number;
}

export interface DaemonSet {
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
  /** The pod that it would create now, after LimitRange defaults and the tolerations that its controller adds. */
  readonly shape: PodShape;
}

export interface TemplateRef {
  readonly kind: 'PodTemplate' | 'Deployment' | 'StatefulSet' | 'ReplicaSet';
  readonly namespace: string;
  readonly name: string;
}

/** A PodTemplate, or a workload that a CapacityBuffer names. With neither `pod` nor `fault`, the workload does not exist. */
export interface BufferTemplate extends TemplateRef {
  readonly pod?: { readonly labels: Labels; readonly spec: PodSpec };
  /** Why it cannot be read. */
  readonly fault?: string;
  /** Of a PodTemplate. */
  readonly generation?: number;
  /** Of a workload. */
  readonly replicas?: number;
  /** What its namespace's LimitRanges give a container that asks for nothing. */
  readonly defaultRequests?: ResourceList;
}

export interface DisruptionBudget {
  readonly namespace: string;
  readonly name: string;
  /** Only those under `karpenter.sh`, `karpenter.k8s.aws` and `tenon.sh`, if it has any. */
  readonly annotations?: Labels;
  readonly selector?: LabelSelector;
  readonly minAvailable?: string | number;
  readonly maxUnavailable?: string | number;
  readonly alwaysAllowUnhealthy: boolean;
  /** 0 while its controller has not seen its latest spec. */
  readonly disruptionsAllowed: number;
  readonly currentHealthy?: number;
  readonly desiredHealthy?: number;
  readonly expectedPods?: number;
}

export interface VolumeClaim {
  readonly namespace: string;
  readonly name: string;
  readonly volumeName?: string;
  readonly storageClassName?: string;
  readonly accessModes?: readonly string[];
  /** The storage that it requests. */
  readonly bytes?: number;
  /** Its `volumeMode` is Block. */
  readonly block?: true;
  readonly selector?: LabelSelector;
  /** While its volume is being made: the node that kube-scheduler chose. */
  readonly selectedNode?: string;
  readonly bindCompleted: boolean;
  readonly lost: boolean;
  readonly deleting: boolean;
}

export interface Volume {
  readonly name: string;
  /** The CSI driver. In-tree EBS counts as `ebs.csi.aws.com`. */
  readonly driver?: string;
  /** Its node affinity and its zone labels, as alternatives. With none, any node will do. */
  readonly nodeTerms: readonly NodeSelectorTerm[];
  /** The attach controller gives it to one node at a time. */
  readonly attachesOnce?: true;
  /** Set while no claim has bound it. */
  readonly available?: AvailableVolume;
  readonly deleting: boolean;
}

/** What a claim is matched against. */
export interface AvailableVolume {
  readonly storageClassName?: string;
  readonly bytes: number;
  readonly accessModes: readonly string[];
  readonly block?: true;
  readonly labels: Labels;
  /** `namespace/name` of the claim in its `claimRef`. */
  readonly reservedFor?: string;
}

export interface StorageClass {
  readonly name: string;
  readonly driver: string;
  readonly waitsForConsumer: boolean;
  /** When it was created, if it is marked as a default. */
  readonly defaultSince?: number;
  /** `allowedTopologies`, as alternatives. With none, any node will do. */
  readonly nodeTerms: readonly NodeSelectorTerm[];
}

/** A CSINode: how many volumes each driver can attach to the node of this name. */
export interface AttachLimits {
  readonly name: string;
  readonly byDriver: Readonly<Record<string, number>>;
}

export interface VolumeAttachment {
  readonly name: string;
  readonly nodeName: string;
  readonly volumeName?: string;
}

export interface Namespace {
  readonly name: string;
  readonly labels: Labels;
}

/** A NodeClaim object: tenon's mirror of a stored claim, or somebody else's claim. */
export interface ClaimObject {
  readonly name: string;
  readonly uid: string;
  /** The tenon deployment that wrote it. Karpenter's have none. */
  readonly deploymentId?: string;
  readonly instanceId?: string;
  readonly deletedAt?: number;
  /** It has the condition `Drained`, whatever its status, so its drain has begun. */
  readonly draining?: true;
  /** Unset until it has the condition `ConsistentStateFound`. */
  readonly observed?: ObservedStatus;
}

/** What a NodeClaim's status says of its Node and pods. */
export interface ObservedStatus {
  readonly lastPodEventAt?: number;
  readonly consolidatable: boolean;
  readonly consistent: boolean;
}

/**
 * Evidence that Karpenter is installed: its Deployment, its leader lease or a ready pod. A `Cluster` lists the first
 * two.
 */
export interface KarpenterSign {
  readonly kind: 'Deployment' | 'Lease' | 'Pod';
  readonly namespace: string;
  readonly name: string;
  /** A held lease's last renewal, rounded down to the minute so that most renewals are no change. */
  readonly renewedAt?: number;
  readonly replicas?: number;
  readonly readyReplicas?: number;
}

/** An object that could not be read. The rest of the cluster is used without it. */
export interface UnreadableObject {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly cause: string;
  /** For a bound pod: its node, which holds more than `pods` shows. */
  readonly nodeName?: string;
}

/** Each list is sorted by namespace and name. */
export interface Cluster {
  /** Unvalidated, so that an invalid one can be told what is wrong with it. */
  readonly nodePools: readonly KubeObject[];
  readonly nodeClasses: readonly KubeObject[];
  readonly nodeOverlays: readonly KubeObject[];
  /** Empty while their feature gate is off, as are their templates. */
  readonly capacityBuffers: readonly KubeObject[];
  readonly bufferTemplates: readonly BufferTemplate[];
  readonly claimObjects: readonly ClaimObject[];
  readonly nodes: readonly Node[];
  readonly pods: readonly Pod[];
  readonly daemonSets: readonly DaemonSet[];
  readonly disruptionBudgets: readonly DisruptionBudget[];
  readonly volumeClaims: readonly VolumeClaim[];
  readonly volumes: readonly Volume[];
  readonly storageClasses: readonly StorageClass[];
  readonly attachLimits: readonly AttachLimits[];
  readonly volumeAttachments: readonly VolumeAttachment[];
  readonly namespaces: readonly Namespace[];
  readonly karpenterSigns: readonly KarpenterSign[];
  readonly unreadable: readonly UnreadableObject[];
  /**
   * Kinds that the API server does not serve, as when a CRD is absent. Their empty lists do not mean that objects were
   * deleted.
   */
  readonly missingKinds: readonly Kind[];
}

export interface LiveNode extends Node {
  readonly raw: KubeObject;
}
