import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import type { KubeObject } from '../../../core/apis/kubernetes/objects.ts';
import { memo } from '../../../core/base/memo.ts';
import { MINUTE_MS } from '../../../core/base/time.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import type { NodeObject } from '../../cluster/objects.ts';
import type { World } from '../../world.ts';

/** How old a decision's facts can be: a lagging watch, a snapshot's minute, a handler's time limit and a late call. */
export const STALE_MS = 5 * MINUTE_MS;

/** A value through time. */
class Timeline<T> {
  readonly #entries: { readonly at: number; readonly value: T }[] = [];

  get last(): T | undefined {
    return this.#entries.at(-1)?.value;
  }

  set(at: number, value: T): void {
    this.#entries.push({ at, value });
  }

  since(time: number): T[] {
    const first = this.#entries.findLastIndex(({ at }) => at <= time);
    return this.#entries.slice(Math.max(0, first)).map(({ value }) => value);
  }
}

export function isInitialized(node: NodeObject | undefined): boolean {
  return node?.metadata.labels?.[LABEL.initialized] === 'true';
}

/** What each pool has been like. tenon may act on any state that it could still have been seeing. */
export class Past {
  readonly #pools = new Map<string, Timeline<KubeObject>>();
  readonly #sizes = new Map<string, Timeline<number>>();
  readonly #initialized = new Set<string | undefined>();

  constructor({ api, clock }: World) {
    const notePool = (pool: KubeObject): void =>
      memo(this.#pools, pool.metadata.name, () => new Timeline()).set(clock.now(), pool);
    const noteNode = (node: NodeObject, change: number): void => {
      const sizes = memo(this.#sizes, node.metadata.labels?.[LABEL.nodePool] ?? '', () => new Timeline());
      if (change > 0) this.#initialized.add(instanceIdOf(node));
      if (change !== 0) sizes.set(clock.now(), (sizes.last ?? 0) + change);
    };
    for (const pool of api.all('NodePool')) notePool(pool);
    for (const node of api.all('Node')) noteNode(node, Number(isInitialized(node)));
    api.onChange('NodePool', ({ before, object }) => before?.spec === object.spec || notePool(object));
    api.onChange('Node', ({ before, after, object }) =>
      noteNode(object, Number(isInitialized(after)) - Number(isInitialized(before))),
    );
  }

  /** Each form that the pool has had, from `STALE_MS` before `time` until now. */
  formsOf(pool: string, time: number): KubeObject[] {
    return this.#pools.get(pool)?.since(time - STALE_MS) ?? [];
  }

  wasInitialized(instanceId: string): boolean {
    return this.#initialized.has(instanceId);
  }

  mostNodesOf(pool: string, time: number): number {
    return Math.max(0, ...(this.#sizes.get(pool)?.since(time - STALE_MS) ?? []));
  }
}
