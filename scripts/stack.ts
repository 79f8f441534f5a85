/** What `serverless.yml` calls, once this is bundled as `dist/stack.cjs`. */

import { MAX_RECEIVES, WORKERS } from '../functions/wiring.ts';
import { readParameters } from '../infra/stack/parameters.ts';
import { describeStack, type Stack } from '../infra/stack/stack.ts';

/** `options` is the framework's command line, where `--param name=value` may repeat. */
export function stack({ options }: { readonly options: { readonly param?: string | readonly string[] } }): Stack {
  const parameters = readParameters([options.param ?? []].flat());
  return describeStack(parameters, { workers: WORKERS, maxReceives: MAX_RECEIVES });
}
