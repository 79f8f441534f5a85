/** Replays a cluster's recorded demand through tenon's handlers, and sets the result beside what the cluster really had. */

import { setFlagsFromString } from 'node:v8';
import type { Context } from '../../core/ports/context.ts';
import { type HistorySpan, type Period, readHistory } from '../../core/store/history.ts';
import type { Violation } from '../world/referee.ts';
import { Accounts } from './accounts.ts';
import type { Terms } from './model.ts';
import { playStretch } from './play.ts';
import { stretchesOf } from './stretches.ts';

export interface ReplayOptions extends Period {
  readonly terms: Terms;
  /** Each stretch of the history is read, and then played. */
  readonly onProgress?: (activity: 'reading' | 'playing', time: number) => void;
}

export interface Replay {
  readonly accounts: Accounts;
  /** The parts of the period that have a history, in order. Each was played from the real fleet at its start. */
  readonly stretches: readonly Period[];
  /** For how much of them tenon itself ran the cluster. */
  readonly activeMs: number;
  readonly usesBundledPrices: boolean;
  readonly violations: readonly Violation[];
}

export async function replayHistory(reader: Pick<Context, 'bucket' | 'log'>, options: ReplayOptions): Promise<Replay> {
  const { terms, onProgress = () => {} } = options;
  // V8 learns to put objects straight into its old space. Most of a replay's are soon garbage all the same, and there
  // they nearly double the collector's work.
  setFlagsFromString('--no-allocation-site-pretenuring');
  async function* spans(): AsyncGenerator<HistorySpan> {
    for await (const span of readHistory(reader, options)) {
      if (span.cluster) onProgress('reading', span.from);
      yield span;
    }
  }
  const accounts = new Accounts(terms);
  const stretches: Period[] = [];
  const violations: Violation[] = [];
  let [activeMs, usesBundledPrices] = [0, false];
  for await (const stretch of stretchesOf(spans(), terms)) {
    const played = await playStretch(stretch, terms, (time) => onProgress('playing', time));
    accounts.add(stretch, played);
    stretches.push({ since: stretch.since, until: stretch.until });
    violations.push(...played.violations);
    activeMs += stretch.activeMs;
    usesBundledPrices ||= stretch.prices.some(({ catalog }) => catalog.bundled);
  }
  return { accounts, stretches, activeMs, usesBundledPrices, violations };
}
