/** Where consolidation ends: the controller's rounds, played on paper until none finds a move. */

import { LABEL } from '../../core/apis/kubernetes/names.ts';
import { isEphemeralTaint } from '../../core/apis/kubernetes/taints.ts';
import { countOf } from '../../core/base/count.ts';
import { inFlightNodeOf } from '../../core/decide/consolidation/planned-nodes.ts';
import { changedCluster } from '../../core/decide/consolidation/projection.ts';
import { podsOn } from '../../core/decide/disruption/blockers.ts';
import type { Cluster, Node } from '../../core/model/cluster/model.ts';
import { belongsToNode, podId } from '../../core/model/cluster/pods.ts';
import type { Diagnostic } from '../errors.ts';
import { type Action, createAction, nodeNamer } from './actions.ts';
import { planInputOf } from './plan-input.ts';
import type { Preview } from './preview.ts';
import { type Ending, playRounds } from './rounds.ts';
import type { Situation } from './situation.ts';

/** Starts from the cluster as the plain preview leaves it. */
export function consolidatedPreview(
  situation: Situation,
  plain: Preview,
  now: number,
  onRound?: (round: number) => void,
): Preview {
  const cluster = provisioned(situation, plain.actions);
  const ending = playRounds({ ...situation, cluster }, nodeNamer(plain.actions), now, onRound);
  const originals = new Map(situation.cluster.pods.map((pod) => [podId(pod), pod]));
  const launched = [...ending.launched].map(([name, node]) => ({
    ...createAction(name, node),
    reason: 'takes pods from nodes that cost more',
  }));
  // Nodes that were launched and removed again on the way are left out, so the others are numbered anew.
  const nameIn = nodeNamer(plain.actions.filter(({ kind }) => kind !== 'create'));
  const actions = [...plain.actions, ...launched].flatMap((action): Action | never[] => {
    const { kind, name, nodePool = '' } = action;
    if (kind === 'remove') return action;
    const removal = ending.removed.get(name);
    if (removal) return kind === 'create' ? [] : { ...action, kind: 'remove', pods: [], reason: removal };
    const pods = podsOn(ending.cluster, name)
      .filter((pod) => !pod.finished && !belongsToNode(pod))
      .map((pod) => originals.get(podId(pod)) ?? pod);
    if (kind === 'create') return { ...action, name: nameIn(nodePool), pods };
    const blocker = ending.blockers.get(name);
    return blocker === undefined ? { ...action, pods } : { ...action, kind: 'hold', pods, reason: blocker };
  });
  return { ...plain, actions, warnings: [...plain.warnings, ...warningsOf(ending)] };
}

function provisioned(situation: Situation, actions: readonly Action[]): Cluster {
  const { pools } = planInputOf(situation);
  const { nodes, pods, ...rest } = changedCluster(situation.cluster, {
    removed: new Set(actions.filter(({ kind }) => kind === 'remove').map(({ name }) => name)),
    added: actions.flatMap(({ name, planned }) => (planned ? inFlightNodeOf(name, planned, pools) : [])),
    placements: actions.flatMap(({ name, pods }) =>
      pods.filter(({ nodeName }) => nodeName !== name).map((pod) => ({ pod, target: name })),
    ),
  });
  // What is still pending has no place, and would only be planned again in every round.
  return { ...rest, nodes: nodes.map(markedIfUp), pods: pods.filter(({ nodeName }) => nodeName) };
}

/** A Node written in a file may say nothing of its life so far, and is then taken to be initialized. */
function markedIfUp(node: Node): Node {
  const { labels, taints } = node;
  if (labels[LABEL.registered] || taints.some(isEphemeralTaint)) return node;
  return { ...node, labels: { ...labels, [LABEL.initialized]: 'true' } };
}

function warningsOf({ settled, rounds }: Ending): Diagnostic[] {
  const summary = `consolidation had not ended after ${countOf(rounds, 'round')}; the plan shows how far it came`;
  return settled ? [] : [{ severity: 'warning', summary }];
}
