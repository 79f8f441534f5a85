/**
 * A pod's shape: all in its spec that decides where it can run, with requests counted as kube-scheduler counts them.
 */

import type { Affinity } from '../../apis/kubernetes/objects.ts';
import {
  addResources,
  maxResources,
  parseResources,
  type ResourceList,
  type Resources,
  withoutZeros,
} from '../../apis/kubernetes/resources.ts';
import { canonicalJson, digestOfText } from '../../base/digest.ts';
import type { HostPort, PodShape } from './model.ts';
import { type Container, type ContainerStatus, isSidecar, type PodSpec } from './pod-spec.ts';

const DEFAULT_GRACE_PERIOD_SECONDS = 30;

export function shapeOf(spec: PodSpec, context: RequestContext): PodShape {
  const containers = [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
  const fields: Omit<PodShape, 'id'> = {
    requests: effectiveRequests(spec, context),
    nodeSelector: spec.nodeSelector ?? {},
    affinity: withoutEmptyParts(spec.affinity),
    tolerations: (spec.tolerations ?? []).map((toleration) => ({
      ...toleration,
      operator: toleration.operator || undefined,
      effect: toleration.effect || undefined,
    })),
    spread: spec.topologySpreadConstraints ?? [],
    hostPorts: hostPortsOf(spec),
    priority: spec.priority ?? 0,
    priorityClassName: spec.priorityClassName || undefined,
    usesDra: Boolean(spec.resourceClaims?.length) || containers.some(({ resources }) => resources?.claims?.length),
    terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_PERIOD_SECONDS,
  };
  // With sorted keys, a shared shape is the same whichever of its pods was seen first.
  const text = canonicalJson(fields);
  return { id: digestOfText(text), ...JSON.parse(text) };
}

/** Helm charts often write `affinity: {}`. */
function withoutEmptyParts(affinity: Affinity = {}): Affinity | undefined {
  const parts = Object.entries(affinity).filter(([, part]) => Object.values(part ?? {}).some(Boolean));
  return parts.length > 0 ? Object.fromEntries(parts) : undefined;
}

/** A plain init container has ended by the time the pod runs, so kube-scheduler does not count its ports. */
function hostPortsOf({ containers = [], initContainers = [], hostNetwork }: PodSpec): HostPort[] {
  return [...initContainers.filter(isSidecar), ...containers]
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, containerPort, hostIP, protocol }) => {
      const port = hostPort || (hostNetwork ? containerPort : undefined);
      return port ? [{ ip: hostIP || '0.0.0.0', port, protocol: protocol || 'TCP' }] : [];
    });
}

/** What bears on a pod's requests from outside its spec. */
export interface RequestContext {
  /** What a LimitRange will give a container that names neither a request nor a limit. */
  readonly defaultRequests?: ResourceList;
  /** What the kubelet has granted, which differs from the spec during an in-place resize. */
  readonly statuses?: readonly ContainerStatus[];
  readonly resizeInfeasible?: boolean;
}

function effectiveRequests(spec: PodSpec, context: RequestContext): Resources {
  const ofContainers = containerTotal(spec, context);
  const ofPod = { ...ofContainers, ...podLevelRequests(spec, ofContainers) };
  return { ...withoutZeros(addResources(ofPod, amountsOf(spec.overhead))), pods: 1 };
}

function containerTotal({ containers = [], initContainers = [] }: PodSpec, context: RequestContext): Resources {
  let sidecars: Resources = {};
  let initPeak: Resources = {};
  for (const container of initContainers) {
    if (isSidecar(container)) sidecars = addResources(sidecars, resizedRequests(container, context));
    else initPeak = maxResources(initPeak, addResources(sidecars, writtenRequests(container, context)));
  }
  const running = containers.reduce(
    (sum, container) => addResources(sum, resizedRequests(container, context)),
    sidecars,
  );
  return maxResources(running, initPeak);
}

/** The API server copies limits into missing requests before a LimitRange sees the pod. Files and templates lack both steps. */
function writtenRequests({ resources }: Container, { defaultRequests }: RequestContext): Resources {
  return amountsOf({ ...defaultRequests, ...resources?.limits, ...resources?.requests });
}

function resizedRequests(container: Container, context: RequestContext): Resources {
  const written = writtenRequests(container, context);
  const status = context.statuses?.find(({ name }) => name === container.name);
  if (!status?.resources) return written;
  const granted = maxResources(amountsOf(status.resources.requests), amountsOf(status.allocatedResources));
  return context.resizeInfeasible ? granted : maxResources(written, granted);
}

/** A pod-level limit stands in for a missing request unless the containers ask for some. Huge pages always take it. */
function podLevelRequests({ resources }: PodSpec, ofContainers: Resources): Resources {
  const standIns = Object.entries(amountsOf(resources?.limits)).filter(
    ([name]) => isHugePages(name) || ofContainers[name] === undefined,
  );
  const requests = [...standIns, ...Object.entries(amountsOf(resources?.requests))];
  return Object.fromEntries(requests.filter(([name]) => name === 'cpu' || name === 'memory' || isHugePages(name)));
}

function isHugePages(resource: string): boolean {
  return resource.startsWith('hugepages-');
}

function amountsOf(list: ResourceList | undefined): Resources {
  const amounts = parseResources(list);
  const negative = Object.entries(amounts).find(([, amount]) => amount < 0);
  if (negative) throw new Error(`${negative[0]}: "${list?.[negative[0]]}" is negative, and must be 0 or more`);
  return amounts;
}
