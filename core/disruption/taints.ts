/** Keeps Nodes' taints in line with the table, so that none is left behind by a crash or a lost table. */

import pMap from 'p-map';
import type { Node } from '../cluster/model.ts';
import type { Context } from '../context.ts';
import { LABEL, TAINT } from '../kubernetes/names.ts';
import { hasTaint } from '../kubernetes/taints.ts';
import { editNode, type NodeEdit } from '../live/node-edits.ts';
import { readNode } from '../live/reads.ts';
import { type Claim, isLeaving } from '../state/claim.ts';
import { readClaim } from '../state/claims.ts';
import { pauseOf } from './pause.ts';
import type { Survey } from './survey.ts';

/** Each edit wakes `disrupt` again, which then does the next lot. */
const MAX_EDITS_PER_PASS = 200;
const CONCURRENCY = 10;

interface TaintEdit {
  readonly claim: Claim;
  readonly node: Node;
  readonly edit: NodeEdit;
}

export async function alignTaints({ kube, tables }: Context, survey: Survey): Promise<void> {
  const apply = async ({ claim, node, edit }: TaintEdit): Promise<void> => {
    const live = await readNode(kube, node.name, node.instanceId ?? '');
    // Read after the Node, so that a taint which a new move has put there is not taken for a stray one.
    const current = await readClaim(tables, claim.name);
    const isStillRight = current && (edit.addTaints !== undefined || !isLeaving(current));
    if (live && isStillRight) await editNode(kube, live, edit);
  };
  await pMap(decideTaints(survey).slice(0, MAX_EDITS_PER_PASS), apply, { concurrency: CONCURRENCY });
}

function decideTaints(survey: Survey): TaintEdit[] {
  const { cluster, view, facts } = survey;
  const rolling = new Set(pauseOf(survey) ? [] : facts.moves.flatMap(({ rollout }) => rollout?.nodePool ?? []));
  return cluster.nodes.flatMap((node): TaintEdit[] => {
    const claim = view.claimOf.get(node.name);
    if (!claim || claim.deletion || node.deletedAt !== undefined) return [];
    if (!claim.move && hasTaint(node.taints, TAINT.disrupted)) {
      const wasDraining = node.labels[LABEL.excludeFromLoadBalancers] === 'karpenter';
      return [
        {
          claim,
          node,
          edit: { removeTaints: [TAINT.disrupted], removeLabels: wasDraining ? [LABEL.excludeFromLoadBalancers] : [] },
        },
      ];
    }
    const isNextToGo = claim.drift !== undefined && rolling.has(claim.nodePool);
    if (isNextToGo === hasTaint(node.taints, TAINT.drifted)) return [];
    return [{ claim, node, edit: isNextToGo ? { addTaints: [TAINT.drifted] } : { removeTaints: [TAINT.drifted] } }];
  });
}
