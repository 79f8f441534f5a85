import type { NodeInfo, Placed } from './node-info.ts';
import type { PodInfo } from './pod-info.ts';

interface Preemption {
  readonly node: NodeInfo;
  readonly victims: readonly Placed[];
}

/**
 * Among nodes that lack only room, finds the one where the least important pods would have to go.
 * Unlike kube-scheduler, it does not preempt to meet a topology rule, or prefer victims that have no PDB.
 */
export function findPreemption(key: string, info: PodInfo, nodes: readonly NodeInfo[]): Preemption | undefined {
  const topPriority = ({ victims }: Preemption): number => victims[0]?.info.priority ?? 0;
  return nodes
    .map((node) => ({ node, victims: victimsOn(node, key, info) }))
    .filter(({ victims }) => victims.length > 0)
    .sort((a, b) => topPriority(a) - topPriority(b) || a.victims.length - b.victims.length)[0];
}

/** Takes every lower pod off the node, then spares as many as still leave room, most important first. */
function victimsOn(node: NodeInfo, key: string, info: PodInfo): Placed[] {
  const lower = [...node.pods].filter(([, placed]) => placed.info.priority < info.priority);
  lower.sort(([, a], [, b]) => b.info.priority - a.info.priority);
  for (const entry of lower) node.remove(...entry);
  const wouldFit = node.hasRoomFor(key, info);
  const victims = lower.filter((entry) => {
    node.add(...entry);
    if (!wouldFit || node.hasRoomFor(key, info)) return false;
    node.remove(...entry);
    return true;
  });
  for (const entry of victims) node.add(...entry);
  return victims.map(([, placed]) => placed);
}
