import type { ApiServer } from '../api-server.ts';
import { controllerOf, keyOf, type ObjectOf } from '../objects.ts';

const REACTION_MS = 50;

/** Gives a function that notes a key. Soon afterwards `work` runs once for each key noted. */
export function workQueue(api: ApiServer, work: (key: string) => void, delayMs = REACTION_MS): (key: string) => void {
  let keys = new Set<string>();
  const drain = (): void => {
    const due = keys;
    keys = new Set();
    for (const key of due) work(key);
  };
  return (key) => {
    if (keys.size === 0) api.clock.after(delayMs, drain);
    keys.add(key);
  };
}

/** Reconciles an object whenever its spec changes, or an object of `ownedKind` that it controls. */
export function runController<K extends string>(
  api: ApiServer,
  kind: K,
  ownedKind: string,
  reconcile: (object: ObjectOf<K>) => void,
): void {
  const note = workQueue(api, (key) => {
    const object = api.get(kind, key);
    if (object && !object.metadata.deletionTimestamp) reconcile(object);
  });
  api.onChange(kind, ({ before, object }) => {
    if (!before || before.spec !== object.spec) note(keyOf(object.metadata));
  });
  api.onChange(ownedKind, ({ object }) => {
    const owner = controllerOf(object);
    if (owner?.kind === kind) note(keyOf({ namespace: object.metadata.namespace, name: owner.name }));
  });
}
