import type { IncomingMessage } from 'node:http';
import type { Selection } from '../../core/apis/kubernetes/kinds.ts';
import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { SECOND_MS } from '../../core/base/time.ts';
import type { Kube, WatchOptions } from '../../core/ports/kube.ts';
import { selectionPath } from './paths.ts';
import { failure, parseJson, readStatus, type Status } from './replies.ts';
import type { Transport } from './transport.ts';

/** How long past its time the server may leave a watch open before it is taken for dead. */
const CLOSING_GRACE_SECONDS = 15;

type Ending = Awaited<ReturnType<Kube['watch']>>;
type RawEvent =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: KubeObject }
  | { readonly type: 'ERROR'; readonly object: Status };

export async function watch(transport: Transport, selection: Selection, options: WatchOptions): Promise<Ending> {
  const { resourceVersion, timeoutSeconds, signal } = options;
  if (signal.aborted) return 'closed';
  const path = selectionPath(selection, { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds });
  const timeoutMs = (timeoutSeconds + CLOSING_GRACE_SECONDS) * SECOND_MS;
  try {
    return await transport.exchange({ method: 'GET', path, timeoutMs, signal }, (response) =>
      follow(response, options),
    );
  } catch (error) {
    if (signal.aborted) return 'closed';
    throw error;
  }
}

async function follow(response: IncomingMessage, { onOpen, onEvent }: WatchOptions): Promise<Ending> {
  if (response.statusCode !== 200) return endingOf(await readStatus(response));
  onOpen();
  let unfinished = '';
  for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
    const [first, ...others] = chunk.split('\n');
    const lines = [unfinished + first, ...others];
    unfinished = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) {
      const { type, object } = parseJson<RawEvent>(line);
      // The server has sent 200 by the time it finds that the version is too old, so the 410 comes as an event.
      if (type === 'ERROR') return endingOf(object);
      if (type !== 'BOOKMARK') onEvent({ type, object });
      else if (object.metadata.resourceVersion) onEvent({ type, resourceVersion: object.metadata.resourceVersion });
    }
  }
  return 'closed';
}

function endingOf(status: Status): Ending {
  if (status.code === 410) return 'expired';
  if (status.code === 404) return 'missing';
  throw failure(status);
}
