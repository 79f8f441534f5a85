/** A pod's effective requests, counted as kube-scheduler counts them. */

import {
  addResources,
  maxResources,
  parseResources,
  type ResourceList,
  type Resources,
  withoutZeros,
} from '../../apis/kubernetes/resources.ts';
import { type Container, type ContainerStatus, isSidecar, type PodSpec } from './pod-spec.ts';

/** What bears on a pod's requests from outside its spec. */
export interface Circumstances {
  /** What a LimitRange will give a container that names neither a request nor a limit. */
  readonly defaultRequests?: ResourceList;
  /** What the kubelet has granted, which differs from the spec during an in-place resize. */
  readonly statuses?: readonly ContainerStatus[];
  readonly resizeInfeasible?: boolean;
}

export function effectiveRequests(spec: PodSpec, circumstances: Circumstances): Resources {
  const ofContainers = containerTotal(spec, circumstances);
  const ofPod = { ...ofContainers, ...podLevelRequests(spec, ofContainers) };
  return { ...withoutZeros(addResources(ofPod, amountsOf(spec.overhead))), pods: 1 };
}

function containerTotal({ containers = [], initContainers = [] }: PodSpec, circumstances: Circumstances): Resources {
  let sidecars: Resources = {};
  let initPeak: Resources = {};
  for (const container of initContainers) {
    if (isSidecar(container)) sidecars = addResources(sidecars, resizedRequests(container, circumstances));
    else initPeak = maxResources(initPeak, addResources(sidecars, writtenRequests(container, circumstances)));
  }
  const running = containers.reduce(
    (sum, container) => addResources(sum, resizedRequests(container, circumstances)),
    sidecars,
  );
  return maxResources(running, initPeak);
}

/** The API server copies limits into missing requests before a LimitRange sees the pod. Files and templates lack both steps. */
function writtenRequests({ resources }: Container, { defaultRequests }: Circumstances): Resources {
  return amountsOf({ ...defaultRequests, ...resources?.limits, ...resources?.requests });
}

function resizedRequests(container: Container, circumstances: Circumstances): Resources {
  const written = writtenRequests(container, circumstances);
  const status = circumstances.statuses?.find(({ name }) => name === container.name);
  if (!status?.resources) return written;
  const granted = maxResources(amountsOf(status.resources.requests), amountsOf(status.allocatedResources));
  return circumstances.resizeInfeasible ? granted : maxResources(written, granted);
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
