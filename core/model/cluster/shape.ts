import type { Affinity } from '../../apis/kubernetes/objects.ts';
import { canonicalJson, digestOfText } from '../../base/digest.ts';
import type { HostPort, PodShape } from './model.ts';
import { isSidecar, type PodSpec } from './pod-spec.ts';
import { type Circumstances, effectiveRequests } from './requests.ts';

const DEFAULT_GRACE_PERIOD_SECONDS = 30;

export function shapeOf(spec: PodSpec, circumstances: Circumstances): PodShape {
  const containers = [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
  const fields: Omit<PodShape, 'id'> = {
    requests: effectiveRequests(spec, circumstances),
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
