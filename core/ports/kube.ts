/** The Kubernetes API. */

import type { Kind, Selection } from '../apis/kubernetes/kinds.ts';
import type { KubeObject } from '../apis/kubernetes/objects.ts';

export interface ObjectRef {
  readonly kind: Kind;
  readonly namespace?: string;
  readonly name: string;
}

export interface ListPage {
  /** Each has its `apiVersion` and `kind`, which the API server leaves out of built-in lists. */
  readonly items: readonly KubeObject[];
  readonly resourceVersion: string;
  readonly continueToken?: string;
  /** The API server's estimate of the objects after this page. It gives none with a selector. */
  readonly remaining?: number;
}

export type WatchEvent =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED'; readonly object: KubeObject }
  | { readonly type: 'BOOKMARK'; readonly resourceVersion: string };

export interface WatchOptions {
  readonly resourceVersion: string;
  /** The server is asked to close the watch after this long. One that stays silent much longer is an error. */
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
  /** Called once the server has accepted the watch. */
  readonly onOpen: () => void;
  readonly onEvent: (event: WatchEvent) => void;
}

export type JsonPatch = readonly { readonly op: 'add' | 'test'; readonly path: string; readonly value: unknown }[];

/** `conflict` is a 409: the object exists already, or has changed since the `resourceVersion` in the patch. */
export type WriteResult = KubeObject | 'missing' | 'conflict';

/** `blocked` is a 429, or the 500 for a pod under several PDBs. `gone` is a 404, or a 409 for another pod's UID. */
export type EvictionResult =
  { readonly kind: 'evicted' | 'gone' } | { readonly kind: 'blocked'; readonly message: string };

/** The Kubernetes API, in raw JSON. Any reply that a result type does not name is thrown as a `ServiceError`. */
export interface Kube {
  /** A consistent read. `missing`: the kind is not installed. `expired`: the continue token is too old. */
  list(selection: Selection, continueToken?: string): Promise<ListPage | 'missing' | 'expired'>;
  /** Ends with `closed` when the server or the signal closes it, `expired` on a 410, and `missing` on a 404. */
  watch(selection: Selection, options: WatchOptions): Promise<'closed' | 'expired' | 'missing'>;
  get(ref: ObjectRef): Promise<KubeObject | undefined>;
  /** A dry run passes validation and admission, and stores nothing. */
  create(object: KubeObject & { readonly kind: Kind }, options?: { readonly dryRun?: boolean }): Promise<WriteResult>;
  /** A JSON merge patch. Lists are replaced whole, so a patch that has one should carry `metadata.resourceVersion`. */
  patch(ref: ObjectRef, patch: object, subresource?: 'status' | 'scale'): Promise<WriteResult>;
  /** A failed `test` is a `conflict`. */
  jsonPatch(ref: ObjectRef, patch: JsonPatch): Promise<WriteResult>;
  /** Succeeds too if the object is gone, or its UID is no longer the one given. */
  delete(ref: ObjectRef, options?: { readonly uid?: string; readonly gracePeriodSeconds?: number }): Promise<void>;
  evict(pod: { readonly namespace: string; readonly name: string; readonly uid: string }): Promise<EvictionResult>;
}
