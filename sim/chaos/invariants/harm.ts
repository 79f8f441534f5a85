/** No pod is evicted, deleted or terminated with its machine, except as its manifests allow. */

import { SECOND_MS } from '../../../core/base/time.ts';
import type { Machine } from '../../cloud/machines.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import { keyOf, type PodObject } from '../../cluster/objects.ts';
import { DEFAULT_GRACE_SECONDS } from '../../cluster/pod-defaults.ts';
import { isOurs } from '../stage.ts';
import type { Evidence } from './evidence.ts';
import { HEALTH_REASONS, isProtected, SKEW_MS, shortestOf, workloadOn } from './protection.ts';

/** A deadline is worked out before its record is written, and the write may be slow. */
const LATEST_WRITE_MS = 70 * SECOND_MS;

export function watchHarm(evidence: Evidence): void {
  const { kube, machines } = evidence.world;
  const note = kube.onPodRemoved;
  kube.onPodRemoved = (pod, how) => {
    note(pod, how);
    checkPodRemoval(evidence, pod, how);
  };
  machines.onChange((machine, before) => {
    if (before && machine.state === 'shutting-down' && machine.endedBy === 'tenon') {
      checkTermination(evidence, machine, before);
    }
  });
}

/** When the drain may stop waiting for PDBs and annotations. */
function deadlineOf(evidence: Evidence, machine: Machine): number {
  const startedAt = evidence.ledger.first(machine.id, 'Deleting')?.writtenAt ?? Number.POSITIVE_INFINITY;
  const isForHealth = evidence.ledger
    .of(machine.id)
    .some(({ event, reason }) => event === 'Deleting' && HEALTH_REASONS.includes(reason));
  const graceMs =
    isForHealth && evidence.causes.hasBroken(machine.id) ? 0 : shortestOf(evidence, machine, 'terminationGracePeriod');
  return startedAt + graceMs - SKEW_MS - LATEST_WRITE_MS;
}

function checkPodRemoval(evidence: Evidence, pod: PodObject, how: 'evicted' | 'deleted'): void {
  const { world, ledger, report } = evidence;
  const now = world.clock.now();
  const node = world.api.get('Node', pod.spec.nodeName ?? '');
  const machine = node && world.machines.get(instanceIdOf(node) ?? '');
  const what = `${keyOf(pod.metadata)} was ${how} from ${pod.spec.nodeName}`;
  if (!node) return;
  if (!machine || !isOurs(world, machine)) return void report('not-ours', what);
  if (!ledger.first(machine.id, 'Deleting')) return void report('unaudited', `${what}, whose removal has no record`);
  const graceMs = (pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * SECOND_MS;
  if (now + graceMs >= deadlineOf(evidence, machine)) return;
  // The Eviction API itself upholds PDBs, so only going round it can break one.
  if (how === 'deleted') report('pdb', `${what} without the Eviction API, and no deadline was near`);
  else if (isProtected(pod, now)) report('do-not-disrupt', `${what}, and no deadline was near`);
}

function checkTermination(evidence: Evidence, machine: Machine, before: Machine): void {
  const { world, ledger, report } = evidence;
  const { id } = machine;
  if (!isOurs(world, machine)) return void report('not-ours', `${id} was terminated`);
  if (!ledger.first(id, 'Terminating', 'LeakTerminated')) report('unaudited', `${id} was terminated without a record`);
  const nodeName = world.kubelets.nodeOf(id)?.metadata.name;
  const [pod] = before.state === 'running' ? workloadOn(evidence, nodeName) : [];
  if (pod && world.clock.now() < deadlineOf(evidence, machine)) {
    report('undrained', `${id} was terminated while ${keyOf(pod.metadata)} was on ${nodeName}`);
  }
}
