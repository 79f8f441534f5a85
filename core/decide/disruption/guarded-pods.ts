/**
 * Narrows a node's pods to those that an annotation or a PDB may keep there. In a large cluster some PDB's status changes
 * every second, but what the PDBs select seldom does, so that is worked out apart.
 */

import { digestOfText } from '../../base/digest.ts';
import { DependentCache, memo } from '../../base/memo.ts';
import type { DisruptionBudget, Pod } from '../../model/cluster/model.ts';
import { budgetsCovering, podId } from '../../model/cluster/pods.ts';

interface Budgets {
  /** The same for two lists whose PDBs select the same pods. */
  readonly selection: string;
  /** The IDs of those that allow no disruption now. */
  readonly spent: ReadonlySet<string>;
}

interface Guard {
  readonly pod: Pod;
  /** The ID of its one PDB. Unset if it has `do-not-disrupt`, or several PDBs select it. */
  readonly budget?: string;
}

const selections = new WeakMap<DisruptionBudget, string>();
const summaries = new WeakMap<readonly DisruptionBudget[], Budgets>();
const guards = new DependentCache<readonly Pod[], readonly Guard[]>();

/** In their order. Each may yet turn out free to go. */
export function guardedAmong(pods: readonly Pod[], budgets: readonly DisruptionBudget[]): Pod[] {
  const { selection, spent } = memo(summaries, budgets, () => summaryOf(budgets));
  return guards
    .get(pods, [selection], () => pods.flatMap((pod) => guardOf(pod, budgets) ?? []))
    .filter(({ budget }) => budget === undefined || spent.has(budget))
    .map(({ pod }) => pod);
}

function summaryOf(budgets: readonly DisruptionBudget[]): Budgets {
  const texts = budgets.map((it) => memo(selections, it, () => JSON.stringify([podId(it), it.selector])));
  return {
    selection: digestOfText(texts.join()),
    spent: new Set(budgets.filter(({ disruptionsAllowed }) => disruptionsAllowed <= 0).map(podId)),
  };
}

function guardOf(pod: Pod, budgets: readonly DisruptionBudget[]): Guard | undefined {
  const [budget, another] = budgetsCovering(pod, budgets);
  if (pod.doNotDisrupt !== undefined || another) return { pod };
  return budget && { pod, budget: podId(budget) };
}
