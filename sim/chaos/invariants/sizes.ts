import { isDeepStrictEqual } from 'node:util';
import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import { parseResources, type ResourceList, type Resources } from '../../../core/apis/kubernetes/resources.ts';
import { memo } from '../../../core/base/memo.ts';
import { NODE_COUNT } from '../../../core/model/plan.ts';
import type { Machine } from '../../cloud/machines.ts';
import type { NodeObject } from '../../cluster/objects.ts';
import { fieldAt } from '../../cluster/patches.ts';
import type { World } from '../../world.ts';

/**
 * How much of a resource some machines have. A Node from a user's file may report another size than its type has
 * here, and a class may be edited. tenon may count any size that a type has been seen to have, so totals are ranges.
 */
export class Sizes {
  readonly #byType = new Map<string | undefined, Resources[]>();

  constructor({ api, machines, hardware }: World) {
    const noteMachine = ({ instanceType, tags }: Machine): void =>
      this.#note(instanceType, hardware.of(instanceType, tags)?.capacity);
    const noteNode = (node: NodeObject): void => {
      const capacity = fieldAt(node, 'status.capacity') as ResourceList | undefined;
      this.#note(node.metadata.labels?.[LABEL.instanceType], capacity && parseResources(capacity));
    };
    for (const machine of machines.all()) noteMachine(machine);
    for (const node of api.all('Node')) noteNode(node);
    machines.onChange((machine, before) => before || noteMachine(machine));
    api.onChange('Node', ({ before, object }) => before || noteNode(object));
  }

  totalOf(machines: readonly Machine[], resource: string): { readonly least: number; readonly most: number } {
    if (resource === NODE_COUNT) return { least: machines.length, most: machines.length };
    let [least, most] = [0, 0];
    for (const { instanceType } of machines) {
      const amounts = this.#byType.get(instanceType)?.map((size) => size[resource] ?? 0) ?? [0];
      least += Math.min(...amounts);
      most += Math.max(...amounts);
    }
    return { least, most };
  }

  #note(instanceType: string | undefined, size: Resources | undefined): void {
    if (!size) return;
    const known = memo(this.#byType, instanceType, () => []);
    if (!known.some((each) => isDeepStrictEqual(each, size))) known.push(size);
  }
}
