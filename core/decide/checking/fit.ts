/** Checks that each host accepts its pods and has room for them, whichever offering it is launched as. */

import { formatTaint } from '../../apis/kubernetes/taints.ts';
import { memo } from '../../base/memo.ts';
import type { Pod, PodShape } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import { type Host, portsOf, totalRequests } from './hosts.ts';
import { portsClash, selectionKey, selectsNode, untoleratedTaint } from './node-rules.ts';
import type { Storage } from './storage.ts';

export function* checkFit(hosts: readonly Host[], storage: Storage): Generator<string> {
  const selectionKeys = new Map<PodShape, string>();
  const selectionOf = ({ shape }: Pod): string => memo(selectionKeys, shape, () => selectionKey(shape));
  yield* storage.check(hosts);
  for (const host of hosts.filter(({ unbound }) => unbound.length > 0)) {
    yield* checkRoom(host);
    yield* checkPorts(host);
    for (const pod of oneOfEach(host.unbound, ({ shape }) => shape)) {
      const taint = untoleratedTaint(pod.shape, host.taints);
      if (taint) yield `${podId(pod)} does not tolerate ${formatTaint(taint)} on ${host.name}`;
      if (pod.shape.usesDra) yield `${podId(pod)} has DRA claims, which cannot be planned for`;
    }
    for (const pod of oneOfEach(host.unbound.filter(selectionOf), selectionOf)) {
      const wrong = host.machines.find((machine) => !selectsNode(pod.shape, machine));
      if (wrong) yield `${podId(pod)} does not select ${host.name}${wrong.description}`;
    }
  }
}

function oneOfEach(pods: readonly Pod[], keyOf: (pod: Pod) => unknown): Iterable<Pod> {
  return new Map(pods.map((pod) => [keyOf(pod), pod])).values();
}

/** A node that is already over in a resource can still take pods that ask for none of it. */
function* checkRoom({ name, machines, unbound }: Host): Generator<string> {
  for (const [resource, amount] of Object.entries(totalRequests(unbound))) {
    const short = amount > 0 && machines.find(({ free }) => amount > (free[resource] ?? 0));
    if (short)
      yield `${name}${short.description} has too little ${resource}: ${short.free[resource] ?? 0} for ${amount}`;
  }
}

function* checkPorts({ name, machines, unbound }: Host): Generator<string> {
  const users = unbound.filter(({ shape }) => shape.hostPorts.length > 0);
  for (const [index, pod] of users.entries()) {
    const earlier = portsOf(users.slice(0, index));
    const taken = pod.shape.hostPorts.find((port) =>
      [earlier, ...machines.map(({ takenPorts }) => takenPorts)].some((ports) =>
        ports.some((other) => portsClash(port, other)),
      ),
    );
    if (taken) yield `${podId(pod)} needs host port ${taken.port}/${taken.protocol}, which is taken on ${name}`;
  }
}
