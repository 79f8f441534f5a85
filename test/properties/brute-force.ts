/** Tries every place that one more pod could go, with the checker as the judge. */

import { LABEL } from '../../core/apis/kubernetes/names.ts';
import { checkPlan } from '../../core/decide/checking/check-plan.ts';
import {
  matchesSomeTerm,
  selectsNode,
  unmetRequirement,
  untoleratedTaint,
  withAliases,
} from '../../core/decide/checking/node-rules.ts';
import { podId } from '../../core/model/cluster/pods.ts';
import { plannedNode } from '../core/decide/checking/build.ts';

/** The one custom label of the generated clusters: absent, or with a value that something names. None is made up. */
function customLabels({ cluster }, pod, { manifest }) {
  const { requirements } = manifest.spec.template.spec;
  const named = JSON.stringify([
    requirements,
    pod.shape.nodeSelector,
    termsOf(pod),
    cluster.nodes.map(({ labels }) => labels),
  ]);
  const teams = requirements.some(({ key }) => key === 'team')
    ? ['red', 'blue'].filter((team) => named.includes(`"${team}"`))
    : [];
  return [{}, ...teams.map((team) => ({ team }))];
}

function termsOf({ shape }) {
  return shape.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

/** Says where a pod that the plan leaves out could go, if there is such a place. */
export function findPlace(input, plan) {
  const kindOf = ({ pod }) => JSON.stringify([pod.namespace, pod.labels, pod.shape.id, pod.volumeClaims]);
  for (const { pod, reason } of new Map(plan.unplaced.map((each) => [kindOf(each), each])).values()) {
    const rest = { ...plan, unplaced: plan.unplaced.filter((other) => other.pod !== pod) };
    for (const [place, extended] of extensions(input, rest, pod)) {
      if (checkPlan(input, extended).length === 0 && canBindLast(input, extended, pod))
        return `${podId(pod)} fits ${place}, but was left out: ${reason}`;
    }
  }
  return undefined;
}

function* extensions(input, plan, pod) {
  const targets = [
    ...input.cluster.nodes.map(({ name }) => ({ pod, target: name, inFlight: false })),
    ...input.inFlight.map(({ claimName }) => ({ pod, target: claimName, inFlight: true })),
  ];
  for (const placement of targets) yield [placement.target, { ...plan, placements: [...plan.placements, placement] }];
  for (const [index, node] of plan.newNodes.entries()) {
    yield [
      `new node ${index + 1}`,
      { ...plan, newNodes: plan.newNodes.with(index, { ...node, pods: [...node.pods, pod] }) },
    ];
  }
  for (const pool of input.pools) {
    for (const labels of customLabels(input, pod, pool)) yield* newNodes(input, plan, pod, pool, labels);
  }
}

function* newNodes(input, plan, pod, pool, labels) {
  const withNode = (choices) => ({
    ...plan,
    newNodes: [...plan.newNodes, { ...plannedNode(pool, [pod], choices, labels), minValuesRelaxed: true }],
  });
  const relaxed = { ...input, options: { ...input.options, minValuesPolicy: 'BestEffort' } };
  const choices = pool.instanceTypes.flatMap((type) => type.offerings.map((offering) => [type, offering]));
  const { metadata, spec } = pool.manifest.spec.template;
  const identityOf = ([type, offering]) => ({
    name: '',
    labels: withAliases({ ...metadata?.labels, ...labels, ...type.labels, ...offering.labels }),
  });
  // Only to save time: the checker would refuse these too.
  const isPlausible = (choice) =>
    choice[1].available &&
    choice[0].allocatable.cpu >= pod.shape.requests.cpu &&
    !untoleratedTaint(pod.shape, spec.taints ?? []) &&
    !unmetRequirement(spec.requirements, identityOf(choice).labels) &&
    selectsNode(pod.shape, identityOf(choice));
  const workable = choices.filter(
    (choice) => isPlausible(choice) && checkPlan(relaxed, withNode([choice])).length === 0,
  );
  for (const [type, { zone, capacityType }] of workable) {
    // Under minValues one type is too few, so all that work in the same way are tried together.
    const alike = workable.filter(([, other]) => other.zone === zone && other.capacityType === capacityType);
    const place = `${type.name} ${capacityType} in ${zone} of ${pool.manifest.metadata.name} ${JSON.stringify(labels)}`;
    yield [place, withNode(alike.filter(([other]) => other === type))];
    // A claim's requirements have no "or", so its types all meet the same one of the pod's terms.
    for (const term of termsOf(pod) ?? [undefined]) {
      const meets = (choice) => !term || matchesSomeTerm([term], identityOf(choice));
      yield [place, withNode(alike.filter(meets))];
    }
  }
}

/**
 * The checker accepts a plan if some order of binding may work. A pod that is added afterwards has only one order,
 * so the rest of the plan is carried out first, on each new node's first offering, and the pod is checked again.
 */
function canBindLast(input, { newNodes, placements }, pod) {
  const hosts = [
    ...input.cluster.nodes
      .filter(({ name }) => !input.leaving.has(name))
      .map((node) => ({ ...node, claimName: node.name })),
    ...input.inFlight,
    ...newNodes.map((node, index) => launched(input, node, `new-${index}`)),
  ];
  const all = [
    ...placements,
    ...newNodes.flatMap(({ pods }, index) => pods.map((each) => ({ pod: each, target: `new-${index}` }))),
  ];
  const targets = new Map(all.map((placement) => [placement.pod, placement.target]));
  const pods = input.cluster.pods.map((each) =>
    each !== pod && targets.has(each) ? { ...each, nodeName: targets.get(each) } : each,
  );
  // As nodes in flight, they all keep room for the DaemonSet pods that they still lack.
  const inFlight = hosts.map((host) => ({ ...host, nodeName: host.claimName, launched: true, planned: [] }));
  const last = { newNodes: [], placements: [{ pod, target: targets.get(pod), inFlight: true }], unplaced: [] };
  return checkPlan({ ...input, cluster: { ...input.cluster, pods }, pods: [pod], inFlight }, last).length === 0;
}

function launched({ pools }, { nodePool, labels, options: [{ instanceType, offerings }] }, claimName) {
  const { manifest, instanceTypes } = pools.find((pool) => pool.manifest.metadata.name === nodePool);
  const type = instanceTypes.find(({ name }) => name === instanceType);
  const bought = { [LABEL.zone]: offerings[0].zone, [LABEL.capacityType]: offerings[0].capacityType };
  const taints = manifest.spec.template.spec.taints ?? [];
  return { claimName, labels: { ...labels, ...type.labels, ...bought }, taints, allocatable: type.allocatable };
}
