/** The Kube port in raw JSON. client-node's typed clients would drop the fields that their models do not know. */

import { KINDS, type Selection } from '../../core/apis/kubernetes/kinds.ts';
import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { SECOND_MS } from '../../core/base/time.ts';
import type { EvictionResult, Kube, ListPage, WriteResult } from '../../core/ports/kube.ts';
import { collectionPath, objectPath, selectionPath } from './paths.ts';
import { failure, type Reply, readReply, type Status } from './replies.ts';
import { type Access, type ApiRequest, Transport } from './transport.ts';
import { watch } from './watch.ts';

/** kubectl's page size. 500 pods are about 5 MB of JSON. */
const PAGE_SIZE = 500;

interface Timeouts {
  readonly requestMs: number;
  readonly pageMs: number;
}

/** A write outlasts an admission webhook's default 10 s, so that the server's own explanation arrives. */
const TIMEOUTS: Timeouts = { requestMs: 15 * SECOND_MS, pageMs: 30 * SECOND_MS };

interface RawList {
  readonly metadata: {
    readonly resourceVersion: string;
    readonly continue?: string;
    readonly remainingItemCount?: number;
  };
  readonly items: readonly KubeObject[] | null;
}

/** `getAccess` is first called by the first request. */
export function httpKube(getAccess: () => Promise<Access>, timeouts = TIMEOUTS): Kube {
  const transport = new Transport(getAccess);
  const call = <T = KubeObject>(request: Omit<ApiRequest, 'timeoutMs'>, timeoutMs = timeouts.requestMs) =>
    transport.exchange({ ...request, timeoutMs }, readReply<T>);

  return {
    async list(selection, continueToken) {
      const path = selectionPath(selection, { limit: selection.pageSize ?? PAGE_SIZE, continue: continueToken });
      return pageOf(selection, await call<RawList>({ method: 'GET', path }, timeouts.pageMs));
    },

    watch: (selection, options) => watch(transport, selection, options),

    async get(ref) {
      const reply = await call({ method: 'GET', path: objectPath(ref) });
      if (reply.ok) return reply.value;
      if (reply.code === 404) return undefined;
      throw failure(reply);
    },

    async create(object, { dryRun } = {}) {
      const collection = collectionPath(object.kind, object.metadata.namespace ?? 'default');
      const path = dryRun ? `${collection}?dryRun=All` : collection;
      return writeResultOf(await call({ method: 'POST', path, body: object }));
    },

    async patch(ref, body, subresource) {
      const path = objectPath(ref, subresource);
      return writeResultOf(await call({ method: 'PATCH', path, body, contentType: 'application/merge-patch+json' }));
    },

    async jsonPatch(ref, body) {
      const reply = await call({
        method: 'PATCH',
        path: objectPath(ref),
        body,
        contentType: 'application/json-patch+json',
      });
      return !reply.ok && didNotApply(reply) ? 'conflict' : writeResultOf(reply);
    },

    async delete(ref, { uid, gracePeriodSeconds } = {}) {
      const body = {
        apiVersion: 'v1',
        kind: 'DeleteOptions',
        gracePeriodSeconds,
        preconditions: uid ? { uid } : undefined,
      };
      const reply = await call({ method: 'DELETE', path: objectPath(ref), body });
      if (!reply.ok && reply.code !== 404 && !(uid && reply.code === 409)) throw failure(reply);
    },

    async evict({ namespace, name, uid }) {
      const path = objectPath({ kind: 'Pod', namespace, name }, 'eviction');
      const deleteOptions = { preconditions: { uid } };
      const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
      return evictionResultOf(await call({ method: 'POST', path, body, answersWith429: true }));
    },
  };
}

function pageOf({ kind }: Selection, reply: Reply<RawList>): ListPage | 'missing' | 'expired' {
  if (!reply.ok) {
    if (reply.code === 404) return 'missing';
    if (reply.code === 410) return 'expired';
    throw failure(reply);
  }
  const { metadata, items } = reply.value;
  const { apiVersion } = KINDS[kind];
  return {
    items: (items ?? []).map((item) => ({ ...item, apiVersion, kind })),
    resourceVersion: metadata.resourceVersion,
    continueToken: metadata.continue || undefined,
    remaining: metadata.remainingItemCount,
  };
}

function writeResultOf(reply: Reply<KubeObject>): WriteResult {
  if (reply.ok) return reply.value;
  if (reply.code === 404) return 'missing';
  if (reply.code === 409) return 'conflict';
  throw failure(reply);
}

/** A failed `test` is a bare 422. Validation and admission use that code too, but say what they object to. */
function didNotApply({ code, message, details }: Status): boolean {
  return code === 422 && !details?.causes?.length && !message.includes('denied');
}

function evictionResultOf(reply: Reply<unknown>): EvictionResult {
  if (reply.ok) return { kind: 'evicted' };
  const { code, message, details } = reply;
  // A 409 about the budget means that its count kept changing under the eviction. The pod is still there.
  const budgetIsBusy = code === 409 && details?.kind?.startsWith('poddisruptionbudget');
  const hasSeveralBudgets = code === 500 && message.includes('more than one PodDisruptionBudget');
  if (code === 429 || budgetIsBusy || hasSeveralBudgets) return { kind: 'blocked', message };
  if (code === 404 || code === 409) return { kind: 'gone' };
  throw failure(reply);
}
