import { LABEL, TAG } from '../../core/apis/kubernetes/names.ts';
import type { KubeObject, Labels, Taint } from '../../core/apis/kubernetes/objects.ts';
import { formatResources, type ResourceList } from '../../core/apis/kubernetes/resources.ts';
import { hasTaint } from '../../core/apis/kubernetes/taints.ts';
import { memo } from '../../core/base/memo.ts';
import type { Random } from '../../core/base/random-text.ts';
import { SECOND_MS } from '../../core/base/time.ts';
import type { InstanceType } from '../../core/model/instance-type.ts';
import type { TypeInZone } from '../../core/ports/market.ts';
import type { FakeAccount } from '../cloud/account.ts';
import { isAlive, type Machine, type Machines } from '../cloud/machines.ts';
import { between, type Range } from '../random.ts';
import type { ApiServer } from './api-server.ts';
import type { Hardware } from './hardware.ts';
import type { NodeObject } from './objects.ts';
import { fieldAt } from './patches.ts';
import { NOT_READY } from './pod-defaults.ts';
import type { PodRunner } from './pod-runner.ts';
import { type KubeletSetup, readUserData } from './user-data.ts';
import { EBS_DRIVER } from './volumes.ts';

/** The node controller's grace period for a silent node. */
const NOTICED_AFTER_MS = 50 * SECOND_MS;
/** The cloud controller checks the instances of unready nodes this often. */
const CLOUD_CHECK_MS = 5 * SECOND_MS;
const STARTUP_AGENT_MS = 5 * SECOND_MS;

interface KubeletParts {
  readonly api: ApiServer;
  readonly machines: Machines;
  readonly account: FakeAccount;
  readonly hardware: Hardware;
  readonly podRunner: PodRunner;
  readonly random: Random;
}

export function instanceIdOf({ spec }: NodeObject): string | undefined {
  return /^aws:.*\/(i-\w+)$/.exec(spec?.providerID ?? '')?.[1];
}

/** How a kubelet shows a static pod in the API: bound, owned by the Node, and tolerating every `NoExecute` taint. */
function mirrorPod({ metadata: { name, uid = '' } }: KubeObject, requests: ResourceList): KubeObject {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace: 'kube-system',
      name: `static-${name}`,
      annotations: { 'kubernetes.io/config.mirror': uid, 'kubernetes.io/config.source': 'file' },
      ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid, controller: true }],
    },
    spec: {
      nodeName: name,
      priorityClassName: 'system-node-critical',
      tolerations: [{ operator: 'Exists', effect: 'NoExecute' }],
      containers: [{ name: 'static', resources: { requests } }],
    },
  };
}

/** Turns running instances into Nodes, and Nodes whose instance is down into unready ones and then into none. */
export class Kubelets {
  /** From the instance's running to its Node's appearing. */
  bootMs: Range = [15 * SECOND_MS, 30 * SECOND_MS];
  /** From then to Ready. */
  readyMs: Range = [5 * SECOND_MS, 12 * SECOND_MS];
  /** What nodes really have, by instance type, where that is not what tenon expects. */
  readonly allocatable = new Map<string, ResourceList>();
  joins: (machine: Machine) => boolean = () => true;
  /** Whether some agent removes a NodePool's startup taints once the node is Ready. */
  removesStartupTaints = true;
  /** Whether that agent fails on one machine, whose node then never initializes. */
  keepsStartupTaints: (machine: Machine) => boolean = () => false;
  /** Taints that a node registers with though its NodePool does not declare them. Nothing removes them. */
  undeclaredTaints: (machine: Machine) => readonly Taint[] = () => [];
  /** The requests of a static pod that a node comes up with, such as `{ cpu: '600m' }`. No manifest foretells it. */
  staticPodRequests: (machine: Machine) => ResourceList | undefined = () => undefined;

  readonly #parts: KubeletParts;
  readonly #setups = new Map<string, KubeletSetup | undefined>();
  readonly #nodeNames = new Map<string, string>();
  /** By pool. The agents that remove them outlive an edit to it, or its deletion. */
  readonly #startupTaints = new Map<string, readonly Taint[]>();
  #nodeCount = 0;

  constructor(parts: KubeletParts) {
    this.#parts = parts;
    parts.machines.onChange((machine, before) => {
      if (before && machine.state === 'running') this.#later(this.bootMs, machine, () => this.#register(machine));
      const node = this.nodeOf(machine.id);
      if (node && before && isAlive(before) && !isAlive(machine)) this.silence(node.metadata.name);
      if (node && before?.state.startsWith('stop')) this.#removeOnceTerminated(node.metadata.name);
    });
    parts.api.onChange('NodePool', ({ object }) => {
      const taints = fieldAt(object, 'spec.template.spec.startupTaints');
      if (Array.isArray(taints)) this.#startupTaints.set(object.metadata.name, taints);
    });
    parts.api.onChange('Node', ({ before, object }) => {
      const instanceId = before ? undefined : instanceIdOf(object);
      if (instanceId) this.#nodeNames.set(instanceId, object.metadata.name);
    });
  }

  /** It is remembered after the Node has gone. */
  nodeNameOf(instanceId: string): string | undefined {
    return this.#nodeNames.get(instanceId);
  }

  nodeOf(instanceId: string): NodeObject | undefined {
    return this.#parts.api.get('Node', this.#nodeNames.get(instanceId) ?? '');
  }

  /** The kubelet stops reporting, as when it hangs or its machine goes down. */
  silence(nodeName: string): void {
    const { api, podRunner } = this.#parts;
    podRunner.silentNodes.add(nodeName);
    api.clock.after(NOTICED_AFTER_MS, () => {
      if (!podRunner.silentNodes.has(nodeName)) return;
      this.#report(nodeName, 'Unknown', 'NodeStatusUnknown');
      podRunner.markUnready(nodeName);
      this.#removeOnceTerminated(nodeName);
    });
  }

  /** A silenced kubelet reports again. */
  revive(nodeName: string): void {
    this.#parts.podRunner.silentNodes.delete(nodeName);
    this.#report(nodeName, 'True', 'KubeletReady');
  }

  #removeOnceTerminated(nodeName: string): void {
    const { api, machines } = this.#parts;
    api.clock.after(CLOUD_CHECK_MS, () => {
      const node = api.get('Node', nodeName);
      const state = node && machines.get(instanceIdOf(node) ?? '')?.state;
      if (node && state === 'terminated') api.delete(node);
      else if (state === 'shutting-down') this.#removeOnceTerminated(nodeName);
    });
  }

  #register(machine: Machine): void {
    const { api, account, hardware } = this.#parts;
    const { userData = '' } = machine;
    const setup = memo(this.#setups, userData, () => readUserData(userData));
    const type = hardware.of(machine.instanceType, machine.tags);
    if (!setup || !type || !account.imageJoins(machine.imageId) || !this.joins(machine)) return;
    const name = this.#nextName();
    const pods = setup.maxPods === undefined ? {} : { pods: String(setup.maxPods) };
    const node = api.apply({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, labels: { ...this.builtInLabels(name, machine, type), ...setup.labels } },
      spec: {
        providerID: `aws:///${machine.zone}/${machine.id}`,
        taints: [...setup.taints, ...this.undeclaredTaints(machine), { key: NOT_READY, effect: 'NoSchedule' }],
      },
      status: {
        capacity: { ...formatResources(type.capacity), ...pods },
        allocatable: { ...formatResources(type.allocatable), ...pods, ...this.allocatable.get(machine.instanceType) },
        conditions: [this.#condition('False', 'KubeletNotReady')],
      },
    });
    const requests = this.staticPodRequests(machine);
    if (requests) api.apply(mirrorPod(node, requests));
    this.#later(this.readyMs, machine, () => this.#becomeReady(node, machine));
  }

  /** Nodes that were given at the start may have names of this form. */
  #nextName(): string {
    for (;;) {
      const count = ++this.#nodeCount;
      const name = `ip-10-${count >> 16}-${(count >> 8) % 256}-${count % 256}.ec2.internal`;
      if (!this.#parts.api.get('Node', name)) return name;
    }
  }

  #becomeReady(node: KubeObject, machine: Machine): void {
    const { api, hardware } = this.#parts;
    const { name, uid = '' } = node.metadata;
    if (!api.latest(node)) return;
    this.#report(name, 'True', 'KubeletReady');
    if (api.all('StorageClass').length > 0) {
      api.apply({
        apiVersion: 'storage.k8s.io/v1',
        kind: 'CSINode',
        metadata: { name, ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid }] },
        spec: {
          drivers: [{ name: EBS_DRIVER, allocatable: { count: hardware.ebsAttachments(machine.instanceType) } }],
        },
      });
    }
    const startupTaints = this.#startupTaints.get(machine.tags[TAG.nodePool] ?? '');
    if (!startupTaints || !this.removesStartupTaints || this.keepsStartupTaints(machine)) return;
    api.clock.after(STARTUP_AGENT_MS, () => {
      const taints = api.get('Node', name)?.spec?.taints?.filter((taint: Taint) => !hasTaint(startupTaints, taint));
      api.merge(node, { spec: { taints } });
    });
  }

  /** From the kubelet, the cloud controller and the EBS driver. */
  builtInLabels(name: string, { instanceType, zone }: TypeInZone, { labels }: InstanceType): Labels {
    const fromType = [LABEL.arch, LABEL.os, LABEL.region, LABEL.windowsBuild].filter((key) => key in labels);
    const zoneId = this.#parts.account.subnets.find((subnet) => subnet.zone === zone)?.zoneId;
    return {
      ...Object.fromEntries(fromType.map((key) => [key, labels[key] ?? ''])),
      ...(zoneId && { [LABEL.zoneId]: zoneId }),
      [LABEL.hostname]: name,
      [LABEL.instanceType]: instanceType,
      [LABEL.zone]: zone,
      'beta.kubernetes.io/arch': labels[LABEL.arch] ?? '',
      'beta.kubernetes.io/os': labels[LABEL.os] ?? '',
      'beta.kubernetes.io/instance-type': instanceType,
      'failure-domain.beta.kubernetes.io/region': labels[LABEL.region] ?? '',
      'failure-domain.beta.kubernetes.io/zone': zone,
      'topology.ebs.csi.aws.com/zone': zone,
    };
  }

  #report(nodeName: string, status: string, reason: string): void {
    const node = this.#parts.api.get('Node', nodeName);
    const others = node?.status?.conditions?.filter(({ type }) => type !== 'Ready') ?? [];
    if (node) this.#parts.api.merge(node, { status: { conditions: [...others, this.#condition(status, reason)] } });
  }

  #condition(status: string, reason: string): object {
    return { type: 'Ready', status, reason, lastTransitionTime: this.#parts.api.timestamp };
  }

  #later(takesMs: Range, { id }: Machine, action: () => void): void {
    const { api, machines, random } = this.#parts;
    api.clock.after(between(random, takesMs), () => machines.get(id)?.state === 'running' && action());
  }
}
