/** How much memory the relay is given for a cluster. docs/benchmarks.md has the measurements behind these figures. */

import { LARGEST_RELAY_MB } from '../../core/controllers/relay/memory-watch.ts';

export const SMALLEST_RELAY_MB = 256;
const STEP_MB = 128;

const BASE_MB = 150;
const MB_PER_POD = 0.003;
/** A Node's labels and conditions are its own, where replicas share most of what is kept of a pod. */
const MB_PER_NODE = 0.01;
/** The cluster may grow this many times over and still fill only this share, which is below the alarm's. */
const GROWTH = 2;
const FILLED_SHARE = 0.7;

export interface ClusterSize {
  readonly nodes: number;
  readonly pods: number;
}

export function relayMemoryFor({ nodes, pods }: ClusterSize): number {
  const wantedMb = (BASE_MB + GROWTH * (pods * MB_PER_POD + nodes * MB_PER_NODE)) / FILLED_SHARE;
  return Math.min(LARGEST_RELAY_MB, Math.max(SMALLEST_RELAY_MB, Math.ceil(wantedMb / STEP_MB) * STEP_MB));
}
