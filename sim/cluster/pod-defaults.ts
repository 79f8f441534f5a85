import type { Toleration } from '../../core/apis/kubernetes/objects.ts';
import type { ResourceList } from '../../core/apis/kubernetes/resources.ts';
import { tolerates } from '../../core/apis/kubernetes/taints.ts';
import type { ApiServer } from './api-server.ts';
import type { Container, PodSpec } from './objects.ts';

export const NOT_READY = 'node.kubernetes.io/not-ready';
export const UNREACHABLE = 'node.kubernetes.io/unreachable';
export const DEFAULT_GRACE_SECONDS = 30;

const DEFAULT_TOLERATIONS = [NOT_READY, UNREACHABLE].map(
  (key) => ({ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 }) satisfies Toleration,
);
const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);

/** What the API server's defaulting and its built-in admission plugins add to a new pod. */
export function withPodDefaults(api: ApiServer, namespace: string | undefined, spec: PodSpec): PodSpec {
  const tolerations = spec.tolerations ?? [];
  const defaultRequests = defaultRequestsIn(api, namespace);
  const complete = (container: Container): Container => withContainerDefaults(container, defaultRequests, spec);
  return {
    ...spec,
    containers: spec.containers?.map(complete),
    initContainers: spec.initContainers?.map(complete),
    tolerations: [...tolerations, ...DEFAULT_TOLERATIONS.filter((taint) => !tolerates(tolerations, taint))],
    priority: spec.priority ?? priorityOf(api, spec.priorityClassName),
    terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
  };
}

function withContainerDefaults(container: Container, defaultRequests: ResourceList, spec: PodSpec): Container {
  const { limits, requests } = container.resources ?? {};
  const ports = container.ports?.map((port) => (spec.hostNetwork ? { hostPort: port.containerPort, ...port } : port));
  return { ...container, ports, resources: { limits, requests: { ...defaultRequests, ...limits, ...requests } } };
}

function defaultRequestsIn(api: ApiServer, namespace: string | undefined): ResourceList {
  const ranges = api.all('LimitRange').filter(({ metadata }) => metadata.namespace === namespace);
  const limits = ranges.flatMap(({ spec }) => spec?.limits ?? []).filter(({ type }) => type === 'Container');
  return Object.assign({}, ...limits.flatMap((limit) => [limit.max, limit.default, limit.defaultRequest]));
}

function priorityOf(api: ApiServer, className: string | undefined): number {
  if (!className) return api.all('PriorityClass').find((each) => each.globalDefault)?.value ?? 0;
  return SYSTEM_PRIORITIES.get(className) ?? api.get('PriorityClass', className)?.value ?? 0;
}
