/**
 * Counts the work of a search in steps, so that it stops at the same place on any machine and replays exactly. The
 * weights are fitted to measured CPU time, such that a step takes about a microsecond on a slow core.
 */

import type { Plan, PlanInput } from '../../model/plan.ts';

/** To set up a plan or a simulation: for each node, each pod and each distinct shape of pod. */
const SET_UP = { node: 3, pod: 12, shape: 90 };
/** For each shape, the planner sorts the nodes and looks through them. */
const PER_SHAPE_AND_NODE = 0.02;
/** For each pod that is packed onto a new node, at an effort of 1. */
const PER_PACKED_POD = 1000;
const PER_NEW_NODE = 500;
/** The scheduler model's look at one node for one pod. */
const PER_LOOK = 0.15;
/** For the quick test of room that may spare a plan. */
const PER_TESTED_NODE = 0.2;
/** To check a move, and to work out the cluster that it leaves. */
const PER_CLUSTER_POD = 1;
const PER_ESTIMATED_POD = 7;

type Sized = Pick<PlanInput, 'pods' | 'cluster'>;

export class Work {
  #steps = 0;

  get steps(): number {
    return Math.round(this.#steps);
  }

  planned(input: PlanInput, { newNodes }: Pick<Plan, 'newNodes'> = { newNodes: [] }): void {
    const { pods, cluster, options } = input;
    const packed = newNodes.reduce((sum, node) => sum + node.pods.length, 0);
    this.#steps +=
      setUpSteps(input) +
      PER_SHAPE_AND_NODE * shapeCount({ pods }) * cluster.nodes.length +
      PER_NEW_NODE * newNodes.length +
      PER_PACKED_POD * options.effort * packed;
  }

  scheduled(input: Sized, { orders, looks }: { readonly orders: number; readonly looks: number }): void {
    this.#steps += orders * setUpSteps(input) + PER_LOOK * looks;
  }

  tested({ cluster }: Sized): void {
    this.#steps += PER_TESTED_NODE * cluster.nodes.length;
  }

  changed({ cluster }: Sized): void {
    this.#steps += PER_CLUSTER_POD * cluster.pods.length;
  }

  estimated(podCount: number): void {
    this.#steps += PER_ESTIMATED_POD * podCount;
  }
}

function setUpSteps({ pods, cluster }: Sized): number {
  return SET_UP.node * cluster.nodes.length + SET_UP.pod * pods.length + SET_UP.shape * shapeCount({ pods });
}

function shapeCount({ pods }: Pick<PlanInput, 'pods'>): number {
  return new Set(pods.map(({ shape }) => shape.id)).size;
}
