/** What `serverless.yml` calls, once this is bundled as `dist/stack.cjs`. */

import { MAX_RECEIVES, WORKERS } from '../functions/wiring.ts';
import { readParameters } from '../infra/stack/parameters.ts';
import { describeStack, type Stack } from '../infra/stack/stack.ts';

/** The framework's command line, where `--param name=value` may repeat. */
export interface FrameworkOptions {
  readonly param?: string | readonly string[];
  readonly stage?: string;
}

export function stack({ options }: { readonly options: FrameworkOptions }): Stack {
  return describeStack(readParameters(pairsIn(options)), { workers: WORKERS, maxReceives: MAX_RECEIVES });
}

/** A stage names the cluster unless a parameter does. It names nothing else, so a cluster cannot get two stacks. */
export function pairsIn({ stage, param = [] }: FrameworkOptions): string[] {
  return [stage ? `clusterName=${stage}` : [], param].flat();
}
