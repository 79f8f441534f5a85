import { memo } from '../core/base/memo.ts';

/** Values in groups, each under a key within its group. An emptied group takes no memory. */
export class Index<V> {
  readonly #groups = new Map<string, Map<string, V>>();

  get(group: string, key: string): V | undefined {
    return this.#groups.get(group)?.get(key);
  }

  values(group: string): V[] {
    return [...(this.#groups.get(group)?.values() ?? [])];
  }

  all(): V[] {
    return [...this.#groups.values()].flatMap((group) => [...group.values()]);
  }

  set(group: string, key: string, value: V): void {
    memo(this.#groups, group, () => new Map()).set(key, value);
  }

  delete(group: string, key: string): void {
    const members = this.#groups.get(group);
    members?.delete(key);
    if (members?.size === 0) this.#groups.delete(group);
  }
}
