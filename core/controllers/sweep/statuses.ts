/** The status of each NodePool and NodeOverlay. */

import { readyCondition, stampConditions, trueCondition } from '../../apis/kubernetes/conditions.ts';
import type { Condition, KubeObject } from '../../apis/kubernetes/objects.ts';
import { addResources, formatResources, type Resources } from '../../apis/kubernetes/resources.ts';
import { readNodeOverlay } from '../../apis/manifests/node-overlay.ts';
import { describeProblems } from '../../apis/manifests/reading.ts';
import { canonicalJson } from '../../base/digest.ts';
import { describeError } from '../../base/errors.ts';
import type { ClusterView } from '../../decide/provisioning/cluster-view.ts';
import { isOwnPool } from '../../model/cluster/pool-provider.ts';
import type { Facts } from '../../model/facts.ts';
import { NODE_COUNT } from '../../model/plan.ts';
import { describeTrouble, type Trouble } from '../../model/trouble.ts';
import type { Context } from '../../ports/context.ts';
import { readPoolConditions } from '../../store/pool-conditions.ts';
import { readAllTroubles } from '../../store/troubles.ts';

const ALWAYS_SHOWN: Resources = { cpu: 0, memory: 0, pods: 0, 'ephemeral-storage': 0 };
const VALID = 'ValidationSucceeded';

interface Status {
  readonly conditions?: readonly Condition[];
  readonly resources?: Readonly<Record<string, string | number | null>>;
  readonly nodes?: number;
}

type Report = Status & { readonly conditions: readonly Condition[] };

/** What this function last wrote. A status change makes no new snapshot, so the snapshot's copy may be older. */
const written = new WeakMap<Context, Map<string, string>>();

export async function reportStatuses(context: Context, facts: Facts, view: ClusterView): Promise<void> {
  const { nodeOverlays } = facts.snapshot.cluster;
  const nodePools = facts.snapshot.cluster.nodePools.filter(isOwnPool);
  const reported = nodePools.length > 0 ? await readPoolConditions(context) : [];
  const troubles = nodePools.length > 0 ? await readAllTroubles(context, view.failures, facts.now) : [];
  const ofPools = nodePools.map((object) => {
    const { name } = object.metadata;
    const extra = reported.filter(({ nodePool }) => nodePool === name).map(({ condition }) => condition);
    const conditions = [...poolConditions(name, view), ...extra, ...troubleCondition(name, troubles)];
    const report = { ...poolTotals(name, facts), conditions };
    return { kind: 'NodePool', object, report } as const;
  });
  const ofOverlays = (facts.settings.featureGates.NodeOverlay ? nodeOverlays : []).map(
    (object) => ({ kind: 'NodeOverlay', object, report: { conditions: overlayConditions(object, view) } }) as const,
  );
  const before = written.get(context);
  const after = new Map<string, string>();
  for (const { kind, object, report } of [...ofPools, ...ofOverlays]) {
    const { name, uid = name, generation } = object.metadata;
    const summary = canonicalJson([generation, report]);
    try {
      if (before?.get(uid) !== summary) await patchStatus(context, kind, object, report);
      after.set(uid, summary);
    } catch (error) {
      context.log.warn('failed writing status', { [kind]: name, error: describeError(error) });
    }
  }
  written.set(context, after);
}

function poolTotals(name: string, { claims }: Facts): Status {
  const launched = claims.flatMap(({ nodePool, instance, deletion }) =>
    nodePool === name && !deletion ? (instance ?? []) : [],
  );
  const capacity = launched.map((instance) => instance.capacity).reduce(addResources, ALWAYS_SHOWN);
  return { nodes: launched.length, resources: formatResources({ ...capacity, [NODE_COUNT]: launched.length }) };
}

function poolConditions(name: string, { unusablePools }: ClusterView): Condition[] {
  const { reason, cause: message } = unusablePools.find((pool) => pool.name === name) ?? {};
  const isInvalid = reason === 'NodePoolValidationFailed';
  const valid: Condition = isInvalid ? { type: VALID, status: 'False', reason, message } : trueCondition(VALID);
  const status = isInvalid || reason === 'NodeClassReadinessUnknown' ? 'Unknown' : 'False';
  const classReady: Condition = reason
    ? { type: 'NodeClassReady', status, reason, message }
    : trueCondition('NodeClassReady');
  return [valid, classReady, readyCondition([valid, classReady])];
}

/** It is there only while something is wrong. As in Karpenter, failing launches leave `Ready` alone. */
function troubleCondition(name: string, troubles: readonly Trouble[]): Condition[] {
  const own = troubles.filter(({ nodePool = name }) => nodePool === name);
  const message = own.map((trouble) => describeTrouble({ ...trouble, nodePool: undefined })).join(' ');
  return own.slice(0, 1).map(({ reason }) => ({ type: 'Healthy', status: 'False', reason, message }));
}

function overlayConditions(object: KubeObject, { conflicts }: ClusterView): Condition[] {
  const reading = readNodeOverlay(object);
  const message = reading.ok ? conflicts.get(object.metadata.name) : describeProblems(reading.problems);
  const reason = reading.ok ? 'Conflict' : 'RuntimeValidation';
  const valid: Condition = message ? { type: VALID, status: 'False', reason, message } : trueCondition(VALID);
  return [valid, readyCondition([valid])];
}

async function patchStatus(
  { kube, clock }: Context,
  kind: 'NodePool' | 'NodeOverlay',
  { metadata }: KubeObject,
  report: Report,
): Promise<void> {
  const ref = { kind, name: metadata.name };
  const live = await kube.get(ref);
  if (!live) return;
  const before: Status = live.status ?? {};
  const conditions = stampConditions(report.conditions, before.conditions, clock.now(), metadata.generation);
  // A merge patch removes only what it sets to null.
  const gone = Object.fromEntries(Object.keys(before.resources ?? {}).map((resource) => [resource, null]));
  const status = { ...report, conditions, resources: report.resources && { ...gone, ...report.resources } };
  const summary = ({ nodes, resources, conditions }: Status) => canonicalJson([nodes, resources, conditions]);
  if (summary(status) !== summary(before)) await kube.patch(ref, { status }, 'status');
}
