/** Explains a node or a claim, present or gone. */

import { formatMoney } from '../../core/base/money.ts';
import { HOUR_MS } from '../../core/base/time.ts';
import type { Claim } from '../../core/model/claim.ts';
import type { Node } from '../../core/model/cluster/model.ts';
import { ownPoolOf } from '../../core/model/cluster/pool-provider.ts';
import type { Context } from '../../core/ports/context.ts';
import type { AuditRecord } from '../../events/audit.ts';
import { readClaimStory, readStory } from '../audit/story.ts';
import { phaseOf } from '../deployment/progress.ts';
import type { State } from '../deployment/state.ts';
import { formatAge, toSeconds } from '../deployment/times.ts';
import type { Explanation, Finding } from './explanation.ts';
import { stateFindings } from './machine-state.ts';
import { originOf, purchaseText } from './origin.ts';

/** Takes a node's name, a claim's name or an instance ID. Undefined if nothing ever had it. */
export async function explainMachine(context: Context, state: State, name: string): Promise<Explanation | undefined> {
  const { facts, view, cluster, now } = state.disruptionView;
  const named = cluster.nodes.find((node) => node.name === name || node.instanceId === name);
  const claim = named
    ? view.claimOf.get(named.name)
    : facts.claims.find((stored) => [stored.name, stored.instance?.id, stored.nodeName].includes(name));
  if (!claim) return named ? explainUnclaimed(state, named) : explainGone(await readStory(context, name), name);
  const node = view.nodeOf.get(claim.name);
  const history = await readClaimStory(context, claim.name);
  const { findings, choices } = originOf(history);
  return {
    ...titleOf(name, claim.name, claim.nodeName),
    summary: summaryOf(claim, now),
    findings: [...stateFindings(state, claim, node), ...findings],
    choices,
    history,
  };
}

function titleOf(asked: string, claimName: string, nodeName?: string): Pick<Explanation, 'kind' | 'name'> {
  return asked === claimName || !nodeName ? { kind: 'NodeClaim', name: claimName } : { kind: 'Node', name: nodeName };
}

function summaryOf(claim: Claim, now: number): string {
  const { name, nodePool, instance, createdAt } = claim;
  const machine = instance ? `, ${purchaseText(instance)} (${instance.id})` : '';
  return `${phaseOf(claim)}${machine}. NodePool ${nodePool} has had it as ${name} for ${formatAge(now - createdAt)}.`;
}

function explainUnclaimed(state: State, node: Node): Explanation {
  const pool = ownPoolOf(state.disruptionView.cluster, node);
  const summary = pool ? `In NodePool ${pool}, without a claim of tenon's.` : 'Not managed by tenon.';
  return { kind: 'Node', name: node.name, summary, findings: stateFindings(state, undefined, node) };
}

function explainGone(history: readonly AuditRecord[], asked: string): Explanation | undefined {
  const last = history.at(-1);
  if (!last) return undefined;
  const { findings, choices } = originOf(history);
  const hasEnded = last.event === 'Deleted' || last.event === 'LeakTerminated';
  const fate = last.reason === 'Released' ? 'Left running, for Karpenter, at' : 'Gone since';
  const ending: Finding = hasEnded
    ? { topic: 'gone', reason: last.reason, message: `${last.reason}: ${last.message}` }
    : {
        topic: 'gone',
        reason: 'Unknown',
        message: 'No removal was recorded, yet the state table has no claim for it.',
      };
  return {
    ...titleOf(asked, last.claimName ?? asked, last.nodeName),
    summary: hasEnded ? `${fate} ${toSeconds(last.at)}. ${lifeText(history, last)}` : 'Unaccounted for.',
    findings: [ending, ...findings],
    choices,
    history,
  };
}

function lifeText(history: readonly AuditRecord[], last: AuditRecord): string {
  if (!last.instanceId) return 'It never had an instance.';
  const end = history.find(({ event }) => event === 'Terminating') ?? last;
  const ms = Date.parse(end.at) - Date.parse(String(last.detail?.launchedAt));
  const cost = last.price === undefined ? '' : `, which cost about ${formatMoney((last.price * ms) / HOUR_MS)}`;
  return `It was ${purchaseText(last)} (${last.instanceId})${ms >= 0 ? ` for ${formatAge(ms)}${cost}` : ''}.`;
}
