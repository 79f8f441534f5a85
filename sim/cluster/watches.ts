import type { Selection } from '../../core/apis/kubernetes/kinds.ts';
import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { memo } from '../../core/base/memo.ts';
import { MINUTE_MS, SECOND_MS } from '../../core/base/time.ts';
import type { WatchEvent, WatchOptions } from '../../core/ports/kube.ts';
import type { ApiServer, Change } from './api-server.ts';
import { matcherOf } from './selection.ts';

export const HISTORY_MS = 5 * MINUTE_MS;
const BOOKMARK_INTERVAL_MS = MINUTE_MS;

type Ending = 'closed' | 'expired';

interface Watcher {
  notice(change: Change): void;
  end(ending: Ending): void;
}

interface Channel {
  /** The oldest version that a watch can start from. */
  oldestVersion: number;
  history: { readonly at: number; readonly change: Change }[];
  readonly watchers: Set<Watcher>;
}

/** The API server's watch cache. */
export class Watches {
  /** How late events reach watchers. They keep their order when it changes. */
  lagMs = 0;
  readonly #api: ApiServer;
  readonly #channels = new Map<string, Channel>();
  #oldestVersion: number;

  constructor(api: ApiServer) {
    this.#api = api;
    this.#oldestVersion = api.version;
    api.onChange('*', (change) => this.#record(change));
  }

  open(selection: Selection, options: WatchOptions): Promise<Ending> {
    const channel = this.#channelOf(selection.kind);
    const since = Number(options.resourceVersion);
    if (options.signal.aborted) return Promise.resolve('closed');
    if (since < Math.max(channel.oldestVersion, this.#oldestVersion)) return Promise.resolve('expired');
    return new Promise((resolve) => {
      options.onOpen();
      const watcher = this.#startWatcher(selection, options, (ending) => {
        channel.watchers.delete(watcher);
        resolve(ending);
      });
      channel.watchers.add(watcher);
      for (const { change } of channel.history) if (change.version > since) watcher.notice(change);
      if (options.signal.aborted) watcher.end('closed');
    });
  }

  /** Closes every watch. Events that were still on their way are lost. */
  drop(): void {
    this.#endAll('closed');
  }

  /** Forgets all history, and ends every watch with a 410. */
  expire(): void {
    this.#oldestVersion = this.#api.version;
    this.#endAll('expired');
  }

  #endAll(ending: Ending): void {
    for (const { watchers } of this.#channels.values()) for (const watcher of watchers) watcher.end(ending);
  }

  #startWatcher(selection: Selection, options: WatchOptions, onEnd: (ending: Ending) => void): Watcher {
    const { clock } = this.#api;
    const matches = matcherOf(selection);
    let isOpen = true;
    let lastDueAt = 0;
    const send = (event: WatchEvent): void => {
      lastDueAt = Math.max(lastDueAt, clock.now() + this.lagMs);
      clock.after(lastDueAt - clock.now(), () => isOpen && options.onEvent(event));
    };
    const close = (): void => end('closed');
    const end = (ending: Ending): void => {
      isOpen = false;
      stopBookmarks();
      stopTimeout();
      options.signal.removeEventListener('abort', close);
      onEnd(ending);
    };
    const sendBookmark = (): void => send({ type: 'BOOKMARK', resourceVersion: String(this.#api.version) });
    const stopBookmarks = clock.every(BOOKMARK_INTERVAL_MS, sendBookmark);
    const stopTimeout = clock.after(options.timeoutSeconds * SECOND_MS, close);
    options.signal.addEventListener('abort', close);
    const notice = (change: Change): void => {
      const event = eventOf(change, matches);
      if (event) send(event);
    };
    return { notice, end };
  }

  #record(change: Change): void {
    const channel = this.#channelOf(change.object.kind);
    const now = this.#api.clock.now();
    // Trimming only once the oldest is a minute over keeps the cost of a write constant.
    if (now - (channel.history[0]?.at ?? now) > HISTORY_MS + MINUTE_MS) {
      const last = channel.history.findLastIndex(({ at }) => now - at > HISTORY_MS);
      channel.oldestVersion = channel.history[last]?.change.version ?? channel.oldestVersion;
      channel.history = channel.history.slice(last + 1);
    }
    channel.history.push({ at: now, change });
    for (const watcher of channel.watchers) watcher.notice(change);
  }

  #channelOf(kind: string): Channel {
    return memo(this.#channels, kind, () => ({ oldestVersion: 0, history: [], watchers: new Set() }));
  }
}

/** An object that comes to match a watch is added to it, and one that stops matching is deleted from it. */
function eventOf({ before, after, object }: Change, matches: (object: KubeObject) => boolean): WatchEvent | undefined {
  const didMatch = before !== undefined && matches(before);
  if (after !== undefined && matches(after)) return { type: didMatch ? 'MODIFIED' : 'ADDED', object };
  return didMatch ? { type: 'DELETED', object } : undefined;
}
