/** `tenon adopt`: says what it will do, refuses what would harm, and takes over. */

import { LABEL } from '../../core/apis/kubernetes/names.ts';
import { countOf } from '../../core/base/count.ts';
import { planAdoption, type Step } from '../../core/controllers/ownership/adoption-plan.ts';
import { readSigns } from '../../core/controllers/ownership/karpenter.ts';
import { takeOver } from '../../core/controllers/ownership/take-over.ts';
import { describeSign, isRunning, isScaledUp, signsIn } from '../../core/decide/ownership/karpenter-signs.ts';
import { viewCluster } from '../../core/decide/provisioning/cluster-view.ts';
import { brokenPools } from '../../core/decide/provisioning/pools.ts';
import type { KarpenterSign } from '../../core/model/cluster/model.ts';
import type { Facts } from '../../core/model/facts.ts';
import { hasYielded, type Ownership } from '../../core/model/ownership.ts';
import type { Context } from '../../core/ports/context.ts';
import { REFUSAL_FIX, tryClaimObjects } from '../../core/providers/claims/create-claim-object.ts';
import { readFacts } from '../../core/store/facts.ts';
import { readOwnership } from '../../core/store/ownership.ts';
import type { Diagnostic } from '../errors.ts';
import { alignColumns } from '../terminal.ts';
import { clusterAutoscalerWarnings } from './cluster-autoscaler.ts';
import { failure, type Item, type Result } from './result.ts';

export interface AdoptOptions {
  readonly dryRun?: boolean;
  readonly allowDrift?: boolean;
}

const SYMBOLS = { adopt: '+', tag: '+', drop: '-', leave: '=', wait: '?' } as const;

export async function adoptCluster(context: Context, { dryRun, allowDrift }: AdoptOptions = {}): Promise<Result> {
  const ownership = await readOwnership(context.tables);
  const facts = await readFacts(context);
  if (!ownership || !facts) {
    const refusal = failure('tenon has no current view of the cluster', 'run `tenon doctor` to see why.');
    return { lines: [], diagnostics: [refusal] };
  }
  const view = viewCluster(facts);
  const steps = await planAdoption(context, facts, view.pools);
  const warnings = brokenPools(view).map(
    ({ name, cause }): Diagnostic => ({
      severity: 'warning',
      summary: `NodePool "${name}" cannot launch nodes`,
      cause,
    }),
  );
  warnings.push(...(await clusterAutoscalerWarnings(context.kube)));
  // A dry run is for the time before Karpenter is stopped.
  const severity = dryRun ? 'warning' : 'error';
  const untimely = (await modeRefusals(context, ownership, facts)).map(
    (refusal): Diagnostic => ({ ...refusal, severity }),
  );
  const refusals = [...untimely, ...stepRefusals(steps, allowDrift), ...(await claimRefusals(context, facts))];
  const items = steps.map(itemOf);
  const table = alignColumns(
    items.map(({ action, name, node = '', instanceType = '', note }) => [
      `  ${SYMBOLS[action]} ${action}`,
      name,
      node,
      instanceType,
      note,
    ]),
  );
  const close = (...last: string[]) => [...table, ...(table.length > 0 ? [''] : []), ...last];
  if (dryRun || refusals.length > 0) {
    return { items, lines: close(`${totals(steps)} Nothing was changed.`), diagnostics: [...refusals, ...warnings] };
  }
  const failures = await takeOver(context, ownership, steps);
  const diagnostics = [...failures.map((what) => failure(what, 'run `tenon adopt` again.')), ...warnings];
  if (failures.length > 0)
    return { items, lines: close(`The adoption is not finished. The mode is still ${facts.mode}.`), diagnostics };
  const pause = `To hold off consolidation and drift: kubectl label namespace kube-system ${LABEL.pauseDisruption}=true`;
  return {
    items,
    lines: close(`tenon is active, and adopted ${countOf(count(steps, 'adopt'), 'NodeClaim')}.`, pause),
    diagnostics,
  };
}

async function modeRefusals(context: Context, ownership: Ownership, { snapshot, now }: Facts): Promise<Diagnostic[]> {
  // A snapshot that still shows it would send tenon straight back to shadow mode.
  const signs = [...(await readSigns(context.kube)), ...signsIn(snapshot.cluster)];
  const running = signs.find((sign) => isScaledUp(sign) || isRunning(sign, now));
  if (running) return [failure(`Karpenter is running: see ${describeSign(running)}`, howToStop(running))];
  if (!ownership.handingBack || hasYielded(ownership)) return [];
  return [
    failure('tenon is still handing its nodes back to Karpenter', 'finish that with `tenon release`, then adopt.'),
  ];
}

function howToStop({ kind, namespace, name }: KarpenterSign): string {
  if (kind === 'Lease') return 'stop Karpenter. If it has just stopped, its lease lapses within 2 minutes.';
  if (kind === 'Pod') return 'stop Karpenter, and wait for its pods to end.';
  return `kubectl scale deployment ${name} --namespace ${namespace} --replicas 0, and keep GitOps from undoing that.`;
}

async function claimRefusals(context: Context, { snapshot }: Facts): Promise<Diagnostic[]> {
  return (await tryClaimObjects(context, snapshot.cluster.nodePools)).map(({ nodePool, message, isUnchecked }) => ({
    ...failure(
      `a NodeClaim of NodePool "${nodePool}" was refused in a dry run`,
      isUnchecked ? 'run this as a user who may create NodeClaims.' : `${REFUSAL_FIX}.`,
    ),
    cause: message,
  }));
}

function stepRefusals(steps: readonly Step[], allowDrift = false): Diagnostic[] {
  const waiting = count(steps, 'wait');
  const drifting = allowDrift ? 0 : steps.filter((step) => step.kind === 'adopt' && step.wouldDrift).length;
  const refusals: Diagnostic[] = [];
  if (waiting > 0) {
    refusals.push(failure(`EC2 does not yet list ${countOf(waiting, 'new instance')}`, 'try again in a few minutes.'));
  }
  if (drifting > 0) {
    const summary = `tenon would replace ${countOf(drifting, 'node')} that Karpenter has not marked as drifted`;
    refusals.push(failure(summary, 'change the pool or class to match them, or accept that with --allow-drift.'));
  }
  return refusals;
}

function itemOf(step: Step): Item & { readonly action: Step['kind'] } {
  const instanceType = 'instance' in step ? step.instance.instanceType : undefined;
  return { action: step.kind, name: step.name, node: step.node?.name, instanceType, note: step.note };
}

function count(steps: readonly Step[], wanted: Step['kind']): number {
  return steps.filter(({ kind }) => kind === wanted).length;
}

function totals(steps: readonly Step[]): string {
  const kinds = (['adopt', 'tag', 'drop', 'leave'] as const).filter((kind) => kind === 'adopt' || count(steps, kind));
  return `${kinds.map((kind) => `${count(steps, kind)} to ${kind}`).join(', ')}.`;
}
