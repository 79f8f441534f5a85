/** The catalog files in the bucket. */

import type { Context } from '../context.ts';
import { describeProblems } from '../manifests/reading.ts';
import { describeError } from '../ports/runtime.ts';
import { type Catalog, readCatalog } from './catalog.ts';

export const CURRENT_CATALOG_KEY = 'catalog/current.json.gz';
/** Where `tenon catalog upload` puts the user's file. */
export const SUPPLIED_CATALOG_KEY = 'catalog/supplied.json.gz';

/** A file that is no catalog of this region is logged, and counts as missing. A failure to fetch it is thrown. */
export async function readStoredCatalog(
  { bucket, log, settings }: Pick<Context, 'bucket' | 'log' | 'settings'>,
  key: string,
): Promise<Catalog | undefined> {
  const text = await bucket.get(key);
  try {
    return text === undefined ? undefined : parseCatalog(text, settings.awsRegion);
  } catch (error) {
    log.error('ignoring an unusable catalog', { key, error: describeError(error) });
    return undefined;
  }
}

function parseCatalog(text: string, region: string): Catalog {
  const reading = readCatalog(JSON.parse(text));
  if (!reading.ok) throw new Error(describeProblems(reading.problems));
  if (reading.value.region !== region) throw new Error(`it is for ${reading.value.region}, not ${region}`);
  return reading.value;
}
