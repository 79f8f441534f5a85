/** The planner: a place for every pod that can have one, on the cheapest new nodes that the work budget finds. */

import { type Board, boardFor } from './board.ts';
import { indexOf } from './cluster-index.ts';
import { explain } from './explain.ts';
import { placeClass } from './first-fit.ts';
import { finishNode } from './launch-options.ts';
import { marketFor } from './market-cache.ts';
import type { Plan, PlanInput, Unplaced } from './model.ts';
import { classify, faultOf, optsOut, type PodClass, resourcesOf, shapesOf, topologyTermsOf } from './pod-classes.ts';
import { preferredNodeTerms } from './preferences.ts';
import { placeRemembered } from './remembered.ts';
import { bothOf, requiredTerms } from './requirements.ts';
import { templatesOf } from './templates.ts';
import { bulkOf } from './vectors.ts';

export function planNodes(input: PlanInput): Plan {
  const shapes = shapesOf(input.pods);
  const resources = resourcesOf(shapes);
  const classes = classify(input.pods, resources, indexOf(input.cluster));
  const demand = {
    terms: shapes.flatMap((shape) => bothOf(requiredTerms(shape), [...preferredNodeTerms(shape), []])),
    topologyKeys: new Set(shapes.flatMap(topologyTermsOf).map(({ topologyKey }) => topologyKey)),
  };
  const sources = input.pools
    .filter(({ manifest }) => manifest.spec.replicas === undefined)
    .flatMap(({ manifest, instanceTypes }) =>
      templatesOf(manifest, demand).map((template) => ({ template, instanceTypes })),
    );
  const market = marketFor(sources, input.cluster.daemonSets, resources);
  const sound = classes.filter((it) => !faultOf(it));
  const board = boardFor(input, sound, market);
  placeRemembered(board);
  const order = sound.toSorted((a, b) => b.shape.priority - a.shape.priority || bulkOf(b.size) - bulkOf(a.size));
  while (order.reduce((sum, podClass) => sum + placeClass(board, podClass), 0) > 0);
  const unplaced = classes.flatMap((podClass) => unplacedOf(board, podClass));
  return { newNodes: board.drafts.map((draft) => finishNode(board, draft)), placements: board.placements, unplaced };
}

function unplacedOf(board: Board, podClass: PodClass): Unplaced[] {
  const pods = board.waiting.get(podClass) ?? podClass.pods;
  if (pods.length === 0) return [];
  if (optsOut(podClass)) {
    return pods.map((pod) => ({ pod, reason: 'It asks for a node that belongs to no NodePool.', optedOut: true }));
  }
  const reason = explain(board, podClass);
  return pods.map((pod) => ({ pod, reason }));
}
